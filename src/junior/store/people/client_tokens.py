"""The tokens that MCP clients get by OAuth. Each consent is one row among the API's tokens, whose secret rotates.

A refusal is returned as its cause, and not raised, since a replay must still commit the revocation that it brings.
"""

import base64
import hmac
import secrets
from datetime import timedelta

import sqlalchemy as sa

from junior.contract import (
    AuthorizationCodeRecord,
    IssuedTokens,
    McpClientRecord,
    RefreshTokenRecord,
    TokenRecord,
    TokenScope,
)
from junior.store import access
from junior.store.access import Caller
from junior.store.db import Session, rows
from junior.store.people import mcp_clients, own_tokens, tokens
from junior.store.tables import AuthorizationCodeRow, RefreshTokenRow, TokenRow

UNKNOWN = "That code or refresh token is unknown, has expired, or has been revoked."

_CODE_LIFETIME = timedelta(minutes=5)
_ACCESS_LIFETIME = timedelta(hours=1)
_REFRESH_LIFETIME = timedelta(days=30)
_RETRY_WINDOW = timedelta(minutes=1)
"""For this long a spent refresh token gives the same pair again: an answer may be lost, or two calls may race."""
_FAMILY_LENGTH = 24
"""The start of a refresh token, which all of one consent share. The rest changes with each use."""


def consent(
    session: Session,
    caller: Caller,
    client: McpClientRecord,
    scopes: list[TokenScope],
    redirect_uri: str,
    challenge: str,
) -> str:
    """Record that a person lets a client in, and return the code for it."""
    caller = access.hold(session, caller)
    own_tokens.require_room(session, caller)
    rows.delete_where(session, AuthorizationCodeRow, AuthorizationCodeRow.expires_at <= session.now)
    rows.update(session, client, approved_at=session.now)
    code = f"jra_{secrets.token_urlsafe(32)}"
    record = AuthorizationCodeRecord(
        digest=tokens.digest(code),
        client_id=client.client_id,
        person_id=str(caller.person_id),
        scopes=scopes,
        redirect_uri=redirect_uri,
        challenge=challenge,
        expires_at=session.now + _CODE_LIFETIME,
    )
    rows.insert(session, record)
    return code


def holder_id(session: Session, secret: str) -> str | None:
    """The person of a code or a refresh token, even a spent one."""
    found = rows.get(session, AuthorizationCodeRecord, tokens.digest(secret)) or _of_family(session, secret)
    return found.person_id if found else None


def exchange(session: Session, client_id: str, code: str, verifier: str, redirect_uri: str) -> IssuedTokens | str:
    from authlib.oauth2.rfc7636 import create_s256_code_challenge  # slow to import

    if cause := _lock_holder(session, code):
        return cause
    record, client = (
        rows.get(session, AuthorizationCodeRecord, tokens.digest(code)),
        mcp_clients.find(session, client_id),
    )
    if not (record and client) or record.expires_at <= session.now or record.client_id != client_id:
        return UNKNOWN
    if redirect_uri not in ("", record.redirect_uri):  # OAuth 2.1 leaves it out, since PKCE does its job
        return "That is not the redirect_uri to which the code was sent."
    if not (verifier.isascii() and hmac.compare_digest(create_s256_code_challenge(verifier), record.challenge)):
        return "That code_verifier does not match the code_challenge."
    if record.token_id:
        tokens.revoke_where(session, TokenRow.token_id == record.token_id, None, "its code was used twice")
        return "That code has been used."
    _end_lapsed(session)
    person_id, first = record.person_id, f"jrr_{secrets.token_urlsafe(32)}"
    _, token = tokens.add(
        session, person_id, person_id, admin=False, name=client.name, scopes=record.scopes, client_id=client_id
    )
    rows.update(session, record, token_id=token.token_id)
    return _rotate(session, token, first)


