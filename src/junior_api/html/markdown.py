"""Turns Markdown that anyone may have written into HTML that runs nothing and loads nothing."""

import contextlib
import re
from collections.abc import Sequence

import nh3
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from junior.text import markdown

_MAX_CHARACTERS = 50_000
_SAFE_URL = re.compile(r"https?://|mailto:", re.IGNORECASE)
_BARE_URL = re.compile(r"\bhttps?://(?:[^\s<>()\"]|\([^\s<>()\"]*\))+(?<![.,;:!?'*_])", re.IGNORECASE)
_TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"
_CELL_CLASSES = {"center", "right"}


class _Parser(markdown.Parser):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """Allow only web and mail links. Any other link is shown as it was typed."""
        return bool(_SAFE_URL.match(url))


class _Renderer(RendererHTML):
    def image(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        """Show an image as a link. Loading it would leak whatever a model was tricked into putting in its URL."""
        token = tokens[index]
        label = f"Image: {token.content or token.attrs['src']}"
        return str(Markup('<a href="{}">{}</a>').format(token.attrs["src"], label))

    def th_open(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        """Align a cell by class, since the content security policy forbids the style attribute."""
        token = tokens[index]
        side = str(token.attrs.get("style", "")).removeprefix("text-align:")
        return f'<{token.tag} class="{side}">' if side in _CELL_CLASSES else f"<{token.tag}>"

    td_open = th_open

    def text(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        content = tokens[index].content
        if tokens[index].meta.get("linked"):
            return str(Markup.escape(content))
        parts, done = [], 0
        for found in _BARE_URL.finditer(content):
            parts.append(Markup('{0}<a href="{1}">{1}</a>').format(content[done : found.start()], found[0]))
            done = found.end()
        return "".join([*parts, Markup.escape(content[done:])])


_CLEANER = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    allowed_classes={"td": _CELL_CLASSES, "th": _CELL_CLASSES},
    # A table may scroll sideways, which a keyboard can do only if it takes focus.
    set_tag_attribute_values={"a": {"target": "_blank"}, "table": {"tabindex": "0"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def blocks(text: str) -> Markup:
    """Render Markdown. Text that is too long or too complex is shown whole, as it was typed."""
    if len(text) <= _MAX_CHARACTERS:
        with contextlib.suppress(markdown.TooComplexError):
            return _formatted(text)
    return Markup('<div class="text">{}</div>').format(text)


def inline(text: str) -> Markup:
    """Render one line of Junior's own words with only code and emphasis, since the line may quote a request."""
    parser = markdown.Parser().disable(["newline", "escape", "strikethrough", "link", "image", "autolink", "entity"])
    try:
        return Markup(parser.renderInline(text))
    except markdown.TooComplexError:
        return Markup.escape(text)


def _formatted(text: str) -> Markup:
    parser = _Parser(renderer=_Renderer)
    parser.options["breaks"] = True
    tokens = parser.parse(text)
    for token in tokens:
        depth = 0
        for child in token.children or []:
            depth += child.nesting if child.tag == "a" else 0
            child.meta["linked"] = depth > 0
    return Markup(_CLEANER.clean(parser.renderer.render(tokens, parser.options, {})))
