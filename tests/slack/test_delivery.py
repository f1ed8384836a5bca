"""Replies reach Slack whole and once, whatever Slack or the worker does meanwhile."""

import html
import re
import signal
from pathlib import Path

import pytest

from junior import slack as junior_slack
from junior.contract import InboundMessage, ScheduledTaskSource, SlackLocation, TextInput
from junior.slack import manifest
from junior.store.conversations import conversations, mailbox
from junior.testing import waiting
from junior.testing.slack import TEAM, DropMetadata, HangUp, Hold, RateLimit, Refuse, Status, reference
from tests.support import processes

POST = "chat.postMessage"
PARAGRAPHS = [f"Part {number}. " + "See https://example.com/a?b & more. " * 46 + "End." for number in range(3)]
LONG = "\n\n".join(paragraph for paragraph in PARAGRAPHS for _ in range(6))  # six fill a post
OPENINGS = ["Part 0", "Part 1", "Part 2"]


def openings(replies):
    return [reply[:6] for reply in replies]


def test_each_post_is_labelled_and_unfurls_nothing(junior, model, slack, channel):
    model.script(LONG)
    asked = slack.mention(channel, "Hi")
    reply = junior.messages(asked)[-1]
    assert (reply.text, reply.delivered_at is not None) == (LONG, True)
    assert [
        [call.arguments[name] for name in ("thread_ts", "unfurl_links", "unfurl_media", "metadata")]
        for call in slack.calls(POST)
    ] == [
        [asked.ts, False, False, {"event_type": "junior_reply", "event_payload": label}]
        for label in ({"message_id": reply.message_id, "part": 2_000_000 + part} for part in (0, 6, 12))
    ]


def test_punctuation_arrives_as_written(junior, model, slack, channel):
    model.script('It\'s "ok" if a < b && c > d')
    assert junior.replies(slack.mention(channel, "Hi")) == ['It\'s "ok" if a &lt; b &amp;&amp; c &gt; d']


def test_markdown_arrives_as_slacks_markup(junior, model, slack, channel):
    model.script("**Bold** and [docs](https://example.com/a) and `a<b`\n\n- one\n- two")
    [reply] = junior.replies(slack.mention(channel, "Hi"))
    assert reply == "*Bold* and <https://example.com/a|docs> and `a&lt;b`\n\n• one\n• two"


def test_no_reply_notifies_a_crowd(junior, model, slack, channel):
    crowds = "<!channel> <!here|here> <!subteam^S012AB3CD> &lt;!everyone&gt; [all](!channel)"
    model.script(f"{crowds}\n\n| {crowds.replace('|here', '')} |\n|---|\n| x |\n\n```\n{crowds}\n```" + "\n- on" * 50)
    assert junior.replies(slack.mention(channel, "Hi"))
    for call in slack.calls(POST):
        sections = [block["text"]["text"] for block in call.arguments.get("blocks", []) if block["type"] == "section"]
        assert "<!" not in " ".join([call.arguments["text"], *sections])
        assert not re.search(r"'type': '(broadcast|usergroup|markdown)'", str(call.arguments))
        assert not call.arguments.get("link_names")


def test_600_lines_of_code_arrive_once_in_order_indented_and_fenced(junior, model, slack, channel):
    lines = [f"    line({number}) < {number + 1}" for number in range(600)]
    model.script("Before.\n\n```python\n" + "\n".join(lines) + "\n```\n\nAfter.")
    replies = [html.unescape(reply) for reply in junior.replies(slack.mention(channel, "Hi"))]
    sections = [block["text"]["text"] for call in slack.calls(POST) for block in call.arguments["blocks"]]
    assert (len(replies), html.unescape("\n".join(sections))) == (2, "\n".join(replies))
    assert all(section.count("```") % 2 == 0 for section in sections)
    arrived = [line for reply in replies for line in reply.split("\n") if line not in {"", "```"}]
    assert arrived == ["Before.", *lines, "After."]


def test_a_table_that_slack_refuses_goes_as_plain_text(junior, model, slack, channel):
    model.script("| Build | State |\n|---|---|\n| 7 | green |")
    slack.script(POST, Refuse("invalid_blocks"))
    [reply] = junior.replies(slack.mention(channel, "Hi"))
    assert ["blocks" in call.arguments for call in slack.calls(POST)] == [True, False]
    assert re.search("Build.*State.*7.*green", reply, re.DOTALL)


@pytest.mark.parametrize(
    "mishap",
    [
        HangUp(stored=True),
        HangUp(stored=False),
        DropMetadata(HangUp()),
        Status(502, stored=True),
        Status(503),
        Refuse("fatal_error", stored=True),
        Refuse("service_unavailable"),
        RateLimit(1),
    ],
    ids=str,
)
def test_after_a_passing_error_each_part_is_there_once(junior, model, slack, channel, mishap):
    model.script(LONG)
    slack.api.page_size = 1
    slack.script(POST, None, mishap)
    asked = slack.mention(channel, "Hi")
    assert (openings(junior.replies(asked)), len(model.requests)) == (OPENINGS, 1)
    assert junior.messages(asked)[-1].delivered_at


def test_a_location_without_a_thread_is_delivered_to_at_the_top_of_its_channel_once(junior, model, slack, channel):
    model.script(LONG)
    slack.script(POST, HangUp(), DropMetadata(HangUp()), HangUp(stored=False))
    source = ScheduledTaskSource(kind="scheduled_task", task_id="k_daily")

    def wake(session):
        location = SlackLocation(provider="slack", team_id=TEAM, channel_id=channel.id)
        conversation_id = conversations.create(session, location=location, visibility="public").conversation_id
        mailbox.admit(session, conversation_id, InboundMessage(source=source, input=TextInput(type="text", text="Go.")))
        return conversation_id

    junior.client().wait_for_turns(junior.deployment.database.transact(wake), "completed")
    assert [(post.text[:6], post.thread_ts) for post in channel.posts] == [(opening, None) for opening in OPENINGS]


