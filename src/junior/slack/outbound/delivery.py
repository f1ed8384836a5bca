"""Delivery to Slack: each part of a Message is posted once, whatever is interrupted."""

import asyncio
import base64
import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import structlog

from junior import locations, periodic_jobs, sources
from junior.agent.run import Delivery, Undeliverable
from junior.contract import AssistantMessage, File, SlackLocation, Source
from junior.settings import Settings
from junior.slack import formatting, payloads, threads
from junior.slack.cards import layout, refresh
from junior.slack.client import Client, PermanentError, SlackError, TransientError
from junior.slack.formatting import joining, markup
from junior.slack.outbound import authorization_links
from junior.slack.outbound.parts import Part
from junior.slack.outbound.uploads import Upload
from junior.store.conversations import conversations, files, leases
from junior.store.conversations.leases import Lease
from junior.store.db import Database, Session
from junior.store.slack import posts
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)

GRACE_SECONDS = 3
"""How long a Run that has ended still waits for its last post's answer, to delete the post if it is a duplicate."""

_ATTEMPTS = 30
_FIRST_FALLBACK_PART = 1_000_000
"""Posts in a form other than `formatted` are numbered from here, so none is mistaken for an earlier release's post."""
_JOINED_PART = 2_000_000
"""Added to the number of the first post that a joined post holds, so that the record says which of them was sent."""
_EVENT_TYPE = "junior_reply"
_DESTINATION_GONE = re.compile(
    "channel_not_found|not_in_channel|is_archived|restricted_action.*|cannot_reply_to_message|thread_not_found"
    "|messages_tab_disabled|ekm_access_denied|team_not_found"
)
RICH_FORM_REFUSED = re.compile("invalid_blocks.*|msg_blocks_too_long|invalid_arguments|too_many_attachments")

_NamedContent = tuple[str, Callable[[Session], bytes]]
"""A file's name, and how to read its content."""


def for_run(
    source: Source, location: SlackLocation, client: Client, database: Database, settings: Settings, lease: Lease
) -> Delivery:
    """The Delivery for a Slack Location. It posts a Message's text or card, or uploads its files."""

    async def send(message: AssistantMessage, part: int, post: formatting.Post) -> None:
        await _PostPart(client, database, lease, location, message, part, post, settings.junior_lease_seconds).send()

    async def send_joined(message: AssistantMessage, batch: list[formatting.Post], first: int) -> bool:
        """False if the batch must go post by post: Slack refuses it, or an earlier attempt or release began so."""
        if len(batch) == 1 or await database.read(posts.is_begun, message.message_id, first, background=True):
            return False
        try:
            await send(message, _JOINED_PART + first, joining.join(batch))
        except PermanentError as error:
            if not (RICH_FORM_REFUSED.fullmatch(str(error)) or str(error) == "msg_too_long"):
                raise
            return False
        return True

    async def post_all(message: AssistantMessage, short_posts: list[formatting.Post], first: int = 0) -> None:
        for batch in joining.batches(short_posts):
            if not await send_joined(message, batch, first):
                for part, post in enumerate(batch, first):
                    await send(message, part, post)
            first += len(batch)

    async def share(message: AssistantMessage, uploads: list[_NamedContent], caption: str, first: int = 0) -> None:
        try:
            for part, (name, read) in enumerate(uploads, first):
                await Upload(client, database, lease, location, message, part, name, read).send(_ATTEMPTS)
        except PermanentError as error:
            if not _DESTINATION_GONE.fullmatch(str(error)):  # the model has been told that it was sent, and will say so
                where = "It can be downloaded from the transcript." if message.files else "It is in the transcript."
                notice = f"{caption}\n\nSlack refused it (`{error}`). {where}"
                await post_all(message, await asyncio.to_thread(formatting.posts, notice), first + len(uploads))
            raise

    async def reply(message: AssistantMessage) -> None:
        formatted = await _format(database, message)
        first = 0 if formatted.form == "formatted" else _FIRST_FALLBACK_PART
        await post_all(message, formatted.posts, first)
        if formatted.form == "file":
            whole: _NamedContent = ("reply.md", lambda _: message.text.encode())
            await share(message, [whole], "`reply.md`", first + len(formatted.posts))

    def content(file: File, session: Session) -> bytes:
        """`sendFile` stores a File in one chunk."""
        return base64.b64decode(files.get(session, lease.conversation_id, file.file_id).content)

    async def post_message(message: AssistantMessage) -> None:
        uploads: list[_NamedContent] = [(file.name, functools.partial(content, file)) for file in message.files or []]
        try:
            await (share(message, uploads, message.text) if uploads else reply(message))
        except SlackError as error:
            stored = await database.read(conversations.get, lease.conversation_id, background=True)
            if (
                now := locations.in_slack(stored.location)
            ) and now != location:  # the channel was given a new id during the Run
                await for_run(source, now, client, database, settings, lease)(message)
                return
            raise Undeliverable(str(error), permanent=bool(_DESTINATION_GONE.fullmatch(str(error)))) from None
        if message.sign_in_id:
            asked_at = location if sources.message_ts(source) else None
            await authorization_links.send(client, database, settings, message.sign_in_id, asked_at)

    return post_message


