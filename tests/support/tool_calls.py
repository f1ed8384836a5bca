"""Has the model make tool calls, and reads what it was told."""

import json

from junior.testing.model import Say


def make(client, model, *calls):
    """Give the results of those calls, made at once in a new Conversation."""
    model.script(Say(calls=calls), "Done.")
    assert client.ask(client.create(), "Look into it.").status == "completed"
    return words(model.requests[-1])


def results(request):
    """In the order of the calls, whichever ended first."""
    by_id = {message["tool_call_id"]: message["content"] for message in request.messages if message["role"] == "tool"}
    return [by_id[call["id"]] for message in request.messages for call in message.get("tool_calls") or []]


def words(request):
    """The same, without the JSON in which the model's library wraps an error."""
    return [json.loads(text)["error"] if text.startswith('{"error":') else text for text in results(request)]
