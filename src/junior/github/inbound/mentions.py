"""Whether a comment calls on Junior. As on GitHub, a name in code is no mention, and here nor is one in a quote."""

import re
from collections.abc import Iterator

from junior.text import markdown

_CODE_OR_HIDDEN = re.compile(r"(?P<code>```.*?```|`[^`\n]*`)|<!--.*?(?:(?P<end>-->)|\Z)", re.DOTALL)


def visible(text: str) -> str:
    """The text without its HTML comments, which hold a template's hints, or words that readers are not meant to see."""

    def shown(found: re.Match[str]) -> str:
        opens_line = found.string[max(found.start() - 1, 0) : found.start()] in ("", "\n")
        return found[0] if found["code"] or not (found["end"] or opens_line) else ""

    return _CODE_OR_HIDDEN.sub(shown, text.replace("\r\n", "\n")).strip()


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
