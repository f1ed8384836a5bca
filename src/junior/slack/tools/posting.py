"""The tools that write to Slack outside a reply: a post in another channel, and a reaction."""

import asyncio
import hashlib
from dataclasses import dataclass
from datetime import datetime

from junior import locations, sources
from junior.agent import authority
from junior.agent.run import AgentRun
from junior.agent.tool import OutcomeUnknown, Tool, ToolError, builtin
from junior.contract import SlackDestination, SlackLocation, SlackTs
from junior.errors import Invalid
from junior.security import secrets
from junior.slack import destinations, formatting, payloads, threads
from junior.slack.client import Client, PermanentError, SlackError, TransientError
from junior.slack.destinations import Places
from junior.slack.formatting import joining
from junior.slack.members.directory import Directory
from junior.slack.outbound import delivery
from junior.slack.tools import reading
from junior.store import audit
from junior.store.access import Forbidden
from junior.store.conversations import messages, turns
from junior.store.db import Database, Session, rows
from junior.store.slack import accounts
from junior.text.outside_json import Payload

_NAME = "postToSlack"
_ATTEMPTS = 5


def tools(client: Client, database: Database, places: Places) -> list[Tool]:
    async def may_post(run: AgentRun, channel: str, **_: object) -> bool | str:
        """Guardian sees only the arguments. So a place goes by its name or the asker's own link, or needs a person."""
        if not _answers_in(run):  # nobody is asked to approve a call that would be refused
            return False
        try:
            place = await places.resolve(await database.read(authority.require_caller, run), channel)
            channel_id = locations.channel_id(place.destination)
            is_named = channel.strip().lstrip("#").lower() == place.channel_name
            if is_named or await database.read(_was_typed, run, channel_id):
                return True
            return await Directory(client).readable(f"This goes to <#{channel_id}>, to which the request has no link.")
        except (Invalid, Forbidden):  # the call will be refused for the same cause
            return True
        except SlackError:
            return "Slack does not say which channel this is."

    @builtin(_NAME, atomic=True, guarded=may_post, ordered=True, timeout=180)
    async def post(channel: str, text: str, run: AgentRun) -> str:
        """Post Markdown in another Slack channel, when you are asked to. Never use it for your reply.

        `channel` is a name, or a link to a message in whose thread to post. The post says whom it is for.
        """
        if not _answers_in(run):
            raise ToolError("This Turn does not answer in Slack, so it cannot post there.")
        if not text.strip():
            raise ToolError("Give `text` something to say.")
        caller = await database.read(authority.require_caller, run)
        asker = await database.read(accounts.mention, str(caller.person_id))
        heading = f"Posted for {asker}:" if asker else "Posted for someone who has no account here:"
        parts = await asyncio.to_thread(formatting.posts, f"{heading}\n\n{secrets.redact(text)}")
        if len(joining.batches(parts)) > 1:
            raise ToolError("That is more than one Slack post holds, which is about 12,000 characters. Shorten it.")
        whole = joining.join(parts)
        with reading.explaining_errors():
            place = await places.resolve(caller, channel)
            to = rows.convert(place.destination, SlackDestination)
            if to.thread_ts:
                if not (linked := await threads.find(client, to.channel_id, to.thread_ts)):
                    raise ToolError("There is no such message to reply to.")  # Slack would post at the top instead
                to = rows.changed(to, thread_ts=linked.thread_ts or linked.ts)  # a link to a reply may lack its thread
            key = hashlib.sha256(f"{run.turn_id} {to.channel_id} {to.thread_ts} {text}".encode()).hexdigest()[:32]
            since = await database.write(_record, run, to)
            sent = await _Sending(client, rows.convert(to, SlackLocation), whole, key, since).send()
            return f"Posted: {destinations.permalink(await client.bot(), to.channel_id, sent)}"

    @builtin("addReaction")
    async def react(run: AgentRun, emoji: str, message_ts: SlackTs | None = None) -> str:
        """React to the Slack message that asked, or to another in this channel. `emoji` is a name such as thumbsup."""
        if not (here := _answers_in(run)):
            raise ToolError("This Turn does not answer in Slack, so it cannot react there.")
        ts = message_ts or sources.message_ts(run.source)
        if ts is None:
            raise ToolError("No Slack message started this Turn, so give `message_ts`.")
        if not (name := emoji.strip(": ")):
            raise ToolError("Give `emoji` a name, such as thumbsup.")
        try:
            await client.ask(Payload, "reactions.add", channel=here.channel_id, timestamp=ts, name=name)
        except SlackError as error:
            if str(error) != "already_reacted":
                raise ToolError(f"Slack answered {error}.") from None
        return "Added."

    return [post, react]


def _answers_in(run: AgentRun) -> SlackLocation | None:
    return locations.in_slack(run.location) if run.delivery else None


def _was_typed(session: Session, run: AgentRun, channel_id: str) -> bool:
    said = (each for each in messages.of_turn(session, run.turn_id) if each.role == "user")
    return any(channel_id in each.text for each in said if each.source and sources.is_from_person(each.source))


def _record(session: Session, run: AgentRun, to: SlackDestination) -> datetime:
    """Enter the post in the audit log before it is sent. Returns when the Turn began."""
    turn = turns.get(session, run.turn_id)
    if turn is None or turn.status != "running":
        raise ToolError("The Turn has been stopped.")
    audit.add(
        session,
        "outside.write",
        turn.actor_id,
        conversation_id=run.conversation_id,
        turn_id=run.turn_id,
        tool=_NAME,
        verdict="approved" if turn.released else "allow",
        detail=to.channel_id,
    )
    return turn.created_at


@dataclass
class _Sending:
    """Each try first looks for the post, so neither a hang-up, a crash nor a repeated call doubles it."""

    client: Client
    location: SlackLocation
    post: formatting.Post
    key: str
    since: datetime
    may_be_posted: bool = False

    async def send(self) -> payloads.Message:
        try:
            return await self.client.retrying(self._try, attempts=_ATTEMPTS)
        except SlackError as error:
            if self.may_be_posted:
                raise OutcomeUnknown(f"Slack did not confirm the post ({error}).") from None
            raise

    async def _try(self) -> payloads.Message:
        bot, texts = await self.client.bot(), set(map(delivery.normalized, (self.post.text, self.post.notification)))
        async for found in threads.since(self.client, self.location, self.since):
            is_alike = found.time >= self.since and delivery.normalized(found.text or "") in texts
            if found.is_by(bot) and (found.metadata == {"key": self.key} if found.metadata else is_alike):
                return found
        try:
            return await self._post(rich=True)
        except PermanentError as error:
            if not (self.post.blocks and delivery.RICH_FORM_REFUSED.fullmatch(str(error))):
                raise
            return await self._post(rich=False)

    async def _post(self, *, rich: bool) -> payloads.Message:
        try:
            post = self.post if rich else formatting.Post(self.post.text)
            posted = await delivery.post_once(self.client, self.location, post, "junior_post", {"key": self.key})
        except TransientError as error:
            self.may_be_posted |= not error.throttled
            raise
        return payloads.Message(ts=posted.ts, thread_ts=self.location.thread_ts)
