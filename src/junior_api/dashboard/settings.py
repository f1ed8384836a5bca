"""Settings: a person's own tokens, connections and memories."""

from datetime import timedelta

from litestar import Response, get, post

from junior.contract import ConfirmSignIn, CreateSignIn, CreateToken, MemoryFilter, NewToken
from junior.plugins.oauth import callbacks, revocation
from junior.store.db import Session, paging
from junior.store.github import accounts
from junior.store.people import grants, own_tokens, people
from junior.tools.memory import memory
from junior_api import parameters
from junior_api.auth import browsers
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.dashboard.forms import Form
from junior_api.html import pages
from junior_api.parameters import Caller, Connections, Database

_REMOVED_COOKIE = "junior_unlinked"
"""A cookie that carries `PLUGIN:OUTCOME` across the redirect after a connection is removed."""


@get("/settings")
async def show_settings(
    request: AnyRequest, database: Database, connections: Connections, caller: Caller
) -> Response[str]:
    page = await _page(request, database, connections, caller, Form())
    if browsers.cookie(request, _REMOVED_COOKIE):
        browsers.drop_cookie(request, page, _REMOVED_COOKIE)
    return page


@post("/settings")
async def create_token(
    request: AnyRequest, database: Database, connections: Connections, caller: Caller
) -> Response[str]:
    """Create a token, and show it in the response. A redirect would have to put the token in a URL."""
    form = await forms.read(request)
    try:
        scopes = ["read"] if form["read-only"] else None
        body = form.parse(CreateToken, {"name": form["name"], "admin": bool(form["admin"]), "scopes": scopes})
        made = await database.write(own_tokens.create, caller, body)
    except forms.REFUSALS as error:
        return await _page(request, database, connections, caller, form.refused(error))
    return await _page(request, database, connections, caller, Form(), made)


@post("/settings/tokens/{tokenId:str}/revoke")
async def revoke_token(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    token_id = parameters.path_id(request, "tokenId")
    await database.write(own_tokens.revoke, caller, token_id)
    return forms.see_other("/settings#tokens")


@post("/settings/sign-ins")
async def add_connection(request: AnyRequest, connections: Connections, caller: Caller) -> Response[str]:
    form = await forms.read(request)
    body = form.parse(CreateSignIn, {"plugin": form["plugin"], "mcp": bool(form["mcp"])})
    service, *_ = connections.services(body.plugin, mcp=body.mcp)
    await connections.begin(grants.holder(caller), service)
    return forms.see_other("/settings#connections")


@post("/settings/sign-ins/confirm")
async def confirm_connection(
    request: AnyRequest, database: Database, connections: Connections, caller: Caller
) -> Response[str]:
    form = await forms.read(request)
    try:
        await callbacks.confirm(connections, grants.holder(caller), form.parse(ConfirmSignIn).code)
    except forms.REFUSALS as error:
        return await _page(request, database, connections, caller, form.refused(error))
    return forms.see_other("/settings#connections")


@post("/settings/connections/{plugin:str}/remove")
async def remove_connection(request: AnyRequest, connections: Connections, caller: Caller) -> Response[str]:
    name = parameters.path_id(request, "plugin")
    outcome = await connections.remove(grants.holder(caller), name)
    response = forms.see_other("/settings#connections")
    browsers.set_cookie(request, response, _REMOVED_COOKIE, f"{name.strip()}:{outcome}", timedelta(minutes=1))
    return response


@post("/settings/memories/{memoryId:str}/forget")
async def forget_memory(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    memory_id, form = parameters.path_id(request, "memoryId"), await forms.read(request)
    await database.write(memory.forget, caller, memory_id)
    return forms.see_other("/settings?scope=team#memories" if form["scope"] == "team" else "/settings#memories")


async def _page(
    request: AnyRequest,
    database: Database,
    connections: Connections,
    caller: Caller,
    form: Form,
    made: NewToken | None = None,
) -> Response[str]:
    page, holder_id = parameters.page(request), grants.holder(caller)
    scope = parameters.query(request, MemoryFilter, besides=vars(page)).scope or "person"

    def read(session: Session) -> dict[str, object]:
        me = people.get(session, caller.person_id)
        return {
            "me": me,
            "promoted": me and me.promoted_at,
            "tokens": own_tokens.list_all(session, caller),
            "github_account": accounts.of_person(session, caller.person_id),
            "memories": memory.page(session, caller, page, MemoryFilter(scope=scope)),
        }

    waiting = (await connections.pending(holder_id, paging.Page())).items
    return pages.show(
        request,
        "settings.html",
        form.status,
        form=form,
        made=made,
        scope=scope,
        has_github=bool(connections.settings.github_app_id),
        unlinked=_removal_report(request),
        connections=await connections.of_holder(holder_id),
        links={(each.plugin, each.mcp): each.url for each in reversed(waiting)},
        **await database.read(read),
    )


def _removal_report(request: AnyRequest) -> str | None:
    name, _, given = (browsers.cookie(request, _REMOVED_COOKIE) or "").partition(":")
    return next((revocation.describe(name, outcome) for outcome in revocation.SENTENCES if outcome == given), None)
