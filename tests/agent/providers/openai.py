"""OpenAI's Responses API."""

import json

PATH = "/responses"
KEY_SETTING, URL_SETTING, KEY_HEADER = "OPENAI_API_KEY", "OPENAI_BASE_URL", "Authorization"
BAD_KEY = 401, {"error": {"message": "Incorrect API key.", "type": "invalid_request_error", "code": "invalid_api_key"}}
OVERLOADED = 503, {"error": {"message": "The engine is overloaded.", "type": "server_error", "code": None}}
HISTORY = "input"
SIGNATURE = "openai-seal"


def check(body):
    assert body["stream"]
    assert body["store"] is False
    assert "reasoning.encrypted_content" in body["include"], "with nothing stored, the reasoning would be lost"
    seen, unanswered, reasoned = set(), set(), set()
    for item in body["input"]:
        match item.get("type", "message"):
            case "reasoning":
                assert item["encrypted_content"] == SIGNATURE, "a false seal"
                reasoned.add(item["id"].split("_")[1])
            case "function_call":
                assert isinstance(json.loads(item["arguments"]), dict)
                assert item["call_id"] not in seen
                assert not item.get("id") or item["id"].split("_")[1] in reasoned, "a call without its reasoning"
                seen.add(item["call_id"])
                unanswered.add(item["call_id"])
            case "function_call_output":
                unanswered.remove(item["call_id"])
            case kind:
                assert kind == "message"
                assert not unanswered, "a call with no output"
    assert not unanswered, "a call with no output"


def events(move, n):
    for number, event in enumerate(_events(move, n)):
        yield event | {"sequence_number": number}


def _events(move, n):
    response = {"id": f"resp_{n}", "object": "response", "created_at": 1798232400, "model": "gpt-6.1-sol"}
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
    if move == "call":
        call = {"type": "function_call", "name": "clock", "arguments": '{"city": "Oslo"}'}
        items = [{"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": SIGNATURE}]
        items += [call | {"id": f"fc_{n}_{index}", "call_id": f"call_{n}_{index}"} for index in (1, 2)]
    else:
        content = [{"type": "output_text", "text": "It is noon.", "annotations": []}]
        items = [{"type": "message", "id": f"msg_{n}", "role": "assistant", "status": "completed", "content": content}]
    for index, item in enumerate(items):
        yield from _item(item, {"output_index": index, "item_id": item["id"]})
    if move != "cut":
        usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
        usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
        done = response | {"status": "completed", "output": items, "usage": usage}
        yield {"type": "response.completed", "response": done}


def _item(item, place):
    blank = {"function_call": {"arguments": ""}, "message": {"content": []}, "reasoning": {"encrypted_content": None}}
    yield {"type": "response.output_item.added", "item": item | blank[item["type"]], **place}
    if item["type"] == "function_call":
        yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"], **place}
    if item["type"] == "message":
        text = item["content"][0]["text"]
        yield {"type": "response.output_text.delta", "content_index": 0, "delta": text, "logprobs": [], **place}
    yield {"type": "response.output_item.done", "item": item, **place}
