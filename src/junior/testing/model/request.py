"""A Chat Completions request, and the rules by which providers refuse one."""

import json
import re
from dataclasses import dataclass
from typing import Any

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    """As it was sent."""

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body["messages"])

    @property
    def system(self) -> str:
        return "\n".join(self._texts("system", "developer"))

    @property
    def parts(self) -> list[str]:
        """Every user content part of the history, oldest first."""
        return self._texts("user")

    @property
    def replies(self) -> list[str]:
        """What the history says that the model wrote."""
        return self._texts("assistant")

    @property
    def results(self) -> list[str]:
        """Every tool result of the history."""
        return self._texts("tool")

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def tokens(self) -> int:
        return len(json.dumps([self.messages, self.body.get("tools", [])], ensure_ascii=False)) // _CHARACTERS_PER_TOKEN

    def _texts(self, *roles: str) -> list[str]:
        return [text for message in self.messages if message["role"] in roles for text in _content(message)]


def parse(raw: bytes) -> Request:
    """Raises `ValueError`, with the reason, for a request that a provider would refuse."""
    try:
        request = Request(json.loads(raw))
        if not request.model or not request.messages:
            raise ValueError("a request needs a model and a message")
        _check_history(request.messages)
        for name in request.tools:
            _check_name(name)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"the body is no Chat Completions request: {error!r}") from None
    return request


def _content(message: dict[str, Any]) -> list[str]:
    content = message.get("content") or []
    return [content] if isinstance(content, str) else [part["text"] for part in content if part["type"] == "text"]


def _check_history(messages: list[dict[str, Any]]) -> None:
    seen: set[str] = set()
    unanswered: set[str] = set()
    for message in messages:
        role, calls = message["role"], message.get("tool_calls") or []
        if role not in {"system", "developer", "user", "assistant", "tool"}:
            raise ValueError(f"{role!r} is no role")
        if role == "tool":
            if message["tool_call_id"] not in unanswered:
                raise ValueError(f"the result for {message['tool_call_id']!r} has no call")
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            break
        if not message.get("content") and not calls:
            raise ValueError(f"a message with the role {role} is empty")
        for call in calls:
            _check_call(call, seen)
            seen.add(call["id"])
            unanswered.add(call["id"])
    if unanswered:
        raise ValueError(f"the call {min(unanswered)!r} has no result")


def _check_call(call: dict[str, Any], seen: set[str]) -> None:
    if not call["id"] or call["id"] in seen:
        raise ValueError(f"the call id {call['id']!r} is empty or used twice")
    _check_name(call["function"]["name"])
    try:
        # The standard decoder would take NaN and Infinity, which `int` refuses.
        arguments = json.loads(call["function"]["arguments"], parse_constant=int)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError(f"the arguments of {call['id']!r} are not a JSON object")


def _check_name(name: str) -> None:
    if not _TOOL_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is no tool name")
