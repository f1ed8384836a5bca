"""Markdown for a terminal: a whole Message, or the end of one that is still being written."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from junior.text.markdown import Parser, TooComplexError
from junior_cli import sanitize
from junior_cli.chat.highlighting import Highlighter

_HEAD_LINES = {"fence": 1, "table_open": 2}
_NARROWEST_COLUMN = 4
"""Room for a character of double width, and the gap before the next column."""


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


class _Code(markdown.MarkdownElement):
    def __init__(self, token: Token, highlighter: Highlighter) -> None:
        self._code = token.content.rstrip().expandtabs(4)
        self._language = token.info.partition(" ")[0]
        self._highlighter = highlighter

    @classmethod
    def create(cls, markdown: markdown.Markdown, token: Token) -> "_Code":
        assert isinstance(markdown, TerminalMarkdown)
        return cls(token, markdown.highlighter)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lexer = self._highlighter.lexer(self._code, self._language)
        yield Syntax(self._code, lexer, theme="ansi_dark", word_wrap=True, padding=1)


class TerminalMarkdown(markdown.Markdown):
    """A rendered Message. Links show their address, so no label can disguise one. Text past a limit stays as typed."""

    elements: ClassVar = markdown.Markdown.elements | {
        "table_open": _Table,
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.markup = sanitize.text(text)
        self.parsed = _parse(self.markup)
        self.highlighter = Highlighter()
        _tidy(self.parsed)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.parsed and _width_needed(self.parsed) <= options.max_width:
            yield from super().__rich_console__(console, options)
        elif self.markup.strip():
            yield Text(self.markup)


class Draft:
    """A reply that is arriving. It draws only the lines that fit, since a terminal cannot redraw those above."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._end = ""
        self._drawn: tuple[tuple[str, int], list[list[Segment]]] = ("", 0), []

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def append(self, text: str, lines: int, width: int) -> None:
        """Add text. Only a little more than fills the screen is kept for drawing, so a frame's cost stays constant."""
        self._pieces.append(text)
        self._end += text
        if len(self._end) > 4 * lines * width or self._end.count("\n") > 4 * lines:
            self._end = _last_lines(self._end, 2 * lines)[-2 * lines * width :]

    def lines(self, console: Console, count: int) -> list[list[Segment]]:
        """The last `count` lines. They are drawn again only when the text or the terminal's width has changed."""
        if self._drawn[0] != (wanted := (self._end, console.width)):
            self._drawn = wanted, console.render_lines(TerminalMarkdown(self._end), pad=False, new_lines=True)
        return self._drawn[1][-count:]


def _parse(text: str) -> list[Token]:
    """Parse Markdown, or return no tokens past a limit. Rich's own parser would drop HTML, and so `List<String>`."""
    try:
        return Parser().parse(text)
    except TooComplexError:
        return []


def _width_needed(tokens: Sequence[Token]) -> int:
    """The least width in which Rich shows all of the text. Rich drops what margins and columns leave no room for."""
    margins, columns, needed = [0], 1, 0
    for token in tokens:
        match token.type:
            case "blockquote_open":
                margins.append(margins[-1] + 4)
            case "bullet_list_open":
                margins.append(margins[-1] + 3)
            case "ordered_list_open":
                margins.append(margins[-1] + 2 + len(str(int(token.attrs.get("start", 1)) + len(tokens))))
            case "blockquote_close" | "bullet_list_close" | "ordered_list_close":
                margins.pop()
            case "table_open":
                columns = 0
            case "th_open":
                columns += 1
            case "table_close":
                columns = 1
            case _:
                pass
        needed = max(needed, margins[-1] + columns * _NARROWEST_COLUMN)
    return needed


def _tidy(tokens: Iterable[Token]) -> None:
    for token in tokens:
        token.content = sanitize.text(token.content)  # the parser decodes `&#x202e;`, and `%1b` in an address
        if token.type == "softbreak":
            token.type = "hardbreak"
        _tidy(token.children or ())


def _last_lines(text: str, count: int) -> str:
    """The last `count` lines, after the opening of the code block or table that they begin in."""
    lines = text.split("\n")
    cut = max(len(lines) - count, 0)
    for token in _parse(text):
        if token.type in _HEAD_LINES and token.map and token.map[0] < cut < token.map[1]:
            head = lines[token.map[0] : min(token.map[0] + _HEAD_LINES[token.type], cut)]
            return "\n".join(head + lines[cut:])
    return "\n".join(lines[cut:])
