"""The direct message that tells one Slack user of an alert."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from junior import periodic_jobs
from junior.contract import AlertRecord, SlackAlertPostRecord, SlackLocation
from junior.slack import payloads, threads
from junior.slack.cards import blocks, refresh
from junior.slack.client import Client, PermanentError, TransientError
from junior.slack.formatting import Post, markup
from junior.slack.outbound import delivery
from junior.store.db import Database, Session, rows
from junior.store.slack import alert_posts
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)

_EVENT_TYPE = "junior_alert"


@dataclass(frozen=True)
class AlertPost:
    client: Client
    database: Database
    alert: AlertRecord
    user_id: str
    base_url: str | None

    async def send(self, keep_claim: Callable[[], Awaitable[None]]) -> None:
        """Post, unless an earlier try did. `keep_claim` raises if another process has taken over."""
        is_first = await self.database.write(rows.insert_if_new, self._record, background=True)
        if not is_first:
            if found := await self._find():
                await self.database.write(self._confirm, *found, None, background=True)
                return
            await keep_claim()
        try:
            await periodic_jobs.with_grace(self._post(), delivery.GRACE_SECONDS)
        except TransientError as error:
            if is_first and error.throttled:
                await self.database.write(alert_posts.abandon, self._record, background=True)
            raise

    async def _post(self) -> None:
        card = await self.database.read(self._card, background=True)
        try:
            posted = await self._call(card)
        except PermanentError as error:
            if not (card and delivery.RICH_FORM_REFUSED.fullmatch(str(error))):
                raise
            posted = await self._call(None)
        if not await self.database.write(self._confirm, posted.channel, posted.ts, card, background=True):
            log.warning("Another process has sent this alert too, so one is deleted", key=self.alert.key)
            await self.client.ask(Payload, "chat.delete", channel=posted.channel, ts=posted.ts)

    async def _call(self, card: Post | None) -> payloads.PostedDirectly:
        return await self.client.call(
            payloads.PostedDirectly,
            "chat.postMessage",
            channel=self.user_id,
            text=self._text,
            blocks=card.blocks if card else None,
            unfurl_links=False,
            unfurl_media=False,
            metadata={"event_type": _EVENT_TYPE, "event_payload": self._metadata},
        )

    def _card(self, session: Session) -> Post | None:
        item_id = self.alert.item_id if self.alert.with_card else None
        return refresh.current_card(session, item_id, for_approver=True) if item_id else None

    def _confirm(self, session: Session, channel_id: str, ts: str, shows: Post | None) -> bool:
        if self.alert.item_id and self.alert.with_card:
            refresh.note_posted(session, self.alert.item_id, shows, for_approver=True)
        return alert_posts.confirm(session, self._record, channel_id, ts)

    async def _find(self) -> tuple[str, str] | None:
        """Find the post's channel and `ts` by its metadata or, if Slack dropped that, by its text."""
        bot, text = await self.client.bot(), delivery.normalized(self._text)
        # Not `conversations.open`, which needs one more scope.
        async for page in self.client.pages(payloads.ChannelPage, "users.conversations", user=self.user_id, types="im"):
            for channel in page.channels:
                place = SlackLocation(provider="slack", team_id=bot.team_id, channel_id=channel.id)
                async for found in threads.since(self.client, place, self.alert.created_at):
                    is_alike = not found.metadata and delivery.normalized(found.text or "") == text
                    if found.ts and found.is_by(bot) and (found.metadata == self._metadata or is_alike):
                        return channel.id, found.ts
        return None

    @property
    def _record(self) -> SlackAlertPostRecord:
        return SlackAlertPostRecord(key=self.alert.key, user_id=self.user_id)

    @property
    def _metadata(self) -> dict[str, object]:
        return {"alert": self.alert.key}

    @property
    def _text(self) -> str:
        """The address is spelt out, since that tells two alerts with the same words apart."""
        words, address = blocks.notification(self.alert.text), markup.escape(f"{self.base_url or ''}{self.alert.path}")
        return f"{words}\n<{address}>" if self.base_url else f"{words}\nIn the dashboard, see `{address}`."
