"""Answers the `/jr` command, from the webhook or Socket Mode. Only the person who typed it sees the answer."""

import asyncio
import functools
from collections.abc import Awaitable, Callable

from junior import periodic_jobs
from junior.contract import SlackId
from junior.contract.base import storable
from junior.errors import Invalid
from junior.plugins.oauth import callbacks, revocation
from junior.plugins.oauth.connections import Connections
from junior.slack.cards.responses import Acknowledgement
from junior.slack.client import Client
from junior.slack.formatting import markup
from junior.slack.manifest import COMMAND
from junior.slack.members import identity
from junior.slack.outbound import authorization_links
from junior.store.access import NotMember
from junior.store.conversations.conversations import NotFound
from junior.store.db import Database, ids
from junior.store.people import grants, logins
from junior.text.outside_json import Payload

_ANSWER_SECONDS = 2.5
"""Slack waits three seconds for the answer."""

_HELP = f"""\
`{COMMAND} login` gives you a link to the dashboard.
`{COMMAND} list` shows what you can connect, and what you have.
`{COMMAND} link NAME` connects your own account.
`{COMMAND} confirm CODE` finishes that, with the code that your browser shows.
`{COMMAND} unlink NAME` removes that connection."""


class Command(Payload):
    user_id: SlackId
    text: str = ""


class Commands:
    def __init__(
        self, client: Client | None, database: Database, connections: Connections, base_url: str | None
    ) -> None:
        self._client = client
        self._database = database
        self._base_url = base_url
        self._connections = connections
        self._follow_ups = periodic_jobs.KeyedTasks()

    async def answer(self, command: Command) -> Acknowledgement:
        """Answer in the acknowledgement, or by direct message if that is slow. Raises `Unavailable` or `SlackError`."""
        answering = asyncio.create_task(self._run(command))
        await asyncio.wait([answering], timeout=_ANSWER_SECONDS)
        if answering.done():
            return {"response_type": "ephemeral", "text": answering.result()}
        self._follow_ups.start(ids.new("c"), functools.partial(self._follow_up, command, answering))
        return {"response_type": "ephemeral", "text": "That takes a moment, so I will answer by direct message."}

    async def _follow_up(self, command: Command, answering: Awaitable[str]) -> None:
        if self._client:
            await authorization_links.send_direct_message(self._client, command.user_id, await answering)

    async def _run(self, command: Command) -> str:
        action: Callable[[str], Awaitable[str]]
        match storable(command.text).lower().replace("`", " ").split():
            case ["login"] | ["log", "in"]:
                action = self._login
            case ["link", name]:
                action = functools.partial(self._link, name)
            case ["confirm", *code] if code:
                action = functools.partial(self._confirm, "".join(code))
            case ["unlink", name]:
                action = functools.partial(self._unlink, name)
            case ["list" | "link" | "unlink"]:
                action = self._list
            case _:
                return _HELP
        try:
            holder_id = grants.holder(await identity.caller_for(self._client, self._database, command.user_id))
        except NotMember as error:
            return str(error)
        try:
            return await action(holder_id)
        except NotFound as error:
            return f"There is no such {error}.\n{await self._list(holder_id)}"

    async def _login(self, person_id: str) -> str:
        if not (base_url := self._base_url):
            return "I do not know the dashboard's address. An operator must set JUNIOR_BASE_URL."
        link = await self._database.write(logins.add_link, base_url, person_id, person_id)
        return (
            f"<{markup.escape(link)}|Log in to the dashboard>. "
            f"This link is for you alone, and works once, for {logins.LINK_MINUTES} minutes."
        )

    async def _list(self, holder_id: str) -> str:
        lines = [
            f"• {authorization_links.label(each.plugin, mcp=each.mcp)}: "
            + ("connected" if each.connected_at else f"not connected. `{COMMAND} link {each.plugin}`")
            for each in await self._connections.of_holder(holder_id)
        ]
        return "\n".join(lines) or "No plugin here needs a sign-in."

    async def _link(self, name: str, holder_id: str) -> str:
        lines = []
        for service in self._connections.services(name):
            try:
                lines.append(authorization_links.link_text(await self._connections.begin(holder_id, service)))
            except Invalid as error:
                lines.append(markup.escape(str(error)))
        return "\n".join(lines)

    async def _confirm(self, code: str, holder_id: str) -> str:
        try:
            connection = await callbacks.confirm(self._connections, holder_id, code)
        except NotFound:
            return (
                "No sign-in of yours waits for that code. It may be mistyped, or its link may have lapsed or be "
                f"someone else's. For a new link: `{COMMAND} link NAME`"
            )
        except Invalid as error:
            return markup.escape(str(error))
        return f"{authorization_links.label(connection.plugin, mcp=connection.mcp)} is now connected."

    async def _unlink(self, name: str, holder_id: str) -> str:
        return revocation.describe(name, await self._connections.remove(holder_id, name))
