"""Tells a retry of the request that made a task or a Watch from another request with the same idempotency key."""

import hashlib
from typing import TypeVar

from junior.contract import CreateEventTask, CreateScheduledTask, CreateWatch, TaskRecord, WatchRecord, wire
from junior.store.conversations.mailbox import KeyConflict

Request = CreateScheduledTask | CreateEventTask | CreateWatch
Record = TypeVar("Record", TaskRecord, WatchRecord)


def digest(asked: Request) -> str | None:
    """A hash of a keyed request. It is stored, since the task or Watch may be edited before the retry comes."""
    return asked.idempotency_key and hashlib.sha256(wire.dumps(asked).encode()).hexdigest()


def require_same(record: Record, asked: Request) -> Record:
    if record.request_digest != digest(asked):
        raise KeyConflict
    return record
