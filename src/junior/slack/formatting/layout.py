"""Lays Markdown's blocks out as mrkdwn, which has quotes and code but no lists, headings or rules."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from markdown_it.token import Token

from junior.slack.formatting import grammar, pieces, spans, tables
from junior.slack.formatting.pieces import Piece
from junior.slack.formatting.spans import Span

_BULLETS = "•◦▪"
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_INDENT = "    "
_RULE = "─" * 20
_CELL_EDGE = re.compile(r"(?<!\\)\|")


def read(markdown: str, *, bounded: bool) -> Iterator[Piece]:
    """Lay Markdown out as pieces. This is lazy, so a caller that stops at its limit pays for no more."""
    source = re.sub(r"\r\n?", "\n", markdown.removeprefix("\ufeff"))
    found = _pieces(grammar.parse(source, bounded=bounded), source.split("\n"))
    if first := next(found, None):
        yield first
        yield from found
    elif markdown.strip():  # marks with nothing in them, such as `#`
        yield Piece(tuple(spans.lines([Span("text", " ".join(markdown.split()))])))


@dataclass
class _Margin:
    """Where the next piece stands among lists and quotes."""

    numbers: list[int | None]
    """For each open list, its next item's number, or None for bullets."""
    quotes: int = 0
    bullet: str = ""
    gap: str = "\n\n"

    def open_item(self) -> None:
        number = self.numbers[-1]
        self.bullet = f"{_BULLETS[(len(self.numbers) - 1) % len(_BULLETS)] if number is None else f'{number}.'} "
        self.numbers[-1] = None if number is None else number + 1

    def prose(self, lines: Sequence[str], *, is_heading: bool = False) -> Iterator[Piece]:
        if lines:
            quote, indent = "> " * bool(self.quotes), _INDENT * len(self.numbers)
            first = indent.removesuffix(_INDENT) + self.bullet if self.bullet else indent
            margins = itertools.chain([first], itertools.repeat(indent))
            self.bullet = ""
            written = (f"{quote}{margin}{line}".rstrip() for margin, line in zip(margins, lines, strict=False))
            yield self._placed(Piece(tuple(written), is_heading=is_heading))

    def flush_left(self, found: Iterable[Piece]) -> Iterator[Piece]:
        """Place code or a table, which Slack cannot indent. A list item that opens with one has its bullet above."""
        yield from self.lone_bullet()
        yield from (self._placed(piece) for piece in found if piece.lines)

    def lone_bullet(self) -> Iterator[Piece]:
        return self.prose([""] if self.bullet else [])

    def reset_gap(self) -> None:
        """Set the gap for a piece that comes next at this depth."""
        self.gap = "\n" if self.numbers else "\n>\n" if self.quotes else "\n\n"

    def _placed(self, piece: Piece) -> Piece:
        placed = replace(piece, gap=self.gap)
        self.reset_gap()
        return placed


def _pieces(tokens: Sequence[Token], source: Sequence[str]) -> Iterator[Piece]:
    linked = {url for token in tokens for child in token.children or () for url in child.attrs.values()}
    margin = _Margin([])
    stream = iter(tokens)
    for token in stream:
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                yield from margin.lone_bullet()
                margin.numbers.append(int(token.attrs.get("start", 1)) if token.tag == "ol" else None)
            case "bullet_list_close" | "ordered_list_close":
                margin.numbers.pop()
                margin.reset_gap()
            case "list_item_open":
                margin.open_item()
            case "list_item_close":
                yield from margin.lone_bullet()
            case "blockquote_open":
                margin.quotes += 1
            case "blockquote_close":
                margin.quotes -= 1
                margin.reset_gap()
            case "heading_open":
                heading = spans.read(next(stream).children or (), bold=True)
                yield from margin.prose(spans.lines(heading), is_heading=True)
            case "inline":
                found = spans.read(token.children or ())
                yield from margin.prose(spans.lines(_with_checkbox(found) if margin.bullet else found))
            case "fence" | "code_block" if token.content.strip():
                yield from margin.flush_left([pieces.code(token.content.removesuffix("\n"))])
            case "fence" if token.info.strip():  # all that it says is on the fence's own line
                yield from margin.flush_left([pieces.code(token.info.strip())])
            case "hr":
                yield from margin.prose([_RULE])
            case "table_open":
                inner = list(itertools.takewhile(lambda token: token.type != "table_close", stream))
                yield from margin.flush_left(_table(inner, _source_lines(token, source)))
            case "definition" if token.meta["url"] not in linked:
                yield from margin.prose(spans.lines([Span("text", " ".join(_source_lines(token, source)))]))


def _source_lines(token: Token, source: Sequence[str]) -> Sequence[str]:
    return source[slice(*token.map or [0])]


def _with_checkbox(item: list[Span]) -> list[Span]:
    box = item and item[0].kind == "text" and _BOXES.get(item[0].text[:4])
    return [replace(item[0], text=box + item[0].text[4:]), *item[1:]] if box else item


def _table(tokens: Sequence[Token], typed: Sequence[str]) -> Iterable[Piece]:
    rows: list[tables.Row] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(spans.read(token.children or ()))
    aligns = [str(t.attrs.get("style", "left")).removeprefix("text-align:") for t in tokens if t.type == "th_open"]
    # Markdown drops the cells past the header's last, which a `|` in a cell's code is enough to cause.
    if any(len(_CELL_EDGE.findall(line.lstrip("> \t").strip().strip("|"))) >= len(aligns) for line in typed[2:]):
        return [pieces.code("\n".join(typed))]
    return tables.write(rows, aligns)
