"""What people write in Slack while Junior cannot receive events is answered on its return, once."""

import functools
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from junior.contract import SlackWatermarkRecord
from junior.store.conversations import conversations
from junior.store.db import rows
from junior.store.slack import gaps
from junior.testing import waiting
from junior.testing.model import Call
from junior.testing.model import Hold as ModelHold
from junior.testing.slack import BOT, Hold, RateLimit, Refuse, Status, events
from tests.support.team import APP_TOOLS

HOUR, DAY = 3600, 86400
LEASE = {"JUNIOR_LEASE_SECONDS": "3"}


@pytest.fixture
def junior(install, sqlite_deployment, model):
    """It is running, and answers everything with "Done."."""
    model.otherwise = lambda request: "Done."
    return started(install(sqlite_deployment))


def started(junior, **settings):
    junior.serve(**settings)
    waiting.until(lambda: junior.deployment.database.transact(gaps.watermark), "the watermark")
    return junior


def caught_up(junior, *, times=1):
    waiting.until(lambda: junior.server.stderr.count("The catch-up on Slack is done") >= times, "the catch-up")
    assert "Traceback" not in junior.deployment.logs
    return junior


def missed_mention(slack, where, text, user=None, *, ago=0, **fields):
    return missed(slack, where, f"<@{BOT.id}> {text}", user, ago=ago, **fields)


def missed(slack, where, text, user=None, *, ago=0, **fields):
    """A post for which no event is sent."""
    post = slack.workspace.add_post(where, text, user, **fields)
    if ago:
        post.ts = f"{float(post.ts) - ago:.6f}"
        post.channel.posts.sort(key=lambda each: float(each.ts))
    return post


def set_watermark_back(junior, seconds):
    """As if Junior had last received events that long ago."""
    then = datetime.now(UTC) - timedelta(seconds=seconds)
    junior.deployment.database.transact(
        lambda session: rows.update(
            session, gaps.watermark(session), first_receiving_at=then - timedelta(days=9), last_receiving_at=then
        )
    )
    return then


def texts(junior, post):
    return [message.text for message in junior.messages(post) if message.role == "user"]


def reads(slack):
    methods = ("users.conversations", "conversations.history", "conversations.replies")
    return [call.method for call in slack.calls() if call.method in methods]


def test_what_was_written_during_downtime_is_answered_once(install, deployment, model, slack, channel):
    model.otherwise = lambda request: "Done."
    workspace = slack.workspace
    before_the_first_start = missed_mention(slack, channel, "Too old")
    junior = started(install(deployment))
    known, unknown = slack.mention(channel, "First"), slack.say(channel, "Lunch?")
    assert junior.replies(known) == ["Done."]
    assert reads(slack) == []
    junior.server.kill()

    slack.api.page_size = 2
    asked = [missed_mention(slack, workspace.add_channel(kind=kind), "Hi") for kind in ("channel", "group", "mpim")]
    asked.append(missed(slack, workspace.add_dm(workspace.pat), "Hello"))
    missed(slack, known, "An aside", workspace.sam)
    missed_mention(slack, known, "Second")
    missed(slack, unknown, "Pizza")
    asked.append(missed_mention(slack, unknown, "Order it"))
    asked.append(missed_mention(slack, missed(slack, channel, "A new thread"), "Look", edited={"ts": "1.000000"}))
    ignored = [
        before_the_first_start,
        missed(slack, channel, f"<@{workspace.sam.id}> not for Junior"),
        missed_mention(slack, channel, "Beep", workspace.add_user("Other", bot_id="B0OTHER")),
        missed_mention(slack, workspace.add_channel(members=[workspace.pat.id]), "Junior is not here"),
    ]
    caught_up(junior.serve())
    junior.finish(known, *asked)
    for event in (event for post in asked for event in events.for_post(post)):
        slack.send(event, retry=3)
    junior.server.terminate()
    caught_up(junior.serve())

    assert [junior.replies(post) for post in asked] == [["Done."]] * len(asked)
    assert (junior.replies(known), texts(junior, known)) == (["Done."] * 2, ["First", "An aside", "Second"])
    assert texts(junior, unknown) == ["Order it"]
    assert [junior.conversation(post) for post in ignored] == [None] * len(ignored)
    assert [junior.conversation(post).visibility for post in asked[:4]] == ["public", *["private"] * 3]


