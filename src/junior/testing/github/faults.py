"""How a request to the fake GitHub fails: by GitHub's rules, or by a fault that a test injects."""

from dataclasses import dataclass
from typing import TypeAlias

from junior.testing.slack.faults import HangUp, Hold, Status

__all__ = ["Fault", "HangUp", "Hold", "PrimaryLimit", "Refusal", "SecondaryLimit", "Status", "Violation"]


class Refusal(Exception):
    """An error that a correct client can meet, such as an expired token or a deleted issue."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None, **fields: object) -> None:
        self.status, self.headers = status, headers or {}
        self.body = {"message": message, **fields, "documentation_url": "https://docs.github.com/rest"}


class Violation(Refusal):
    """An error that only a wrong client meets, so it also fails the test."""


@dataclass(frozen=True)
class PrimaryLimit:
    """`x-ratelimit-remaining: 0`, with a reset at least `seconds` away. The status is 403 or 429."""

    seconds: int = 1
    status: int = 403


@dataclass(frozen=True)
class SecondaryLimit:
    """A limit that `x-ratelimit-remaining` does not show. Without `retry_after`, it lasts a minute."""

    retry_after: int | None = 1
    status: int = 403


Fault: TypeAlias = PrimaryLimit | SecondaryLimit | Status | HangUp | Hold | None
"""`None` lets a call go as usual."""
