"""The Overview's figures and charts. Retries are tested with Slack."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa

from junior.contract import LocalSource, Overview, TurnRecord, Usage, WebSource
from junior.store.conversations import conversations, messages
from junior.store.db import ids, rows

ZONE = "Asia/Tokyo"
WEB, LOCAL = WebSource(kind="web"), LocalSource(kind="local")


def add_turn(session, created_at, source=WEB, status="completed", seconds=1.0, cost=None):
    turn = TurnRecord(
        turn_id=ids.new("t"),
        conversation_id=conversations.create(session, visibility="public").conversation_id,
        seq=1,
        source=source,
        status=status,
        checkpoint=0,
        attempts=1,
        seconds=seconds,
        tool_calls=0,
        usage=Usage(input_tokens=1, output_tokens=1, cost_usd=cost),
        waiting_on=[],
        created_at=created_at,
        ended_at=None if status == "running" else created_at,
    )
    return rows.insert(session, turn)


def sums(figures):
    return figures.turns, figures.failed, figures.median_seconds, figures.p95_seconds, figures.cost_usd


def test_turns_are_added_up_by_local_day_and_source_and_a_bad_row_is_named(deployment):
    pat = deployment.client(deployment.serve("--no-worker", JUNIOR_TIMEZONE=ZONE))
    assert "No Turns in this period" in pat.http.get("/overview").text
    midnight = datetime.combine(datetime.now(ZoneInfo(ZONE)).date() - timedelta(days=2), time(), ZoneInfo(ZONE))
    day, eve = midnight.date().isoformat(), (midnight.date() - timedelta(days=1)).isoformat()

    def fill(session):
        add_turn(session, midnight - timedelta(days=10), cost=7.0)
        add_turn(session, midnight - timedelta(seconds=1), seconds=0.254, cost=0.00001)
        add_turn(session, midnight, seconds=2.04, cost=0.25)
        add_turn(session, midnight, seconds=31.4, cost=1.5, status="failed")
        add_turn(session, midnight, LOCAL, seconds=123.0)
        add_turn(session, midnight, LOCAL, seconds=999.0, status="running")
        bad = add_turn(session, midnight).turn_id
        session.connection.execute(sa.text("UPDATE junior_turns SET usage = '{' WHERE turn_id = :id"), {"id": bad})
        return bad

    bad = deployment.database.transact(fill)
    waits = pat.create()
    for text in ("One", "Two"):
        pat.send(waits, text)
    week = pat.fetch(Overview, "/api/overview?period=7d")

    assert (len(week.days), sums(week.total)) == (7, (5, 1, 2.0, 120.0, 1.75001))
    assert {(each.day, each.source): sums(each) for each in week.groups if each.turns} == {
        (eve, "web"): (1, 0, 0.25, 0.25, 0.00001),
        (day, "web"): (2, 1, 2.0, 31.0, 1.75),
        (day, "local"): (2, 0, 120.0, 120.0, None),
    }
    assert [bad in cause for cause in week.unreadable] == [True]
    depth = week.mailbox
    assert (depth.inputs, depth.conversations, depth.running_turns) == (2, 1, 1)
    assert depth.oldest_at == pat.messages(waits)[0].created_at
    assert pat.fetch(Overview, "/api/overview?source=web").total.turns == 4
    page = pat.http.get("/overview?period=7d").text
    assert f"<title>{midnight:%-d %b}\nWeb: 2\nLocal: 2</title>" in page
    assert bad in page
    assert bad in pat.http.get("/conversations").text
    assert pat.http.get("/overview?period=1y").status_code == 422


@pytest.fixture
def reader(shared):
    """The token of someone who has a failed Delivery and a full chart to look at, and when that Message was stored."""

    def fill(session):
        turn = add_turn(session, session.now, status="failed", cost=0.5)
        message = messages.add(session, turn.conversation_id, "assistant", "Lost.", turn_id=turn.turn_id)
        messages.mark_delivered(session, message, "is_archived")
        return message.created_at

    return shared.client().token, shared.deployment.database.transact(fill)


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_pages_are_accessible_fit_a_phone_and_keep_the_readers_time(shared, reader, accessible, browser):
    token, stored_at = reader
    page = browser.open(
        shared.server.url, token, viewport={"width": 390, "height": 800}, timezone_id=ZONE, locale="en-GB"
    )
    for path in ("/conversations?limit=5", "/overview?period=7d"):
        page.goto(path)
        accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    shown = page.locator("#deliveries time").first.get_attribute("title")
    assert f"{stored_at.astimezone(ZoneInfo(ZONE)):%H:%M:%S} GMT+9" in shown
