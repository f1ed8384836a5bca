"""Finds the channel that someone names for a task or a Watch, and checks with Slack that they may use it."""

import contextlib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from junior import locations
from junior.automations.destinations import Place
from junior.contract import SlackDestination
from junior.errors import Invalid
from junior.slack import payloads
from junior.slack.client import Client, PermanentError
from junior.slack.members.membership import Membership
from junior.store import access, former_channel_ids
from junior.store.access import Caller
from junior.store.db import Database
from junior.store.slack import in_use

_MENTION = re.compile(r"<#([CDG][A-Z0-9]{1,63})(?:\|[^>]*)?>")
_CHANNEL_ID = re.compile(r"#?([CDG](?=.*[0-9])[A-Z0-9]{1,63})")
"""Without a digit it may be a name in capitals, such as DEV, so it is looked up."""
_LINK = re.compile(
    r"https://(?:[a-z0-9-]+\.)*slack(?:-gov)?\.com/(?:archives|client/[A-Z0-9]+)/(?P<channel>[CDG][A-Z0-9]{1,63})"
    r"(?:/p(?P<seconds>[0-9]{1,12})(?P<micros>[0-9]{6}))?/?"
    r"(?:\?(?:.*?\bthread_ts=(?P<root>[0-9]{1,12}\.[0-9]{1,9}))?.*)?"
)
"""A link to a reply names the root of its thread in the query."""


@dataclass(frozen=True)
class Link:
    """A link to a channel, or to one of its messages."""

    channel_id: str
    ts: str | None
    thread_ts: str | None


def parse_link(text: str) -> Link | None:
    if not (link := _LINK.fullmatch(text.strip())):
        return None
    return Link(link["channel"], f"{link['seconds']}.{link['micros']}" if link["seconds"] else None, link["root"])


def permalink(bot: payloads.Bot, channel_id: str, message: payloads.Message) -> str:
    in_thread = f"?thread_ts={message.thread_ts}" if message.thread_ts not in (None, message.ts) else ""
    return f"{bot.url or 'https://slack.com/'}archives/{channel_id}/p{str(message.ts).replace('.', '')}{in_thread}"


class Places:
    """Resolves Destinations. Each method raises `TransientError` while Slack does not answer."""

    def __init__(self, client: Client | None, database: Database) -> None:
        self._optional_client = client
        self._database = database
        self.has_slack = client is not None

    @functools.cached_property
    def membership(self) -> Membership:
        return Membership(self._client, self._database)

    async def resolve(self, caller: Caller, target: SlackDestination | str) -> Place:
        """Check a Destination, or a channel by name, id or link, for a task or a Watch."""
        with _explaining_bad_token():
            if caller.person_id:
                await self.membership.confirm_person(caller.person_id)
            place = await self.find(caller, target)
            channel_id = locations.channel_id(place.destination)
            must_ask = place.visibility == "public" and not caller.admin
            has_joined = must_ask and await self.membership.has_joined(str(caller.person_id), channel_id)
        action = access.UseDestination(channel_id, place.visibility, has_joined)
        await self._database.read(access.require, caller, action)
        return place

    async def find(self, caller: Caller, target: SlackDestination | str) -> Place:
        """`resolve` without its check of the caller, for a dispatch. It only posts, so its sender need not be there."""
        with _explaining_bad_token():
            team_id = (bot := await self._client.bot()).team_id
            if isinstance(target, str):
                target = await self._parse_destination(caller, team_id, target.strip())
            if not bot.serves(target.team_id):
                raise Invalid(f"destination: Junior is in the workspace {team_id}, not {target.team_id}")
            channel_id = await self._database.read(former_channel_ids.current, target.channel_id)
            target = target.model_copy(update={"team_id": team_id, "channel_id": channel_id})
            channel = await self.membership.confirm_channel(channel_id)
        return Place(target, channel.visibility, channel.name) if channel else Place(target, "private", None)

    async def confirm(self, channels: in_use.ChannelPrivacy) -> None:
        """Learn who is in those of these channels that are private, before a tool decides by that."""
        for channel_id, is_private in channels.items():
            if is_private:
                with _explaining_bad_token():
                    await self.membership.confirm_members(channel_id)

    async def channel_id(self, caller: Caller, name_or_id: str) -> str:
        """Resolve a channel's name, mention or id. Only members find a private channel by name, which may be secret."""
        text = name_or_id.strip()
        if match := _MENTION.fullmatch(text) or _CHANNEL_ID.fullmatch(text):
            return match[1]
        name = text.removeprefix("#").lower()
        found = await self._find_by_name(name)
        if found and (not found.is_private or await self.membership.has_joined(str(caller.person_id), found.id)):
            return found.id
        raise Invalid(f"Junior sees no channel named #{name}. If it is private, you and Junior must both be in it.")

    async def _find_by_name(self, name: str) -> payloads.Channel | None:
        with contextlib.suppress(PermanentError):
            kinds = "public_channel,private_channel"
            async for page in self._client.pages(
                payloads.ChannelPage, "conversations.list", types=kinds, exclude_archived="true"
            ):
                if found := next((each for each in page.channels if name in (each.name, each.id.lower())), None):
                    return found
        return None

    async def _parse_destination(self, caller: Caller, team_id: str, text: str) -> SlackDestination:
        if link := parse_link(text):
            thread_ts = link.thread_ts or link.ts
            return SlackDestination(provider="slack", team_id=team_id, channel_id=link.channel_id, thread_ts=thread_ts)
        if "://" in text:
            raise Invalid("That is no link to a Slack channel or message. In Slack, choose Copy link.")
        return SlackDestination(provider="slack", team_id=team_id, channel_id=await self.channel_id(caller, text))

    @property
    def _client(self) -> Client:
        if self._optional_client is None:
            raise Invalid("destination: Slack is not set up, since SLACK_BOT_TOKEN is not set")
        return self._optional_client


@contextlib.contextmanager
def _explaining_bad_token() -> Iterator[None]:
    try:
        yield
    except PermanentError as error:
        raise Invalid(f"destination: Slack refuses SLACK_BOT_TOKEN ({error})") from None