def test_the_reply_policy_holds_for_missed_messages(install, sqlite_deployment, model, slack, channel):
    model.otherwise = lambda request: "Done."
    junior = started(install(sqlite_deployment, JUNIOR_SLACK_FOLLOW_UPS="true"))
    thread = slack.say(channel, "Before Junior joined")
    slack.say(thread, "stop")
    slack.say(thread, "Still before")
    junior.finish(slack.mention(thread, "First"))
    junior.server.kill()
    missed(slack, thread, "And then?")
    stopped = missed_mention(slack, channel, "Deploy")
    missed(slack, stopped, "stop")

    caught_up(junior.serve("--no-worker"))
    junior.take_in()
    sqlite_deployment.worker()

    assert (texts(junior, thread), junior.statuses(thread)) == (["First", "And then?"], ["completed"] * 2)
    assert (texts(junior, stopped), junior.replies(stopped)) == (["Deploy", "stop"], [])


@pytest.mark.parametrize("kind", ["group", "im"])
def test_a_missed_stop_cancels_only_what_was_asked_before_it(junior, model, slack, kind):
    place = slack.workspace.add_dm(slack.workspace.pat) if kind == "im" else slack.workspace.add_channel(kind=kind)
    junior.deployment.write("app/tools/probes.py", APP_TOOLS)
    junior.server.kill()
    caught_up(junior.serve())
    model.script(Call("approve"))
    junior.finish(earlier := slack.mention(place, "Deploy"))
    junior.server.kill()
    missed(slack, place if kind == "im" else earlier, "stop")
    slack.script("users.conversations", listing := Hold())
    model.script(answering := ModelHold("Later."), when="Something else")
    junior.serve()
    listing.wait()
    slack.mention(earlier, "Something else")
    answering.wait()

    listing.release()
    caught_up(junior).take_in()
    answering.release()

    assert junior.statuses(earlier) == ["cancelled", "completed"]


def test_a_missed_stop_withdraws_a_missed_mention_but_not_a_later_one(junior, model, slack, channel):
    junior.finish(thread := slack.mention(channel, "First"))
    junior.server.kill()
    missed_mention(slack, thread, "Deploy")
    missed(slack, thread, "stop")
    slack.script("users.conversations", listing := Hold())
    junior.serve("--no-worker")
    listing.wait()
    slack.mention(thread, "Something else")
    junior.take_in()

    listing.release()
    caught_up(junior).take_in()
    junior.deployment.worker()

    assert junior.statuses(thread) == ["completed", "cancelled", "completed"]
    assert [each in str(model.requests[-1].messages) for each in ("Deploy", "Something else")] == [False, True]


def test_a_file_that_was_deleted_during_downtime_is_removed(junior, slack, channel):
    file = slack.workspace.add_file("a.txt", b"Secret")
    junior.finish(asked := slack.mention(channel, "Read it", files=[file]))
    junior.server.kill()
    asked.fields["files"] = [{"id": file.id, "mode": "tombstone"}]

    caught_up(junior.serve())

    assert [(each.text, each.files) for each in junior.messages(asked)] == [("Read it", None), ("Done.", None)]


def test_a_long_outage_is_read_for_24_hours_and_the_log_says_what_is_lost(junior, slack, channel):
    ancient, old = (missed(slack, channel, "Plans", ago=days * DAY) for days in (41, 20))
    known = missed(slack, channel, "Older plans", ago=50 * DAY)
    junior.finish(slack.mention(known, "First"))
    closed = slack.workspace.add_channel()
    slack.script("conversations.history", Refuse("channel_not_found"), when=closed.id)
    junior.server.kill()
    set_watermark_back(junior, 30 * HOUR)
    lost = [missed_mention(slack, channel, "Hi", ago=25 * HOUR), missed_mention(slack, ancient, "Hi")]
    found = [missed_mention(slack, channel, "Hi", ago=23 * HOUR), missed_mention(slack, old, "Hi", ago=HOUR)]
    found.append(missed_mention(slack, missed(slack, channel, "Plans", ago=40 * DAY), "Hi", subtype="thread_broadcast"))
    missed_mention(slack, known, "Second")

    caught_up(junior.serve())

    assert [junior.replies(post) for post in found] == [["Done."]] * 3
    assert texts(junior, known) == ["First", "Second"]
    assert [junior.conversation(post) for post in lost] == [None, None]
    assert junior.server.stderr.count("over 24 hours before Junior's return are not read") == 1
    junior.server.wait_for_log("Replies in old threads .* cannot be found")
    junior.server.wait_for_log(f"(?m)^(?=.*missed messages stay unanswered).*{closed.id}")


