"""A signal follows a commit once, and never a rollback."""

import asyncio
import gc
import threading

import pytest
import sqlalchemy as sa

from junior.store.conversations import conversations, leases, messages
from junior.store.db import Database, Unavailable, signals


@pytest.fixture
def database(tmp_path):
    with Database.open(f"sqlite:///{tmp_path / 'junior.db'}") as database:
        database.transact(lambda session: conversations.create(session, "c"))
        yield database


def say_twice(session):
    for text in ("One.", "Two."):
        messages.add(session, "c", "system", text)


def test_a_transaction_that_is_tried_again_signals_once_with_what_it_committed(database):
    received, failures = [], [sa.exc.OperationalError(None, None, Exception("database is locked"))]

    def work(session):
        say_twice(session)
        if failures:
            raise failures.pop()

    with database.subscribe(signals.EVENTS_STORED, received.append):
        database.transact(work)
    database.transact(say_twice)

    assert [conversation.last_event_seq for conversation in received] == [2]


def test_a_rollback_sends_no_signal(database):
    received = []

    def work(session):
        leases.wake(session, "c")
        raise ValueError("undone")

    database.subscribe(signals.WAKE, received.append)
    with pytest.raises(ValueError, match="undone"):
        database.transact(work)
    assert received == []

    database.transact(lambda session: leases.wake(session, "c"))
    assert [conversation.conversation_id for conversation in received] == ["c"]


def test_a_wake_is_not_sent_if_the_same_transaction_takes_the_lease(database):
    received = []
    database.subscribe(signals.WAKE, received.append)

    database.transact(lambda session: (leases.wake(session, "c"), leases.take(session, leases.Lease("c"), 10)))

    assert received == []


def test_a_read_that_fails_after_its_caller_was_cancelled_leaves_no_stray_error(sqlite_deployment):
    database, began, cancelled, stray = sqlite_deployment.database, threading.Event(), threading.Event(), []

    def fail(_):
        began.set()
        cancelled.wait()
        raise Unavailable("the database has gone")

    async def cancel_meanwhile():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: stray.append(context["message"]))
        reading = asyncio.create_task(database.read(fail))
        await asyncio.to_thread(began.wait)
        reading.cancel()
        asyncio.get_running_loop().call_later(0, cancelled.set)
        await asyncio.wait([reading])

    asyncio.run(cancel_meanwhile())
    gc.collect()
    assert stray == []
