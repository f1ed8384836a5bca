"""The Markdown that models write: CommonMark with tables, strikethrough, bare links and Slack's mentions."""

import re

from markdown_it import rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from junior.slack.formatting import pieces
from junior.text import markdown

_MAX_DEPTH = 16
_MAX_COLUMNS = 20
_MAX_URL = 2000
_MAX_PARAGRAPH = 10_000

_MENTION = re.compile(r"<(@[UW][A-Z0-9]{1,30}|#[CG][A-Z0-9]{1,30})(?:\|[^<>\n]{0,100})?>")
_SLACK_LINK = re.compile(rf"<(https?://[^\s<>|]{{1,{_MAX_URL}}})\|([^<>\n]{{1,500}})>")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_SCHEME = re.compile(r"\bhttps?\Z")
_AFTER_SCHEME = re.compile(r"://[^\s<>`\"|\\\u2010-\u206f\u3000-\u303f\uff00-\uffef]+")


def parse(text: str, *, bounded: bool) -> list[Token]:
    parser = _Parser(max_depth=_MAX_DEPTH, bounded=bounded)
    parser.options["inline_definitions"] = True
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.core.ruler.at("inline", _inline)
    parser.inline.ruler.before("autolink", "angled", _angled)
    parser.inline.ruler.before("autolink", "special", _special)
    parser.inline.ruler.before("autolink", "bare_link", _bare_link)
    return parser.parse(text)


class _Parser(markdown.Parser):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return len(url) <= _MAX_URL  # which schemes become links is decided when they are written


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a table, unless it is wider than Slack's. The library pads short rows, so few bytes can make many cells."""
    rule = state.src[state.bMarks[start + 1] + state.tShift[start + 1] : state.eMarks[start + 1]]
    return rule.strip("| \t").count("|") < _MAX_COLUMNS and rules_block.table(state, start, end, silent)


def _inline(state: StateCore) -> None:
    """Parse inline content in slices, because some of the library's inline rules take quadratic time."""
    for token in state.tokens:
        if token.type == "inline":
            token.children = []
            for part in pieces.cut(token.content, _MAX_PARAGRAPH):
                token.children += state.md.inline.parse(part, state.md, state.env, [])


def _angled(state: StateInline, silent: bool) -> bool:
    place = (state.src, state.pos, state.posMax)
    found = state.src[state.pos] == "<" and (
        _MENTION.match(*place) or _SLACK_LINK.match(*place) or _BREAK.match(*place)
    )
    if not found:
        return False
    if not silent:
        if found.re is _MENTION:
            state.push("mention", "", 0).content = found[1]
        elif found.re is _SLACK_LINK:
            _push_link(state, found[1], found[2])
        else:
            state.push("hardbreak", "br", 0)
    state.pos = found.end()
    return True


def _special(state: StateInline, silent: bool) -> bool:
    """Keep `<!subteam^S1|@ops>` as text, though it has the form of an email address."""
    if not state.src.startswith("<!", state.pos, state.posMax):
        return False
    if not silent:
        state.pending += "<"
    state.pos += 1
    return True


def _bare_link(state: StateInline, silent: bool) -> bool:
    """Parse a bare address whole, so that no `_` or `*` in it starts a style, and none after it joins the address."""
    scheme = not silent and not state.linkLevel and state.src[state.pos] == ":" and _SCHEME.search(state.pending[-6:])
    if not scheme or not (found := _AFTER_SCHEME.match(state.src, state.pos, state.posMax)):
        return False
    rest = found[0]
    unopened = {")": rest.count(")") - rest.count("("), "]": rest.count("]") - rest.count("[")}
    end = len(rest)
    while (last := rest[end - 1]) in ".,:;!?*_~'" or unopened.get(last, 0) > 0:
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    state.pending = state.pending.removesuffix(scheme[0])
    url = scheme[0] + rest[:end]
    _push_link(state, url, url)
    state.pos += end
    return True


def _push_link(state: StateInline, url: str, label: str) -> None:
    state.push("link_open", "a", 1).attrs = {"href": url}
    state.push("text", "", 0).content = label
    state.push("link_close", "a", -1)