async def _format(database: Database, message: AssistantMessage) -> formatting.Reply:
    card = None
    if item_id := message.review_item_id:
        card = await database.read(refresh.current_card, item_id, background=True)
    reply = formatting.Reply("formatted", [card]) if card else await asyncio.to_thread(formatting.reply, message.text)
    if reply.form != "formatted" and await database.read(posts.is_begun, message.message_id, 0, background=True):
        # A release with other limits began to post this Message, and only the same split can finish it.
        return formatting.Reply("formatted", await asyncio.to_thread(formatting.unbounded_posts, message.text))
    return reply


@dataclass
class _PostPart(Part):
    post: formatting.Post
    lease_seconds: float
    may_be_posted: bool = False

    async def send(self) -> None:
        earlier = await self.begin()
        if earlier and earlier.ts:
            return
        self.may_be_posted = earlier is not None
        async with self.client.posting.for_key(self.location.channel_id):
            await self.client.retrying(self._try, attempts=_ATTEMPTS)

    async def _try(self) -> None:
        await self.require_workspace()
        if self.may_be_posted and (ts := await self._find_post()):
            await self._confirm(ts, shows=None)
            return
        try:
            await self._post_under_lease(rich=True)
        except PermanentError as error:
            if self.number >= _JOINED_PART or not (self.post.blocks and RICH_FORM_REFUSED.fullmatch(str(error))):
                raise
            await self._post_under_lease(rich=False)

    async def _post_under_lease(self, *, rich: bool) -> None:
        """Post, while the lease holds. The call outlives its Run briefly: only its sender can detect a duplicate."""
        await leases.extend(self.database, self.lease, self.lease_seconds)
        await periodic_jobs.with_grace(self._post(rich=rich), GRACE_SECONDS)

    async def _post(self, *, rich: bool) -> None:
        try:
            post = self.post if rich else formatting.Post(self._plain_text)
            posted = await post_once(self.client, self.location, post, _EVENT_TYPE, self._metadata)
        except TransientError as error:
            self.may_be_posted |= not error.throttled
            raise
        if not await self._confirm(posted.ts, shows=self.post):
            await self._delete(posted.ts)

    async def _confirm(self, ts: str, *, shows: formatting.Post | None) -> bool:
        def confirm(session: Session) -> bool:
            if self.message.review_item_id:
                refresh.note_posted(session, self.message.review_item_id, shows)
            return posts.confirm(session, self.message.message_id, self.number, ts)

        return await self.database.write(confirm, background=True)

    async def _delete(self, ts: str) -> None:
        log.warning("Another worker has made this post too, so one is deleted", message_id=self.message.message_id)
        try:
            await self.client.ask(Payload, "chat.delete", channel=self.location.channel_id, ts=ts)
        except SlackError as error:
            log.warning("A doubled post was not deleted", message_id=self.message.message_id, cause=str(error))

    @property
    def _plain_text(self) -> str:
        """The text to post if Slack refuses the blocks. A card then has no buttons, so it says where else to act."""
        item_id = self.message.review_item_id
        return f"{self.post.text}\n{layout.fallback_hint(item_id)}" if item_id else self.post.text

    @property
    def _metadata(self) -> dict[str, object]:
        return {"message_id": self.message.message_id, "part": self.number}

    async def _find_post(self) -> str | None:
        """Find the post by its metadata or, if Slack dropped that, as an unclaimed post of ours with the same text."""
        bot, channel_id = await self.client.bot(), self.location.channel_id
        alike, texts = set(), {normalized(self.post.notification), normalized(self._plain_text)}
        async for found in threads.since(self.client, self.location, self.message.created_at):
            if found.ts and found.is_by(bot):
                if found.metadata == self._metadata:
                    return found.ts
                if not found.metadata and normalized(found.text or "") in texts:
                    alike.add(found.ts)
        owned = await self.database.read(posts.find_by_ts, channel_id, alike, background=True)
        return max(alike - {post.ts for post in owned if post.ts}, key=float, default=None)


async def post_once(
    client: Client, location: SlackLocation, post: formatting.Post, event_type: str, label: Mapping[str, object]
) -> payloads.Posted:
    """One call, with no retry. `label` goes in the post's metadata, by which it is found after a hang-up."""
    return await client.call(
        payloads.Posted,
        "chat.postMessage",
        channel=location.channel_id,
        thread_ts=location.thread_ts,
        text=post.notification,
        blocks=post.blocks,
        unfurl_links=False,
        unfurl_media=False,
        metadata={"event_type": event_type, "event_payload": label},
    )


def normalized(text: str) -> str:
    """Reduce a text to what survives Slack's rewriting, which links addresses, names emoji and flattens blank space."""
    linked = re.sub(r"<[a-z]+:[^|>]*\|([^>]*)>", r"\1", text)
    return re.sub(r":[a-z0-9_+-]+:|\W", "", markup.readable(linked, {}))