def refresh(session: Session, client_id: str, secret: str) -> IssuedTokens | str:
    if cause := _lock_holder(session, secret):
        return cause
    token = _of_family(session, secret)
    newest = token and rows.get(session, RefreshTokenRecord, token.token_id)
    if not (token and newest) or token.client_id != client_id or newest.issued_at <= session.now - _REFRESH_LIFETIME:
        return UNKNOWN
    if tokens.digest(secret) == newest.digest:
        return _rotate(session, token, secret)
    again = _successors(token, secret, newest.salt, session.now - newest.issued_at)
    if tokens.digest(again.refresh_token) == newest.digest and session.now < newest.issued_at + _RETRY_WINDOW:
        return again
    tokens.revoke_where(session, TokenRow.token_id == token.token_id, None, "its refresh token was used twice")
    return "That refresh token has been used, so someone else may have it. Its access is revoked."


def find(session: Session, secret: str) -> TokenRecord | None:
    """The token that has this access token or refresh token, unless it is revoked."""
    return tokens.find(session, secret) or _of_family(session, secret)


def give_up(session: Session, token: TokenRecord) -> None:
    tokens.revoke_where(session, TokenRow.token_id == token.token_id, token.person_id, "its client gave it up")


def _lock_holder(session: Session, secret: str) -> str | None:
    """Make uses of one person's secrets wait for each other, and for the person's disabling. Returns a refusal."""
    if not (person_id := holder_id(session, secret)):
        return UNKNOWN
    try:
        access.hold(session, Caller(person_id, admin=False))
    except access.NotMember as refusal:
        return str(refusal)
    return None


def _of_family(session: Session, secret: str) -> TokenRecord | None:
    family = sa.select(RefreshTokenRow.token_id).where(RefreshTokenRow.family_digest == _family_digest(secret))
    return rows.find(session, TokenRecord, TokenRow.token_id.in_(family), TokenRow.revoked_at.is_(None))


def _family_digest(secret: str) -> str:
    return tokens.digest(secret[:_FAMILY_LENGTH])


def _rotate(session: Session, token: TokenRecord, spent: str) -> IssuedTokens:
    salt = secrets.token_hex(32)
    issued = _successors(token, spent, salt, timedelta())
    expires_at = session.now + _ACCESS_LIFETIME
    rows.update(session, token, digest=tokens.scoped_digest(issued.access_token), expires_at=expires_at)
    rows.delete_where(session, RefreshTokenRow, RefreshTokenRow.token_id == token.token_id)
    newest = RefreshTokenRecord(
        token_id=token.token_id,
        family_digest=_family_digest(spent),
        digest=tokens.digest(issued.refresh_token),
        salt=salt,
        issued_at=session.now,
    )
    rows.insert(session, newest)
    return issued


def _successors(token: TokenRecord, spent: str, salt: str, age: timedelta) -> IssuedTokens:
    """The pair that follows a refresh token. It takes that token and the salt, so neither alone gives it away."""

    def derived(purpose: str) -> str:
        bits = hmac.digest(salt.encode(), f"{purpose} {spent}".encode(), "sha256")
        return base64.urlsafe_b64encode(bits).decode().rstrip("=")

    return IssuedTokens(
        access_token=f"jr_{derived('access')}",
        token_type="Bearer",
        expires_in=max(int((_ACCESS_LIFETIME - age).total_seconds()), 0),
        refresh_token=spent[:_FAMILY_LENGTH] + f"jrr_{derived('refresh')}"[_FAMILY_LENGTH:],
        scope=" ".join(tokens.scopes(token)),
    )


def _end_lapsed(session: Session) -> None:
    lapsed = sa.select(RefreshTokenRow.token_id).where(RefreshTokenRow.issued_at <= session.now - _REFRESH_LIFETIME)
    tokens.revoke_where(session, TokenRow.token_id.in_(lapsed), None, "it lapsed")
    revoked = sa.select(TokenRow.token_id).where(TokenRow.client_id.is_not(None), TokenRow.revoked_at.is_not(None))
    rows.delete_where(session, RefreshTokenRow, RefreshTokenRow.token_id.in_(revoked))
