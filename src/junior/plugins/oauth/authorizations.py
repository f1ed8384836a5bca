"""A pending authorization: its link, the tool calls that wait for it, and how it ends and resumes them."""

import contextlib
from dataclasses import dataclass
from datetime import timedelta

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
from junior.store.conversations import mailbox, turns
from junior.store.db import Session, ids, rows
from junior.store.people import pending_authorizations

PURPOSE = "oauth"
"""Names the key that encrypts authorizations and grants."""


@dataclass(frozen=True)
class Link:
    """An authorization link as it is stored: the hash of its `state`, and its encrypted `OauthAttempt`."""

    digest: str
    encrypted: str


@dataclass(frozen=True)
class Failure:
    """Why an authorization gave no grant."""

    status: OutcomeStatus
    cause: str


async def new_link(settings: Settings, service: Service) -> Link:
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


def add(session: Session, settings: Settings, holder_id: str, service: Service, link: Link | None) -> SignInRecord:
    pending = SignInRecord(
        sign_in_id=ids.new("s"),
        holder_id=holder_id,
        plugin=service.name,
        mcp=service.mcp,
        digest=link.digest if link else None,
        sealed=link.encrypted if link else None,
        calls=[],
        shown_in=[],
        created_at=session.now,
        expires_at=session.now + timedelta(seconds=settings.junior_sign_in_seconds),
    )
    return rows.insert(session, pending)


def of_turn(session: Session, holder_id: str, service: Service, turn_id: str | None) -> SignInRecord | None:
    found = pending_authorizations.of_holder(session, holder_id, service.name, mcp=service.mcp)
    return next((each for each in found if each.turn_id == turn_id), None)


def pause_call(session: Session, pending: SignInRecord, run: AgentRun, call: ToolCall) -> Pause:
    """Store the call, to be run once there is a grant, and have the link delivered."""
    calls = [*pending.calls, rows.changed(call, state=None)]
    pending = rows.update(session, pending, conversation_id=run.conversation_id, turn_id=run.turn_id, calls=calls)
    pending_authorizations.announce(session, pending, run.conversation_id, run.turn_id)
    return Pause(
        f"This call has not run. It is waiting for the person, who gets a link, to sign in to {pending.plugin}."
    )


def with_link(settings: Settings, pending: SignInRecord) -> SignIn | None:
    """The authorization as its owner sees it, or None if it has no link that this process can decrypt."""
    with contextlib.suppress(Invalid):
        if pending.sealed:
            url = encryption.decrypt(settings, PURPOSE, OauthAttempt, pending.sealed).url
            return rows.convert(pending, SignIn, url=url)
    return None


def settle_all(session: Session, used: SignInRecord, failure: Failure | None = None) -> bool:
    """Settle all of the holder's authorizations for the service whose link was used. True if a Turn was waiting."""
    waiting = pending_authorizations.of_holder(session, used.holder_id, used.plugin, mcp=used.mcp)
    for each in waiting:
        settle(session, each.sign_in_id, failure)
    return any(each.calls for each in waiting)


def expire(session: Session, sign_in_id: str) -> None:
    pending = pending_authorizations.lock(session, sign_in_id)
    if pending and not pending_authorizations.is_busy(session, pending):
        settle(session, sign_in_id, expiry(pending))


def expiry(pending: SignInRecord) -> Failure:
    return Failure("expired", f"The person did not sign in to {pending.plugin} in time")


def settle(session: Session, sign_in_id: str, failure: Failure | None) -> None:
    """Delete the authorization and resume its Turn, unless that has been done already."""
    if not (pending := pending_authorizations.lock(session, sign_in_id)):
        return
    rows.delete(session, pending)
    turn = turns.get(session, pending.turn_id) if pending.turn_id else None
    if turn and turn.waiting_on:  # an import may have brought the authorization of a Turn that has ended since
        for call in pending.calls:
            inbound = InboundMessage(source=turn.source, input=_resume_input(turn.turn_id, call, failure))
            mailbox.admit_resume(session, turn.conversation_id, inbound)


def _resume_input(turn_id: str, call: ToolCall, failure: Failure | None) -> Input:
    if failure is None:
        return CallReleasedInput(type="call_released", turn_id=turn_id, call=call)
    text = f"{failure.cause}. The call was not run."
    return ToolOutcomeInput(
        type="tool_outcome", turn_id=turn_id, call_id=call.call_id, status=failure.status, text=text
    )
