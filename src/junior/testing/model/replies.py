"""What the fake model can be told to answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from junior.testing.gates import Gate
from junior.testing.model.request import Request


@dataclass(frozen=True)
class Call:
    """A tool call. Arguments given as a string are sent as they are, however broken."""

    name: str
    arguments: Mapping[str, object] | str = field(default_factory=dict)
    id: str | None = None
    """Left out, it is new each time that the call is sent."""


@dataclass(frozen=True)
class Say:
    """A whole response. `Say()` is an empty one. Text given as a list is streamed in just those pieces."""

    text: str | Sequence[str] = ""
    calls: Sequence[Call] = ()
    input_tokens: int = 10
    output_tokens: int = 5
    finish_reason: str | None = None
    """Left out, it is `tool_calls` or `stop`."""
    has_usage: bool = True
    """False is a server that ignores `include_usage`, and streams no counts."""


@dataclass(frozen=True)
class Cut:
    """A stream that gives `text` and closes with no end marker. `hang_up` also breaks off the HTTP response."""

    text: str = ""
    hang_up: bool = False
    error: str | None = None
    """The message of a server error, sent as the stream's last event."""


@dataclass(frozen=True)
class Error:
    """An HTTP error."""

    status: int
    message: str = "The script says so."
    retry_after: float | str | None = None
    code: str | None = None


class Hold(Gate):
    """Keeps a request waiting until `release`, then gives `reply`. With `midway`, all but the end is streamed first."""

    def __init__(self, reply: "Reply" = "Done.", *, midway: bool = False) -> None:
        super().__init__()
        self.reply = reply
        self.midway = midway


Reply: TypeAlias = "str | Call | Say | Cut | Error | Hold | Callable[[Request], Reply]"
"""A string stands for `Say(text)`, and a call for `Say(calls=[call])`."""
