"""Checks what a person gives to chat. Each function raises `SetupError` with the line to show."""

import codecs
import sys

from pydantic import ValidationError

from junior.contract import ConversationId, wire
from junior.errors import SetupError

LIMIT = 2**20

_TOO_LONG = "the message is over the limit of 1 MiB"
_NOT_UTF_8 = "the message is not UTF-8 text"


def conversation_id(given: str) -> str:
    try:
        wire.adapter(ConversationId).validate_python(given)
    except ValidationError:
        raise SetupError("--conversation: an id is 1 to 128 letters, digits, _, - or :") from None
    return given


def standard_input() -> str:
    most = LIMIT + len(codecs.BOM_UTF8) + len("\r\n")
    raw = sys.stdin.buffer.read(most + 1) if sys.stdin else b""
    if len(raw) > most:
        raise SetupError(_TOO_LONG)
    return text(raw.decode(errors="surrogateescape"))


def text(given: str) -> str:
    """The words, without what an editor or a shell puts around them. The first line keeps its indent."""
    words = given.removeprefix("\ufeff").replace("\r\n", "\n").lstrip("\n").rstrip()
    try:
        size = len(words.encode())
    except UnicodeEncodeError:  # Python passes bytes that it cannot decode as halves of surrogate pairs
        raise SetupError(_NOT_UTF_8) from None
    if "\0" in words:  # UTF-16 without a BOM, or no text at all
        raise SetupError(_NOT_UTF_8)
    if size > LIMIT:
        raise SetupError(_TOO_LONG)
    if not words:
        raise SetupError("the message is empty")
    return words
