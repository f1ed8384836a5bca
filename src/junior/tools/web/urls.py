"""Parses a URL, and says whether a text contains exactly that URL."""

import re
from collections.abc import Iterator

from yarl import URL

from junior.errors import Invalid

MAX_LENGTH = 4_096

_BETWEEN_WORDS = re.compile(r"""[\s<>"`\u3000-\u303f\uff00-\uff20]+|\]\(""")
_SCHEME = re.compile(r"[^/?#]*?(https?://.+)", re.IGNORECASE)
_OPENING, _CLOSING = "([{'*_~\u2018\u201c\u00ab\ufeff", ".,;:!?'*_~\u2019\u201d\u00bb\u2026"
_BRACKETS = {")": "(", "]": "[", "}": "{"}


def parse(text: str) -> URL:
    """The URL as it will be sent, so without a fragment. Raises `Invalid`."""
    try:
        url = URL(text.strip())
        is_web = url.scheme in ("http", "https") and url.host and url.port
    except ValueError as error:
        raise Invalid(f"That is no URL: {error}") from None
    if not is_web:
        raise Invalid("Give a whole URL, which begins with http:// or https://.")
    if "@" in url.raw_authority:
        raise Invalid("A URL may not hold a user name or a password.")
    return url.with_fragment(None)


def is_written(url: URL, text: str) -> bool:
    """Whether the text contains this whole URL. A prefix or an extension of a URL in the text does not count."""
    host = (url.host or "").lower()
    words = (word for word in _BETWEEN_WORDS.split(text) if len(word) <= 2 * MAX_LENGTH and host in word.lower())
    return any(_is_same(url, spelling) for word in words for spelling in _spellings(word))


def _spellings(word: str) -> Iterator[str]:
    """The URLs that a word may mean: with and without closing punctuation, and with either scheme if it has none."""
    whole = _SCHEME.fullmatch(word)
    for start in [whole[1]] if whole else [f"{scheme}://{word.lstrip(_OPENING)}" for scheme in ("https", "http")]:
        yield start
        yield _strip_punctuation(start)


def _strip_punctuation(word: str) -> str:
    word = word.rstrip(_CLOSING)
    while word[-1] in _BRACKETS and word.count(word[-1]) > word.count(_BRACKETS[word[-1]]):
        word = word[:-1].rstrip(_CLOSING)
    return word


def _is_same(url: URL, spelling: str) -> bool:
    try:
        other = parse(spelling)
    except Invalid:
        return False
    return all(getattr(url, part) == getattr(other, part) for part in ("scheme", "raw_host", "port", "raw_path_qs"))
