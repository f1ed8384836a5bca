"""Markdown for a terminal: a whole Message, or the end of one that is still being written."""

from collections.abc import Iterable
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.table import Table

from junior_cli import controls

# Rich drops HTML, and with it words such as `List<String>`.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(["strikethrough", "table"])
_HEAD_LINES = {"fence": 1, "table_open": 2}


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_edge = False
            for column in table.columns:
                column.overflow = "fold"  # Rich would cut a long word short
            yield table


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar = {}


class Prose(markdown.Markdown):
    """Links show their address, so that their words cannot disguise it."""

    elements: ClassVar = markdown.Markdown.elements | {"table_open": _Table, "heading_open": _Heading}

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        self.parsed = _PARSER.parse(controls.visible(text))
        _tidy(self.parsed)


class Draft:
    """A reply that is arriving. It draws only the lines that fit, since a terminal cannot redraw those above."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._end = ""

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def append(self, text: str, lines: int, width: int) -> None:
        """Keep at hand little more than fills that space, so that a frame costs the same however long the reply."""
        self._pieces.append(text)
        self._end += text
        if len(self._end) > 4 * lines * width or self._end.count("\n") > 4 * lines:
            self._end = _last_lines(self._end, 2 * lines)[-2 * lines * width :]

    def lines(self, console: Console, count: int) -> list[list[Segment]]:
        return console.render_lines(Prose(self._end), pad=False, new_lines=True)[-count:] if self._end else []


def _tidy(tokens: Iterable[Token]) -> None:
    for token in tokens:
        token.content = controls.visible(token.content)  # the parser decodes `&#x202e;`, and `%1b` in an address
        if token.type == "softbreak":
            token.type = "hardbreak"
        _tidy(token.children or ())


def _last_lines(text: str, count: int) -> str:
    """Those lines, after the opening of the code block or table that they begin in."""
    lines = text.split("\n")
    cut = max(len(lines) - count, 0)
    for token in _PARSER.parse(text):
        if token.type in _HEAD_LINES and token.map and token.map[0] < cut < token.map[1]:
            head = lines[token.map[0] : min(token.map[0] + _HEAD_LINES[token.type], cut)]
            return "\n".join(head + lines[cut:])
    return "\n".join(lines[cut:])
