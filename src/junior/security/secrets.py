"""Keeps the secrets that this process knows out of logs, prompts and Steps."""

import functools
import html
import json
import os
import re
import threading
from urllib.parse import quote, unquote

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?:://[^:/@]*:(.+)@|[?&]password=([^&]+))")
_OUR_OWN = r"jr[scl]?_[A-Za-z0-9_-]{43}"  # an API token, a sign-in's state, a cookie or a login link's code

_SHORTEST = 8  # below this, a value such as `ollama` or `true` would blank out ordinary words
_MOST_LEARNED = 2048

_learned: dict[str, None] = {}
"""Spellings, the last to be used last. They come and go too often to be compiled into a pattern."""
_learning = threading.Lock()
_kept: set[str] = set()


def redact(text: str) -> str:
    for spelling in sorted((each for each in tuple(_learned) if each in text), key=len, reverse=True):
        text = text.replace(spelling, "[redacted]")
    return _known().sub("[redacted]", text)


def is_secret_name(name: str) -> bool:
    """Whether a variable or a header of that name holds a secret."""
    return bool(_SECRET_NAME.search(name))


def register(*values: str) -> None:
    """Redact these too. Call it at each use of a secret, since those that were used longest ago are forgotten."""
    global _learned
    used = dict.fromkeys(spelling for value in values if len(value) >= _SHORTEST for spelling in _spellings(value))
    with _learning:  # the table is replaced whole, so that a thread which redacts meanwhile misses nothing
        _learned = dict.fromkeys([*(each for each in _learned if each not in used), *used][-_MOST_LEARNED:])


def register_permanently(*values: str) -> None:
    """Redact these for as long as the process runs."""
    _kept.update(values)
    _known.cache_clear()


@functools.cache
def _known() -> re.Pattern[str]:
    named = {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    in_urls = {"".join(found) for value in os.environ.values() for found in _URL_PASSWORD.findall(value)}
    values = {value for value in (*named, *_kept, *in_urls, *map(unquote, in_urls)) if len(value) >= _SHORTEST}
    spellings = {spelling for value in values for spelling in _spellings(value)}
    return re.compile("|".join([*map(re.escape, sorted(spellings, key=len, reverse=True)), _OUR_OWN]))


def _spellings(value: str) -> set[str]:
    """As it stands in plain text, HTML, JSON, a traceback and a URL. Encoders differ on whether `/` needs escaping."""
    as_json = json.dumps(value)
    quoted = (as_json, as_json.replace("/", "\\/"), json.dumps(value, ensure_ascii=False), repr(value))
    in_urls = (quote(value, safe=safe, errors="surrogateescape") for safe in ("", "/"))
    return {value, html.escape(value), *in_urls, *(text[1:-1] for text in quoted)}
