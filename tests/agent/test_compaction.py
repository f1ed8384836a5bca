"""Compaction, rollback and handoff, against a model that refuses what is too long or malformed."""

import itertools
import json
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from junior.agent.history import epochs, selection
from junior.agent.history.history import History
from junior.agent.models import tokens
from junior.contract import (
    ModelResponse,
    SlackLocation,
    StepRecord,
    TextPart,
    ToolCall,
    ToolResult,
    TurnRecord,
    Usage,
    UserInput,
)
from junior.store.conversations import conversations, turns
from junior.store.db import rows
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Error, Hold, Say

ROOM = 4_000
TOOLS = """
from junior import AgentRun, Pause, tool
from junior.testing import probe

@tool
def save(run: AgentRun, text: str = "") -> str:
    probe.record(run)
    return "Saved."

@tool(read_only=True)
def fill(size: int) -> str:
    return "x" * size

@tool(read_only=True)
def wait() -> Pause:
    return Pause("It waits.")
"""


@pytest.fixture(scope="module")
def window(model_server, tmp_path_factory):
    """Sized from a real request, so that a longer system prompt or a new tool leaves the same room."""
    model_server.reset()
    model_server.script("Hello.")
    with Deployment(tmp_path_factory.mktemp("window"), model_server.settings) as deployment:
        deployment.chat("Hello.")
    return int((model_server.requests[0].tokens + ROOM) / 0.9)


@pytest.fixture(scope="module")
def small(model_server, window, tmp_path_factory):
    own = {"AI_CONTEXT_TOKENS": str(window), "AI_ADVISOR_MODEL": "openai-chat:wise"}
    with Deployment(tmp_path_factory.mktemp("small"), model_server.settings | own) as deployment:
        deployment.write("app/tools/sizes.py", TOOLS)
        deployment.write("app/skills/triage/SKILL.md", "---\nname: triage\ndescription: Sorts.\n---\nLabel it P1.")
        deployment.write("app/policy.yaml", "channels: {C0007: {instructions: Answer in German.}}")
        yield deployment, deployment.client(deployment.serve())


@pytest.fixture
def client(small, model):
    model.fast_reply = "Pat likes <green>."
    return small[1]


def stored_steps(deployment, conversation):
    table = rows.table(StepRecord)
    statement = table.select().where(table.c.conversation_id == conversation).order_by(table.c.seq)
    return deployment.database.transact(lambda session: rows.select(session, StepRecord, statement))


def reasons(deployment, conversation):
    steps = stored_steps(deployment, conversation)
    return [step.payload.reason for step in steps if step.payload.type == "context_epoch_started"]


def chat(client, conversation, count, size=1_500):
    return [client.ask(conversation, f"Input {n}. " + "y" * size) for n in range(count)]


def test_a_summary_and_the_recent_steps_replace_the_history_and_the_transcript_stays(small, client, model, window):
    model.otherwise = "Noted."
    conversation = client.create()
    done = chat(client, conversation, 14)

    assert {turn.status for turn in done} == {"completed"}
    assert max(request.tokens for request in model.requests) <= window * 0.9
    summary, *recent = model.requests[-1].parts
    assert summary == '<history-summary authority="evidence-only">\nPat likes &lt;green&gt;.\n</history-summary>'
    numbers = [int(re.search(r"Input (\d+)", part)[1]) for part in recent]
    assert numbers == list(range(numbers[0], 14))
    assert 0 < numbers[0] < 13
    summaries = model.fast_requests_with("<history>")
    assert any("Input 0." in request.parts[0] for request in summaries)
    assert len(client.messages(conversation)) == 28
    steps = stored_steps(small[0], conversation)
    assert [step.seq for step in steps] == list(range(1, len(steps) + 1))
    assert sum(turn.usage.input_tokens for turn in done) == 10 * (14 + len(summaries))
    records = small[0].database.transact(lambda session: [turns.get(session, turn.turn_id) for turn in done])
    assert any(record.other_usage for record in records)


