"""An app's tool that hangs, blocks or spins starves neither Junior nor the app's other tools."""

import pytest

from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Say
from tests.support import tool_calls
from tests.support.team import Junior

TOOLS = """
import asyncio, sys, threading, time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import structlog
from pydantic import AfterValidator

from junior import AgentRun, Pause, tool
from junior.agent.calls import event_loops
from junior.contract import AssistantMessage

event_loops.BLOCKED_SECONDS = float(Path("blocked-seconds").read_text())
lock, loops = asyncio.Lock(), set()

def block(name):
    Path(name).touch()
    while Path(name).exists():
        time.sleep(0.05)
    return name

@tool(read_only=True, timeout=600)
async def hang_threads(count: int) -> None:
    await asyncio.gather(*(asyncio.to_thread(block, f"thread-{number}") for number in range(count)))

@tool(read_only=True, timeout=600)
async def block_loop(name: str) -> str:
    return block(name)

@tool(read_only=True)
def block_validator(name: Annotated[str, AfterValidator(block)]) -> str:
    return name

@tool(read_only=True)
def block_result(name: str) -> object:
    yield block(name)

@tool(read_only=True)
async def healthy() -> str:
    return await asyncio.to_thread(str, "Healthy.")

async def share():
    async with lock:
        await asyncio.sleep(0.05)
    loops.add(asyncio.get_running_loop())
    return f"{len(loops)} loop"

@tool(read_only=True)
async def share_async() -> str:
    return await share()

@tool(read_only=True)
def share_plain() -> object:
    return share()

@tool(read_only=True)
async def context(run: AgentRun) -> bool:
    return (await asyncio.to_thread(structlog.contextvars.get_contextvars))["turn_id"] == run.turn_id

@tool(read_only=True)
async def leave() -> None:
    sys.exit(3)

@tool(read_only=True, timeout=1)
async def stubborn() -> None:
    while True:
        try:
            await asyncio.sleep(600)
        except asyncio.CancelledError:
            Path("swallowed").touch()

@tool(read_only=True)
async def announce(run: AgentRun) -> Pause:
    await run.delivery(AssistantMessage(message_id="m_note", text="On my way.", created_at=datetime.now(UTC)))
    return Pause("It has begun.")
"""


def start(deployment, model, slack, blocked_seconds=10):
    deployment.write("app/tools/hanging.py", TOOLS)
    deployment.write("blocked-seconds", str(blocked_seconds))
    return Junior(deployment, model, slack).serve()


@pytest.fixture(scope="module")
def running(model_server, slack_server, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("hung"), model_server.settings) as deployment:
        yield start(deployment, model_server, slack_server)


@pytest.fixture
def junior(running, model, slack):
    running.hear_slack()
    return running


def hang(junior, call, *markers):
    """Start a Turn that makes the call, and wait until it hangs. It hangs until those files are removed."""
    junior.model.script(call)
    junior.pat.send(conversation := junior.pat.create(), "Hang.")
    files = [junior.deployment.folder / name for name in markers]
    waiting.until(lambda: all(file.exists() for file in files), "the call to hang")
    return conversation, files


def results(junior, *names):
    return tool_calls.make(junior.pat, junior.model, *map(Call, names))


@pytest.mark.parametrize(
    ("call", "markers"),
    [
        (Call("hang_threads", {"count": 40}), [f"thread-{number}" for number in range(40)]),
        (Call("block_loop", {"name": "loop"}), ["loop"]),
        (Call("block_validator", {"name": "validator"}), ["validator"]),
        (Call("block_result", {"name": "result"}), ["result"]),
    ],
    ids=["threads", "loop", "validator", "result"],
)
def test_slack_is_answered_while_a_tool_hangs(junior, model, slack, call, markers):
    conversation, files = hang(junior, call, *markers)
    model.script("**Here** I am.")
    asked = slack.mention(slack.workspace.add_channel(), "Are you there?")
    assert "I am." in waiting.until(lambda: slack.replies(asked), "a reply")[0].text
    assert junior.pat.http.get("/ready").status_code == 200
    model.script("Done.")
    for file in files:
        file.unlink()
    junior.pat.wait_for_turns(conversation, "completed")
    junior.settle()


def test_a_tool_with_too_many_hung_threads_is_refused_until_they_end(junior, model):
    conversation, files = hang(junior, Call("hang_threads", {"count": 100}), *(f"thread-{n}" for n in range(100)))
    junior.pat.cancel(conversation)

    def again():
        return tool_calls.make(junior.pat, model, Call("hang_threads", {"count": 0}))[0]

    waiting.until(lambda: "was not run: hang_threads still has 100 hung calls" in again(), "a refusal")
    assert results(junior, "healthy") == ["Healthy."]
    for file in files:
        file.unlink()
    waiting.until(lambda: again() == "Done, with no output.", "the tool to work")


def test_a_tool_that_blocks_the_loop_stops_only_itself(sqlite_deployment, model, slack):
    junior = start(sqlite_deployment, model, slack, blocked_seconds=2)
    for name in ("shared", "spare"):
        hang(junior, Call("block_loop", {"name": name}), name)
    refused, other = tool_calls.make(junior.pat, model, Call("block_loop", {"name": "third"}), Call("healthy"))
    assert refused == "The call was not run: an earlier call of block_loop still blocks its event loop."
    assert other == "Healthy."


def test_tools_share_what_is_bound_to_a_loop_and_outlive_one_that_exits(junior):
    assert results(junior, "share_async", "share_plain", "share_async") == ["1 loop"] * 3
    assert "SystemExit" in results(junior, "leave")[0]
    assert results(junior, "share_plain", "share_async", "context") == ["1 loop", "1 loop", "true"]


def test_a_tool_that_swallows_its_cancellation_times_out_all_the_same(junior):
    assert results(junior, "stubborn") == ["The call timed out after 1 seconds."]
    waiting.until((junior.deployment.folder / "swallowed").exists, "the cancellation to arrive")


def test_a_tool_can_deliver_and_pause(junior, model, slack):
    model.script(Say(calls=[Call("announce")]))
    model.otherwise = "Waiting."
    asked = slack.mention(slack.workspace.add_channel(), "Go.")
    assert junior.posts(asked)[0] == "On my way."
    junior.pat.wait_for_turns(junior.thread(asked), "paused")
