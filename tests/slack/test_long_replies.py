"""A reply takes a bounded number of posts, and all of it arrives."""

from datetime import UTC, datetime

from junior.contract import SlackPostRecord
from junior.store.db import rows
from junior.testing import waiting
from junior.testing.slack import HangUp, Refuse

POST = "chat.postMessage"
RAGGED = ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "a\n" * 300 + "\n") * 8
HUGE = "".join(f"Line {number} {'x' * 2000}\n" for number in range(130)).strip()


def test_ragged_tables_arrive_once_as_plain_text_in_a_few_posts(junior, model, slack, channel):
    model.script(RAGGED)
    slack.script(POST, None, HangUp(stored=True))
    replies = junior.replies(slack.mention(channel, "Hi"))
    assert len(replies) <= 7
    assert "".join("".join(replies).replace("```", "").split()) == "".join(RAGGED.split())


def test_a_reply_that_needs_over_100_posts_arrives_as_a_file(junior, model, slack, channel):
    model.script(HUGE)
    asked = slack.mention(channel, "Hi")
    assert junior.messages(asked)[-1].delivered_at
    start, notice, shared = slack.replies(asked)
    assert (start.text[:11], "as a file" in notice.text) == ("```\nLine 0 ", True)
    assert [(file.name, file.content.decode()) for file in shared.files] == [("reply.md", HUGE)]


def test_the_thread_is_told_where_the_reply_is_if_slack_refuses_that_file(junior, model, slack, channel):
    model.script(HUGE)
    slack.script("files.getUploadURLExternal", Refuse("file_uploads_disabled"))
    asked = slack.mention(channel, "Hi")
    assert junior.replies(asked)[-1].endswith("It is in the transcript.")
    assert junior.messages(asked)[-1].delivery_error == "file_uploads_disabled"


def test_a_reply_that_an_earlier_release_began_to_post_is_finished_with_the_same_split(junior, model, slack, channel):
    lines = [str(number) for number in range(900)]
    model.script("\n".join(lines))
    slack.script(POST, Refuse("not_in_channel"))
    asked = slack.mention(channel, "Hi")
    message, conversation_id = junior.messages(asked)[-1], junior.id(asked)
    first_45_lines = SlackPostRecord(
        message_id=message.message_id,
        part=0,
        conversation_id=conversation_id,
        channel_id=channel.id,
        thread_ts=asked.ts,
        ts="1.000001",
        created_at=datetime.now(UTC),
    )
    junior.deployment.database.transact(lambda session: rows.insert(session, first_45_lines))

    retry = f"/api/conversations/{conversation_id}/messages/{message.message_id}/retry"
    junior.client().http.post(retry).raise_for_status()
    waiting.until(lambda: junior.messages(asked)[-1].delivered_at, "the rest of the reply")
    assert "\n".join(junior.replies(asked)).split("\n") == lines[45:]
