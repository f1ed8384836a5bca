"""A model's outage is waited out: what that may not cost, and how else it can end."""

import signal
import socket
from datetime import UTC, datetime, timedelta

import pytest

from junior.contract import ConversationRecord, TurnRecord
from junior.store.conversations import conversations
from junior.testing import waiting
from junior.testing.model import Error
from tests.automations.test_children import PARENT, spawn

NOTICE = "The model is not answering"
LATER = Error(429, retry_after=1800)


def wait_until_waiting(junior, conversation_id):
    """Until the Turn holds no lease, and its next try is far off."""

    def is_waiting():
        found = junior.transact(lambda session: conversations.find(session, conversation_id))
        far = datetime.now(UTC) + timedelta(minutes=20)
        return found and not found.lease_token and found.due_at and found.due_at > far

    waiting.until(is_waiting, "the Turn to wait for the model")


def try_now(junior, conversation_id):
    junior.edit(ConversationRecord, conversation_id, due_at=datetime.now(UTC))


def test_an_outage_spends_no_slot_attempt_or_time_and_a_restart_repeats_no_notice(own, model, slack, channel):
    tight = {"JUNIOR_CONCURRENCY": "1", "JUNIOR_TURN_ATTEMPTS": "1", "JUNIOR_TURN_SECONDS": "600"}
    own.serve(**tight)
    model.script(LATER, LATER, LATER, when="First?")
    asked = slack.mention(channel, "First?")
    wait_until_waiting(own, thread := own.thread(asked))
    slack.mention(asked, "Second?", slack.workspace.sam)
    model.script("Hello.", when="Elsewhere")
    assert own.pat.ask(own.pat.create(), "Elsewhere").status == "completed"
    [turn] = own.pat.turns(thread)
    own.edit(TurnRecord, turn.turn_id, outage_since=datetime.now(UTC) - timedelta(minutes=25))

    own.server.kill()
    own.serve(**tight)
    for _ in range(2):
        try_now(own, thread)
        wait_until_waiting(own, thread)
    model.script("To the first.", "To the second.")
    try_now(own, thread)

    notice, *replies = own.posts(asked)
    assert (notice.startswith(NOTICE), replies) == (True, ["To the first.", "To the second."])
    waiting.until(lambda: not asked.reactions, "the progress mark to go")


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_the_quick_tries_do_not_spend_the_time_limit_either(own, model):
    own.serve(JUNIOR_TURN_SECONDS="4")
    model.script(Error(429, retry_after=4), "Hi.")
    assert own.pat.ask(own.pat.create(), "Hello").status == "completed"


def test_after_an_hour_the_turn_fails_and_the_mailbox_moves_on(junior, model, slack, channel):
    model.script(Error(429, retry_after=86_400), Error(503, "Still down."), "Hello, Sam.")
    asked = slack.mention(channel, "First?")
    wait_until_waiting(junior, thread := junior.thread(asked))
    due_at = junior.transact(lambda session: conversations.get(session, thread)).due_at
    assert due_at <= datetime.now(UTC) + timedelta(hours=1)
    slack.mention(asked, "Second?", slack.workspace.sam)
    junior.edit(TurnRecord, junior.pat.turns(thread)[0].turn_id, outage_since=datetime.now(UTC) - timedelta(hours=1))
    try_now(junior, thread)

    notice, failure, reply = junior.posts(asked)
    assert (notice.startswith(NOTICE), "Still down." in failure, reply) == (True, True, "Hello, Sam.")
    assert junior.pat.turns(thread)[0].error.code == "model_unavailable"


def test_stop_ends_the_wait_and_the_next_input_is_answered_at_once(junior, model, slack, channel):
    model.script(LATER, "Hello.")
    asked = slack.mention(channel, "First?")
    wait_until_waiting(junior, junior.thread(asked))
    slack.mention(asked, "stop")
    junior.pat.wait_for_turns(junior.thread(asked), "cancelled")
    slack.mention(asked, "Again?")

    assert junior.posts(asked)[1:] == ["Hello."]


def test_a_parent_and_its_children_give_one_notice_between_them(junior, model, slack, channel):
    model.script(spawn(), when=PARENT)
    model.otherwise = LATER
    thread = junior.thread(asked := slack.mention(channel, "Go."))
    wait_until_waiting(junior, thread)
    wait_until_waiting(junior, child := junior.children(thread)[0])
    model.otherwise = "Done."
    try_now(junior, child)
    try_now(junior, thread)

    assert [post.startswith(NOTICE) for post in junior.posts(asked)] == [True, False, False]


def test_chat_says_that_it_waits_for_a_server_that_is_down(sqlite_deployment):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        first = sqlite_deployment.start("chat", "-p", "Hello", "--conversation", "ours", OPENAI_BASE_URL=url)
        first.wait_for_log("Connection error")
        second = sqlite_deployment.start("chat", "-p", "And?", "--conversation", "ours", OPENAI_BASE_URL=url)
        second.wait_for_log(NOTICE)
        second.kill()
        first.send_signal(signal.SIGINT)

        assert (first.wait().returncode, first.stdout, first.stderr.count(NOTICE)) == (130, "", 1)