@pytest.mark.parametrize("summary", ["Pat asked.", Error(400)], ids=["summarised", "dropped"])
def test_a_channels_instructions_outlast_every_compaction(small, client, model, summary):
    model.otherwise, model.fast_reply = "Noted.", summary
    location = SlackLocation(provider="slack", team_id="T1", channel_id="C0007")
    made = small[0].database.transact(lambda s: conversations.create(s, location=location, visibility="public"))
    chat(client, made.conversation_id, 20)
    assert len(reasons(small[0], made.conversation_id)) > 1
    assert {"".join(request.parts).count("Answer in German.") for request in model.requests} == {1}


@pytest.mark.parametrize("reply", [Error(400), "z" * 40_000], ids=["refuses", "does not shrink"])
def test_with_no_summary_the_oldest_steps_are_dropped_and_the_model_is_told(client, model, reply):
    model.otherwise, model.fast_reply = "Noted.", reply
    assert {turn.status for turn in chat(client, client.create(), 14)} == {"completed"}
    assert len(model.requests) == 14
    assert "dropped, with no summary" in model.requests[-1].parts[0]


def test_a_summariser_that_is_down_is_waited_for_and_no_history_is_dropped(client, model):
    failures = [Error(503)] * 6
    model.otherwise = "Noted."
    model.fast_reply = lambda request: failures.pop() if failures and "<history>" in request.parts[0] else "Pat asked."
    assert {turn.status for turn in chat(client, client.create(), 14)} == {"completed"}
    assert (failures, "Pat asked." in model.requests[-1].parts[0]) == ([], True)
    assert not any("dropped, with no summary" in part for request in model.requests for part in request.parts)


