"""When schedules fall due, and the indexes by which due tasks and an Event's followers are found."""

import itertools
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from junior.automations.tasks import schedules
from junior.contract import (
    CronSchedule,
    OnceSchedule,
    SlackDestination,
    TaskRecord,
    WatchRecord,
)
from junior.errors import Invalid
from junior.store.automations import tasks, watches
from junior.store.conversations import conversations
from junior.store.db import Database, rows

NEW_YORK = "America/New_York"
NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)

# Each is a day or two before the clocks change: by an hour, by half of one, or at midnight.
changes = st.sampled_from(
    [
        (NEW_YORK, datetime(2026, 10, 30, tzinfo=UTC)),
        (NEW_YORK, datetime(2027, 3, 12, tzinfo=UTC)),
        ("Europe/Vienna", datetime(2026, 10, 23, tzinfo=UTC)),
        ("Europe/Vienna", datetime(2027, 3, 26, tzinfo=UTC)),
        ("Australia/Lord_Howe", datetime(2026, 10, 2, tzinfo=UTC)),
        ("Australia/Lord_Howe", datetime(2027, 4, 2, tzinfo=UTC)),
        ("America/Santiago", datetime(2026, 9, 4, tzinfo=UTC)),
        ("America/Santiago", datetime(2027, 4, 2, tzinfo=UTC)),
    ]
)
crons = st.builds(
    "{} {} * * {}".format,
    st.sampled_from(["0", "30", "15,45", "*/20"]),
    st.sampled_from(["*", "0", "1", "2", "1-3", "*/6", "23"]),
    st.sampled_from(["*", "1-5", "0"]),
)
spans = st.integers(0, 4 * 24 * 4).map(lambda quarters: quarters * 15 * MINUTE)


def runs(schedule, instant):
    while instant := schedules.next_run(schedule, instant):
        yield instant


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("30 1 * * *", "2026-10-31T00:00-04:00", ["10-31 01:30-0400", "11-01 01:30-0400", "11-02 01:30-0500"]),
        ("30 2 * * *", "2027-03-13T00:00-05:00", ["03-13 02:30-0500", "03-14 03:00-0400", "03-15 02:30-0400"]),
    ],
)
def test_a_daily_task_runs_once_on_a_day_when_the_clocks_change(cron, start, expected):
    schedule = CronSchedule(cron=cron, timezone=NEW_YORK)
    now = datetime.fromisoformat(start).astimezone(UTC)
    next_run_at, ran = schedules.next_run(schedule, now), []
    for _ in range(3 * 24 * 60):
        if next_run_at <= (now := now + MINUTE):
            ran.append(schedules.newest_due(schedule, next_run_at, now))
        next_run_at = schedules.next_run(schedule, now)  # afresh, as if the task were resumed at each minute
    assert [f"{due.astimezone(ZoneInfo(NEW_YORK)):%m-%d %H:%M%z}" for due in ran] == expected


@given(changes, st.sampled_from([0, 1, 2, 3, 12, 23]), st.sampled_from([0, 15, 30, 59]))
def test_any_daily_task_runs_once_each_local_day(change, hour, minute):
    zone, start = change
    schedule = CronSchedule(cron=f"{minute} {hour} * * *", timezone=zone)
    days = [due.astimezone(ZoneInfo(zone)).date() for due in itertools.islice(runs(schedule, start), 5)]
    assert days == [days[0] + number * DAY for number in range(5)]


@settings(max_examples=200)
@given(changes, crons, spans)
def test_the_next_run_does_not_depend_on_when_it_is_asked_for(change, cron, span):
    zone, start = change
    schedule = CronSchedule(cron=cron, timezone=zone)
    assert schedules.next_run(schedule, start + span) == next(
        due for due in runs(schedule, start) if due > start + span
    )


@settings(max_examples=200)
@given(changes, crons, spans)
def test_after_downtime_the_newest_run_is_due_unless_it_is_over_a_day_late(change, cron, downtime):
    zone, start = change
    schedule = CronSchedule(cron=cron, timezone=zone)
    first = schedules.next_run(schedule, start)
    now = first + downtime
    *_, newest = itertools.takewhile(lambda due: due <= now, runs(schedule, start))
    assert schedules.newest_due(schedule, first, now) == (newest if now - newest <= DAY else None)


