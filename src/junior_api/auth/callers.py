"""Finds the caller of every request, by token or by cookie. Only routes that are marked `OPEN` need no caller."""

import dataclasses
from collections.abc import Mapping

from litestar.types import ReceiveMessage

from junior.contract import TokenRecord
from junior.contract.base import storable
from junior.policy import rules
from junior.slack.members.rechecks import Rechecks
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import review_items
from junior.store.db import Database, Session, rows
from junior.store.people import logins, tokens
from junior.store.slack import in_use
from junior_api.auth import browsers
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

OPEN = {"open": True}
MCP = {"mcp": True}
"""Marks the one route that takes an MCP client's token. It takes no cookie, and checks scopes for each tool."""

_REVOKED = "That token is unknown, or has been revoked."
_SIGN_IN_PATHS = ("/api/sign-ins", "/api/oauth/callback/")

_CHANNELS_BY_PATH_PARAMETER = {
    "conversationId": in_use.channels_of_conversation,
    "taskId": in_use.channels_of_task,
    "itemId": in_use.channels_of_review_item,
    "dispatchId": in_use.channels_of_dispatch,
}


async def require(request: AnyRequest) -> None:
    """Store the request's caller in its state, or refuse the request."""
    if is_open(request):
        return
    if not _cookie(request):
        _bearer(request)  # no credential at all is refused without a query
    elif request.method not in ("GET", "HEAD"):
        require_own_page(request)
    database: Database = request.app.state.database
    try:
        request.state.caller, request.state.token = await database.read(_authenticate, request)
    except access.NotMember as refusal:
        await require_member(request, refusal.person_id)  # Slack may have reactivated the account
        request.state.caller, request.state.token = await database.read(_authenticate, request)
    _identify_again_after_body(request)


async def recheck(request: AnyRequest, *, eager: bool = True, about: Mapping[str, str] | None = None) -> None:
    """Ask Slack about the caller, and the channels and user groups that the request touches. Raises `NotMember`.

    `about` stands in for the path's parameters. An MCP request has them in its body, so its tool asks.
    """
    if request.app.state.get("rechecks") and not is_open(request) and not (about is None and _is_mcp(request)):
        touched = await request.app.state.database.read(_channels, request, about or request.path_params)
        await require_member(request, str(caller(request).person_id), touched, eager=eager)
        await _confirm_groups(request)


async def require_member(
    request: AnyRequest, person_id: str, channels: in_use.ChannelPrivacy | None = None, *, eager: bool = True
) -> None:
    """Confirm a person, and those channels, with Slack. Raises `NotMember`."""
    rechecks: Rechecks | None = request.app.state.get("rechecks")
    if rechecks:
        await rechecks.confirm(person_id, channels or {}, eager=eager)
    await request.app.state.database.read(access.caller, person_id)


def is_open(request: AnyRequest) -> bool:
    return bool(request.route_handler.opt.get("open"))


def caller(request: AnyRequest) -> Caller:
    authenticated: Caller = request.state.caller
    return authenticated


def token(request: AnyRequest) -> TokenRecord:
    """The token of a request to the MCP server."""
    record: TokenRecord = request.state.token
    return record


def token_holder(session: Session, request: AnyRequest) -> Caller:
    """Check that token again, during a long call. It goes by id, since its client may refresh it meanwhile."""
    record = rows.get(session, TokenRecord, token(request).token_id)
    if record is None or record.revoked_at:
        raise Refusal("unauthenticated", _REVOKED)
    return _holder(session, request, record)


def require_write_scope(record: TokenRecord) -> None:
    if not tokens.may_write(record):
        raise Refusal("forbidden", "This token may only read. That needs one with the scope `write`.")


def require_login(request: AnyRequest) -> None:
    """Refuse a token, where the person themselves must decide."""
    if not _cookie(request):
        raise Refusal("forbidden", "That needs a browser that is logged in, and no token can stand in for one.")


def credential(request: AnyRequest) -> str:
    return _cookie(request) or _bearer(request)


def identify(session: Session, request: AnyRequest) -> Caller:
    """Look up the caller by the request's token or cookie. Raises `Refusal` or `NotMember`."""
    return _authenticate(session, request)[0]


