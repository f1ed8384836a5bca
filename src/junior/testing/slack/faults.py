"""The faults that a test can inject into one Web API call."""

from dataclasses import dataclass
from typing import TypeAlias

from junior.testing.gates import Gate


@dataclass(frozen=True)
class Refuse:
    """`ok: false` with this error. With `stored`, the call takes effect all the same, as after `fatal_error`."""

    error: str
    stored: bool = False


@dataclass(frozen=True)
class RateLimit:
    """429. The same call again within `retry_after` seconds fails the test."""

    retry_after: int = 1


@dataclass(frozen=True)
class Status:
    """An HTTP error whose body is no JSON, as from a proxy."""

    status: int = 503
    stored: bool = False


@dataclass(frozen=True)
class HangUp:
    """The connection closes with no answer."""

    stored: bool = True


@dataclass(frozen=True)
class DropMetadata:
    """The post is stored without its metadata, and then `then` happens."""

    then: "Fault" = None


class Hold(Gate):
    """Keeps the call waiting until `release`: before it takes effect, or with `stored`, after.

    A call that is abandoned before it has taken effect never does.
    """

    def __init__(self, *, stored: bool = False) -> None:
        super().__init__()
        self.stored = stored


Fault: TypeAlias = Refuse | RateLimit | Status | HangUp | DropMetadata | Hold | None
"""`None` lets a call go as usual."""
