"""What a check reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One line of the report. A failure's text says how to mend it, and a check may raise `SetupError` instead."""

    status: Literal["ok", "off", "warn", "FAIL"]
    text: str
