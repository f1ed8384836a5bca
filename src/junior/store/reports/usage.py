"""Adds up Turns, tokens and cost. It reads only the Turns' own records, which outlive a purge."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from junior.contract import Actor, TurnRecord, Usage, UsageGroup, UsageQuery, UsageReport
from junior.store import access
from junior.store.access import Caller
from junior.store.db import Session, rows
from junior.store.people import people
from junior.store.tables import ConversationRow, TurnRow

_DAYS = 30


class _Key(NamedTuple):
    day: str | None
    person: str | None
    model: str | None
    source: str | None


@dataclass
class _Sums:
    turns: int = 0
    failed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    seconds: list[float] = field(default_factory=list)

    def count(self, turn: TurnRecord) -> None:
        self.turns += 1
        self.failed += turn.status == "failed"
        if turn.ended_at:
            self.seconds.append(turn.seconds)

    def spend(self, usage: Usage) -> None:
        self.input_tokens += usage.input_tokens
        self.output_tokens += usage.output_tokens
        if usage.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + usage.cost_usd


def report(session: Session, caller: Caller, query: UsageQuery, timezone: str = "UTC") -> UsageReport:
    """Add up all Turns, since anyone may list them. A Turn counts for its Actor only if the caller may read it."""
    by, zone = (query.by or "day").split(","), ZoneInfo(timezone)
    since = query.since or _default_start(query.until, session.now, zone)
    total, groups, bad = _Sums(), defaultdict[_Key, _Sums](_Sums), list[str]()
    for turn, is_named in _turns(session, caller if "person" in by else None, since, query.until, bad):
        key = _Key(
            day=turn.created_at.astimezone(zone).date().isoformat() if "day" in by else None,
            person=turn.actor_id if is_named else None,
            model=turn.model if "model" in by else None,
            source=turn.source.kind if "source" in by else None,
        )
        others = (turn.other_usage or []) if "model" in by else []
        total.count(turn)
        total.spend(turn.usage)
        groups[key].count(turn)
        groups[key].spend(_subtract(turn.usage, [other.usage for other in others]) if others else turn.usage)
        for other in others:
            groups[key._replace(model=other.model)].spend(other.usage)
    actors = _actors(session, {key.person for key in groups if key.person}, bad)
    return UsageReport(
        since=since,
        until=query.until,
        timezone=timezone,
        total=_group(_Key(None, None, None, None), total, actors),
        groups=[
            _group(key, groups[key], actors)
            for key in sorted(groups, key=lambda key: [getattr(key, name) or "" for name in by])
        ],
        unreadable=bad or None,
    )


def _default_start(until: datetime | None, now: datetime, zone: ZoneInfo) -> datetime:
    """Midnight at the start of the default period, so that its first day is whole."""
    try:
        last = (until - timedelta(microseconds=1) if until else now).astimezone(zone)
        return datetime.combine(last.date() - timedelta(days=_DAYS - 1), time(), zone).astimezone(UTC)
    except OverflowError:
        return min(until or now, now)


def _turns(
    session: Session, caller: Caller | None, since: datetime, until: datetime | None, bad: list[str]
) -> Iterator[tuple[TurnRecord, bool]]:
    """The period's Turns, each with whether `caller` may know its Actor. Bad rows are reported in `bad`."""
    statement = sa.select(TurnRow, access.may_read(caller) if caller else sa.false()).where(
        TurnRow.created_at >= since, TurnRow.created_at < until if until else sa.true()
    )
    if caller:
        statement = statement.join_from(TurnRow, ConversationRow)
    for row in session.connection.execute(statement.execution_options(yield_per=1_000)):
        try:
            yield rows.decode(TurnRecord, row), bool(row[-1])
        except rows.BadRecord as error:
            bad.append(str(error))


def _subtract(whole: Usage, shares: Sequence[Usage]) -> Usage:
    cost = (whole.cost_usd or 0) - sum(share.cost_usd or 0 for share in shares)
    return Usage(
        input_tokens=max(whole.input_tokens - sum(share.input_tokens for share in shares), 0),
        output_tokens=max(whole.output_tokens - sum(share.output_tokens for share in shares), 0),
        cost_usd=max(round(cost, 9), 0) or None,  # if the others took it all, this model has no price
    )


def _actors(session: Session, person_ids: Iterable[str], bad: list[str]) -> dict[str | None, Actor | None]:
    found: dict[str | None, Actor | None] = {}
    for person_id in person_ids:
        try:
            found[person_id] = people.actor(session, person_id)
        except rows.BadRecord as error:
            found[person_id] = Actor(person_id=person_id)
            bad.append(str(error))
    return found


def _group(key: _Key, sums: _Sums, actors: dict[str | None, Actor | None]) -> UsageGroup:
    seconds = sorted(sums.seconds)
    return UsageGroup(
        day=key.day,
        actor=actors.get(key.person),
        model=key.model,
        source=key.source,
        turns=sums.turns,
        failed=sums.failed,
        usage=Usage(
            input_tokens=sums.input_tokens,
            output_tokens=sums.output_tokens,
            cost_usd=sums.cost_usd and round(sums.cost_usd, 9),
        ),
        median_seconds=round(statistics.median(seconds), 3) if seconds else None,
        p95_seconds=seconds[math.ceil(len(seconds) * 0.95) - 1] if seconds else None,
    )
