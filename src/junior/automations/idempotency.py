"""Tells a retry of the request that made a task or a Watch from another request with the same idempotency key."""

import hashlib
from typing import TypeVar

from junior.contract import CreateEventTask, CreateScheduledTask, CreateWatch, TaskRecord, WatchRecord, wire
from junior.store.conversations.mailbox import KeyConflict

Request = CreateScheduledTask | CreateEventTask | CreateWatch
Made = TypeVar("Made", TaskRecord, WatchRecord)


def digest(asked: Request) -> str | None:
    """It is stored, since what the request made may be edited before the retry comes."""
    return asked.idempotency_key and hashlib.sha256(wire.dumps(asked).encode()).hexdigest()


def require_same(made: Made, asked: Request) -> Made:
    if made.request_digest != digest(asked):
        raise KeyConflict
    return made
