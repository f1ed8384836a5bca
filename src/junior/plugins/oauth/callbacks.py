"""Finishes a sign-in. The provider's code is exchanged only once the browser is proved to be the link owner's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import structlog

from junior.agent.tool import ToolError
from junior.contract import Connection, GrantRecord, OauthAttempt, SignInRecord
from junior.errors import Invalid
from junior.plugins.oauth import authorizations, client, confirmations, revocation, transport
from junior.plugins.oauth.authorizations import Failure
from junior.plugins.oauth.connections import Connections
from junior.security import encryption
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations.conversations import NotFound
from junior.store.db import rows
from junior.store.db.database import FOREVER
from junior.store.db.session import Session
from junior.store.people import grants, pending_authorizations, people

log = structlog.get_logger(__name__)

_CLAIM_SECONDS = 2 * transport.TIMEOUT_SECONDS


@dataclass(frozen=True)
class Browser:
    """What is known of the browser that has come back from a provider."""

    caller: Caller | None
    """Whom it is logged in as."""
    confirmation_code: str
    """The one that it was shown before, from its cookie, or nothing."""
    at_terminal: bool
    """Whether it reached the loopback port of a terminal, which a browser on another machine cannot."""


@dataclass(frozen=True)
class Result:
    """What the person is told when their browser comes back."""

    kind: Literal["connected", "refused", "failed", "interrupted", "void", "forwarded"]
    text: str


@dataclass(frozen=True)
class Unconfirmed:
    """Nothing is connected until the link's owner enters this code."""

    code: str
    owner: str
    is_for_terminal: bool


_VOID = Result("void", "This link has been used, has expired, or is not one that Junior made. Nothing was changed.")


async def finish(
    connections: Connections, name: str, answer: Mapping[str, str], browser: Browser, *, mcp: bool
) -> Result | Unconfirmed:
    """Act on a callback, whose query is `answer`."""
    database, digest = connections.database, pending_authorizations.digest(answer.get("state", ""))
    found = await database.read(lambda session: pending_authorizations.with_digest(session, digest, name, mcp=mcp))
    if not (found and found.sealed and name in connections.plugins):
        return _VOID
    try:
        attempt = _attempt(connections, found)
    except Invalid as error:
        return Result("failed", f"This link cannot be read. {error}")
    if not _is_answer_to(attempt, answer):
        return _VOID
    if not (
        authorization := await database.write(
            lambda session: pending_authorizations.claim(session, found, _CLAIM_SECONDS)
        )
    ):
        return _VOID
    if not await database.read(lambda session: _may_open(session, browser, authorization)):
        return await _refuse_forwarded(connections, authorization)
    if (refusal := transport.error_code(answer.get("error"))) == "access_denied":
        return await decline(connections, authorization)
    if refusal:
        return await _fail(connections, authorization, f"its server answered {refusal}")
    return await _take_code(connections, authorization, answer["code"], browser)


async def confirm(connections: Connections, holder_id: str, code: str) -> Connection:
    """Finish the holder's sign-in whose browser shows that confirmation code. Raises `NotFound` or `Invalid`."""
    database, settings = connections.database, connections.settings

    def claim(session: Session) -> tuple[SignInRecord, str]:
        for found in pending_authorizations.awaiting_confirmation(session, holder_id):
            callback = confirmations.held(settings, found)
            if callback and confirmations.matches(callback, code) and found.plugin in connections.plugins:
                claimed = pending_authorizations.claim(session, found, _CLAIM_SECONDS)
                if not claimed or claimed.sealed_callback != found.sealed_callback:
                    raise Invalid("That sign-in is being finished already. Look again in a moment.")
                confirmations.hold(session, settings, claimed, rows.changed(callback, confirmed=True))
                return claimed, callback.authorization_code
        raise NotFound("confirmation code")

    authorization, authorization_code = await database.write(claim)
    ending = await _exchange(connections, authorization, authorization_code, was_held=True)
    if ending.kind != "connected":
        raise Invalid(ending.text)
    listed = await connections.of_holder(holder_id)
    return next(each for each in listed if (each.plugin, each.mcp) == (authorization.plugin, authorization.mcp))


async def decline(connections: Connections, authorization: SignInRecord) -> Result:
    miss = Failure("refused", f"The person chose not to sign in to {authorization.plugin}")
    await connections.database.write(lambda session: authorizations.settle_all(session, authorization, miss))
    return Result("refused", f"You chose not to connect {authorization.plugin}. You can close this page.")


async def _take_code(
    connections: Connections, authorization: SignInRecord, code: str, browser: Browser
) -> Result | Unconfirmed:
    """Exchange the provider's code if the browser is the owner's, and otherwise hold it. The sign-in is claimed."""
    earlier = confirmations.held(connections.settings, authorization)
    own = earlier if earlier and confirmations.matches(earlier, browser.confirmation_code) else None
    reloaded = own if own and own.authorization_code == code else None
    if earlier and not reloaded and confirmations.is_spent(earlier, code):
        await connections.database.write(lambda session: pending_authorizations.release(session, authorization))
        return _VOID
    if _is_owners(browser, authorization) or (own and own.confirmed):
        return await _exchange(connections, authorization, code, was_held=bool(reloaded))
    callback = reloaded or confirmations.new(earlier, code)

    def hold(session: Session) -> Unconfirmed:
        confirmations.hold(session, connections.settings, authorization, callback)
        pending_authorizations.release(session, authorization)
        return Unconfirmed(
            callback.confirmation_code, _owner(session, authorization), authorization.holder_id == grants.TERMINAL
        )

    return await connections.database.write(hold)


