"""Writes a table twice: as Slack's table block, and as mrkdwn that can stand in for it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rich.cells import cell_len

from junior.slack.formatting import markup, pieces, spans
from junior.slack.formatting.pieces import Piece
from junior.slack.formatting.spans import Span

Row = list[list[Span]]

_MAX_GRID_WIDTH = 90
_STYLES = {"*": "bold", "_": "italic", "~": "strike"}


def write(rows: Sequence[Row], aligns: Sequence[str]) -> Iterator[Piece]:
    """Write a table whose first row is its header. One too long for a post becomes several, each with that header."""
    rows = [[_bold(cell) for cell in rows[0]], *rows[1:]]
    grid = _grid(rows, aligns)
    written = grid or [spans.lines(_run_together(row)) for row in rows]

    def piece(numbers: Sequence[int]) -> Piece:
        return Piece(tuple(line for number in numbers for line in written[number]), is_code=bool(grid))

    body = range(1, len(rows))
    if not all(pieces.fits(piece([0, number]).text) for number in body or [0]):
        yield piece(range(len(rows)))
        return
    parts = [[0]]
    for number in body:
        if not pieces.fits(piece([*parts[-1], number]).text):
            parts.append([0])
        parts[-1].append(number)
    for part in parts:
        yield replace(piece(part), table=_block([rows[number] for number in part], aligns))


def _bold(cell: list[Span]) -> list[Span]:
    return [replace(span, marks="*" + span.marks.lstrip("*")) for span in cell]


def _grid(rows: Sequence[Row], aligns: Sequence[str]) -> list[list[str]] | None:
    """Each row's lines, in columns. None if they would wrap, or if a link or a mention would end up in code."""
    if any(span.kind in ("link", "mention") for row in rows for cell in row for span in cell):
        return None
    texts = [[pieces.unfenced("".join(span.text for span in cell)) for cell in row] for row in rows]
    widths = [max(1, *map(cell_len, column)) for column in zip(*texts, strict=True)]
    lines = [" | ".join(map(_padded, row, widths, aligns)).rstrip() for row in texts if sum(widths) <= _MAX_GRID_WIDTH]
    if not lines or max(map(len, lines)) > 4 * _MAX_GRID_WIDTH:  # some characters take no width
        return None
    header, *body = map(markup.escape, lines)
    return [[header, "-+-".join("-" * width for width in widths)], *([line] for line in body)]


def _padded(text: str, width: int, align: str) -> str:
    spare = width - cell_len(text)
    before = {"right": spare, "center": spare // 2}.get(align, 0)
    return " " * before + text + " " * (spare - before)


def _run_together(row: Row) -> list[Span]:
    cells = [span for cell in row for span in (Span("text", " | "), *(cell or [Span("text", "-")]))][1:]
    return [replace(span, kind="text") if span.kind == "break" else span for span in cells]


def _block(rows: Sequence[Row], aligns: Sequence[str]) -> dict[str, Any]:
    return {
        "type": "table",
        "column_settings": [{"align": align, "is_wrapped": True} for align in aligns],
        "rows": [[_cell(cell) for cell in row] for row in rows],
    }


def _cell(cell: list[Span]) -> dict[str, Any]:
    if all(span.kind == "text" and not span.marks for span in cell):
        return {"type": "raw_text", "text": "".join(span.text for span in cell) or " "}  # Slack refuses an empty one
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(map(_element, cell))}]}


def _element(span: Span) -> dict[str, Any]:
    styles = [_STYLES[mark] for mark in span.marks] + ["code"] * (span.kind == "code")
    style = {"style": dict.fromkeys(styles, True)} if styles else {}
    match span.kind:
        case "link":
            return {"type": "link", "url": span.url, "text": span.text, **style}
        case "mention":
            kind = "user" if span.text.startswith("@") else "channel"
            return {"type": kind, f"{kind}_id": span.text[1:], **style}
        case "break":
            return {"type": "text", "text": "\n"}
        case "text" | "code":
            return {"type": "text", "text": span.text, **style}