def test_missed_edits_and_deletions_are_followed_and_erased_words_stay_away(junior, slack, channel):
    thread, alone, parent, erased, unreadable = (slack.mention(channel, f"Secret {number}") for number in range(5))
    edited, deleted, kept = (slack.say(thread, text) for text in ("Secret a", "Secret b", "Kept"))
    junior.finish(thread, alone, parent, erased, unreadable)
    missed_mention(slack, erased, "Secret that was not admitted before the erasure")
    assert junior.client().http.delete(f"/api/conversations/{junior.id(erased)}").status_code == 204
    junior.server.kill()
    edited.text, edited.fields["edited"] = "Public", {"user": edited.user.id, "ts": slack.workspace.next_ts()}
    parent.text, parent.fields["subtype"] = "This message was deleted.", "tombstone"
    for post in [deleted, *channel.thread(alone.ts)]:
        channel.posts.remove(post)
    slack.script("conversations.replies", Refuse("thread_not_found"), when=unreadable.ts)

    caught_up(junior.serve())

    assert texts(junior, thread) == ["Secret 0", "Public", kept.text]
    assert [junior.messages(alone), texts(junior, parent), junior.messages(erased)] == [[], [], []]
    assert texts(junior, unreadable) == ["Secret 4"]
    assert [len(slack.replies(post)) for post in (thread, parent, erased)] == [1, 1, 1]


def test_erased_words_stay_away_after_the_retention_period_is_shortened(junior, slack, channel):
    erased = slack.mention(channel, "Hello")
    junior.finish(erased)
    missed_mention(slack, erased, "Secret that was not admitted before the erasure")
    assert junior.client().http.delete(f"/api/conversations/{junior.id(erased)}").status_code == 204
    junior.server.kill()
    quiet = functools.partial(conversations.change, last_activity_at=datetime.now(UTC) - timedelta(days=3))
    junior.deployment.database.transact(quiet, junior.id(erased))
    junior.deployment.write("app/policy.yaml", "retention: {public-days: 2}")

    caught_up(junior.serve())

    assert (junior.messages(erased), len(slack.replies(erased))) == ([], 1)


def test_context_that_was_deleted_or_edited_during_downtime_leaves_before_the_next_answer(junior, model, slack):
    thread = slack.say(slack.workspace.add_channel(kind="group"), "Kept")
    deleted, edited = slack.say(thread, "hunter2"), slack.say(thread, "swordfish")
    junior.finish(slack.mention(thread, "First"))
    assert all(word in str(model.requests[-1].messages) for word in ("hunter2", "swordfish"))
    junior.server.kill()
    missed_mention(slack, thread, "Second")
    thread.channel.posts.remove(deleted)
    edited.text, edited.fields["edited"] = f"Redacted <@{slack.workspace.sam.id}>", {"ts": slack.workspace.next_ts()}
    slack.script("users.info", Status(503), Status(503), when=slack.workspace.sam.id)  # so that the edit is slow

    caught_up(junior.serve()).finish(thread)

    sent = str(model.requests[1].messages)
    assert [word for word in ("Kept", "hunter2", "swordfish", "Redacted") if word in sent] == ["Kept", "Redacted"]


@pytest.mark.parametrize("database_kind", ["postgres"])
def test_one_process_reads_and_a_crash_or_second_outage_meanwhile_loses_nothing(
    install, deployment, model, slack, channel
):
    model.otherwise = lambda request: "Done."
    junior = started(install(deployment, **LEASE))
    junior.server.kill()
    set_watermark_back(junior, 2 * HOUR)
    first = missed_mention(slack, channel, "First", ago=HOUR)
    slack.script("conversations.history", held := Hold())
    junior.serve()
    held.wait()
    junior.server.kill()
    second = missed_mention(slack, channel, "Second")
    slack.script("users.conversations", held := Hold())

    deployment.settings["JUNIOR_LEASE_SECONDS"] = "60"
    junior.serve()
    held.wait()
    deployment.worker()
    live = slack.mention(slack.workspace.add_channel(members=[BOT.id]), "Live")
    assert junior.replies(live) == ["Done."]
    assert reads(slack) == ["users.conversations", "conversations.history", "users.conversations"]
    held.release()

    caught_up(junior)
    assert [junior.replies(post) for post in (first, second, live)] == [["Done."]] * 3


