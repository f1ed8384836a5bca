"""Makes ids."""

import base64
import secrets


def new(prefix: str) -> str:
    """70 random bits, short because most rows hold several."""
    return f"{prefix}_{base64.b32encode(secrets.token_bytes(10))[:14].decode().lower()}"
