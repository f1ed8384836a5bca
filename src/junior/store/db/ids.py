"""Makes ids."""

import base64
import hashlib
import json
import secrets


def new(prefix: str) -> str:
    """70 random bits, short because most rows hold several."""
    return _spelled(prefix, secrets.token_bytes(10))


def keyed(prefix: str, key: str | None, *scope: str | None) -> str:
    """The same id for the same key in the same scope, such as a person. Without a key, a new one."""
    return _spelled(prefix, hashlib.sha256(json.dumps([key, *scope]).encode()).digest()) if key else new(prefix)


def _spelled(prefix: str, bits: bytes) -> str:
    return f"{prefix}_{base64.b32encode(bits)[:14].decode().lower()}"