def test_rate_limits_are_obeyed_and_errors_are_outlasted(junior, slack, channel):
    junior.server.kill()
    asked = [missed_mention(slack, channel, "Hi"), missed_mention(slack, missed(slack, channel, "Plans"), "Hi")]
    slack.script("users.conversations", Refuse("invalid_auth"), Status(503))
    slack.script("conversations.history", RateLimit(1), Status(503))
    slack.script("conversations.replies", Status(503), Refuse("fatal_error"))

    caught_up(junior.serve())

    assert [junior.replies(post) for post in asked] == [["Done."]] * 2
    assert slack.api.script == []  # and the fake fails the test for a call that comes before its `Retry-After`


def test_a_quick_restart_costs_one_call_for_each_channel(junior, slack, channel):
    slack.api.page_size = 15
    for number in range(40):
        missed(slack, missed(slack, channel, "Chat", ago=DAY + number), "A reply", ago=HOUR)
    slack.workspace.add_dm(slack.workspace.pat)
    junior.server.terminate()

    caught_up(junior.serve())

    assert reads(slack) == ["users.conversations", "conversations.history", "conversations.history"]
    junior.server.wait_for_log(f"(?m)^(?=.*Replies in older threads of a busy channel).*{channel.id}")


def test_a_closed_socket_is_an_outage_though_junior_and_a_worker_run(install, sqlite_deployment, model, slack, channel):
    model.script("Done.")
    junior = started(install(sqlite_deployment, socket=True, **LEASE))
    sqlite_deployment.worker()
    slack.script("apps.connections.open", held := Hold())
    slack.drop_sockets()
    held.wait()
    then = set_watermark_back(junior, 2 * HOUR)
    asked = missed_mention(slack, channel, "Hi", ago=HOUR)
    sqlite_deployment.worker()
    assert sqlite_deployment.database.transact(gaps.watermark).last_receiving_at == then
    held.release()

    slack.wait_for_replies(asked)
    assert junior.replies(asked) == ["Done."]


def test_a_database_outage_is_caught_up_on(install, sqlite_deployment, model, slack, channel):
    model.script("Done.")
    junior = started(install(sqlite_deployment, **LEASE))
    with closing(sqlite3.connect(sqlite_deployment.folder / ".junior/junior.db", timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        asked = missed_mention(slack, channel, "Hi")
        assert not slack.deliver(events.callback(events.app_mention(asked)))
        junior.server.wait_for_log("Slack's events cannot be stored")

    assert caught_up(junior).replies(asked) == ["Done."]


def test_a_process_that_was_frozen_catches_up(install, sqlite_deployment, model, slack, channel):
    model.script("Done.")
    junior = started(install(sqlite_deployment, **LEASE))
    asked = missed_mention(slack, channel, "Hi", ago=HOUR)
    set_watermark_back(junior, 2 * HOUR)

    assert caught_up(junior).replies(asked) == ["Done."]


def test_a_database_without_a_watermark_starts_from_its_last_slack_input(junior, slack, channel):
    older = missed_mention(slack, channel, "Lost long ago")
    junior.finish(answered := slack.mention(channel, "First"))
    junior.server.kill()
    table = rows.table(SlackWatermarkRecord)
    junior.deployment.database.transact(lambda session: session.connection.execute(table.delete()))
    asked = missed_mention(slack, channel, "During the upgrade")

    caught_up(junior.serve())

    assert [junior.replies(post) for post in (older, answered, asked)] == [[], ["Done."], ["Done."]]


def test_a_restored_backup_does_not_answer_again(junior, slack, channel, tmp_path):
    path = junior.deployment.folder / ".junior/junior.db"
    with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
        live.backup(backup)
        junior.finish(answered := slack.mention(channel, "First"))
        junior.server.kill()
        backup.backup(live)
    asked = missed_mention(slack, answered, "Second")

    caught_up(junior.serve())

    assert (texts(junior, asked), junior.replies(asked)) == (["Second"], ["Done."] * 2)
