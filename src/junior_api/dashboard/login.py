"""Logging in, by a link or by single sign-on, and logging out."""

import hmac
import re
import secrets
from datetime import timedelta
from urllib.parse import quote

import structlog
from litestar import Response, get, post

from junior.contract.base import storable
from junior.plugins.oauth import transport
from junior.store.access import Forbidden, NotMember
from junior.store.db import Session, rows
from junior.store.people import logins, people
from junior_api.auth import browsers, callers, oidc
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.dashboard.forms import Form
from junior_api.html import pages
from junior_api.parameters import Caller, Database, Settings
from junior_api.problems import Refusal

log = structlog.get_logger(__name__)

_HOME = "/conversations"
_RETURN_COOKIE, _ATTEMPT_COOKIE = "junior_return", "junior_attempt"
_COOKIE_LIFETIME = timedelta(minutes=logins.LINK_MINUTES)
# Browsers read `//` and `/\` as the start of another host, and skip tabs and line breaks.
_OWN_PAGE = re.compile(r"/(?!/|log(in|out))[!-\[\]-~]{0,2000}")


@get("/login", opt=callers.OPEN)
async def show_login(request: AnyRequest) -> Response[str]:
    next_path = request.query_params.get("next", "")
    target = _own_page_or_home(next_path)
    if await callers.logged_in(request):
        return forms.see_other(target)
    page = _login_page(request)
    if next_path:
        # The page to return to goes in a cookie, since a login link is made elsewhere and cannot carry it.
        browsers.set_cookie(request, page, _RETURN_COOKIE, quote(target, safe=""), _COOKIE_LIFETIME)
    return page


@get("/login/link", opt=callers.OPEN)
async def show_link(request: AnyRequest, database: Database) -> Response[str]:
    """Show the button that uses a login link. The GET changes nothing, since Slack and mail scanners fetch links."""
    return await _link_page(request, database, Form({"code": [request.query_params.get("code", "")]}))


@post("/login/link", opt=callers.OPEN)
async def use_link(request: AnyRequest, database: Database) -> Response[str]:
    callers.require_own_page(request)
    form = await forms.read(request)

    def use(session: Session) -> str | None:
        person_id = logins.use_link(session, form["code"], form["email"].strip())
        return person_id and _log_in(session, request, person_id, "link")

    try:
        if (link := await database.read(logins.find_link, form["code"])) and link.person_id:
            await callers.require_member(request, link.person_id)
        cookie = await database.write(use)
    except NotMember as error:
        return _login_page(request, 403, str(error))
    except forms.REFUSALS as error:
        return await _link_page(request, database, form.refused(error))
    return _logged_in(request, cookie) if cookie else _link_expired(request)


@get("/login/sso", opt=callers.OPEN)
async def begin_sso(request: AnyRequest, settings: Settings) -> Response[str]:
    attempt = oidc.Attempt(secrets.token_urlsafe(32))
    try:
        response = forms.see_other(await oidc.link(_client(settings), attempt))
    except transport.OauthError as error:
        return _sso_failed(request, error)
    browsers.set_cookie(request, response, _ATTEMPT_COOKIE, attempt.secret, _COOKIE_LIFETIME)
    return response


@get(oidc.CALLBACK, opt=callers.OPEN)
async def finish_sso(request: AnyRequest, database: Database, settings: Settings) -> Response[str]:
    client, answer = _client(settings), request.query_params
    attempt = oidc.Attempt(browsers.cookie(request, _ATTEMPT_COOKIE) or "")
    state = storable(answer.get("state", "")).encode()
    if not (attempt.secret and hmac.compare_digest(state, attempt.proof("state").encode())):
        return _login_page(request, 400, "That login took too long, or began in another browser or tab. Try again.")
    if (refusal := transport.error_code(answer.get("error"))) or not answer.get("code"):
        return _login_page(request, 403, f"Your provider did not log you in. It answered with {refusal or 'no code'}.")
    try:
        provider = await oidc.discover(client)
        identity = await oidc.identify(client, provider, attempt, answer["code"])
        email = oidc.admitted_email(client, identity, from_directory=oidc.is_directory(client, provider))
    except transport.OauthError as error:
        return _sso_failed(request, error)
    except Forbidden as error:
        return _login_page(request, 403, str(error))

    def find_or_create_person(session: Session) -> str:
        person = people.with_email(session, email)
        rows.update(session, person, name=person.name or storable(identity.name or "")[:200] or None)
        return person.person_id

    person_id = await database.write(find_or_create_person)
    try:
        await callers.require_member(request, person_id)
        return _logged_in(request, await database.write(_log_in, request, person_id, "single sign-on"))
    except NotMember as error:
        return _login_page(request, 403, str(error))


@post("/logout", opt=callers.OPEN)
async def log_out(request: AnyRequest, database: Database) -> Response[str]:
    callers.require_own_page(request)
    await database.write(_log_out, request)
    return _logged_out(request)


@post("/settings/logout")
async def log_out_everywhere(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    await database.write(logins.end_all, str(caller.person_id), caller.person_id, "logged out everywhere")
    return _logged_out(request)


async def _link_page(request: AnyRequest, database: Database, form: Form) -> Response[str]:
    if not (link := await database.read(logins.find_link, form["code"])):
        return _link_expired(request)
    actor = await database.read(people.actor, link.person_id)
    return pages.show(request, "login_link.html", form.status, form=form, actor=actor, admin=link.admin)


def _login_page(request: AnyRequest, status: int = 200, error: str = "") -> Response[str]:
    settings: Settings = request.app.state.settings
    ways = {"sso": oidc.client(settings), "has_slack": bool(settings.slack_bot_token)}
    return pages.show(request, "login.html", status, error=error, minutes=logins.LINK_MINUTES, **ways)


def _link_expired(request: AnyRequest) -> Response[str]:
    return _login_page(request, 400, "That link has been used, has expired, or was copied only in part.")


def _sso_failed(request: AnyRequest, error: transport.OauthError) -> Response[str]:
    log.warning("Single sign-on failed", cause=str(error))
    return _login_page(request, 502, f"Single sign-on failed: {error}.")


def _client(settings: Settings) -> oidc.Client:
    if not (client := oidc.client(settings)):
        raise Refusal("not_found", "Single sign-on is not set up here.")
    return client


def _log_in(session: Session, request: AnyRequest, person_id: str, way: str) -> str:
    _log_out(session, request)
    return logins.begin(session, person_id, way)


def _log_out(session: Session, request: AnyRequest) -> None:
    if cookie := browsers.cookie(request, browsers.LOGIN):
        logins.end(session, cookie)


def _logged_in(request: AnyRequest, cookie: str) -> Response[str]:
    # Litestar has unquoted the cookie. Doing so again would change the page's own query.
    response = forms.see_other(_own_page_or_home(browsers.cookie(request, _RETURN_COOKIE) or ""))
    browsers.set_cookie(request, response, browsers.LOGIN, cookie, logins.LIFETIME)
    for name in (_RETURN_COOKIE, _ATTEMPT_COOKIE):
        browsers.drop_cookie(request, response, name)
    return response


def _logged_out(request: AnyRequest) -> Response[str]:
    response = forms.see_other("/login")
    browsers.drop_cookie(request, response, browsers.LOGIN)
    return response


def _own_page_or_home(path: str) -> str:
    return path if _OWN_PAGE.fullmatch(path) else _HOME
