"""What a check reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A check that fails may also raise `SetupError`. Either way, the text says how to mend it."""

    status: Literal["ok", "off", "warn", "FAIL"]
    text: str
