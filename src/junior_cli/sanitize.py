"""Replaces control characters, so that outside text cannot act on a terminal."""

_C0 = {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n"}
_OTHERS = dict.fromkeys([*range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], 0xFFFD)
_SYMBOLS = _C0 | _OTHERS


def text(raw: str) -> str:
    """Put a symbol, such as ␛, in place of each control character and each override of the writing direction."""
    return raw.replace("\r\n", "\n").translate(_SYMBOLS)


def line(raw: str) -> str:
    """Sanitize like `text`, and collapse blank space to fit on one line."""
    return text(" ".join(raw.split()))