def test_a_repeated_run_that_is_exactly_a_day_late_is_made_up_for():
    friday = datetime(2026, 10, 30, 9, tzinfo=UTC)
    assert schedules.newest_due(CronSchedule(cron="0 9 * * 1-5", timezone="UTC"), friday - DAY, friday + DAY) == friday


@pytest.mark.parametrize(("late", "is_run"), [(0 * DAY, True), (DAY, True), (DAY + MINUTE, False)])
def test_a_single_run_is_made_up_for_within_a_day(late, is_run):
    once = OnceSchedule(at=NOW)
    assert schedules.newest_due(once, NOW, NOW + late) == (NOW if is_run else None)
    assert schedules.next_run(once, NOW + late) is None


def test_a_schedule_is_stored_in_one_spelling():
    asked = CronSchedule(cron=" 0  9 * *\tmon-fri\r\n", timezone="europe/VIENNA")
    assert schedules.validate(asked, "UTC", NOW) == CronSchedule(cron="0 9 * * mon-fri", timezone="Europe/Vienna")


@settings(max_examples=300)
@given(st.lists(st.just("*") | st.text("0123*/,-#LW²", min_size=1, max_size=4), min_size=4, max_size=6))
def test_any_cron_is_refused_by_name_or_runs_on_whole_minutes(fields):
    try:
        schedule = schedules.validate(CronSchedule(cron=" ".join(fields)), NEW_YORK, NOW)
    except Invalid as error:
        outcome = str(error).startswith("cron: ")
    else:
        first, second = itertools.islice(runs(schedule, NOW), 2)
        outcome = NOW < first <= second - MINUTE and first.second == 0
    assert outcome


def fill(session):
    destination = SlackDestination(provider="slack", team_id="T1", channel_id="C1")
    shared = {"instructions": "Report.", "created_at": session.now}
    task = TaskRecord(
        task_id="s", destination=destination, channel_id="C1", visibility="public", status="active", **shared
    )
    conversations.create(session, "c")
    watch = WatchRecord(watch_id="w", conversation_id="c", resource="a:b", expires_at=session.now + DAY, **shared)
    daily = CronSchedule(cron="0 9 * * *", timezone="UTC")
    triggers = [
        {"resource": f"github:acme/shop{number}"}
        if number % 2
        else {"schedule": daily, "next_run_at": session.now + (number - 3) * MINUTE}
        for number in range(10_000)
    ]
    session.connection.execute(
        rows.table(TaskRecord).insert(),
        [vars(task) | {"task_id": f"s{number}"} | trigger for number, trigger in enumerate(triggers)],
    )
    session.connection.execute(
        rows.table(WatchRecord).insert(),
        [vars(watch) | {"watch_id": f"w{number}", "resource": f"github:acme/shop{number}"} for number in range(10_000)],
    )


def planned(session, query):
    """What `query` gives, and the plan of the very statement that it sent."""
    connection, sent = session.connection, []
    sa.event.listen(connection, "before_cursor_execute", lambda *event: sent.append(event[2:4]))
    found = query(session)
    [(statement, parameters)] = sent
    explain = "EXPLAIN QUERY PLAN" if connection.dialect.name == "sqlite" else "EXPLAIN (COSTS OFF)"
    return found, "\n".join(row[-1] for row in connection.exec_driver_sql(f"{explain} {statement}", parameters))


def test_due_and_matching_rows_are_found_by_index_among_10000(database_url):
    wanted = ["github:acme/shop7#42", "github:acme/shop7"]
    queries = [
        (tasks.due, 2, "junior_tasks_by_next_run_at"),
        (lambda session: tasks.following(session, wanted), 1, "junior_tasks_by_resource"),
        (lambda session: watches.following(session, wanted), 1, "junior_watches_by_resource"),
    ]
    with Database.open(database_url) as database:
        database.transact(fill)
        # Junior gathers no statistics on SQLite, and PostgreSQL gathers its own.
        if not database.is_sqlite:
            database.transact(lambda session: session.connection.exec_driver_sql("ANALYZE"))
        for query, count, index in queries:
            found, plan = database.transact(lambda session, query=query: planned(session, query))
            print(plan)
            assert len(found) == count
            assert index in plan
            assert not any(whole in plan for whole in ("Seq Scan", "SCAN "))
