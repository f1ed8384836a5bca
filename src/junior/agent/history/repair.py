"""Makes a tool call acceptable to every provider, whatever the model sent."""

import json
import math
import re
import uuid
from collections.abc import Container, Iterable

from pydantic_ai.messages import ToolCallPart

from junior.contract import ProviderState, ToolCall
from junior.contract.base import storable

_MAX_DEPTH = 32
_CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")  # OpenAI's Chat Completions takes no more than 40
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_TOO_DEEP = f"they are nested more than {_MAX_DEPTH} levels deep"
_CUT = "The reply reached the output token limit, so this call may be incomplete and was not run. Send less at a time."


def tool_call(
    part: ToolCallPart, state: ProviderState | None, taken_ids: Iterable[Container[str]], *, cut: bool
) -> ToolCall:
    """The call as it can be stored and sent back. If it must not run, its `fault` says why."""
    call_id, name, fault = part.tool_call_id, part.tool_name, None
    if not _fits(_CALL_ID, call_id) or any(call_id in ids for ids in taken_ids):
        call_id = f"call_{uuid.uuid4().hex}"
    try:
        arguments = _arguments(part.args)
    except (ValueError, RecursionError) as error:
        cause = _TOO_DEEP if isinstance(error, RecursionError) else error
        arguments, fault = "{}", f"The arguments must be one JSON object, and these were discarded: {cause}."
    if not _fits(_NAME, name):
        name, fault = "invalid_tool_name", f"There is no tool named {str(name)[:100]!r}."
    return ToolCall(
        type="tool_call", call_id=call_id, name=name, arguments=arguments, fault=_CUT if cut else fault, state=state
    )


def _fits(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None


def _arguments(sent: object) -> str:
    if sent is None or (isinstance(sent, str) and not sent.strip()):
        return "{}"
    text = storable(sent if isinstance(sent, str) else json.dumps(sent, ensure_ascii=False))
    value = json.loads(text)
    if not isinstance(value, dict):
        raise ValueError("they are another kind of JSON value")
    # Written afresh, so that no reader can take it differently (a repeated key, an escaped NUL).
    return json.dumps(_cleaned(value, _MAX_DEPTH), ensure_ascii=False, separators=(",", ":"))


def _cleaned(value: object, depth: int) -> object:
    match value:
        case dict() | list() if depth == 0:
            raise ValueError(_TOO_DEEP)
        case dict():
            return {storable(key): _cleaned(item, depth - 1) for key, item in value.items()}
        case list():
            return [_cleaned(item, depth - 1) for item in value]
        case str():
            return storable(value)
        case float() if not math.isfinite(value):
            raise ValueError("they hold a number that is not finite")
        case _:
            return value
