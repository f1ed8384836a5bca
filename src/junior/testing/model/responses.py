"""Puts a scripted reply on the wire, whole or as server-sent events."""

import json
import re
import uuid
from collections.abc import Iterator

from aiohttp import web

from junior.testing import gates
from junior.testing.model.replies import Call, Cut, Error, Hold, Reply, Say
from junior.testing.model.request import Request

Json = dict[str, object]


async def send(http: web.Request, request: Request, reply: Reply, midway: Hold | None = None) -> web.StreamResponse:
    streaming = request.body.get("stream")
    match reply:
        case str():
            return await send(http, request, Say(reply), midway)
        case Call():
            return await send(http, request, Say(calls=[reply]), midway)
        case Hold(midway=True) if streaming:
            return await send(http, request, reply.reply, reply)
        case Hold():
            await gates.wait_at(reply)
            return await send(http, request, reply.reply)
        case Error():
            return error(reply)
        case Say() | Cut() if streaming:
            return await _stream(http, request, reply, midway)
        case Say():
            return web.json_response(_completion(request, reply))
        case Cut():
            _hang_up(http)
            return web.Response()
        case _:
            return await send(http, request, reply(request), midway)


def error(reply: Error) -> web.Response:
    headers = {} if reply.retry_after is None else {"Retry-After": str(reply.retry_after)}
    return web.json_response(_error_body(reply), status=reply.status, headers=headers)


def _error_body(reply: Error) -> Json:
    kind = "server_error" if reply.status >= 500 else "invalid_request_error"
    return {"error": {"message": reply.message, "type": kind, "param": None, "code": reply.code}}


async def _stream(http: web.Request, request: Request, reply: Say | Cut, midway: Hold | None) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(http)
    await response.write(b"".join(_chunk(request, delta) for delta in _deltas(reply)))
    if midway:
        await gates.wait_at(midway)
    if isinstance(reply, Cut):
        if reply.error:
            await response.write(f"data: {json.dumps(_error_body(Error(500, reply.error)))}\n\n".encode())
        if reply.hang_up:
            _hang_up(http)
    else:
        await response.write(_chunk(request, {}, _finish_reason(reply)))
        if reply.has_usage and request.body.get("stream_options", {}).get("include_usage"):
            await response.write(_event(request, {"choices": [], "usage": _usage(reply)}))
        await response.write(b"data: [DONE]\n\n")
    return response


def _hang_up(http: web.Request) -> None:
    if http.transport:
        http.transport.close()


def _deltas(reply: Say | Cut) -> Iterator[Json]:
    yield {"role": "assistant", "content": ""}
    for piece in re.findall(r"\S+\s*|\s+", reply.text) if isinstance(reply.text, str) else reply.text:
        yield {"content": piece}
    for index, call in enumerate(reply.calls if isinstance(reply, Say) else ()):
        arguments = _arguments(call)
        half = len(arguments) // 2
        yield {"tool_calls": [{"index": index, **_call(call, arguments[:half])}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": arguments[half:]}}]}


def _chunk(request: Request, delta: Json, finish_reason: str | None = None) -> bytes:
    return _event(request, {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def _event(request: Request, fields: Json) -> bytes:
    return f"data: {json.dumps(_envelope(request, 'chat.completion.chunk') | fields)}\n\n".encode()


def _completion(request: Request, reply: Say) -> Json:
    message: Json = {"role": "assistant", "content": "".join(reply.text) or None}
    if reply.calls:
        message["tool_calls"] = [_call(call, _arguments(call)) for call in reply.calls]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return _envelope(request, "chat.completion") | {"choices": [choice], "usage": _usage(reply)}


def _envelope(request: Request, kind: str) -> Json:
    return {"id": "chatcmpl-fake", "object": kind, "created": 1772443800, "model": request.model}


def _call(call: Call, arguments: str) -> Json:
    call_id = f"call_{uuid.uuid4().hex[:16]}" if call.id is None else call.id
    return {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _arguments(call: Call) -> str:
    return call.arguments if isinstance(call.arguments, str) else json.dumps(dict(call.arguments))


def _finish_reason(reply: Say) -> str:
    return reply.finish_reason or ("tool_calls" if reply.calls else "stop")


def _usage(reply: Say) -> Json:
    return {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