async def _exchange(connections: Connections, authorization: SignInRecord, code: str, *, was_held: bool) -> Result:
    attempt = _attempt(connections, authorization)
    try:
        tokens = await client.exchange(connections.plugins[authorization.plugin], attempt, code)
    except ToolError as error:
        if isinstance(error, transport.TransientError):
            cure = "Reload this page to try again." if not was_held else "Reload the page in your browser to try again."
        elif was_held:  # some providers' codes last under a minute, and their errors for that differ
            cure = "Its answer may have expired. Open the link again in the same browser, which needs no second code."
        else:
            return await _fail(connections, authorization, str(error))
        await connections.database.write(lambda session: pending_authorizations.release(session, authorization))
        return Result("interrupted", f"The sign-in is not finished: {error}. {cure}")
    return await _store(
        connections, authorization, attempt, encryption.encrypt(connections.settings, authorizations.PURPOSE, tokens)
    )


async def _store(connections: Connections, authorization: SignInRecord, attempt: OauthAttempt, sealed: str) -> Result:
    """Store the grant, unless the sign-in has ended during the exchange, as it does when its holder is deactivated."""

    def write(session: Session) -> tuple[Result, list[GrantRecord]]:
        grant = GrantRecord(
            holder_id=authorization.holder_id,
            plugin=authorization.plugin,
            mcp=authorization.mcp,
            audience=attempt.audience,
            sealed=sealed,
            created_at=session.now,
        )
        if not pending_authorizations.is_open(session, authorization):
            # A provider may revoke all of an account's tokens at once, those of a stored grant included.
            return _VOID, [] if grants.is_connected(session, grant) else [grant]
        grants.put(session, grant)
        onward = "Your request now goes on. " if authorizations.settle_all(session, authorization) else ""
        owner = _owner(session, authorization)
        text = (
            f"{authorization.plugin} is now connected for {owner}. {onward}You can close this page. "
            f"If that is not you, someone else can now use your account: revoke this app at {authorization.plugin}."
        )
        return Result("connected", text), []

    ending, unwanted = await connections.database.write(write, timeout_seconds=FOREVER)
    await revocation.revoke(connections.settings, connections.plugins, unwanted)
    return ending


async def _fail(connections: Connections, authorization: SignInRecord, cause: str) -> Result:
    log.warning("A sign-in failed", plugin=authorization.plugin, cause=cause)
    miss = Failure("failed", f"The sign-in to {authorization.plugin} failed: {cause}")
    await connections.database.write(lambda session: authorizations.settle_all(session, authorization, miss))
    return Result("failed", f"{miss.cause}.")


async def _refuse_forwarded(connections: Connections, authorization: SignInRecord) -> Result:
    """The link ends here, or the callback's address would still work in its owner's browser."""
    miss = Failure("failed", f"Someone else opened the link for {authorization.plugin}, so it no longer works")
    await connections.database.write(lambda session: authorizations.settle_all(session, authorization, miss))
    owner = await connections.database.read(lambda session: _owner(session, authorization))
    return Result(
        "forwarded",
        f"It would have let {owner} use your {authorization.plugin} account, so nothing was connected. "
        "To connect your own, ask for a link yourself.",
    )


def _attempt(connections: Connections, authorization: SignInRecord) -> OauthAttempt:
    assert authorization.sealed, "only a sign-in with a link has a callback"
    return encryption.decrypt(connections.settings, authorizations.PURPOSE, OauthAttempt, authorization.sealed)


def _owner(session: Session, authorization: SignInRecord) -> str:
    """By email if there is one, since anyone can take another's name."""
    actor = people.actor(session, authorization.holder_id)
    return (actor.email or people.name(actor)) if actor else "the terminal"


def _may_open(session: Session, browser: Browser, authorization: SignInRecord) -> bool:
    """A browser that is not logged in goes on, and must then be confirmed by a code."""
    owner_id = None if authorization.holder_id == grants.TERMINAL else authorization.holder_id
    return browser.caller is None or access.may(session, browser.caller, access.FinishAuthorization(owner_id))


def _is_owners(browser: Browser, authorization: SignInRecord) -> bool:
    if authorization.holder_id == grants.TERMINAL:
        return browser.at_terminal
    return browser.caller is not None and browser.caller.person_id == authorization.holder_id


def _is_answer_to(attempt: OauthAttempt, answer: Mapping[str, str]) -> bool:
    """A code that another server issued must not be sent to this one (RFC 9207)."""
    named = answer.get("iss", None if attempt.names_issuer else attempt.issuer)
    return bool(answer.get("code") or answer.get("error")) and attempt.issuer in (None, named)
