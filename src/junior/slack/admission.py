"""The reply policy: what each event from Slack does to its Conversation.

Each function here asks Slack for what it needs, and then gives the write that takes the event in.
"""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import assert_never

import structlog

from junior.automations import runs
from junior.contract import (
    ConversationRecord,
    InboundMessage,
    Location,
    MessageRecord,
    Remark,
    SlackChannelChanged,
    SlackInboxRecord,
    SlackMarkRecord,
    SlackPosted,
    SlackRevised,
    SlackSource,
    TextInput,
)
from junior.slack import directory, downloads, payloads, threads
from junior.slack.client import Client, SlackError
from junior.slack.directory import Directory
from junior.store import conversations, files, ids, mailbox, messages, people, rows, slack_inbox, slack_posts, turns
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
                return await self._revised(event, entry.position, bot)
            case SlackChannelChanged():
                channel = await self.directory.channel(event.channel_id)
                return lambda session: _follow(session, event.channel_id, channel, event.private or not channel)
            case _:
                assert_never(event)

    async def _posted(self, event: SlackPosted, bot: payloads.Bot) -> Write | None:
        if event.user_id == bot.user_id:
            return None
        conversation, known, is_ours = await self.database.read(
            lambda session: (
                conversations.find(session, _conversation_id(event)),
                mailbox.admitted(session, _conversation_id(event), _key(event.ts)),
                event.by_bot and slack_posts.at(session, event.channel_id, [event.ts]),
            )
        )
        mentioned = event.addressed or bool(re.search(rf"<@{bot.user_id}[|>]", event.text))
        for_junior = not event.by_bot and (mentioned or (conversation and self.client.settings.junior_slack_follow_ups))
        if known or is_ours or not (conversation or for_junior):
            return None
        text, user = await asyncio.gather(self._words(event.text, bot), self._author(event))
        if _STOP.fullmatch(text) and not event.by_bot and (conversation or _opens_direct_message(event)):
            return lambda session: _stop(session, event, text, _person_id(session, event, user, bot))
        if for_junior and not (user and user.is_bot):
            return await self._input(event, text, user, bot, conversation)
        if event.quoted:
            text = f"{text} [quoted: {await self.directory.readable(event.quoted)}]"
        return lambda session: _overhear(session, event, text, _person_id(session, event, user, bot))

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
            context.append(Remark(author="quoted in the input", text=await self.directory.readable(event.quoted)))
        # Last, since an answer from before a slow download could make a channel public that has turned private.
        channel = await self.directory.channel(event.channel_id)

        def admit(session: Session) -> None:
            actor = people.actor(session, _person_id(session, event, user, bot))
            conversation_id = _open(session, event, channel, actor.person_id if actor else None)
            if mailbox.admitted(session, conversation_id, _key(event.ts)):
                return
            if overheard := _message(session, conversation_id, _key(event.ts, overheard=True)):
                messages.remove(session, overheard)  # the copy that did not show the mention came first
            attached = [files.add(session, conversation_id, file.name, file.media_type, data) for file, data in kept]
            remarks = runs.behind_posts(session, conversation_id, event.channel_id, event.thread_ts) + context
            words = TextInput(
                type="text", text=text, context=remarks or None, files=attached or None, left_out=left_out or None
            )
            inbound = InboundMessage(source=SlackSource(kind="slack", message_ts=event.ts), actor=actor, input=words)
            message_id = mailbox.admit(session, conversation_id, inbound, key=_key(event.ts))
            mark = SlackMarkRecord(message_id=message_id, channel_id=event.channel_id, ts=event.ts, shown=False)
            rows.insert(session, mark)

        return admit

    async def _revised(self, event: SlackRevised, position: float, bot: payloads.Bot) -> Write | None:
        def stored(session: Session) -> list[MessageRecord]:
            keys = [_key(event.ts), _key(event.ts, overheard=True)]
            theirs = [message for key in keys if (message := _message(session, _conversation_id(event), key))]
            ours = slack_posts.at(session, event.channel_id, [event.ts] if event.text is None else [])
            return theirs + messages.with_ids(session, [post.message_id for post in ours])

        def delete(session: Session) -> None:
            _bar_late_copies(session, event)
            for message in stored(session):
                mailbox.revise(session, message, None)

        if event.text is None:
            return delete
        if not await self.database.read(stored):
            return None
        text = await self._words(event.text, bot)

        def edit(session: Session) -> None:
            for message in stored(session):
                if slack_inbox.note_edit(session, message, position):
                    mailbox.revise(session, message, text)

        return edit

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


