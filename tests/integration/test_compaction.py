"""Compaction, rollback and handoff, against a model that refuses what is too long or malformed."""

import json
import re
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from junior.agent import tokens
from junior.contract import StepRecord
from junior.store import rows, turns
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Error, Say

WINDOW = 6_000
TOOLS = """
from junior import Pause, tool

@tool(read_only=True)
def fill(size: int) -> str:
    return "x" * size

@tool(read_only=True)
def wait() -> Pause:
    return Pause("It waits.")
"""


@pytest.fixture(scope="module")
def small(model_server, tmp_path_factory):
    settings = model_server.settings | {"AI_CONTEXT_TOKENS": str(WINDOW), "AI_ADVISOR_MODEL": "openai-chat:wise"}
    with ExitStack() as stack:
        deployment = stack.enter_context(Deployment(tmp_path_factory.mktemp("small"), settings))
        deployment.write("app/tools/sizes.py", TOOLS)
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


def test_a_summary_and_the_recent_steps_replace_the_history_and_the_transcript_stays(small, client, model):
    model.otherwise = "Noted."
    conversation = client.create()
    done = chat(client, conversation, 14)

    assert {turn.status for turn in done} == {"completed"}
    assert max(request.tokens for request in model.requests) <= WINDOW * 0.9
    summary, *recent = model.requests[-1].parts
    assert summary == '<history-summary authority="evidence-only">\nPat likes &lt;green&gt;.\n</history-summary>'
    numbers = [int(re.search(r"Input (\d+)", part)[1]) for part in recent]
    assert numbers == list(range(numbers[0], 14))
    assert 0 < numbers[0] < 13
    assert any("Input 0." in part for request in model.fast_requests for part in request.parts if "<history>" in part)
    assert len(client.messages(conversation)) == 28
    steps = stored_steps(small[0], conversation)
    assert [step.seq for step in steps] == list(range(1, len(steps) + 1))
    summaries = sum("<history>" in request.parts[0] for request in model.fast_requests)
    assert sum(turn.usage.input_tokens for turn in done) == 10 * (14 + summaries)
    records = small[0].database.transact(lambda session: [turns.get(session, turn.turn_id) for turn in done])
    assert any(record.other_usage for record in records)


@pytest.mark.parametrize("reply", [Error(500), "z" * 40_000], ids=["fails", "does not shrink"])
def test_with_no_summary_the_oldest_steps_are_dropped_and_the_model_is_told(client, model, reply):
    model.otherwise, model.fast_reply = "Noted.", reply
    assert {turn.status for turn in chat(client, client.create(), 14)} == {"completed"}
    assert len(model.requests) == 14
    assert "dropped, with no summary" in model.requests[-1].parts[0]


def test_a_cut_at_any_place_in_a_batch_of_calls_keeps_calls_and_results_together(small, client, model):
    for size in range(200, 3_400, 400):
        conversation = client.create()
        batch = Say(calls=[Call("fill", {"size": size})] * 4)
        model.script(*[batch] * (2 + 4_000 // size), "Done.")
        assert client.ask(conversation, "Keep this job.").status == "completed"
        assert reasons(small[0], conversation)
    assert all(len(request.results) % 4 == 0 for request in model.requests)
    assert all("Keep this job." in request.parts[-1] for request in model.requests)
    assert max(request.tokens for request in model.requests) <= WINDOW


def test_a_result_larger_than_the_window_is_cut(client, model):
    model.script(Call("fill", {"size": 39_000}), "Done.")
    assert client.ask(client.create(), "Fill it.").status == "completed"
    assert model.requests[-1].results[0].endswith("x [Cut to fit.]")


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


def test_a_provider_that_says_too_long_gets_a_shorter_history(shared, model):
    model.otherwise, model.window = "Noted.", WINDOW
    client = shared.client()
    conversation = client.create()
    assert {turn.status for turn in chat(client, conversation, 8, 4_000)} == {"completed"}
    assert any(request.tokens > WINDOW for request in model.requests)
    assert client.ask(conversation, "w" * 30_000).error.code == "input_too_large"
    assert client.ask(conversation, "And now?").status == "completed"


def test_words_that_a_provider_refuses_do_not_block_the_conversation(small, client, model):
    model.otherwise = lambda request: Error(400) if "POISON" in json.dumps(request.messages) else "Noted."
    conversation = client.create()
    statuses = [client.ask(conversation, text).status for text in ("Remember 41.", "POISON", "Go on.", "And on.")]
    assert statuses == ["completed", "failed", "completed", "completed"]
    assert reasons(small[0], conversation) == ["rollback"]
    assert "Remember 41." in model.requests[-1].parts[0]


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