def test_an_earlier_reply_with_the_same_text_is_not_taken_for_a_lost_one(junior, model, slack, channel):
    model.script("Done.", "Done.")
    slack.script(POST, DropMetadata(), HangUp(stored=False))
    junior.finish(asked := slack.mention(channel, "One."))
    assert junior.replies(slack.mention(asked, "Two.")) == ["Done.", "Done."]


def test_nothing_is_posted_again_until_the_thread_can_be_read(junior, model, slack, channel):
    model.script("Hello.")
    slack.script(POST, HangUp())
    slack.script("conversations.replies", *[Status(500)] * 6)
    assert junior.replies(slack.mention(channel, "Hi")) == ["Hello."]
    assert len(slack.calls(POST)) == 1


def test_a_rate_limit_holds_up_no_other_conversation_and_can_be_stopped(junior, model, slack, channel):
    model.script("Slow.", "Quick.")
    slack.script(POST, RateLimit(600))
    slow = slack.mention(channel, "One.")
    waiting.until(lambda: slack.calls(POST), "the first post")
    assert junior.replies(slack.mention(slack.workspace.add_channel(), "Two.")) == ["Quick."]
    slack.say(slow, "stop")
    assert (junior.replies(slow), junior.statuses(slow)) == ([], ["cancelled"])


@pytest.mark.parametrize("error", ["is_archived", "not_in_channel", "channel_not_found", "token_revoked"])
def test_a_permanent_error_is_recorded_once_and_never_retried(junior, model, slack, channel, error):
    model.script(LONG, "Back.")
    slack.script(POST, Refuse(error))
    asked = slack.mention(channel, "Hi")
    lost = junior.messages(asked)[-1]
    assert (lost.text, lost.delivered_at, error in lost.delivery_error) == (LONG, None, True)
    assert junior.replies(slack.mention(asked, "Again?")) == ["Back."]
    assert len(slack.calls(POST)) == 2


def test_a_post_that_times_out_is_looked_for(install, sqlite_deployment, model, slack, channel):
    model.script("Hello.")
    slack.script(POST, held := Hold(stored=True))
    junior = install(sqlite_deployment, JUNIOR_SLACK_TIMEOUT_SECONDS="1").serve()
    assert junior.replies(slack.mention(channel, "Hi")) == ["Hello."]
    assert held.abandoned.is_set()


def test_a_worker_killed_before_during_or_after_each_post_leaves_each_part_once(install, deployment, model, slack):
    model.otherwise = LONG
    junior = install(deployment).serve("--no-worker")
    worker = deployment.worker(JUNIOR_LEASE_SECONDS="2")
    moments = {}
    for part in range(3):
        for moment in ("before", "during", "during, with no metadata", "after"):
            channel, hold = slack.workspace.add_channel(), Hold(stored=moment != "before")
            slack.script(POST, *[None] * part, DropMetadata(hold) if "metadata" in moment else hold, when=channel.id)
            moments[part, moment] = slack.mention(channel, "Hi"), hold
    for _, hold in moments.values():
        hold.wait()
    for part in range(3):
        moments[part, "after"][1].release()
    worker.kill()
    deployment.worker()
    assert {moment: openings(junior.replies(asked)) for moment, (asked, _) in moments.items()} == dict.fromkeys(
        moments, OPENINGS
    )
    assert all(junior.messages(asked)[-1].delivered_at for asked, _ in moments.values())
    assert len(model.requests) == len(moments)


@pytest.mark.parametrize("database_kind", ["sqlite"])
@pytest.mark.parametrize("is_late", [False, True])
def test_a_frozen_worker_posts_no_more_and_deletes_a_late_post(install, deployment, model, slack, channel, is_late):
    model.script(LONG, "Awake.")
    slack.script(POST, held := Hold(stored=not is_late))
    junior = install(deployment).serve("--no-worker")
    frozen = deployment.worker(JUNIOR_LEASE_SECONDS="2")
    asked = slack.mention(channel, "Hi")
    held.wait()
    processes.freeze(deployment, frozen, junior.conversation(asked).conversation_id)
    replacement = deployment.worker()
    junior.finish(asked)
    replacement.terminate()
    held.release()
    slack.wait_for_replies(asked, len(OPENINGS) + is_late)
    frozen.send_signal(signal.SIGCONT)
    waiting.until(lambda: len(slack.replies(asked)) == len(OPENINGS), "the late post to go")
    assert openings(junior.replies(slack.mention(asked, "Again?"))) == [*OPENINGS, "Awake."]
    assert len(slack.calls("chat.delete")) == is_late


def test_the_fake_checks_each_method_that_junior_names_and_the_manifest_has_its_scopes():
    source = "".join(path.read_text("utf-8") for path in Path(junior_slack.__file__).parent.rglob("*.py"))
    named = set(
        re.findall(r'"((?:apps|assistant|auth|chat|conversations|files|reactions|users|views)(?:\.\w+)+)"', source)
    )
    named = {name for name in named if not name.endswith(".com")}
    assert {POST, "users.info"} <= named <= set(reference.METHODS)
    assert {scope for name in named for scope in reference.METHODS[name].scopes} <= set(manifest.SCOPES)
