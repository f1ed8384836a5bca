"""The tool that reads a channel, a thread or one message."""

import contextlib
from collections import deque
from collections.abc import Iterator
from datetime import datetime

from pydantic import NonNegativeInt

from junior import locations
from junior.agent import authority
from junior.agent.run import AgentRun
from junior.agent.tool import Tool, ToolError, builtin
from junior.contract import SlackTs, Source
from junior.contract.base import Instant
from junior.slack import destinations, payloads, threads
from junior.slack.client import Client, SlackError
from junior.slack.destinations import Places
from junior.slack.members.directory import Directory
from junior.slack.tools import transcripts
from junior.store import access
from junior.store.access import Caller
from junior.store.db import Database

_LINKED_CHARACTERS = 12_000


class Reader:
    """Reads Slack with a Run's rights."""

    def __init__(self, client: Client, database: Database, places: Places) -> None:
        self.client, self.database, self.places = client, database, places
        self.directory = Directory(client)

    async def rights(self, run: AgentRun) -> tuple[Caller, Source]:
        return await self.database.read(
            lambda session: (authority.reader_for(session, run), authority.originating_source(session, run))
        )

    async def require_readable(self, run: AgentRun, channel_id: str) -> payloads.Channel | None:
        """Raises `Forbidden`."""
        (caller, origin), found = await self.rights(run), await self.places.membership.confirm_channel(channel_id)
        is_current = bool(run.location and run.location.channel_id == channel_id)
        action = access.ReadChannel(channel_id, found.visibility if found else "private", is_current, origin)
        await self.database.read(access.require, caller, action)
        return found

    async def newest(
        self,
        channel_id: str,
        thread_ts: str | None,
        since: datetime | None,
        until: datetime | None,
        room: int = transcripts.MAX_CHARACTERS,
    ) -> str:
        """The range's newest messages. One more is read than is shown, which tells that there are older ones."""
        oldest, latest = (f"{max(at.timestamp(), 0):.6f}" if at else None for at in (since, until))
        found: deque[payloads.Message] = deque(maxlen=transcripts.MAX_MESSAGES + 1)
        async for message in threads.read(self.client, channel_id, thread_ts, oldest=oldest, latest=latest):
            found.append(message)
            if not thread_ts and len(found) > transcripts.MAX_MESSAGES:
                break
        return await transcripts.of_newest(self.directory, list(reversed(found) if thread_ts else found), room)

    async def one(
        self, channel_id: str, ts: str, thread_ts: str | None, start: int, characters: int
    ) -> tuple[payloads.Message, str]:
        if not (message := await threads.find(self.client, channel_id, ts, thread_ts)):
            raise ToolError("There is no such message. It may have been deleted.")
        [remark] = await self.directory.remarks([message])
        return message, transcripts.line(message, remark, start=start, characters=characters)


@contextlib.contextmanager
def explaining_errors() -> Iterator[None]:
    try:
        yield
    except SlackError as error:
        advice = " Invite Junior to the channel." if str(error) == "not_in_channel" else ""
        raise ToolError(f"Slack answered {error}.{advice}") from None


def tools(reader: Reader) -> list[Tool]:
    @builtin("readSlack", read_only=True)
    async def read(
        run: AgentRun,
        channel: str | None = None,
        thread_ts: SlackTs | None = None,
        this_thread: bool = False,
        since: Instant | None = None,
        until: Instant | None = None,
        message_ts: SlackTs | None = None,
        start: NonNegativeInt = 0,
    ) -> str:
        """Read this Slack channel or a public one, or a thread in it. It gives the newest 200 messages of the range.

        `channel` may be a link to a message, which gives that message and its thread.
        To read all of a message that is cut, give its `message_ts`, and to read on from a cut, `start`.
        """
        here, link = locations.in_slack(run.location), destinations.parse_link(channel or "")
        if since and until and since >= until:
            raise ToolError("`since` must come before `until`.")
        with explaining_errors():
            if link:
                channel_id, thread_ts = link.channel_id, thread_ts or link.thread_ts
            elif channel:
                channel_id = await reader.places.channel_id((await reader.rights(run))[0], channel)
            elif here:
                channel_id = here.channel_id
            else:
                raise ToolError("This Conversation is not in Slack, so name the `channel`.")
            await reader.require_readable(run, channel_id)
            if this_thread:
                if not (here and here.thread_ts and here.channel_id == channel_id):
                    raise ToolError("This Conversation has no thread in that channel, so leave out `this_thread`.")
                thread_ts = here.thread_ts
            if message_ts := message_ts or (link.ts if link and start else None):
                return (await reader.one(channel_id, message_ts, thread_ts, start, transcripts.MAX_CHARACTERS))[1]
            if not (link and link.ts):
                return await reader.newest(channel_id, thread_ts, since, until)
            linked, line = await reader.one(channel_id, link.ts, thread_ts, 0, _LINKED_CHARACTERS)
            if not linked.thread_ts:
                return line
            room = transcripts.MAX_CHARACTERS - len(line)
            return f"{line}\n[Its thread:]\n{await reader.newest(channel_id, linked.thread_ts, since, until, room)}"

    return [read]
