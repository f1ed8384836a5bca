"""A sign-in's life: its link, the calls that wait for it, and its end. The stored call runs once there is a grant."""

import contextlib
import functools
from dataclasses import dataclass
from datetime import timedelta

import structlog

from junior.agent.run import AgentRun
from junior.agent.tool import Pause
from junior.contract import (
    CallReleasedInput,
    InboundMessage,
    Input,
    OauthAttempt,
    OutcomeStatus,
    SignIn,
    SignInRecord,
    ToolCall,
    ToolOutcomeInput,
)
from junior.errors import Invalid
from junior.plugins.oauth import client, transport
from junior.plugins.oauth.client import Service
from junior.security import encryption
from junior.settings import Settings
from junior.store.conversations import conversations, mailbox, turns
from junior.store.db import ids, rows
from junior.store.db.database import Database
from junior.store.db.formats import NewerRecord
from junior.store.db.rows import BadRecord
from junior.store.db.session import Session
from junior.store.people import pending_authorizations

log = structlog.get_logger(__name__)

PURPOSE = "oauth"
"""Names the key that seals sign-ins and grants."""


@dataclass(frozen=True)
class Link:
    """As it is stored."""

    digest: str
    sealed: str


@dataclass(frozen=True)
class Failure:
    """Why no grant came of a sign-in."""

    status: OutcomeStatus
    cause: str


async def link(settings: Settings, service: Service) -> Link:
    if not settings.junior_base_url:
        raise transport.OauthError(f"Nobody can sign in to {service.name} until an operator sets JUNIOR_BASE_URL.")
    redirect_uri = service.redirect_uri(settings.junior_base_url)
    try:
        if service.mcp:
            from junior.plugins.oauth import discovery  # the MCP SDK is slow to import

            endpoint = await discovery.authorization_endpoint(settings, service, redirect_uri)
        else:
            endpoint = client.authorization_endpoint(service.plugin)
    except transport.OauthError as error:
        raise type(error)(f"A sign-in to {service.name} cannot begin: {error}.") from None
    state, attempt = client.new_attempt(service, endpoint, redirect_uri)
    return Link(pending_authorizations.digest(state), encryption.encrypt(settings, PURPOSE, attempt))


def add(session: Session, settings: Settings, holder_id: str, service: Service, made: Link | None) -> SignInRecord:
    authorization = SignInRecord(
        sign_in_id=ids.new("s"),
        holder_id=holder_id,
        plugin=service.name,
        mcp=service.mcp,
        digest=made.digest if made else None,
        sealed=made.sealed if made else None,
        calls=[],
        shown_in=[],
        created_at=session.now,
        expires_at=session.now + timedelta(seconds=settings.junior_sign_in_seconds),
    )
    return rows.insert(session, authorization)


def of_turn(session: Session, holder_id: str, service: Service, turn_id: str | None) -> SignInRecord | None:
    found = pending_authorizations.of_holder(session, holder_id, service.name, mcp=service.mcp)
    return next((each for each in found if each.turn_id == turn_id), None)


def wait(session: Session, authorization: SignInRecord, run: AgentRun, call: ToolCall) -> Pause:
    calls = [*authorization.calls, rows.changed(call, state=None)]
    authorization = rows.update(
        session, authorization, conversation_id=run.conversation_id, turn_id=run.turn_id, calls=calls
    )
    pending_authorizations.announce(session, authorization, run.conversation_id, run.turn_id)
    return Pause(
        f"This call has not run. It is waiting for the person, who gets a link, to sign in to {authorization.plugin}."
    )


def with_link(settings: Settings, authorization: SignInRecord) -> SignIn | None:
    """With its link, if it has one that this process can read."""
    with contextlib.suppress(Invalid):
        if authorization.sealed:
            fields = SignIn.model_fields.keys() & SignInRecord.model_fields.keys()
            url = encryption.decrypt(settings, PURPOSE, OauthAttempt, authorization.sealed).url
            return SignIn(url=url, **{name: getattr(authorization, name) for name in fields})
    return None


def settle_all(session: Session, made: SignInRecord, miss: Failure | None = None) -> bool:
    """Whichever link the person took, it answers for all that waits on them there. True if a Turn did."""
    waiting = pending_authorizations.of_holder(session, made.holder_id, made.plugin, mcp=made.mcp)
    for each in waiting:
        settle(session, each.sign_in_id, miss)
    return any(each.calls for each in waiting)


async def expire(database: Database, set_aside: set[str]) -> None:
    """One that meets a bad row joins `set_aside`, so that it is reported once and holds up no other."""
    for sign_in_id in set(await database.read(pending_authorizations.lapsed)) - set_aside:
        try:
            with contextlib.suppress(conversations.NotFound):
                await database.write(functools.partial(_expire, sign_in_id=sign_in_id))
        except (BadRecord, NewerRecord) as error:
            log.error("A lapsed sign-in is set aside", sign_in_id=sign_in_id, cause=str(error))
            set_aside.add(sign_in_id)


def _expire(session: Session, sign_in_id: str) -> None:
    if (authorization := pending_authorizations.lock(session, sign_in_id)) and not pending_authorizations.is_busy(
        session, authorization
    ):
        settle(session, sign_in_id, expiry(authorization))


def expiry(authorization: SignInRecord) -> Failure:
    return Failure("expired", f"The person did not sign in to {authorization.plugin} in time")


def settle(session: Session, sign_in_id: str, miss: Failure | None) -> None:
    """Resume its Turn, unless it has been settled already."""
    if not (authorization := pending_authorizations.lock(session, sign_in_id)):
        return
    rows.delete(session, authorization)
    turn = turns.get(session, authorization.turn_id) if authorization.turn_id else None
    if turn and turn.waiting_on:  # an import may have brought the sign-in of a Turn that has ended since
        for call in authorization.calls:
            inbound = InboundMessage(source=turn.source, input=_resume(turn.turn_id, call, miss))
            mailbox.admit_resume(session, turn.conversation_id, inbound)


def _resume(turn_id: str, call: ToolCall, miss: Failure | None) -> Input:
    if miss is None:
        return CallReleasedInput(type="call_released", turn_id=turn_id, call=call)
    text = f"{miss.cause}. The call was not run."
    return ToolOutcomeInput(type="tool_outcome", turn_id=turn_id, call_id=call.call_id, status=miss.status, text=text)
