"""The retention pass, by each of its three ways in. scenarios/retention.yaml says what expires when."""

import asyncio
import re
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
import structlog

from junior.automations import events
from junior.contract import (
    ChoreRecord,
    ConversationRecord,
    Event,
    EventRecord,
    HeldEventRecord,
    MessageRecord,
    SlackChannelChanged,
    SlackDestination,
    SlackInboxRecord,
    TaskRecord,
)
from junior.store.conversations import conversations, messages
from junior.store.db import rows
from junior.store.retention import expiry

SECRET = "a-cron-secret"
ROUTE = "/api/internal/retention"
DONE = "The daily retention pass is done"
EVENT = Event(resource="github:acme/shop#1", type="issue.created", summary="It broke.")


def plant(deployment, days, visibility=None):
    """`days` gives the age of each Conversation, by its id."""

    def write(session):
        now = session.now
        for conversation_id, age in days.items():
            session.now = now - timedelta(days=age)
            conversations.create(session, conversation_id, visibility=visibility)
            messages.add(session, conversation_id, "user", "Hello.")

    deployment.database.transact(write)


def column(deployment, kind, name):
    statement = sa.select(rows.table(kind).c[name])
    return deployment.database.transact(lambda session: set(session.connection.scalars(statement)))


def with_content(deployment):
    return column(deployment, MessageRecord, "conversation_id")


def test_a_pass_goes_oldest_first_through_many_batches_and_past_a_bad_tree(deployment):
    same_age = {f"tie-{number}": 20 for number in range(expiry.BATCH + 5)}
    plant(deployment, same_age | {"oldest": 200, "bad": 150, "young": 13})
    plant(deployment, {"public": 100, "young-public": 89}, "public")
    plant(deployment, {"private": 120}, "private")
    every = rows.table(ConversationRecord)
    spoil = every.update().where(every.c.conversation_id == "bad").values(epoch=-1)
    deployment.database.transact(lambda session: session.connection.execute(spoil).close())
    before = with_content(deployment)

    dry = deployment.run("retention", "--dry-run")
    assert (dry.returncode, dry.stdout) == (0, "Conversation trees to purge: 109. Events to purge: 0.\n")
    assert with_content(deployment) == before

    real = deployment.run("retention")
    assert real.returncode == 1
    assert "trees purged: 108." in real.stdout
    assert "could not be purged: 1." in real.stdout
    assert "Bad row in junior_conversations (conversation_id=bad)" in real.stderr
    assert with_content(deployment) == {"bad", "young", "young-public"}
    purged = sa.select(every.c.conversation_id).where(every.c.transcript_purged_at.is_not(None))
    first = purged.order_by(every.c.transcript_purged_at).limit(3)
    order = deployment.database.transact(lambda session: session.connection.scalars(first).all())
    assert order == ["oldest", "private", "public"]


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_the_policy_sets_the_periods_and_a_folder_with_another_purges_nothing(deployment):
    deployment.write("app/policy.yaml", "retention: {public-days: 365, private-days: 2}")
    plant(deployment, {"public": 366, "young-public": 364}, "public")
    plant(deployment, {"private": 3, "young": 1})
    (server := deployment.serve()).wait_for_log(DONE)
    assert with_content(deployment) == {"young-public", "young"}
    page = deployment.client(server).http.get("/conversations/+new").text
    assert re.findall(r"Kept for (\d+) days", page) == ["2", "365"]

    deployment.write("app/policy.yaml", "retention: {private-days: 1}")
    assert "trees to purge: 2." in deployment.run("retention", "--dry-run").stdout
    stale = deployment.run("retention")
    assert (stale.returncode, "another policy than this folder's" in stale.stderr) == (1, True)
    (deployment.folder / "app/policy.yaml").unlink()
    elsewhere = deployment.run("retention")
    assert (elsewhere.returncode, "this folder has none" in elsewhere.stderr) == (1, True)
    assert with_content(deployment) == {"young-public", "young"}