def _open(session: Session, event: SlackPosted, channel: payloads.Channel | None, creator_id: str | None) -> str:
    _follow(session, event.channel_id, channel, event.private)
    location = Location(provider="slack", team_id=event.team_id, channel_id=event.channel_id, thread_ts=event.thread_ts)
    visibility = channel.visibility if channel and not event.private else "private"
    conversation = conversations.create(
        session, _conversation_id(event), creator_id=creator_id, location=location, visibility=visibility
    )
    if channel:
        conversations.change(session, conversation.conversation_id, channel_name=channel.name)
    return conversation.conversation_id


def _follow(session: Session, channel_id: str, channel: payloads.Channel | None, private: bool) -> None:
    if channel or private:
        visibility = channel.visibility if channel and not private else "private"
        conversations.follow_channel(session, channel_id, visibility, channel.name if channel else None)


def _overhear(session: Session, event: SlackPosted, text: str, person_id: str | None, *, unread: bool = True) -> bool:
    """Store a Message that starts no Turn. False if it is stored already, or there is no Conversation for it."""
    conversation_id, key = _conversation_id(event), _key(event.ts, overheard=True)
    _follow(session, event.channel_id, None, event.private)
    if not conversations.find(session, conversation_id):
        return False
    conversations.lock(session, conversation_id)
    if any(mailbox.admitted(session, conversation_id, each) for each in (key, _key(event.ts))):
        return False
    text = " ".join([text, *(f"[file: {file.name}]" for file in event.files)]).strip()
    source = SlackSource(kind="slack", message_ts=event.ts)
    message = messages.add(session, conversation_id, "user", text, source=source, actor_id=person_id, unread=unread)
    mailbox.keep_key(session, conversation_id, key, message.message_id)
    return True


def _stop(session: Session, event: SlackPosted, text: str, person_id: str | None) -> None:
    """At the top of a direct message, which has no thread yet, it stops all that runs there."""
    others = []
    if _opens_direct_message(event):
        others = turns.at_work_in(session, event.channel_id)
        _open(session, event, None, person_id)
    if _overhear(session, event, text, person_id, unread=False):
        for conversation_id in [_conversation_id(event), *others]:
            turns.cancel(session, conversation_id)


def _opens_direct_message(event: SlackPosted) -> bool:
    return event.ts == event.thread_ts and event.channel_id.startswith("D")


def _bar_late_copies(session: Session, event: SlackRevised) -> None:
    """Slack's retry of a message can come minutes after its deletion."""
    conversation_id = _conversation_id(event)
    if conversations.find(session, conversation_id):
        conversations.lock(session, conversation_id)
        if not mailbox.admitted(session, conversation_id, _key(event.ts)):
            mailbox.keep_key(session, conversation_id, _key(event.ts), ids.new("m"))


def _person_id(session: Session, event: SlackPosted, user: payloads.User | None, bot: payloads.Bot) -> str | None:
    return directory.person(session, event.user_id, user, bot).person_id if event.user_id and not event.by_bot else None


def _message(session: Session, conversation_id: str, key: str) -> MessageRecord | None:
    message_id = mailbox.admitted(session, conversation_id, key)
    return rows.get(session, MessageRecord, message_id) if message_id else None


def _conversation_id(event: SlackPosted | SlackRevised) -> str:
    return threads.conversation_id(event.team_id, event.channel_id, event.thread_ts)


def _key(ts: str, *, overheard: bool = False) -> str:
    """The Conversation's id holds the team and the channel. A copy that was only overheard must not hide a mention."""
    return f"slack-overheard:{ts}" if overheard else f"slack:{ts}"
