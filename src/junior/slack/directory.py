"""Who Slack's users are, and what its channels are called."""

import asyncio
import time
from collections.abc import Iterable, Sequence

import structlog

from junior.contract import PersonRecord, Remark
from junior.slack import markup, payloads
from junior.slack.client import Client, SlackError
from junior.store import people
from junior.store.session import Session

log = structlog.get_logger(__name__)

_FRESH_SECONDS = 600
_MOST_NAMES = 100
"""Looked up for one input. Past that, a mention keeps its id."""


class Directory:
    """What Slack cannot tell is None, since an input is answered all the same."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._users: dict[str, payloads.User] = {}
        self._since = time.monotonic()

    async def user(self, user_id: str) -> payloads.User | None:
        if time.monotonic() > self._since + _FRESH_SECONDS:
            self._users, self._since = {}, time.monotonic()
        if user_id not in self._users:
            try:
                found = await self._client.ask(payloads.UserInfo, "users.info", user=user_id)
            except SlackError as error:
                log.warning("Slack did not say who a user is", user_id=user_id, cause=str(error))
                return None
            self._users[user_id] = found.user
        return self._users[user_id]

    async def channel(self, channel_id: str) -> payloads.Channel | None:
        """Asked afresh each time, since privacy hangs on it."""
        try:
            return (await self._client.ask(payloads.ChannelInfo, "conversations.info", channel=channel_id)).channel
        except SlackError as error:
            log.info("Slack did not describe a channel", channel_id=channel_id, cause=str(error))
            return None

    async def readable(self, text: str) -> str:
        return markup.readable(text, await self._names([text]))

    async def remarks(self, messages: Sequence[payloads.Message]) -> list[Remark]:
        authors = [f"<@{message.user}>" for message in messages if message.user]
        names = await self._names([*authors, *(message.whole_text for message in messages)])

        def remark(message: payloads.Message) -> Remark:
            bot_name = message.username or (message.bot_profile.name if message.bot_profile else None)
            files = [f"[file: {file.name or file.title}]" for file in message.files or []]
            text = " ".join([markup.readable(message.whole_text, names), *files]).strip()
            author = names.get(message.user or "") or bot_name or message.user or "a bot"
            return Remark(author=author, text=text, message_ts=message.ts)

        return list(map(remark, messages))

    async def _names(self, texts: Iterable[str]) -> dict[str, str]:
        user_ids, channel_ids = (sorted(ids)[:_MOST_NAMES] for ids in markup.mentioned("\n".join(texts)))
        users = await asyncio.gather(*map(self.user, user_ids))
        channels = await asyncio.gather(*map(self.channel, channel_ids))
        return {user.id: user.shown_name for user in users if user and user.shown_name} | {
            channel.id: channel.name for channel in channels if channel and channel.name and not channel.is_private
        }


def person(session: Session, user_id: str, user: payloads.User | None, bot: payloads.Bot) -> PersonRecord:
    if user is None:
        return people.of_slack_user(session, user_id, email=None, name=None, timezone=None)
    email = user.confirmed_email(bot)
    return people.of_slack_user(session, user_id, email=email, name=user.shown_name, timezone=user.tz)
