"""Links a person's own GitHub account, without which their comments start no Turn."""

import hmac
import secrets
from datetime import timedelta

from litestar import Response, get, post

from junior.contract.base import storable
from junior.errors import Invalid
from junior.github import client, linking
from junior.store import access
from junior.store.db import Session
from junior.store.github import accounts
from junior_api.auth import browsers, callers, oidc
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.html import pages
from junior_api.parameters import Caller, Database, Settings
from junior_api.problems import Refusal

_PAGE = "/settings/github"
_ATTEMPT_COOKIE, _COOKIE_LIFETIME = "junior_github", timedelta(minutes=10)


@get(_PAGE)
async def show_account(request: AnyRequest, database: Database, settings: Settings, caller: Caller) -> Response[str]:
    return await _page(request, database, settings, caller)


@get(f"{_PAGE}/link")
async def begin_link(request: AnyRequest, settings: Settings, caller: Caller) -> Response[str]:
    flow, attempt = _flow(request, settings), oidc.Attempt(secrets.token_urlsafe(32))
    response = forms.see_other(flow.link(_state(attempt, caller), attempt.proof("verifier")))
    browsers.set_cookie(request, response, _ATTEMPT_COOKIE, attempt.secret, _COOKIE_LIFETIME)
    return response


@get(linking.CALLBACK)
async def finish_link(request: AnyRequest, database: Database, settings: Settings, caller: Caller) -> Response[str]:
    flow, answer = _flow(request, settings), request.query_params
    attempt = oidc.Attempt(browsers.cookie(request, _ATTEMPT_COOKIE) or "")
    state = storable(answer.get("state", "")).encode()

    def link(session: Session, user_id: int, login: str) -> None:
        person_id = str(access.hold(session, caller).person_id)
        accounts.link(session, person_id, user_id, login, person_id)

    try:
        if not (attempt.secret and hmac.compare_digest(state, _state(attempt, caller).encode())):
            raise Invalid("That took too long, or began in another browser or tab. Try again.")
        if not answer.get("code"):
            raise Invalid("You did not let GitHub say who you are, so no account was linked.")
        user = await flow.identify(storable(answer["code"]), attempt.proof("verifier"))
        await database.write(link, user.id, user.login)
    except Invalid as error:
        return await _page(request, database, settings, caller, 400, str(error))
    except client.GithubError as error:
        return await _page(request, database, settings, caller, 502, f"{error}, so no account was linked.")
    response = forms.see_other(_PAGE)
    browsers.drop_cookie(request, response, _ATTEMPT_COOKIE)
    return response


@post(f"{_PAGE}/unlink")
async def unlink_account(database: Database, caller: Caller) -> Response[str]:
    await database.write(accounts.unlink, str(caller.person_id), caller.person_id)
    return forms.see_other(_PAGE)


def _flow(request: AnyRequest, settings: Settings) -> linking.Flow:
    """A link outlasts any token, so only a browser that is logged in may make one."""
    callers.require_login(request)
    if not (flow := linking.flow(settings)):
        raise Refusal("not_found", "Linking a GitHub account is not set up here.")
    return flow


def _state(attempt: oidc.Attempt, caller: access.Caller) -> str:
    return attempt.proof(f"state {caller.person_id}")


async def _page(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, status: int = 200, error: str = ""
) -> Response[str]:
    account = await database.read(accounts.of_person, caller.person_id)
    return pages.show(
        request, "github.html", status, account=account, can_link=bool(linking.flow(settings)), error=error
    )
