"""The page on which a person lets an MCP client act as them."""

from litestar import Response, get, post

from junior.contract import McpClientRecord
from junior.store.people import client_tokens, mcp_clients, people
from junior_api.auth import addresses, callers
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.html import pages
from junior_api.mcp import oauth, redirects
from junior_api.mcp.oauth import OauthRefusal
from junior_api.parameters import Caller, Database


def _explain(request: AnyRequest, error: OauthRefusal) -> Response[str]:
    """Show the fault. Anyone can register an address, so a browser goes back there only by a click."""
    back = None
    if redirect_uri := request.state.get("redirect_uri"):
        back = _answer(request, redirect_uri, error=error.code, error_description=str(error))
    place = redirect_uri and redirects.place(redirect_uri)
    return pages.show(request, "consent_refusal.html", 400, cause=str(error), back=back, place=place)


@get(oauth.CONSENT_PATH, exception_handlers={OauthRefusal: _explain})
async def show_consent(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    client, redirect_uri = await _client(request, database)
    _, scopes = oauth.read_authorization(request, _query(request))
    page = pages.show(
        request,
        "consent.html",
        client=client,
        actor=await database.read(people.actor, caller.person_id),
        place=redirects.place(redirect_uri),
        is_on_device=redirects.is_on_device(redirect_uri),
        asks_to_write="write" in scopes,
        action=f"{oauth.CONSENT_PATH}?{request.scope['query_string'].decode('latin-1')}",
    )
    # Browsers hold the form's redirect to `form-action`, and any redirect that the client's own page then makes.
    policy = page.headers["Content-Security-Policy"].replace(" form-action 'self';", "")
    page.headers = {**page.headers, "Content-Security-Policy": policy}
    return page


@post(oauth.CONSENT_PATH, exception_handlers={OauthRefusal: _explain})
async def answer_consent(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    client, redirect_uri = await _client(request, database)
    challenge, scopes = oauth.read_authorization(request, _query(request))
    form = await forms.read(request)
    if form["decision"] != "allow":
        return forms.see_other(_answer(request, redirect_uri, error="access_denied"))
    allowed = [scope for scope in scopes if scope == "read" or form["access"] == "write"]
    code = await database.write(client_tokens.consent, caller, client, allowed, redirect_uri, challenge)
    return forms.see_other(_answer(request, redirect_uri, code=code))


async def _client(request: AnyRequest, database: Database) -> tuple[McpClientRecord, str]:
    """The client that asks, and the address at which it hears the answer."""
    callers.require_login(request)
    sent = _query(request)
    if not (client := await database.read(mcp_clients.find, sent.require("client_id"))):
        raise OauthRefusal("invalid_client", "That client is unknown, or has expired. Add Junior to it again.")
    redirect_uri = sent.get("redirect_uri") or (client.redirect_uris[0] if len(client.redirect_uris) == 1 else "")
    if not redirects.is_among(redirect_uri, client.redirect_uris):
        raise OauthRefusal("invalid_request", "redirect_uri: that is not an address which this client registered")
    request.state.redirect_uri = redirect_uri
    return client, redirect_uri


def _query(request: AnyRequest) -> oauth.Parameters:
    return oauth.Parameters(request.query_params.dict())


def _answer(request: AnyRequest, redirect_uri: str, **fields: str) -> str:
    state = {"state": sent} if (sent := request.query_params.get("state")) else {}
    return redirects.with_query(redirect_uri, fields | state | {"iss": addresses.base_url(request)})
