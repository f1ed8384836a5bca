"""Lists, makes and revokes the caller's own API tokens, within the rights that they have at that moment."""

from junior.contract import CreateToken, NewToken, Token, TokenPage, TokenRecord
from junior.errors import Invalid
from junior.store import access
from junior.store.access import Caller, Forbidden
from junior.store.conversations.conversations import NotFound
from junior.store.db import Session, paging, rows
from junior.store.people import tokens
from junior.store.tables import TokenRow

MAX_TOKENS = 500


def page(session: Session, caller: Caller, asked: paging.Page) -> TokenPage:
    is_live = tokens.is_live_for(caller.person_id)
    found, cursor = paging.by_time(session, TokenRecord, asked, TokenRow.created_at, is_live)
    items = [rows.convert(record, Token, scopes=tokens.scopes(record)) for record in found]
    return TokenPage(items=items, next_cursor=cursor)


def list_all(session: Session, caller: Caller) -> list[Token]:
    return page(session, caller, paging.Page(MAX_TOKENS)).items


def create(session: Session, caller: Caller, asked: CreateToken) -> NewToken:
    caller = access.hold(session, caller)
    assert caller.person_id, "the terminal has `junior token`"
    if asked.admin and not access.may(session, caller, access.Administer()):
        raise Forbidden("Only an admin may make an admin's token.")
    require_room(session, caller)
    name, scopes = " ".join((asked.name or "").split()) or None, asked.scopes or tokens.SCOPES
    person_id = caller.person_id
    token, record = tokens.add(session, person_id, person_id, admin=bool(asked.admin), name=name, scopes=scopes)
    return NewToken(token_id=record.token_id, token=token)


def require_room(session: Session, caller: Caller) -> None:
    if rows.count(session, tokens.is_live_for(caller.person_id)) >= MAX_TOKENS:
        raise Invalid(f"You have {MAX_TOKENS} tokens, which is the most. Revoke one first.")


def revoke(session: Session, caller: Caller, token_id: str) -> None:
    record = rows.find(session, TokenRecord, TokenRow.token_id == token_id, tokens.is_live_for(caller.person_id))
    if record is None:
        raise NotFound("token")
    if record.admin and not access.may(session, caller, access.Administer()):
        raise Forbidden("Only an admin may revoke an admin's token.")
    tokens.revoke(session, token_id, caller.person_id)