def test_the_route_needs_the_secret_and_an_event_expires_but_for_its_key(deployment):
    server = deployment.serve("--no-worker", CRON_SECRET=SECRET)
    admin, now = deployment.client(server, admin=True), datetime.now(UTC)
    plant(deployment, {"old": 15})

    def arrive(session, key, days):
        session.now = now - timedelta(days=days)
        change = SlackChannelChanged(type="channel_changed", team_id="T1", channel_id="C1", private=True)
        rows.insert(session, SlackInboxRecord(key=key, lane="old", position=0.0, event=change, created_at=session.now))
        event_id = events.admit(session, key, EVENT)
        task = TaskRecord(
            task_id=f"k_{key}",
            instructions="Tell me.",
            destination=SlackDestination(provider="slack", team_id="T1", channel_id="C1"),
            channel_id="C1",
            visibility="public",
            status="paused",
            created_at=now,
        )
        rows.insert(session, HeldEventRecord(task_id=rows.insert(session, task).task_id, event_id=event_id))
        return event_id

    old, young = deployment.database.transact(
        lambda session: (arrive(session, "old", 15), arrive(session, "young", 13))
    )

    for wrong in (b"", b"Bearer", b"Bearer \xe9", f"Basic {SECRET}", f"Bearer {SECRET}x", f"Bearer {admin.token}"):
        assert admin.http.post(ROUTE, headers={"Authorization": wrong}).status_code == 401
    assert with_content(deployment) == {"old"}

    right = {"Authorization": f"Bearer {SECRET}"}
    assert admin.http.get(ROUTE, headers=right).json() == {"purgedTrees": 1, "failedTrees": 0, "expiredRows": 2}
    assert admin.http.post(ROUTE, headers=right).json() == {"purgedTrees": 0, "failedTrees": 0, "expiredRows": 0}
    assert column(deployment, HeldEventRecord, "event_id") == {young}
    assert column(deployment, SlackInboxRecord, "key") == {"young"}
    assert deployment.database.transact(lambda session: events.admit(session, "old", EVENT)) == old
    stored = deployment.database.transact(
        lambda session: [rows.get(session, EventRecord, each) for each in (old, young)]
    )
    assert [record.event for record in stored] == [None, EVENT]


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_without_a_secret_the_route_refuses_everyone(shared):
    admin = shared.client(admin=True)

    for given in ("Bearer", "Bearer None", f"Bearer {admin.token}"):
        assert admin.http.post(ROUTE, headers={"Authorization": given}).status_code == 401


def test_a_worker_runs_the_pass_and_no_other_does_until_the_next_day(deployment):
    database = deployment.database
    plant(deployment, {"first": 15})
    worker = deployment.worker()
    worker.wait_for_log(DONE)
    worker.kill()
    assert with_content(deployment) == set()
    [due_at] = column(deployment, ChoreRecord, "due_at")
    assert timedelta(hours=23) < due_at - datetime.now(UTC) <= timedelta(hours=24)

    async def four_workers():
        with structlog.testing.capture_logs() as logged:
            await asyncio.gather(*(expiry.run_if_due(database) for _ in range(4)))
        return [entry["purged_trees"] for entry in logged if entry["event"] == DONE]

    plant(deployment, {"second": 15})
    assert asyncio.run(four_workers()) == []
    database.transact(
        lambda session: rows.update(session, rows.get(session, ChoreRecord, "retention"), due_at=session.now)
    )
    assert asyncio.run(four_workers()) == [1]


def test_an_idle_pass_reads_only_indexes_that_leave_purged_rows_out(deployment):
    database, asked = deployment.database, []

    def note(_connection, _cursor, statement, parameters, *_):
        if statement.startswith("SELECT") and "junior_migrations" not in statement:
            asked.append((statement, parameters))

    sa.event.listen(database.engine, "before_cursor_execute", note)
    asyncio.run(expiry.run(database))
    sa.event.remove(database.engine, "before_cursor_execute", note)

    def explain(session):
        run = session.connection.exec_driver_sql
        if not database.is_sqlite:
            run("SET LOCAL enable_seqscan = off")  # the tables are too small for any index to pay
        verb = "EXPLAIN QUERY PLAN" if database.is_sqlite else "EXPLAIN"
        return [str(run(f"{verb} {statement}", parameters).all()) for statement, parameters in asked]

    assert [re.findall(r"junior_\w+_by_\w+", plan) for plan in database.transact(explain)] == [
        *[["junior_conversations_by_visibility_last_activity_at"]] * 3,
        ["junior_events_by_created_at"],
        ["junior_github_inbox_by_created_at"],
        ["junior_slack_inbox_by_created_at"],
        ["junior_slack_revisions_by_created_at"],
        ["junior_slack_notices_by_created_at"],
        ["junior_slack_shares_by_created_at"],
        ["junior_slack_action_tokens_by_created_at"],
        ["junior_slack_views_by_created_at"],
        ["junior_alerts_by_created_at"],
        ["junior_slack_revisions_by_created_at"],  # whether SQLite's file may hold deleted words
    ]