def test_a_cut_at_any_place_in_a_batch_of_calls_keeps_calls_and_results_together(small, client, model, window):
    for size in range(200, 3_400, 400):
        conversation = client.create()
        batch = Say(calls=[Call("fill", {"size": size})] * 4)
        model.script(*[batch] * (2 + 4_000 // size), "Done.")
        assert client.ask(conversation, "Keep this job.").status == "completed"
        assert reasons(small[0], conversation)
    assert all(len(request.results) % 4 == 0 for request in model.requests)
    assert all("Keep this job." in request.parts[-1] for request in model.requests)
    assert max(request.tokens for request in model.requests) <= window


def test_a_turns_skill_and_memory_stay_and_each_memory_is_in_an_epoch_once(small, client, model):
    def copies(text):
        return "".join(model.requests[-1].parts).count(text)

    sam = small[0].client(small[0].processes[0], "sam@example.com")  # so that no other test is told of the memory
    model.script(Call("remember", {"text": "Likes tea."}), "Noted.")
    sam.ask(sam.create(), "Remember it.")
    model.script(*[Call("fill", {"size": 5_000})] * 4)
    model.otherwise = "Done."
    sam.ask(conversation := sam.create(), "/triage this")
    assert (reasons(small[0], conversation)[0], copies("Label it P1."), copies("Likes tea.")) == ("compaction", 1, 1)
    sam.ask(conversation, "Go on.")
    assert copies("Likes tea.") == 1

    chat(sam, conversation, 3, size=5_000)
    model.script(Call("loadSkill", {"name": "triage"}))
    sam.ask(conversation, "And this one?")
    assert (copies("Label it P1."), copies("Likes tea.")) == (0, 1)
    assert "Label it P1." in model.requests[-1].results[-1]


def test_a_result_larger_than_the_window_is_cut(client, model):
    model.script(Call("fill", {"size": 39_000}), "Done.")
    assert client.ask(client.create(), "Fill it.").status == "completed"
    assert model.requests[-1].results[0].endswith("x [Cut to fit.]")


def test_a_call_larger_than_the_window_is_cut_and_the_model_still_sees_that_it_ran(client, model, window):
    model.script(Call("save", {"text": "v" * 30_000}), "Done.")
    assert client.ask(client.create(), "Save it.").status == "completed"
    assert model.requests[-1].results == ["Saved."]
    assert model.requests[-1].tokens <= window


def test_a_crash_and_a_new_input_during_the_summary_lose_nothing(sqlite_deployment, model, window):
    def serve():
        return sqlite_deployment.serve(AI_CONTEXT_TOKENS=str(window))

    def crash(server):
        server.kill()
        sqlite_deployment.database.transact(
            lambda session: conversations.change(session, conversation, due_at=session.now)
        )
        return serve()

    summaries, answer = [Hold("Lost."), Hold("So far.")], Hold("Lost.")
    unused = iter(summaries)
    model.fast_reply = lambda request: next(unused) if "<history>" in request.parts[0] else "A title"
    model.script("r" * ROOM * 5, answer, "Both.")
    server = serve()
    client = sqlite_deployment.client(server)
    conversation = client.create()
    client.ask(conversation, "Write a lot.")
    client.send(conversation, "One thing.")
    summaries[0].wait()
    server = crash(server)
    summaries[1].wait()
    sqlite_deployment.client(server).send(conversation, "And another.")
    summaries[1].release()
    answer.wait()
    client = sqlite_deployment.client(crash(server))

    client.wait_for_turns(conversation, "completed", "completed")
    _, before, after = model.requests
    assert before.messages == after.messages
    assert [part.splitlines()[1] for part in after.parts] == ["So far.", "One thing.", "And another."]
    assert client.messages(conversation)[-1].text == "Both."
    assert reasons(sqlite_deployment, conversation) == ["compaction"]


def test_a_count_far_above_the_estimate_does_not_block_the_conversation(client, model):
    model.otherwise = Say("Noted.", input_tokens=1_000_000)
    assert {turn.status for turn in chat(client, client.create(), 8, 200)} == {"completed"}


def test_a_paused_turn_keeps_its_input_and_its_call(small, client, model):
    model.script(Call("wait", id="call_kept"))
    model.otherwise = "Noted."
    conversation = client.create()
    client.send(conversation, "Deploy build 7.")
    [paused] = client.wait_for_turns(conversation, "paused")
    chat(client, conversation, 20)
    client.resume(conversation, paused.turn_id, "call_kept", "It went through.")
    client.wait_for_turns(conversation, *["completed"] * 21)

    last = model.requests[-1]
    assert len(reasons(small[0], conversation)) > 1
    assert "call_kept" in last.parts[1]
    assert "Deploy build 7." in last.parts[2]
    assert last.results == ["It waits."]


def test_an_input_too_large_is_refused_and_costs_no_history(client, model):
    model.otherwise = "Noted."
    conversation = client.create()
    client.ask(conversation, "Remember 41.")
    refused = client.ask(conversation, "w" * 30_000)
    assert refused.error.code == "input_too_large"
    assert "too large" in client.messages(conversation)[-1].text
    assert client.ask(conversation, "And now?").status == "completed"
    assert len(model.requests) == 2
    assert "Remember 41." in model.requests[-1].parts[0]


def test_a_provider_that_says_too_long_gets_a_shorter_history(shared, model, window):
    model.otherwise, model.window = "Noted.", window
    client = shared.client()
    conversation = client.create()
    assert {turn.status for turn in chat(client, conversation, 8, 4_000)} == {"completed"}
    assert any(request.tokens > window for request in model.requests)
    assert client.ask(conversation, "w" * 30_000).error.code == "input_too_large"
    assert client.ask(conversation, "And now?").status == "completed"


def test_words_that_a_provider_refuses_do_not_block_the_conversation(small, client, model):
    model.otherwise = lambda request: Error(400) if "POISON" in json.dumps(request.messages) else "Noted."
    conversation = client.create()
    statuses = [client.ask(conversation, text).status for text in ("Remember 41.", "POISON", "Go on.", "And on.")]
    assert statuses == ["completed", "failed", "completed", "completed"]
    assert reasons(small[0], conversation) == ["rollback"]
    assert "Remember 41." in model.requests[-1].parts[0]
    assert "This was taken out, since the model's provider refused it." in json.dumps(model.requests[-1].messages)


def test_a_summary_that_a_provider_refuses_does_not_block_the_conversation(client, model):
    model.fast_reply = "POISON"
    model.script("r" * ROOM * 5)
    model.otherwise = lambda request: Error(400) if "POISON" in json.dumps(request.messages) else "Noted."
    assert [turn.status for turn in chat(client, client.create(), 4, 1)] == ["completed", "failed", *["completed"] * 2]


def test_a_refusal_that_no_form_mends_opens_no_epoch(small, client, model):
    model.script("Noted.")
    model.otherwise = Error(400, "Unknown parameter.")
    conversation = client.create()
    assert [turn.status for turn in chat(client, conversation, 3, 1)] == ["completed", "failed", "failed"]
    assert reasons(small[0], conversation) == []


def test_a_handoff_lasts_through_a_pause_and_ends_with_the_turn(client, model):
    model.script(Call("handOff"), Call("wait", id="call_wait"), "Done.", "Hello.")
    conversation = client.create()
    client.send(conversation, "A hard one.")
    [paused] = client.wait_for_turns(conversation, "paused")
    client.resume(conversation, paused.turn_id, "call_wait", "Go on.")
    client.wait_for_turns(conversation, "completed")
    client.ask(conversation, "An easy one.")
    assert [request.model for request in model.requests] == ["scripted", "wise", "wise", "scripted"]


@given(st.text(), st.integers(8, 200))
def test_a_cut_text_fits_and_begins_as_the_whole_does(text, most):
    cut = tokens.cut(text, most)
    assert tokens.of_text(cut) <= most
    assert text.startswith(cut.removesuffix(" [Cut to fit.]"))


SIZES = st.sampled_from([1, 300, 2_000, 9_000])
NOW = datetime(2026, 3, 2, tzinfo=UTC)


def turn_of(turn_id):
    return TurnRecord.model_construct(turn_id=turn_id, waiting_on=[])


def history_of(earlier, unread):
    """Each earlier Turn is an input, a batch of calls and a reply. The last Turn, `t_0`, has those unread inputs."""

    def said(turn_id, size):
        return turn_id, UserInput(type="user_input", parts=[f"<current-instruction>{'i' * size}"])

    def response(turn_id, *parts):
        usage = Usage(input_tokens=0, output_tokens=0)
        return turn_id, ModelResponse(type="model_response", parts=list(parts), model="m", usage=usage)

    added = []
    for number, (asked, results, reply) in enumerate(earlier):
        turn_id, ids = f"t_{number}", [f"call_{number}_{at}" for at in range(len(results))]
        added.append(said(turn_id, asked))
        if ids:
            added.append(
                response(turn_id, *(ToolCall(type="tool_call", call_id=each, name="f", arguments="{}") for each in ids))
            )
        for call_id, size in zip(ids, results, strict=True):
            added.append(
                (turn_id, ToolResult(type="tool_result", call_id=call_id, name="f", status="ok", text="x" * size))
            )
        added.append(response(turn_id, TextPart(type="text", text="r" * reply)))
    added += [said("t_0", size) for size in unread]
    history = History()
    history.extend(
        StepRecord(conversation_id="c", seq=seq, epoch=0, turn_id=turn_id, payload=payload, created_at=NOW)
        for seq, (turn_id, payload) in enumerate(added, 1)
    )
    return history


@settings(max_examples=200)
@given(
    st.lists(st.tuples(SIZES, st.lists(SIZES, max_size=3), SIZES), max_size=5),
    st.lists(SIZES, min_size=1, max_size=8),
    st.integers(200, 3_000),
)
def test_what_is_kept_fits_and_is_a_history_that_asks_for_a_response(earlier, unread, room):
    history = history_of(earlier, unread)
    kept = selection.choose(history, turn_of("t_0"), [turn_of("t_1")], room).kept

    assert tokens.of_steps(kept) <= room
    assert kept[-1].seq == history.steps[-1].seq
    groups = epochs.groups(kept)
    assert all(group in epochs.groups(history.steps) for group in groups if len(group) > 1)
    for before, after in itertools.pairwise(groups):
        assert (before[-1].payload.type, after[0].payload.type) != ("model_response", "model_response")


def test_a_turn_that_waits_for_children_keeps_its_reply_and_so_does_not_read_as_dead():
    history = history_of([(1, [], 1), *[(300, [], 300)] * 9], [1])
    kept = selection.choose(history, turn_of("t_0"), [], 1_000).kept
    assert kept[:2] == history.steps[:2]
    assert len(kept) < len(history.steps)
