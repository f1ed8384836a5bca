"""The Overview's figures, which the database adds up. They name nobody, so anyone may see them."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple, get_args
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from junior.contract import Figures, MailboxDepth, Overview, OverviewQuery, SourceKind, TurnRecord
from junior.store.conversations import turns
from junior.store.db import Session, rows
from junior.store.reports import filters
from junior.store.tables import MailboxRow, MessageRow, TurnRow

KINDS: tuple[SourceKind, ...] = get_args(SourceKind.__value__)

_MAX_BAD_ROWS = 20

_USAGE = sa.type_coerce(TurnRow.usage, sa.Text)

# To about two digits, so that the rows from which percentiles are taken stay few however many Turns there are.
_SECONDS = sa.case(
    (TurnRow.ended_at.is_(None), None),
    *(
        (TurnRow.seconds < limit, sa.func.round(TurnRow.seconds * steps, type_=sa.Float) / steps)
        for limit, steps in ((1.0, 100.0), (10.0, 10.0), (100.0, 1.0))
    ),
    else_=sa.func.round(TurnRow.seconds / 10.0) * 10,
)


class _Bin(NamedTuple):
    """The Turns of one day and kind that took the same time."""

    day: str
    source: SourceKind
    seconds: float | None
    turns: int
    failed: int
    cost_usd: float | None


def report(session: Session, query: OverviewQuery, timezone: str) -> Overview:
    zone = ZoneInfo(timezone)
    today, count = session.now.astimezone(zone).date(), int((query.period or "30d").removesuffix("d"))
    dates = [today - timedelta(days=ago) for ago in reversed(range(count))]
    bad: list[str] = []
    of_day = {day.isoformat(): _bins(session, day, zone, query.source, bad) for day in dates}
    all_bins = list(itertools.chain(*of_day.values()))
    of_kind, of_both = defaultdict(list), defaultdict(list)
    for each in all_bins:
        of_kind[each.source].append(each)
        of_both[each.day, each.source].append(each)
    kinds = [kind for kind in KINDS if kind in of_kind]
    return Overview(
        timezone=timezone,
        total=_figures(all_bins),
        days=[_figures(bins, day) for day, bins in of_day.items()],
        sources=[_figures(of_kind[kind], None, kind) for kind in kinds],
        groups=[_figures(of_both[day, kind], day, kind) for day in of_day for kind in kinds],
        mailbox=_depth(session),
        unreadable=bad[:_MAX_BAD_ROWS] or None,
    )


def _bins(session: Session, day: date, zone: ZoneInfo, source: SourceKind | None, bad: list[str]) -> list[_Bin]:
    start, end = (datetime.combine(each, time(), zone) for each in (day, day + timedelta(days=1)))
    summed, invalid = _SUMMED[session.connection.dialect.name]
    found = session.connection.execute(summed, {"start": start, "end": end}).all()
    if any(kind is None for kind, *_ in found):
        bad += rows.select_valid(session, TurnRecord, invalid, start=start, end=end)[1]
    return [_Bin(day.isoformat(), *row) for row in found if row[0] and source in (None, row[0])]


def _statements(is_valid: sa.ColumnElement[Any], cost: sa.ColumnElement[Any]) -> tuple[sa.Executable, sa.Executable]:
    """Queries for a day's bins, and for its bad Turns. JSON is read only once it is known not to fail the query."""
    that_day = (TurnRow.created_at >= sa.bindparam("start"), TurnRow.created_at < sa.bindparam("end"))
    kind = sa.case((is_valid, sa.case(*((filters.is_from(kind), kind) for kind in KINDS))))
    each = sa.select(
        kind.label("kind"), _SECONDS.label("seconds"), TurnRow.status, sa.case((is_valid, cost)).label("cost")
    )
    turn = each.where(*that_day).subquery().c
    failed = sa.func.count().filter(turn.status == "failed")
    summed = sa.select(turn.kind, turn.seconds, sa.func.count(), failed, sa.func.sum(turn.cost))
    invalid = sa.select(TurnRow).where(*that_day, kind.is_(None))
    return summed.group_by(turn.kind, turn.seconds), invalid.limit(_MAX_BAD_ROWS)


_SUMMED = {
    "sqlite": _statements(sa.func.json_valid(_USAGE), sa.func.json_extract(_USAGE, "$.costUsd")),
    "postgresql": _statements(
        _USAGE.like('{%"inputTokens":%}'),
        sa.cast(sa.func.substring(_USAGE, r'"costUsd": ?([0-9]+(?:\.[0-9]+)?(?:e-[0-9]{1,2})?)'), sa.Float),
    ),
}


def _figures(bins: Sequence[_Bin], day: str | None = None, source: SourceKind | None = None) -> Figures:
    turns_by_seconds = Counter[float]()
    for each in bins:
        if each.seconds is not None:
            turns_by_seconds[each.seconds] += each.turns
    costs = [each.cost_usd for each in bins if each.cost_usd is not None]
    return Figures(
        day=day,
        source=source,
        turns=sum(each.turns for each in bins),
        failed=sum(each.failed for each in bins),
        median_seconds=_percentile(turns_by_seconds, 0.5),
        p95_seconds=_percentile(turns_by_seconds, 0.95),
        cost_usd=round(sum(costs), 9) if costs else None,
    )


def _percentile(turns_by_seconds: Counter[float], share: float) -> float | None:
    rank = math.ceil(turns_by_seconds.total() * share)
    for seconds in sorted(turns_by_seconds):
        if (rank := rank - turns_by_seconds[seconds]) <= 0:
            return seconds
    return None


def _depth(session: Session) -> MailboxDepth:
    came_at = sa.select(MessageRow.created_at).where(
        MessageRow.message_id == MailboxRow.message_id, MessageRow.role == "user"
    )
    waiting = sa.select(
        sa.func.count(), sa.func.count(MailboxRow.conversation_id.distinct()), sa.func.min(came_at.scalar_subquery())
    )
    inputs, conversations, oldest_at = session.connection.execute(waiting).one()
    running = rows.count(session, turns.IS_RUNNING)
    return MailboxDepth(inputs=inputs, conversations=conversations, oldest_at=oldest_at, running_turns=running)
