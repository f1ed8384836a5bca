"""One transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

import sqlalchemy as sa

from junior.contract import ConversationRecord
from junior.contract.base import Contract


@dataclass
class Session:
    """A transaction, and what it has done. Once it commits, the database's listeners are given it."""

    connection: sa.Connection
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    locked: dict[str, ConversationRecord] = field(default_factory=dict)
    """The Conversations whose rows it has locked, as they now stand."""
    before_commit: list[Callable[[], object]] = field(default_factory=list)

    inserted: list[Contract] = field(default_factory=list)
    woken: set[str] = field(default_factory=set)
    """The Conversations that need a worker."""
    revoked: set[str] = field(default_factory=set)
    """The tokens of the leases that it took away."""
