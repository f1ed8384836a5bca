"""Whether a comment calls on Junior. As on GitHub, a name in code is no mention, and here nor is one in a quote."""

import re
from collections.abc import Iterator

from junior.text import markdown

_CODE_OR_HIDDEN = re.compile(
    r"```.*?```|`[^`\n]*`|(?P<block>^<!--.*?(?:-->|\Z))|<!--.*?(?:(?P<inline>-->)|(?=\n\n)|\Z)",
    re.DOTALL | re.MULTILINE,
)
"""An HTML comment that opens a line runs on until it is closed. Within a line, it must close in that paragraph."""


def visible(text: str) -> str:
    """The text without its HTML comments, which hold a template's hints, or words that readers are not meant to see."""
    text = text.replace("\r\n", "\n")
    return _CODE_OR_HIDDEN.sub(lambda found: "" if found["block"] or found["inline"] else found[0], text).strip()


def is_in(text: str, slug: str) -> bool:
    mention = re.compile(rf"(?<![\w/@.-]){_name(slug)}", re.IGNORECASE)
    return bool(mention.search(text)) and any(map(mention.search, _own_words(visible(text))))


def request(text: str, slug: str) -> str:
    """A comment's text for its Message: without a mention at its start, unless that is all there is."""
    text = text.replace("\r\n", "\n").strip()
    return re.sub(rf"\A{_name(slug)}[,:]?\s*", "", text, flags=re.IGNORECASE) or text


def _name(slug: str) -> str:
    return rf"@{re.escape(slug)}(?:\[bot\])?(?![\w/-])"


def _own_words(text: str) -> Iterator[str]:
    try:
        tokens = markdown.Parser().parse(text)
    except markdown.TooComplexError:
        yield text.partition("\n")[0]  # a long log may follow a request
        return
    depth = 0
    for token in tokens:
        depth += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        yield from (child.content for child in token.children or () if child.type == "text" and not depth)
