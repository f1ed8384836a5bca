"""A stretch of mrkdwn, and how it is cut to the size of a post."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from junior.slack.formatting import markup


class Room(NamedTuple):
    characters: int
    lines: int


POST = Room(2200, 45)

WIDTH = POST.characters - 100
"""The longest line. The rest of a post is for its fences, indent and style marks."""

ZERO_WIDTH = "\u200b"
"""A space of no width. Mrkdwn has no escape character, so this separates or joins its marks."""

_FENCE = "```"
_FENCES = Room(2 * len(f"{_FENCE}\n"), 2)
_LINE_END_REACH = 140
_TICKS = re.compile("`{3,}")


@dataclass(frozen=True)
class Piece:
    """A paragraph, a list item, a block of code or a table."""

    lines: tuple[str, ...]
    gap: str = "\n\n"
    """The separator between this piece and the one before."""
    is_code: bool = False
    is_heading: bool = False
    table: dict[str, Any] | None = None

    @functools.cached_property
    def text(self) -> str:
        return "\n".join((_FENCE, *self.lines, _FENCE) if self.is_code else self.lines)


def code(source: str) -> Piece:
    lines = (part for line in unfenced(source).split("\n") for part in cut(line, WIDTH) or [""])
    return Piece(tuple(map(markup.escape, lines)), is_code=True)


def plain(source: str) -> Iterator[str]:
    """The text as it was typed, in blocks of code that each fill a post's characters, however many lines that is."""
    text, start = markup.escape(unfenced(source)), 0
    while start < len(text):
        end = start + POST.characters - _FENCES.characters
        if end < len(text):
            after = [text.rfind(mark, end - _LINE_END_REACH, end) + 1 for mark in "\n "]
            entity = text.rfind("&", end - len("amp;"), end)
            end = after[0] or after[1] or (entity if entity > 0 else end)
        part = text[start:end].removesuffix("\n")
        if part.strip():
            yield f"{_FENCE}\n{part}\n{_FENCE}"
        start = end


def unfenced(text: str) -> str:
    """Break up each run of backticks that would open or close a block of code."""
    return _TICKS.sub(lambda ticks: ZERO_WIDTH.join(ticks[0]), text)


def cut(text: str, width: int) -> list[str]:
    """Cut a text into parts within `width` once escaped. A part ends after a space, if its second half has one."""
    parts, start = [], 0
    while start < len(text):
        part = text[start : start + width]
        while (excess := len(markup.escape(part)) - width) > 0:
            part = part[: -max(1, excess // len("&amp;"))]
        if start + len(part) < len(text):
            part = part[: part.rfind(" ", len(part) // 2) + 1 or None]
        parts.append(part)
        start += len(part)
    return parts


def room_after(text: str) -> Room:
    return Room(POST.characters - len(text), POST.lines - text.count("\n"))


def fits(text: str) -> bool:
    return len(text) <= POST.characters and text.count("\n") < POST.lines


def split(piece: Piece, room: Room) -> Iterator[Piece]:
    """Split a piece that is too long for a post: one part that fills `room`, if a line fits, then one for each post."""
    if fits(piece.text):
        yield piece
        return
    frame = _FENCES if piece.is_code else Room(0, 0)
    start, size = 0, frame.characters
    for end, line in enumerate(piece.lines):
        if size + len(line) > room.characters or end - start + frame.lines >= room.lines:
            if end > start:
                yield replace(piece, lines=piece.lines[start:end])
            start, size, room = end, frame.characters, POST
        size += len(line) + 1
    yield replace(piece, lines=piece.lines[start:])
