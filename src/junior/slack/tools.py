"""The tools that read Slack and react in it."""

from collections import deque
from datetime import UTC, datetime

from junior import sources
from junior.agent import authority
from junior.agent.run import AgentRun
from junior.agent.tool import Tool, ToolError, builtin
from junior.contract import SlackTs, Source
from junior.contract.base import Instant
from junior.slack import payloads, threads
from junior.slack.client import Client, SlackError
from junior.slack.destinations import Places
from junior.slack.members.directory import Directory
from junior.store import access
from junior.store.access import Caller
from junior.store.db import Database
from junior.text.outside_json import Payload

_MAX_MESSAGES = 200
_MAX_CHARACTERS = 36_000
_MESSAGE_CHARACTERS = 2_000


def tools(client: Client, database: Database, places: Places) -> list[Tool]:
    directory = Directory(client)

    async def require_readable(reader: Caller, origin: Source, channel_id: str, *, is_current: bool) -> None:
        found = await places.membership.confirm_channel(channel_id)
        action = access.ReadChannel(channel_id, found.visibility if found else "private", is_current, origin)
        await database.read(access.require, reader, action)

    @builtin("readSlack", read_only=True)
    async def read(
        run: AgentRun,
        channel: str | None = None,
        thread_ts: SlackTs | None = None,
        this_thread: bool = False,
        since: Instant | None = None,
        until: Instant | None = None,
    ) -> str:
        """Read this Slack channel or a public one, or a thread in it. It gives the newest 200 messages of the range."""
        here = run.location
        if since and until and since >= until:
            raise ToolError("`since` must come before `until`.")
        reader, origin = await database.read(
            lambda session: (authority.reader_for(session, run), authority.originating_source(session, run))
        )
        try:
            channel_id = await places.channel_id(reader, channel) if channel else here.channel_id if here else None
            if channel_id is None:
                raise ToolError("This Conversation is not in Slack, so name the `channel`.")
            await require_readable(reader, origin, channel_id, is_current=bool(here and here.channel_id == channel_id))
            if this_thread:
                if not (here and here.thread_ts and here.channel_id == channel_id):
                    raise ToolError("This Conversation has no thread in that channel, so leave out `this_thread`.")
                thread_ts = here.thread_ts
            return await _transcript(directory, await _read_newest(client, channel_id, thread_ts, since, until))
        except SlackError as error:
            advice = " Invite Junior to the channel." if str(error) == "not_in_channel" else ""
            raise ToolError(f"Slack answered {error}.{advice}") from None

    @builtin("addReaction")
    async def react(run: AgentRun, emoji: str, message_ts: SlackTs | None = None) -> str:
        """React to the Slack message that asked, or to another in this channel. `emoji` is a name such as thumbsup."""
        if not (run.delivery and run.location):
            raise ToolError("This Turn does not answer in Slack, so it cannot react there.")
        ts = message_ts or sources.message_ts(run.source)
        if ts is None:
            raise ToolError("No Slack message started this Turn, so give `message_ts`.")
        if not (name := emoji.strip(": ")):
            raise ToolError("Give `emoji` a name, such as thumbsup.")
        try:
            await client.ask(Payload, "reactions.add", channel=run.location.channel_id, timestamp=ts, name=name)
        except SlackError as error:
            if str(error) != "already_reacted":
                raise ToolError(f"Slack answered {error}.") from None
        return "Added."

    return [read, react]


async def _read_newest(
    client: Client, channel_id: str, thread_ts: str | None, since: datetime | None, until: datetime | None
) -> list[payloads.Message]:
    """Read the range's newest messages, newest first. One more than is shown tells that there are older ones."""
    oldest, latest = (f"{max(at.timestamp(), 0):.6f}" if at else None for at in (since, until))
    found: deque[payloads.Message] = deque(maxlen=_MAX_MESSAGES + 1)
    async for message in threads.read(client, channel_id, thread_ts, oldest=oldest, latest=latest):
        found.append(message)
        if not thread_ts and len(found) > _MAX_MESSAGES:
            break
    return list(reversed(found) if thread_ts else found)


async def _transcript(directory: Directory, newest: list[payloads.Message]) -> str:
    lines: list[str] = []
    room = _MAX_CHARACTERS
    for message, remark in zip(newest, await directory.remarks(newest), strict=True):
        replies = f", {message.reply_count} replies" if message.reply_count else ""
        text = remark.text[:_MESSAGE_CHARACTERS] + ("…" if remark.text[_MESSAGE_CHARACTERS:] else "")
        said = "\n  ".join(f"{remark.author}: {text}".splitlines())  # so that no line can pass for another message
        marks = replies + (", from an outsider" if remark.outsider else "")
        line = f"[{_time(message):%Y-%m-%dT%H:%M:%SZ}, ts {message.ts}{marks}] {said}"
        if (room := room - len(line)) < 0 or len(lines) == _MAX_MESSAGES:
            until = f"{_time(newest[len(lines) - 1]):%Y-%m-%dT%H:%M:%S.%fZ}"
            lines.append(f"[There are older messages. To read them, set `until` to {until}]")
            break
        lines.append(line)
    return "\n".join(reversed(lines)) or "There are no messages in that range."


def _time(message: payloads.Message) -> datetime:
    return datetime.fromtimestamp(min(float(message.ts or 0), 2**37), UTC)
