"""Makes ids: a prefix for the kind of thing, then 14 characters."""

import base64
import hashlib
import json
import secrets


def new(prefix: str) -> str:
    """A random id. It has 70 bits, and is short because most rows hold several."""
    return _encode(prefix, secrets.token_bytes(10))


def keyed(prefix: str, key: str | None, *scope: str | None) -> str:
    """An id that is the same for the same idempotency key and scope, such as a person. Random without a key."""
    return _encode(prefix, hashlib.sha256(json.dumps([key, *scope]).encode()).digest()) if key else new(prefix)


def _encode(prefix: str, bits: bytes) -> str:
    return f"{prefix}_{base64.b32encode(bits)[:14].decode().lower()}"
