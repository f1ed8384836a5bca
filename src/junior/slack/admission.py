"""The reply policy: what each event from Slack does to its Conversation.

Each function here asks Slack for what it needs, and then gives the write that takes the event in.
"""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import assert_never

import structlog

from junior.agent import prompt
from junior.contract import (
    ConversationRecord,
    Remark,
    SlackChannelChanged,
    SlackInboxRecord,
    SlackPosted,
    SlackRevised,
    TextInput,
)
from junior.slack import directory, downloads, payloads, recording, revisions, threads
from junior.slack.client import Client, SlackError
from junior.slack.directory import Directory
from junior.store import slack_revisions
from junior.store.database import Database
from junior.store.session import Session

log = structlog.get_logger(__name__)

Write = Callable[[Session], object]

_STOP = re.compile(r"\W*stop\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Admission:
    client: Client
    directory: Directory
    database: Database

    async def prepare(self, entry: SlackInboxRecord) -> Write | None:
        """Raises `SlackError` only while Slack will not say who Junior is."""
        event, bot = entry.event, await self.client.bot()
        if event.team_id != bot.team_id:
            log.warning("An event of another workspace was passed over", team_id=event.team_id)
            return None
        match event:
            case SlackPosted():
                return await self._posted(event, bot)
            case SlackRevised():
                return await self._revised(event, bot)
            case SlackChannelChanged():
                channel = await self.directory.channel(event.channel_id)
                private = event.private or not channel
                return lambda session: recording.follow(session, event.channel_id, channel, private)
            case _:
                assert_never(event)

    async def _posted(self, event: SlackPosted, bot: payloads.Bot) -> Write | None:
        if event.user_id == bot.user_id:
            return None
        conversation, is_known = await self.database.read(
            lambda session: (recording.conversation(session, event), recording.is_known(session, event))
        )
        mentioned = event.addressed or bool(re.search(rf"<@{bot.user_id}[|>]", event.text))
        for_junior = not event.by_bot and (mentioned or (conversation and self.client.settings.junior_slack_follow_ups))
        if is_known or not (conversation or for_junior):
            return None
        if revised := await self.database.read(
            lambda session: slack_revisions.find(session, event.channel_id, event.ts)
        ):
            if revised.deleted:
                return None
            event = event.model_copy(update={"text": await revisions.current_text(self.client, event)})
        text, user = await asyncio.gather(self._words(event.text, bot), self._author(event))
        if _STOP.fullmatch(text) and not event.by_bot and (conversation or recording.opens_direct_message(event)):
            return lambda session: recording.stop(session, event, text, _person_id(session, event, user, bot))
        if for_junior and not (user and user.is_bot):
            return await self._input(event, text, user, bot, conversation)
        if event.quoted:
            text = f"{text} [quoted: {await self.directory.readable(event.quoted)}]"
        return lambda session: recording.overhear(session, event, text, _person_id(session, event, user, bot))

    async def _input(
        self,
        event: SlackPosted,
        text: str,
        user: payloads.User | None,
        bot: payloads.Bot,
        conversation: ConversationRecord | None,
    ) -> Write:
        (kept, left_out), context = await asyncio.gather(
            downloads.fetch(self.client, event.files),
            self._context(event, is_first=conversation is None),
        )
        if event.quoted:
            context.append(
                Remark(author=prompt.QUOTED, text=await self.directory.readable(event.quoted), message_ts=event.ts)
            )
        # Last, since an answer from before a slow download could make a channel public that has turned private.
        channel = await self.directory.channel(event.channel_id)
        words = TextInput(type="text", text=text, context=context or None, left_out=left_out or None)
        return lambda session: recording.admit(
            session, event, channel, _person_id(session, event, user, bot), words, kept
        )

    async def _revised(self, event: SlackRevised, bot: payloads.Bot) -> Write:
        is_ours = await self.database.read(lambda session: recording.conversation(session, event))
        text = None if event.text is None else await self._words(event.text, bot)
        previous = (await self.directory.readable(event.previous_text or "")).strip() if is_ours else None
        return lambda session: revisions.apply(session, event, text, previous)

    async def _words(self, text: str, bot: payloads.Bot) -> str:
        """Without the mention that only hails Junior."""
        rest = re.sub(rf"\A\s*<@{bot.user_id}(\|[^>]*)?>[,:]?\s*", "", text)
        return await self.directory.readable(rest or text)

    async def _author(self, event: SlackPosted) -> payloads.User | None:
        return await self.directory.user(event.user_id) if event.user_id and not event.by_bot else None

    async def _context(self, event: SlackPosted, *, is_first: bool) -> list[Remark]:
        if not is_first or event.ts == event.thread_ts:
            return []
        try:
            earlier = await threads.before(self.client, event.channel_id, event.thread_ts, event.ts)
        except SlackError as error:
            log.warning("A thread could not be read", channel_id=event.channel_id, cause=str(error))
            return [Remark(author="Junior's runtime", text=f"The earlier messages could not be read: {error}.")]
        return await self.directory.remarks(earlier)


def _person_id(session: Session, event: SlackPosted, user: payloads.User | None, bot: payloads.Bot) -> str | None:
    return directory.person(session, event.user_id, user, bot).person_id if event.user_id and not event.by_bot else None
