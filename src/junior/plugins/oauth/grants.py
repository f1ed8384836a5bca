"""What tools ask of OAuth: the token of the Run's own Actor, or a pause until they have connected.

    token = await grants.token(run, service)
    if token is None:
        return await grants.pause_to_connect(run, call, service)

After a 401, ask again with that token as `rejected` and try once more; if there is no other, pause as above.
After an MCP server's 403 `insufficient_scope`, pause with its challenge.
Each call raises only errors whose words are meant for the model.
"""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import Any, TypeVar

import structlog

from junior.agent import authority
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Pause, ToolError
from junior.contract import GrantRecord, OauthChallenge, OauthTokens, ToolCall
from junior.plugins.oauth import authorizations, challenges, client, revocation, transport
from junior.plugins.oauth.client import Service
from junior.security import encryption
from junior.settings import Settings
from junior.store.db import Database, Session, rows
from junior.store.people import grants, pending_authorizations

T = TypeVar("T")

log = structlog.get_logger(__name__)

_POLL_SECONDS = 0.1
_MAX_LINKS = 5
"""For one plugin in one Turn, so that a server which is never satisfied cannot ask for ever."""


class Grants:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self._settings = settings
        self._in_flight: dict[object, asyncio.Task[Any]] = {}

    async def pause_to_connect(
        self, run: AgentRun, call: ToolCall, service: Service, challenge: OauthChallenge = challenges.NONE
    ) -> Commit:
        """What a tool returns to pause. Once the Actor has connected, the same call is run again."""
        holder_id = await self.database.read(_holder, run)
        if holder_id is None:
            raise ToolError(f"{service.name} needs a person's own sign-in, and this Turn acts for nobody.")
        needed = await self.database.read(authorizations.need, self._settings, holder_id, service, challenge)
        await self.database.read(_require_links_left, holder_id, service, run)
        too_narrow = needed.earlier if challenge.insufficient_scope else None
        if too_narrow and not await authorizations.would_widen(self._settings, service, challenge, too_narrow):
            raise ToolError(
                f"The {service.name} server says that the person's connection lacks a permission, though their sign-in "
                "asked for it, so no new link was sent. If they left it out, or have been given it since, they can "
                f"{_reconnect_advice(holder_id, service.name)}."
            )
        link = None
        if holder_id != grants.TERMINAL:
            key = (run.turn_id, service.name, service.mcp)
            link = await self._once(key, lambda: authorizations.new_link(self._settings, service, needed))

        def write(session: Session) -> Pause:
            shared = authorizations.of_turn(session, holder_id, service, run.turn_id)
            pending = shared or authorizations.add(session, self._settings, holder_id, service, link)
            return authorizations.pause_call(session, pending, run, call, challenge)

        return Commit(write)

    async def token(self, run: AgentRun, service: Service, rejected: str | None = None) -> str | None:
        """The Actor's access token, refreshed if it is due or `rejected`. None if there is no grant, or no Actor."""

        def find(session: Session) -> GrantRecord | None:
            holder_id = _holder(session, run)
            return rows.get(session, GrantRecord, holder_id, service.name, service.mcp) if holder_id else None

        stale, tries = None, 0
        while (grant := await self.database.read(find)) and grant.audience == service.audience:
            tokens = self._decrypt(grant)
            is_due = tokens.refresh_token and tokens.refresh_at and tokens.refresh_at <= datetime.now(UTC)
            if stale not in (None, grant.sealed) or not (is_due or tokens.access_token == rejected):
                return tokens.access_token
            stale, tries = grant.sealed, tries + 1
            if tries == 2:
                log.info("A call waits while another process refreshes its grant", plugin=grant.plugin)
            await self._once(stale, functools.partial(self._refresh, service, grant, tokens))
        return None

    async def _refresh(self, service: Service, grant: GrantRecord, old: OauthTokens) -> None:
        """Refresh the grant, or wait for the Run that does: a second use of a refresh token may revoke the grant."""
        if not await self.database.write(grants.claim_refresh, grant, 2 * transport.TIMEOUT_SECONDS):
            await asyncio.sleep(_POLL_SECONDS)
            return
        encrypted: str | None = grant.sealed
        try:
            new = await client.refresh(service.plugin, old) if old.refresh_token else None
            encrypted = encryption.encrypt(self._settings, authorizations.PURPOSE, new) if new else None
        except transport.PermanentError:
            encrypted = None
        except transport.OauthError as error:
            advice = f"If that lasts, the person can {_reconnect_advice(grant.holder_id, grant.plugin)}."
            raise ToolError(f"The connection to {service.name} cannot be refreshed now: {error}. {advice}") from None
        finally:
            await self.database.write(
                lambda session: (
                    grants.finish_refresh(session, grant, encrypted) if encrypted else grants.drop(session, grant)
                ),
                background=True,
            )
        if encrypted and not await self.database.read(grants.is_connected, grant):
            # It was unlinked meanwhile, which revoked only the tokens that these have replaced.
            unwanted = rows.changed(grant, sealed=encrypted)
            await revocation.revoke(self._settings, {service.name: service.plugin}, [unwanted])

    def _decrypt(self, grant: GrantRecord) -> OauthTokens:
        try:
            tokens = encryption.decrypt(self._settings, authorizations.PURPOSE, OauthTokens, grant.sealed)
            return client.register_secrets(tokens)
        except encryption.DecryptionError:
            raise ToolError(
                f"The connection to {grant.plugin} was encrypted with another JUNIOR_SECRET. An operator must restore "
                f"that, or the person must {_reconnect_advice(grant.holder_id, grant.plugin)}."
            ) from None

    async def _once(self, key: object, work: Callable[[], Coroutine[None, None, T]]) -> T:
        """Run `work` once for all parallel calls. It outlives a cancelled call, so that no new token is lost."""

        def forget(task: asyncio.Task[T]) -> None:
            del self._in_flight[key]
            if not task.cancelled():
                task.exception()  # or asyncio would log one that nobody waited for

        if key not in self._in_flight:
            self._in_flight[key] = asyncio.create_task(work())
            self._in_flight[key].add_done_callback(forget)
        outcome: T = await asyncio.shield(self._in_flight[key])
        return outcome


def _require_links_left(session: Session, holder_id: str, service: Service, run: AgentRun) -> None:
    shares_link = authorizations.of_turn(session, holder_id, service, run.turn_id)
    if not shares_link and pending_authorizations.count_announced(session, run.turn_id, service.name) >= _MAX_LINKS:
        raise ToolError(
            f"{service.name} has asked for {_MAX_LINKS} sign-ins in this Turn, so no further link was sent."
        )


def _reconnect_advice(holder_id: str, plugin_name: str) -> str:
    command = "junior connections" if holder_id == grants.TERMINAL else "in Slack: /jr"
    return f"connect again ({command} link {plugin_name})"


def _holder(session: Session, run: AgentRun) -> str | None:
    caller = authority.caller_for(session, run)
    return grants.holder(caller) if caller else None
