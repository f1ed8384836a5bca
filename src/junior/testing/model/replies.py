"""What the fake model can be told to answer."""

import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TypeAlias

from junior.testing import waiting
from junior.testing.model.request import Request


@dataclass(frozen=True)
class Call:
    """A tool call. Arguments given as a string are sent as they are, however broken."""

    name: str
    arguments: Mapping[str, object] | str = field(default_factory=dict)
    id: str | None = None
    """Left out, it is new each time that the call is sent."""

    def sent_id(self) -> str:
        return f"call_{uuid.uuid4().hex[:16]}" if self.id is None else self.id


@dataclass(frozen=True)
class Say:
    """A whole response. `Say()` is an empty one. Text given as a list is streamed in just those pieces."""

    text: str | Sequence[str] = ""
    calls: Sequence[Call] = ()
    input_tokens: int = 10
    output_tokens: int = 5
    finish_reason: str | None = None
    """Left out, it is `tool_calls` or `stop`."""


@dataclass(frozen=True)
class Cut:
    """A stream that gives `text` and closes with no end marker. `hang_up` also breaks off the HTTP response."""

    text: str = ""
    hang_up: bool = False


@dataclass(frozen=True)
class Error:
    """An HTTP error."""

    status: int
    message: str = "The script says so."
    retry_after: float | str | None = None
    code: str | None = None


class Hold:
    """Keeps a request waiting until `release`, then gives `reply`. With `midway`, all but the end is streamed first."""

    def __init__(self, reply: "Reply" = "Done.", *, midway: bool = False) -> None:
        self.reply = reply
        self.midway = midway
        self.reached = threading.Event()
        self.abandoned = threading.Event()
        """Set if the client hangs up while it waits."""
        self.released: Future[None] = Future()

    def wait(self) -> None:
        """Wait until a request is being held."""
        waiting.until(self.reached.is_set, "the model request that is to be held")

    def release(self) -> None:
        if not self.released.done():
            self.released.set_result(None)


Reply: TypeAlias = "str | Call | Say | Cut | Error | Hold | Callable[[Request], Reply]"
"""A string stands for `Say(text)`, and a call for `Say(calls=[call])`."""
