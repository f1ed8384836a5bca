"""Keeps the secrets that this process knows out of logs, prompts and Steps."""

import functools
import json
import os
import re
from urllib.parse import quote, unquote

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?:://[^:/@]*:(.+)@|[?&]password=([^&]+))")
_API_TOKEN = r"jr_[A-Za-z0-9_-]{43}"

_SHORTEST = 8  # below this, a value such as `ollama` or `true` would blank out ordinary words


def redact(text: str) -> str:
    return _known().sub("[redacted]", text)


@functools.cache
def _known() -> re.Pattern[str]:
    named = {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    in_urls = {"".join(found) for value in os.environ.values() for found in _URL_PASSWORD.findall(value)}
    values = {value for value in (*named, *in_urls, *map(unquote, in_urls)) if len(value) >= _SHORTEST}
    spellings = {spelling for value in values for spelling in _spellings(value)}
    return re.compile("|".join([*map(re.escape, sorted(spellings, key=len, reverse=True)), _API_TOKEN]))


def _spellings(value: str) -> set[str]:
    """As it stands in plain text, JSON, a traceback and a URL."""
    quoted = (json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value))
    return {value, quote(value, safe="", errors="surrogateescape"), *(text[1:-1] for text in quoted)}
