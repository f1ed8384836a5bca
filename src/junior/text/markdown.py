"""The Markdown parser of the dashboard, Slack and the terminal, with limits on its work and on what it produces.

A few characters of Markdown can stand for a great deal: a reference repeats its address at each use, a short table row
is padded to the header's width, and brackets make the library read the same text again and again. So each text has a
budget of steps, which grows with its length. The budget counts and never times, so a text always parses the same way.
"""

import math
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from markdown_it import MarkdownIt, helpers, rules_block
from markdown_it.parser_inline import ParserInline
from markdown_it.renderer import RendererHTML, RendererProtocol
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

_MAX_LENGTH = 250_000
_BASE_STEPS = 5_000
_STEPS_PER_CHARACTER = 5
_MAX_STEPS = 300_000
_STEPS_PER_TOKEN = 3
_STEPS_PER_SCANNED_CHARACTER = 0.125
_MAX_STYLE_DEPTH = 20

_UNBROKEN = re.compile(r"<[^<>\n]*|[^ \n]*")


class TooComplexError(Exception):
    """The text is past a limit. The caller shows all of it as plain text."""


class Parser(MarkdownIt):
    """CommonMark with tables and strikethrough, in which HTML is text. A Parser serves one thread at a time.

    Lists and quotes that are nested past `max_depth` stay text. A quote is one level, and a list is two.
    """

    def __init__(
        self,
        *,
        max_depth: int = 40,
        bounded: bool = True,
        renderer: Callable[[MarkdownIt], RendererProtocol] = RendererHTML,
    ) -> None:
        super().__init__("commonmark", {"html": False, "maxNesting": max_depth + 4}, renderer_cls=renderer)
        self._max_depth = max_depth
        self._bounded = bounded
        self._steps_left = 0.0
        self._tokens_counted = 0
        self.inline = _InlineParser(self._spend)
        self.helpers = SimpleNamespace(**vars(helpers) | {"parseLinkDestination": self._destination})  # type: ignore[assignment]
        self.disable("linkify").enable(["table", "strikethrough"])
        self.core.ruler.before("normalize", "open_budget", self._open_budget)
        self.core.ruler.push("count_output", self._count_output)
        lookaheads = ["paragraph", "reference", "blockquote", "list"]
        self.block.ruler.before("table", "count_block", self._count_block, {"alt": lookaheads})
        self.block.ruler.before("blockquote", "too_deep", self._too_deep)
        self.inline.ruler.before("text", "count_inline", self._count_inline)

    def _spend(self, steps: float) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooComplexError

    def _open_budget(self, state: StateCore) -> None:
        length = len(state.src)
        if self._bounded and length > _MAX_LENGTH:
            raise TooComplexError
        budget = min(_BASE_STEPS + _STEPS_PER_CHARACTER * length, _MAX_STEPS)
        self._steps_left = budget if self._bounded else math.inf
        self._tokens_counted = 0

    def _count_block(self, state: StateBlock, start: int, end: int, silent: bool) -> bool:
        """A rule that never matches. The library tries it at each block, and at each line or row that may end one."""
        new_tokens, self._tokens_counted = len(state.tokens) - self._tokens_counted, len(state.tokens)
        scanned = state.eMarks[start] - state.bMarks[start]
        if new_tokens and state.tokens[-1].type == "blockquote_open":  # a quote has read all its lines by now
            self._spend(end - start)
            scanned = state.eMarks[end - 1] - state.bMarks[start]
        self._spend(1 + _STEPS_PER_TOKEN * new_tokens + _STEPS_PER_SCANNED_CHARACTER * scanned)
        return False

    def _count_inline(self, state: StateInline, silent: bool) -> bool:
        """A rule that never matches. The library tries it at each mark and each run of words."""
        self._spend(1)
        return False

    def _destination(self, text: str, start: int, end: int) -> Any:  # noqa: ANN401
        """Read a link's address. The library does not say how far it read in vain, so that is overestimated."""
        found = helpers.parseLinkDestination(text, start, end)
        unbroken = None if found.ok else _UNBROKEN.match(text, start, end)
        self._spend(max((unbroken.end() if unbroken else found.pos) - start, 0) / 2)
        return found

    def _count_output(self, state: StateCore) -> None:
        """Count what a renderer will write. Until then, the uses of a reference share one address and title."""
        self._spend(_STEPS_PER_TOKEN * (len(state.tokens) - self._tokens_counted))
        for token in state.tokens:
            for child in token.children or ():
                self._spend(1 + sum(len(str(value)) for value in child.attrs.values()))
                if self._bounded and child.level > _MAX_STYLE_DEPTH:
                    raise TooComplexError

    def _too_deep(self, state: StateBlock, start: int, end: int, silent: bool) -> bool:
        """Parse lists and quotes past `max_depth` as plain text, since the library drops what is past its own limit."""
        return state.level >= self._max_depth and rules_block.paragraph(state, start, end, silent)


class _InlineParser(ParserInline):
    """Counts what is read more than once: the text after each `[`, and each image's description."""

    def __init__(self, spend: Callable[[float], None]) -> None:
        super().__init__()
        self._spend = spend

    def skipToken(self, state: StateInline) -> None:  # noqa: N802
        self._spend(0.5)
        super().skipToken(state)

    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        self._spend(_STEPS_PER_SCANNED_CHARACTER * len(src))
        return super().parse(src, md, env, tokens)
