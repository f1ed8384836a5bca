"""Lays a table out as plain text."""

from collections.abc import Iterable, Sequence

from junior_cli import sanitize


def table(head: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    lines = [[sanitize.line(cell) for cell in cells] for cells in (head, *body)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in lines)
