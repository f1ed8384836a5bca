"""Which failures of a model request are tried again, and how the others end the Turn."""

import socket
import time

import pytest

from junior.testing.model import Cut, Error, Hold, Say

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


def ask(shared):
    client = shared.client()
    conversation = client.create()
    turn = client.ask(conversation, "Hello")
    return turn, [message.text for message in client.messages(conversation)]


@on_sqlite
@pytest.mark.parametrize(
    "failure",
    [
        Error(429),
        Error(408),
        Error(500),
        Error(503, retry_after="soon"),
        Error(503, retry_after="nan"),
        Cut(),
        Cut("Half a rep"),
        Cut("Half a rep", hang_up=True),
        Say(),
        Say(" \n "),
    ],
    ids=repr,
)
def test_a_passing_failure_is_tried_again_and_leaves_no_trace(shared, model, failure):
    model.script(failure, "Hi.")

    turn, texts = ask(shared)

    assert (turn.status, texts) == ("completed", ["Hello", "Hi."])
    assert (turn.usage.input_tokens, turn.usage.output_tokens) == (10, 5)
    first, second = model.requests
    assert first == second


@on_sqlite
def test_the_text_of_a_failed_try_is_taken_back(shared, model):
    model.script(Error(500), Cut("Wrong"), "Right")
    client = shared.client()
    conversation = client.create()
    seen = []

    with client.events(conversation) as events:
        client.send(conversation, "Hello")
        for _, event in events:
            if event.type.startswith("text."):
                seen.append(getattr(event, "text", event.type))
            if event.type == "turn.status" and event.status != "running":
                break

    assert seen == ["Wrong", "text.reset", "Right"]


@on_sqlite
def test_no_try_comes_before_retry_after(shared, model):
    times = []

    def noting(reply):
        return lambda _: times.append(time.monotonic()) or reply

    model.script(noting(Error(429, retry_after=1)), noting("Hi."))

    assert ask(shared)[0].status == "completed"
    assert times[1] - times[0] >= 1


@on_sqlite
def test_server_errors_inside_streams_that_have_no_output_are_an_outage(shared, model):
    model.script(*[Cut(error="The server had an error.")] * 6, "Hi.")

    turn, (_, notice, *replies) = ask(shared)

    assert (turn.status, notice.startswith("The model is not answering"), replies) == ("completed", True, ["Hi."])


@on_sqlite
@pytest.mark.parametrize(
    "reply", [Say(), Cut("Half a rep"), Cut("Half a rep", hang_up=True), Cut("Half a rep", error="Oops.")], ids=repr
)
def test_a_reply_that_is_unusable_each_time_is_no_outage(shared, model, reply):
    model.otherwise = reply

    turn, texts = ask(shared)

    assert (turn.status, turn.error.code) == ("failed", "model_unavailable")
    assert len(model.requests) == 5
    assert len(texts) == 2


def test_with_no_wait_for_outages_tries_are_bounded_and_the_sdk_adds_none(sqlite_deployment, model):
    model.otherwise = Error(500, "Out of order.")

    chat = sqlite_deployment.chat("Hello", JUNIOR_MODEL_OUTAGE_SECONDS="0", JUNIOR_MODEL_ATTEMPTS="3")

    assert (chat.status, len(model.requests)) == ("failed", 3)
    assert "HTTP 500: Out of order." in chat.text


@on_sqlite
@pytest.mark.parametrize(
    ("failure", "code", "words"),
    [
        (Error(401), "model_credentials", "OPENAI_API_KEY"),
        (Error(400, "Unknown parameter."), "model_refused", "Unknown parameter."),
        (Error(404, "No such model.", code="model_not_found"), "model_refused", "No such model."),
        (Error(400, "Too long.", code="context_length_exceeded"), "input_too_large", "context window"),
        (Error(429, "Out of credit.", code="insufficient_quota"), "model_refused", "Out of credit."),
        (Say("Well", finish_reason="content_filter"), "model_refused", "content filter"),
        (Error(501, "Not implemented."), "model_refused", "Not implemented."),
        (Error(500, "Context size has been exceeded."), "input_too_large", "context window"),
    ],
)
def test_a_failure_that_waiting_cannot_heal_ends_the_turn_at_once(shared, model, failure, code, words):
    model.script(failure)

    turn, _ = ask(shared)

    assert (turn.status, turn.error.code) == ("failed", code)
    assert words in turn.error.detail
    assert len(model.requests) == 1


@on_sqlite
def test_a_providers_words_are_cut_short_and_hold_no_key(shared, model):
    key = model.settings["OPENAI_API_KEY"]
    model.script(Error(400, f"You sent {key}\0\n" + "and more " * 10_000))

    turn, texts = ask(shared)

    assert "You sent [redacted]" in turn.error.detail
    assert len(turn.error.detail) < 400
    assert key not in "".join(texts) + shared.server.stderr


def test_a_stalled_request_is_dropped_and_tried_again(sqlite_deployment, model):
    silent, midway = Hold(), Hold("Half", midway=True)
    model.script(silent, midway)
    model.otherwise = "Hi."

    assert sqlite_deployment.chat("Hello", AI_STALL_SECONDS="2").text == "Hi."
    assert silent.abandoned.is_set()
    assert midway.abandoned.is_set()


def test_a_server_that_stays_down_fails_the_turn(sqlite_deployment):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        chat = sqlite_deployment.chat("Hello", OPENAI_BASE_URL=url, JUNIOR_MODEL_OUTAGE_SECONDS="0.5")

    assert chat.status == "failed"
    assert "Connection error" in chat.text


def test_a_server_that_never_sends_finish_reason_needs_one_setting(sqlite_deployment, model):
    model.otherwise = Cut("Hi.")

    assert "AI_REQUIRE_FINISH_REASON=false" in sqlite_deployment.chat("Hello").text
    assert sqlite_deployment.chat("Hello", AI_REQUIRE_FINISH_REASON="false").text == "Hi."
