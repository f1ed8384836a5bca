"""Reads server-sent events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from junior_client import calls

T = TypeVar("T")


@dataclass(frozen=True)
class Event(Generic[T]):
    id: str | None
    """Where to resume after this event. None for one that is not stored."""
    data: T


class Decoder:
    """Works on bytes, since a decoded line would also break at the Unicode separators that text may hold."""

    def __init__(self, shape: object) -> None:
        self._shape = shape
        self._rest = b""
        self._id: str | None = None
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> Iterator[Event[Any]]:
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        for line in lines:
            match line.removesuffix(b"\r").partition(b":"):
                case b"id", _, value:
                    self._id = value.strip().decode()
                case b"data", _, value:
                    self._data.append(value)
                case b"", b"", _:
                    if self._data:
                        yield Event(self._id, calls.parsed(self._shape, b"\n".join(self._data)))
                    self._id, self._data = None, []
                case _:
                    pass
