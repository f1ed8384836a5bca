"""The fake model, as OpenAI's own client sees it. Scenarios prove little unless it is strict."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from junior.testing import waiting
from junior.testing.model import Call, Cut, Error, Hold, Say

HELLO = {"role": "user", "content": "Hello"}


@pytest.fixture(scope="module")
def client(model_server):
    key = model_server.settings["OPENAI_API_KEY"]
    with openai.OpenAI(base_url=f"{model_server.url}/v1", api_key=key, max_retries=0) as client:
        yield client


def ask(client, *messages, model="scripted", **options):
    return client.chat.completions.create(model=model, messages=list(messages or [HELLO]), **options)


def said(client, *messages, **options):
    return ask(client, *messages, **options).choices[0].message.content


def calling(*ids, arguments="{}", name="look"):
    calls = [{"id": each, "type": "function", "function": {"name": name, "arguments": arguments}} for each in ids]
    return {"role": "assistant", "tool_calls": calls}


def result(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "ok"}


def test_a_stream_holds_the_text_the_calls_and_the_usage(model, client):
    model.script(Say("a\0b \ud83d 😀", [Call("look", {"id": 7}), Call("look", "{broken")], input_tokens=12))
    *chunks, last = ask(client, stream=True, stream_options={"include_usage": True})
    deltas = [chunk.choices[0].delta for chunk in chunks]
    arguments = ["", ""]
    for call in (call for delta in deltas for call in delta.tool_calls or []):
        arguments[call.index] += call.function.arguments
    assert "".join(delta.content or "" for delta in deltas) == "a\0b \ud83d 😀"
    assert arguments == [json.dumps({"id": 7}), "{broken"]
    assert chunks[-1].choices[0].finish_reason == "tool_calls"
    assert last.usage.prompt_tokens == 12


def test_a_cut_stream_has_no_finish_reason(model, client):
    model.script(Cut("The total is 4"))
    choices = [chunk.choices[0] for chunk in ask(client, stream=True)]
    assert "".join(choice.delta.content for choice in choices) == "The total is 4"
    assert {choice.finish_reason for choice in choices} == {None}


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([calling("a")], "has no result"),
        ([calling("a", "b"), result("a"), HELLO, result("b")], "has no result"),
        ([result("a")], "has no call"),
        ([calling("a"), result("a"), result("a")], "has no call"),
        ([calling("a", "a"), result("a")], "used twice"),
        ([calling("a"), result("a"), calling("a"), result("a")], "used twice"),
        *[([calling("a", arguments=bad), result("a")], "not a JSON object") for bad in ("", "[]", "{", '{"a": NaN}')],
        ([calling("a", name="no such"), result("a")], "no tool name"),
        ([{"role": "assistant", "content": ""}], "is empty"),
    ],
)
def test_a_history_that_providers_refuse_fails_the_test(model, client, history, cause):
    model.script("Never given.")
    with pytest.raises(openai.BadRequestError, match=cause):
        ask(client, HELLO, *history)
    with pytest.raises(AssertionError, match=cause):
        model.verify()
    model.reset()


def test_a_sound_history_is_answered(model, client):
    model.script(lambda request: f"{request.parts} {request.results}")
    assert said(client, HELLO, calling("a", "b"), result("b"), result("a")) == "['Hello'] ['ok', 'ok']"


@pytest.mark.parametrize(("script", "cause"), [([], r"unscripted.*Hello"), ([lambda _: 1 / 0], "ZeroDivisionError")])
def test_a_request_that_the_script_cannot_answer_fails_the_test(model, client, script, cause):
    model.script(*script)
    with pytest.raises(openai.BadRequestError):
        ask(client)
    with pytest.raises(AssertionError, match=cause):
        model.verify()
    model.reset()


def test_errors(model, client):
    model.script(Error(429, retry_after=2))
    with pytest.raises(openai.AuthenticationError):
        ask(client.with_options(api_key="wrong"))
    with pytest.raises(openai.RateLimitError) as refused:
        ask(client)
    assert refused.value.response.headers["Retry-After"] == "2"
    model.window = 100
    with pytest.raises(openai.BadRequestError, match="maximum context length"):
        ask(client, {"role": "user", "content": "word " * 100})


def test_titles_and_other_conversations_take_nothing_from_a_script(model, client):
    model.script("For Sam.", when="Sam")
    model.script("For anyone.")
    assert said(client, {"role": "user", "content": "Name Sam's plan"}, model="scripted-fast") == "A title"
    assert said(client) == "For anyone."
    assert said(client, {"role": "user", "content": "I am Sam"}) == "For Sam."
    assert (len(model.requests), len(model.fast_requests_with("Sam's plan"))) == (2, 1)


def test_a_held_request_blocks_no_other(model, client):
    model.script(hold := Hold("First."), "Second.")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(said, client)
        hold.wait()
        assert said(client) == "Second."
        assert not first.done()
        hold.release()
        assert first.result() == "First."


def test_a_hold_sees_its_client_hang_up(model, client):
    model.script(hold := Hold("Some words", midway=True))
    with ask(client, stream=True) as stream:
        assert [next(stream).choices[0].delta.content for _ in range(3)] == ["", "Some ", "words"]
    assert waiting.until(hold.abandoned.is_set, "the hang-up")
