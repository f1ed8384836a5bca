"""Checks the token of every request, except on the routes that say they are open."""

from junior.store import tokens
from junior.store.access import Caller
from junior.store.database import Database
from junior.store.session import Session
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

OPEN = {"open": True}


async def require(request: AnyRequest) -> None:
    if not request.route_handler.opt.get("open"):
        database: Database = request.app.state.database
        token = bearer(request)
        request.state.caller = await database.read(lambda session: identify(session, token))


def caller(request: AnyRequest) -> Caller:
    signed_in: Caller = request.state.caller
    return signed_in


def bearer(request: AnyRequest) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Refusal("unauthenticated", "Send `Authorization: Bearer TOKEN`, with a token from `junior token create`.")
    return token.strip()


def identify(session: Session, token: str) -> Caller:
    record = tokens.find(session, token)
    if record is None:
        raise Refusal("unauthenticated", "That token is unknown, or has been revoked.")
    return Caller(record.person_id, record.admin)
