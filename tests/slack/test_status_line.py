"""A long Turn has one status line in Slack, which is kept current, and which no ending leaves behind."""

import pytest

from junior.contract import (
    InboundMessage,
    ScheduledTaskSource,
    SlackLocation,
    SlackRevisionRecord,
    SlackStatusLineRecord,
    TextInput,
)
from junior.slack.outbound.status_line import MAX_LINES
from junior.store.conversations import conversations, mailbox
from junior.store.db import rows
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Error, Hold
from junior.testing.slack import TEAM, HangUp, RateLimit, Refuse
from junior.testing.slack import Hold as HoldCall
from tests.slack.installed import Installed
from tests.support import held_shell

POST, EDIT, DELETE = "chat.postMessage", "chat.update", "chat.delete"
LABEL = "junior_status"
SETTINGS = {"JUNIOR_PROGRESS_SECONDS": "0.01", "JUNIOR_LEASE_SECONDS": "3"}


@pytest.fixture(scope="module")
def installed_server(model_server, slack_server, tmp_path_factory):
    settings = model_server.settings | slack_server.settings | SETTINGS
    with Deployment(tmp_path_factory.mktemp("status"), settings) as deployment:
        deployment.write("app/tools/shell.py", held_shell.SOURCE)
        yield Installed(deployment, slack_server).serve()


def lines(channel):
    return [post for post in list(channel.posts) if LABEL in str(post.fields)]


def see(channel, start):
    """Wait until the channel's only line begins so."""

    def look():
        found = lines(channel)
        assert len(found) <= 1
        return next((post for post in found if post.text.startswith(start)), None)

    return waiting.until(look, lambda: f"the line {start!r}: {lines(channel)}")


def stored(junior, kind=SlackStatusLineRecord):
    return junior.deployment.database.transact(lambda session: rows.where(session, kind))


def see_none(junior, channel):
    waiting.until(lambda: not stored(junior) and not lines(channel), "the line to be removed")


def posted(slack):
    return [call for call in slack.calls(POST) if LABEL in str(call.arguments)]


def wake(junior, channel):
    """Start a task's Turn at a channel-level Location."""

    def write(session):
        location = SlackLocation(provider="slack", team_id=TEAM, channel_id=channel.id)
        conversation_id = conversations.create(session, location=location, visibility="public").conversation_id
        source = ScheduledTaskSource(kind="scheduled_task", task_id="k_daily")
        mailbox.admit(session, conversation_id, InboundMessage(source=source, input=TextInput(type="text", text="Go.")))
        return conversation_id

    return junior.deployment.database.transact(write)


def test_one_post_follows_the_work_and_leaves_no_trace(junior, model, slack, channel):
    model.script(Call("bash", {"command": "pytest -q\necho more"}), thinking := Hold("Green."))
    asked = slack.mention(channel, "Run the tests.")
    line = see(channel, "Running `pytest -q…`")
    assert line.thread_ts == asked.ts
    assert junior.client().turns(junior.id(asked))[0].progress.text == "Running `pytest -q…`"
    held_shell.release(junior.deployment, junior.id(asked))
    assert see(channel, "Thinking") is line
    thinking.release()
    junior.finish(asked)
    see_none(junior, channel)

    assert junior.replies(asked) == ["Green."]
    assert (len(posted(slack)), slack.workspace.deleted) == (1, [line])
    assert [message.text for message in junior.messages(asked)] == ["Run the tests.", "Green."]
    assert [(turn.status, turn.progress) for turn in junior.client().turns(junior.id(asked))] == [("completed", None)]
    assert line.ts not in [revision.ts for revision in stored(junior, SlackRevisionRecord)]


@pytest.mark.parametrize("ending", ["pause", "failure", "stop", "erasure"])
def test_every_ending_removes_it(junior, model, slack, channel, ending):
    held = Hold(Call("later") if ending == "pause" else Error(401))
    model.script(held)
    asked = slack.mention(channel, "Go.")
    see(channel, "Thinking")
    if ending == "stop":
        slack.say(asked, "stop")
    elif ending == "erasure":
        junior.client().http.delete(f"/api/conversations/{junior.id(asked)}").raise_for_status()
    else:
        held.release()
    see_none(junior, channel)
    assert junior.statuses(asked) == [{"pause": "paused", "failure": "failed"}.get(ending, "cancelled")]


def test_a_command_stays_text_and_loses_deleted_words(junior, model, slack, channel):
    model.script(Call("bash", {"command": "echo zebra4711 `<!channel>` *https://example.com*"}), "Done.")
    asked = slack.mention(channel, "Print zebra4711.")
    line = see(channel, "Running")
    [section] = line.fields["blocks"][0]["elements"]
    command = "echo zebra4711 `<!channel>` *https://example.com*".replace("`", "\u02cb")
    assert section["elements"][1] == {"type": "text", "text": command, "style": {"code": True}}
    assert "<" not in line.text
    assert [posted(slack)[0].arguments[name] for name in ("unfurl_links", "unfurl_media")] == [False, False]

    slack.edit(asked, "Print it.")
    see(channel, "Running `echo […]")
    assert "zebra4711" not in str(line.as_json())
    held_shell.release(junior.deployment, junior.id(asked))
    junior.finish(asked)
    see_none(junior, channel)