async def logged_in(request: AnyRequest) -> Caller | None:
    """The person whose browser is logged in, if any, for an `OPEN` route."""
    if not (cookie := browsers.cookie(request, browsers.LOGIN)):
        return None
    database: Database = request.app.state.database
    return await database.read(logins.caller, cookie)


def require_own_page(request: AnyRequest) -> None:
    """Refuse a cross-site write. Browsers say where a request came from, so forms need no CSRF token."""
    if not browsers.is_same_origin(request):
        raise Refusal("forbidden", "That did not come from one of Junior's own pages, so nothing was changed.")


def _authenticate(session: Session, request: AnyRequest) -> tuple[Caller, TokenRecord | None]:
    if cookie := _cookie(request):
        if logged_in := logins.caller(session, cookie):
            return logged_in, None
        raise Refusal("unauthenticated", "This browser's login has ended. Log in again.")
    record = tokens.find(session, _bearer(request))
    if record is None:
        raise Refusal("unauthenticated", _REVOKED)
    if record.client_id and not _is_mcp(request):
        raise Refusal("unauthenticated", "That token is an MCP client's, and is good only for /api/mcp.")
    if record.expires_at and record.expires_at <= session.now:
        raise Refusal("unauthenticated", "That token has expired. Refresh it.")
    if _needs_write_scope(request):
        require_write_scope(record)
    return _holder(session, request, record), record


def _holder(session: Session, request: AnyRequest, record: TokenRecord) -> Caller:
    holder = access.caller(session, record.person_id, admin=record.admin)
    return dataclasses.replace(holder, may_decide=tokens.may_write(record) and not _is_mcp(request))


def _needs_write_scope(request: AnyRequest) -> bool:
    """Some GETs do too: a plugin's sign-in link connects an account or fails a Turn, and pages show such links."""
    if request.method not in ("GET", "HEAD"):
        return not _is_mcp(request)
    is_page = bool(request.route_handler.opt.get("dashboard"))
    return is_page or request.scope["path_template"].startswith(_SIGN_IN_PATHS)


def _is_mcp(request: AnyRequest) -> bool:
    return bool(request.route_handler.opt.get("mcp"))


def _identify_again_after_body(request: AnyRequest) -> None:
    """A body may come any time after its headers, and must not act with rights that have ended meanwhile."""
    receive = request.receive

    async def receive_and_identify() -> ReceiveMessage:
        message = await receive()
        is_last = message["type"] == "http.request" and not message.get("more_body")
        if is_last and await request.app.state.database.read(identify, request) != caller(request):
            raise Refusal("forbidden", "Your rights changed while that request was being sent, so nothing was done.")
        return message

    request.receive = receive_and_identify


async def _confirm_groups(request: AnyRequest) -> None:
    """Ask about a review item's approvers with each request for it, and otherwise only about groups that are due."""
    database: Database = request.app.state.database
    rechecks: Rechecks = request.app.state.rechecks
    if "itemId" in request.path_params:
        group_ids = await database.read(review_items.slack_group_ids, storable(request.path_params["itemId"]))
        await rechecks.confirm_groups(group_ids, share=1 if request.method == "POST" else 0.5)
    else:
        await rechecks.confirm_groups(rules.slack_group_ids(database.policy), share=0)


def _channels(session: Session, request: AnyRequest, named: Mapping[str, str]) -> in_use.ChannelPrivacy:
    """The channels of the thing that the path names, or else all the channels that the caller can list."""
    for name, channels_of in _CHANNELS_BY_PATH_PARAMETER.items():
        if name in named:
            return channels_of(session, storable(named[name]))
    return in_use.channels_of_person(session, caller(request).person_id)


def _cookie(request: AnyRequest) -> str | None:
    """The login cookie, unless the request has a bearer token. Any other `Authorization` may be a proxy's."""
    has_token = request.headers.get("Authorization", "").lower().startswith("bearer")
    return None if has_token or _is_mcp(request) else browsers.cookie(request, browsers.LOGIN)


def _bearer(request: AnyRequest) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Refusal("unauthenticated", "Send `Authorization: Bearer TOKEN`, with a token from `junior token create`.")
    return token.strip()
