"""Payloads from two other Slack projects, through the webhook. Every address in them is pointed at the fake first."""

import json
import re
from pathlib import Path

import pytest

from junior.testing.needs import needs
from junior.testing.slack import BOT, TEAM, Post, events

DATA = Path(__file__).parents[3] / "shared/data"

# slack-java-sdk's payloads have every field, all blank. This is what each does once it is filled in as a mention of
# Junior in a thread where Junior has answered, in a channel that has since turned private without a word.
ANSWERED, OVERHEARD, EDITED, REMOVED, PRIVATE = "answered", "overheard", "edited", "removed", "private"
SKELETONS = {
    "AppMention": ANSWERED,
    "Message": ANSWERED,
    "MessageFileShare": ANSWERED,
    "MessageMe": ANSWERED,
    "MessageThreadBroadcast": ANSWERED,
    "MessageBot": OVERHEARD,
    "MessageChanged": EDITED,
    "MessageDeleted": REMOVED,
    "MessageChannelTopic": PRIVATE,
    "ChannelRename": PRIVATE,
    "ChannelShared": PRIVATE,
    "ChannelUnshared": PRIVATE,
} | dict.fromkeys(
    """AppHomeOpened AppRateLimited AppUninstalled ChannelArchive ChannelDeleted ChannelIdChanged ChannelUnarchive
    MemberJoinedChannel MessageChannelArchive MessageChannelJoin MessageChannelLeave MessageReplied
    ReactionAdded TokensRevoked BlockAction SlashCommand ViewClosed ViewSubmission""".split()  # noqa: SIM905
)

# vercel-chat's are recordings. These are the Messages that each file's payloads leave, with a star if it is answered.
RECORDINGS = {
    "actions-reactions/slack": ["*Test"],
    "channel-mention/slack": ["*Can you see the name of this channel: #elsewhere?"],
    "channel/slack": ["*Hey"],
    "dm/slack-direct": ["*hello hello", "*cool!!"],
    "dm/slack": ["*Hey", "DM me", "*Hey!"],
    "member-joined-channel/slack": ["*test"],
    "modals/slack-private-metadata": ["*test"],
    "modals/slack": ["*Hello"],
    "native-table/slack": ["*Hey"],
    "slack-multi-workspace/team1": ["*testing"],
    "slack-multi-workspace/team2": ["*hello from team 2"],
    "slack": ["*Hey", "Hi"],
    "slash-commands/slack": [],
    "streaming/slack": ["*AI What is love?", "Who are you?", "*[AI] I don't really understand this explanation."],
}


def files(project):
    needs((DATA / project).is_dir(), f"{project}'s payloads in {DATA}")
    return sorted((DATA / project).rglob("*.json"))


def read(path, slack):
    return re.sub(r"https?://[\w.-]+", slack.url, path.read_text("utf-8"))


def kind_of(payload):
    return "events_api" if "event" in payload else "slash_commands" if "command" in payload else "interactive"


def test_each_file_has_an_outcome():
    assert {path.stem.removesuffix("Payload") for path in files("slack-java-sdk")} == set(SKELETONS)
    recorded = {path.relative_to(DATA / "vercel-chat").with_suffix("").as_posix() for path in files("vercel-chat")}
    assert recorded == set(RECORDINGS)


def test_blank_skeletons_get_200_and_do_nothing(junior, model, slack):
    for path in files("slack-java-sdk"):
        payload = json.loads(read(path, slack))
        assert slack.deliver(payload, kind=kind_of(payload)), path.name
    junior.take_in()
    assert (model.requests, slack.calls("chat.postMessage"), slack.calls("conversations.info")) == ([], [], [])


def filled(payload, asked, new):
    if "event" not in payload:
        return payload
    event = {name: value for name, value in payload["event"].items() if name != "edited"}
    channel = asked.channel.id
    event |= {"channel": event["channel"] | {"id": channel} if isinstance(event.get("channel"), dict) else channel}
    event |= {"user": new.user.id, "text": new.text, "ts": new.ts, "event_ts": new.ts, "thread_ts": asked.ts}
    for name, value in (("message", {"ts": asked.ts, "text": new.text}), ("previous_message", {"ts": asked.ts})):
        event |= {name: event[name] | value} if name in event else {}
    event |= {"deleted_ts": asked.ts} if "deleted_ts" in event else {}
    return payload | {"type": "event_callback", "team_id": TEAM, "event": event}


@pytest.mark.parametrize("name", SKELETONS)
def test_a_filled_skeleton_has_its_outcome(junior, model, slack, channel, name):
    [path] = [path for path in files("slack-java-sdk") if path.stem == f"{name}Payload"]
    model.otherwise = "Hello."
    junior.finish(asked := slack.mention(channel, "Hi"))
    channel.kind = "group"
    payload = filled(json.loads(read(path, slack)), asked, slack.workspace.add_post(asked, f"<@{BOT.id}> Again"))
    assert slack.deliver(payload, kind=kind_of(payload))
    transcript, replies, visibility = {
        ANSWERED: (["Hi", "Hello.", "Again", "Hello."], 2, "private"),
        OVERHEARD: (["Hi", "Hello.", "Again"], 1, "public"),
        EDITED: (["Again", "Hello."], 1, "public"),
        REMOVED: (["Hello."], 1, "public"),
        PRIVATE: (["Hi", "Hello."], 1, "private"),
        None: (["Hi", "Hello."], 1, "public"),
    }[SKELETONS[name]]
    assert (len(junior.replies(asked)), junior.conversation(asked).visibility) == (replies, visibility)
    assert [message.text.split()[0] for message in junior.messages(asked)] == transcript


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_has_its_outcome(junior, model, slack, name):
    files("vercel-chat")
    model.otherwise = "Hello."
    text = read(DATA / "vercel-chat" / f"{name}.json", slack)
    text = re.sub(r"\bT0[0-9A-Z]{8,}\b", TEAM, text.replace(json.loads(text)["botUserId"], BOT.id))
    payloads = [each for each in json.loads(text).values() if isinstance(each, dict) and "contextId" not in each]
    for channel_id in set(re.findall(r"\b[CD]0[0-9A-Z]{8,}\b", text)):
        slack.workspace.add_channel("elsewhere", id=channel_id, kind="im" if channel_id[0] == "D" else "channel")
    threads = {}
    for payload in payloads:
        if "ts" in (event := payload.get("event", {})):
            channel = slack.workspace.channels[event["channel"]]
            user = slack.workspace.add_user("Recorded", f"{event['user']}@example.com".lower(), id=event["user"])
            channel.members.append(user.id)
            channel.posts.append(post := Post(channel, event["ts"], user, event["text"], event.get("thread_ts")))
            threads.setdefault((channel.id, post.root_ts), post)
            assert slack.deliver(payload | events.callback({}, "T0OTHER") | {"event": event})
            junior.finish(post)
            assert slack.replies(post) == [] or post.thread_ts, "It was answered for another workspace"
        assert slack.deliver(payload, kind=kind_of(payload))
        junior.finish(*threads.values())
    known = [post for post in threads.values() if junior.conversation(post)]
    inputs = [each for post in known for each in junior.messages(post, post.user.email) if each.role == "user"]
    assert [("*" if each.replied_at else "") + each.text for each in inputs] == RECORDINGS[name]
    answered = sum(each.startswith("*") for each in RECORDINGS[name])
    assert sum(len(slack.replies(post)) for post in known) == len(slack.calls("chat.postMessage")) == answered
