"""Keeps the secrets that this process knows out of logs, prompts and Steps."""

import functools
import html
import json
import os
import re
import threading
from collections.abc import Callable
from urllib.parse import quote, unquote

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?:://[^:/@]*:(.+)@|[?&]password=([^&]+))")
_JUNIOR_TOKEN = r"jr[sclar]?_[A-Za-z0-9_-]{43}"
"""An API token, an OAuth state, a cookie, a login link's code, or an MCP client's code or refresh token."""

_MIN_LENGTH = 8  # below this, a value such as `ollama` or `true` would blank out ordinary words
_MAX_RECENT = 2048

_recent: dict[str, None] = {}
"""Spellings of registered secrets, the most recently used last. They change too often to be compiled into a pattern."""
_recent_lock = threading.Lock()
_permanent: set[str] = set()


def redact(text: str) -> str:
    return _replace(text, lambda _: "[redacted]")


def mask(text: str) -> str:
    """Replace each secret with as many stars as it has bytes."""
    return _replace(text, lambda secret: "*" * len(secret.encode(errors="replace")))


def _replace(text: str, replacement: Callable[[str], str]) -> str:
    for spelling in sorted((each for each in tuple(_recent) if each in text), key=len, reverse=True):
        text = text.replace(spelling, replacement(spelling))
    return _permanent_pattern().sub(lambda found: replacement(found[0]), text)


def find(text: str) -> list[str]:
    """The settings' secrets that a text holds."""
    return _permanent_pattern().findall(text)


def is_secret_name(name: str) -> bool:
    """Whether a variable or a header of that name holds a secret."""
    return bool(_SECRET_NAME.search(name))


def register(*values: str) -> None:
    """Redact these values from now on. Call it at each use of a secret, since the least recently used are forgotten."""
    global _recent
    used = dict.fromkeys(spelling for value in values if len(value) >= _MIN_LENGTH for spelling in spellings(value))
    with _recent_lock:  # the table is replaced whole, so that a thread which redacts meanwhile misses nothing
        _recent = dict.fromkeys([*(each for each in _recent if each not in used), *used][-_MAX_RECENT:])


def register_permanently(*values: str) -> None:
    """Redact these for as long as the process runs."""
    _permanent.update(values)
    _permanent_pattern.cache_clear()


@functools.cache
def _permanent_pattern() -> re.Pattern[str]:
    named = {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    in_urls = {"".join(found) for value in os.environ.values() for found in _URL_PASSWORD.findall(value)}
    values = {value for value in (*named, *_permanent, *in_urls, *map(unquote, in_urls)) if len(value) >= _MIN_LENGTH}
    spelled = {spelling for value in values for spelling in spellings(value)}
    return re.compile("|".join([*map(re.escape, sorted(spelled, key=len, reverse=True)), _JUNIOR_TOKEN]))


def spellings(value: str) -> set[str]:
    """The value as plain text, HTML, JSON, a traceback and a URL write it. Encoders differ on escaping `/`."""
    as_json = json.dumps(value)
    quoted = (as_json, as_json.replace("/", "\\/"), json.dumps(value, ensure_ascii=False), repr(value))
    in_urls = (quote(value, safe=safe, errors="surrogateescape") for safe in ("", "/"))
    return {value, html.escape(value), *in_urls, *(text[1:-1] for text in quoted)}
