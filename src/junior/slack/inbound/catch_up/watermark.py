"""Records that Junior can receive Slack's events, so that the start of an outage is known afterwards."""

from datetime import UTC, datetime

import structlog

from junior import periodic_jobs
from junior.store.db import Database, Unavailable
from junior.store.slack import gaps

log = structlog.get_logger(__name__)


async def advance(database: Database, lease_seconds: float) -> None:
    """Move the watermark while events can reach the process. Each start and each failed write leaves a gap to read."""
    interval = lease_seconds / 3
    resumed_at: datetime | None = datetime.now(UTC)

    async def note() -> None:
        nonlocal resumed_at
        try:
            await database.write(gaps.note_receiving, resumed_at, interval)
            resumed_at = None
        except Unavailable as error:
            log.warning("Slack's events cannot be stored, so Junior will catch up on them", cause=str(error))
            resumed_at = resumed_at or datetime.now(UTC)

    await periodic_jobs.repeat(note, interval)
