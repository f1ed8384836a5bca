"""What all webhooks share: signatures, and keeping untrusted `text` apart from checked `details`."""

import hashlib
import hmac
from typing import Annotated

from pydantic import ConfigDict, Field

from junior.automations.events import TEXT_LIMIT
from junior.text import outside_json

_CUT = "\n[The rest is cut.]"

# A string that stands outside `text` has one of these shapes, which leave no room for a sentence or a tag.
Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,100}$")]
Url = Annotated[str, Field(pattern=r"^https?://[A-Za-z0-9_.:/?#=&%~+-]{1,500}$")]


class UnusablePayload(Exception):
    """The payload is well formed, but does not say what it is about."""


class Payload(outside_json.Payload):
    model_config = ConfigDict(coerce_numbers_to_str=True)


def is_signed(body: bytes, signature: str, secret: str, prefix: str) -> bool:
    expected = prefix + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(expected.encode(), signature.lower().encode())


def idempotency_key(provider: str, body: bytes) -> str:
    """Identify a delivery by its body. Only the body is signed, so a replay could change an id header."""
    return f"{provider}:{hashlib.sha256(body).hexdigest()}"


def details(**facts: str | int | None) -> list[str] | None:
    shown = {name: str(value).lower() if isinstance(value, bool) else value for name, value in facts.items()}
    return [f"{name.replace('_', ' ')}: {value}" for name, value in shown.items() if value is not None] or None


def text(**words: str | None) -> str | None:
    """Join outside text for an Event, each under its name. Give the longest last, since the end is cut."""
    whole = "\n".join(f"{name.replace('_', ' ').capitalize()}: {value}" for name, value in words.items() if value)
    whole = whole.replace("\r\n", "\n")
    return (whole if len(whole) <= TEXT_LIMIT else whole[: TEXT_LIMIT - len(_CUT)] + _CUT) or None