def test_a_channel_level_location_has_one_which_the_model_never_reads(junior, model, slack, channel):
    model.script(Call("bash", {"command": "make nightly"}))
    conversation_id = wake(junior, channel)
    line = see(channel, "Running `make nightly`")
    assert line.thread_ts is None

    model.script(Call("readSlack"), "A build.", "Built.")
    asked = slack.mention(line, "What is this?")
    junior.finish(asked)
    request = model.wait_for_requests(3)[2]
    assert request.results == ["There are no messages in that range."]
    assert "nightly" not in str(request.messages)
    held_shell.release(junior.deployment, conversation_id)
    junior.client().wait_for_turns(conversation_id, "completed")
    see_none(junior, channel)


def test_a_turn_without_delivery_has_none(junior, model, slack, channel):
    model.script("Hello.", on_the_web := Hold(), in_slack := Hold())
    junior.finish(asked := slack.mention(channel, "Hi."))
    see_none(junior, channel)
    before = len(posted(slack))
    junior.client().send(junior.id(asked), "Keep this off Slack.")
    on_the_web.wait()
    other = slack.mention(channel, "A later Turn, whose line shows that the earlier one was passed over.")
    assert see(channel, "Thinking").thread_ts == other.ts
    on_the_web.release()
    in_slack.release()
    junior.finish(asked, other)
    see_none(junior, channel)
    assert [call.arguments["thread_ts"] for call in posted(slack)[before:]] == [other.ts]


@pytest.mark.parametrize("fault", [HangUp(stored=True), HangUp(stored=False), RateLimit(1)], ids=repr)
def test_a_post_that_fails_is_neither_doubled_nor_lost(junior, model, slack, channel, fault):
    slack.script(POST, fault, when=LABEL)
    slack.script(EDIT, RateLimit(1))
    slack.script(DELETE, HangUp(stored=False), HangUp(stored=True))
    model.script(thinking := Hold(Call("bash", {"command": "make"})), "Done.")
    asked = slack.mention(channel, "Go.")
    see(channel, "Thinking")
    thinking.release()
    see(channel, "Running `make`")
    held_shell.release(junior.deployment, junior.id(asked))
    junior.finish(asked)
    see_none(junior, channel)
    assert (junior.replies(asked), len(slack.workspace.deleted)) == (["Done."], 1)


def test_a_post_that_lands_after_it_was_given_up_is_deleted(junior, model, slack, channel):
    slack.script(POST, slow := HoldCall(), when=LABEL)
    model.script(thinking := Hold())
    asked = slack.mention(channel, "Go.")
    slow.wait()
    thinking.release()
    assert junior.replies(asked) == ["Done."]
    see_none(junior, channel)
    slow.release()
    waiting.until(lambda: slack.workspace.deleted, "the late post to be deleted")
    assert lines(channel) == []


@pytest.mark.parametrize("method", [POST, EDIT])
def test_a_refusal_ends_the_line_and_not_the_turn(junior, model, slack, channel, method):
    slack.script(method, Refuse("restricted_action" if method == POST else "edit_window_closed"), when=LABEL)
    model.script(thinking := Hold(Call("bash", {"command": "make"})))
    asked = slack.mention(channel, "Go.")
    waiting.until(lambda: posted(slack), "the post")
    thinking.release()
    model.wait_for_requests(1)
    see_none(junior, channel)
    model.script(later := Hold(), when="Later.")
    other = slack.mention(channel, "Later.")
    assert see(channel, "Thinking").thread_ts == other.ts
    later.release()
    model.script("Done.")
    held_shell.release(junior.deployment, junior.id(asked))
    junior.finish(asked, other)
    see_none(junior, channel)
    assert [call.arguments["thread_ts"] for call in posted(slack)] == [asked.ts, other.ts]
    assert junior.replies(asked) == ["Done."]


def test_lines_are_limited_and_a_waiting_turn_gets_the_next(junior, model, slack, channel):
    holds = [Hold() for _ in range(MAX_LINES + 1)]
    model.script(*holds)
    started = [wake(junior, channel) for _ in holds]
    waiting.until(lambda: len(lines(channel)) >= MAX_LINES, "the lines")
    shown = stored(junior)
    assert len(shown) == MAX_LINES
    junior.client().cancel(shown[0].conversation_id)
    rest = set(started) - {shown[0].conversation_id}
    waiting.until(lambda: {line.conversation_id for line in stored(junior)} == rest, "the last Turn's line")
    for conversation_id in rest:
        junior.client().cancel(conversation_id)
    see_none(junior, channel)


def test_other_machines_take_over_a_line_whose_poster_crashed(install, deployment, model, slack, channel):
    deployment.write("app/tools/shell.py", held_shell.SOURCE)
    junior = install(deployment, **SETTINGS).serve("--no-worker")
    slack.script(POST, unanswered := HoldCall(stored=True), when=LABEL)
    deployment.worker(JUNIOR_PROGRESS_SECONDS="0")
    model.script(thinking := Hold(Call("bash", {"command": "make"})), "Done.")
    asked = slack.mention(channel, "Go.")
    unanswered.wait()
    junior.server.kill()
    line = see(channel, "Thinking")

    junior.serve("--no-worker")
    deployment.worker()
    thinking.release()
    assert see(channel, "Running `make`") is line
    held_shell.release(deployment, junior.id(asked))
    junior.finish(asked)
    see_none(junior, channel)
    assert (junior.replies(asked), len(posted(slack))) == (["Done."], 1)
    edits = [call.arguments["text"] for call in slack.calls(EDIT)]
    assert len(edits) == len(set(edits))
