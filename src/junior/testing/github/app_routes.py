"""The routes for the App itself: its registration, installations, tokens and webhook deliveries, and for accounts."""

import secrets
import time

from aiohttp import web

from junior.testing.github import app, payloads, site
from junior.testing.github.api import Api, Call, Operation, page, page_size, whole_number
from junior.testing.github.app import APP_ID, INSTALLATION_ID, SLUG, Token
from junior.testing.github.faults import Refusal
from junior.testing.github.site import Json
from junior.testing.github.webhooks import Delivery

_TOKEN_SECONDS = 3600


def _get_app(api: Api, _: Call) -> Json:
    return payloads.app(api.site, api.app) | {"installations_count": len(_installations(api))}


def _get_hook(api: Api, _: Call) -> Json:
    return {"content_type": "json", "insecure_ssl": "0", "secret": "********", "url": api.webhooks.url or ""}


def _change_hook(api: Api, call: Call) -> Json:
    api.webhooks.secret = call.body.get("secret", api.webhooks.secret)
    api.webhooks.url = call.body.get("url", api.webhooks.url)
    return _get_hook(api, call)


def _installations(api: Api) -> dict[int, Json]:
    owners = {each.installation: each.owner for each in api.site.repositories if each.installation}
    registered = payloads.app(api.site, api.app)
    return {
        number: {
            "id": number,
            "account": payloads.user(api.site, owner),
            "app_id": APP_ID,
            "app_slug": SLUG,
            "target_type": owner.type,
            "repository_selection": "selected",
            "permissions": registered["permissions"],
            "events": registered["events"],
            "suspended_at": None,
        }
        for number, owner in (owners | {INSTALLATION_ID: api.site.acme}).items()
    }


def _list_installations(api: Api, call: Call) -> web.Response:
    return page(api, call, list(_installations(api).values()))


def _get_installation(api: Api, call: Call) -> Json:
    if not (found := _installations(api).get(int(call.http.match_info["id"]))):
        raise Refusal(404, "Not Found")
    return found


def _find_installation(api: Api, call: Call) -> Json:
    name = call.http.match_info["name"].lower()
    renamed = (each for each in api.site.repositories if name in map(str.lower, each.former_names))
    repository = api.site.repository(name) or next(renamed, None)
    if not (repository and repository.installation):
        raise Refusal(404, "Not Found")
    return _installations(api)[repository.installation]


def _create_token(api: Api, call: Call) -> web.Response:
    installation = _get_installation(api, call)
    own = [each for each in api.site.repositories if each.installation == installation["id"]]
    known = {each.name.lower(): each for each in own}, {each.id: each for each in own}
    try:
        chosen = [known[0][str(name).lower()] for name in call.body.get("repositories", [])]
        chosen += [known[1][number] for number in call.body.get("repository_ids", [])]
    except KeyError:
        raise Refusal(422, "There is at least one repository that does not exist or is not accessible.") from None
    permissions = call.body.get("permissions") or api.app.permissions
    for name, level in permissions.items():
        if level not in app.LEVELS.get(name, ()) or not app.grants(api.app.permissions, name, level):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
    text, expires_at = f"ghs_{secrets.token_hex(18)}", time.time() + _TOKEN_SECONDS
    api.tokens[text] = Token(installation["id"], dict(permissions), [each.id for each in chosen] or None, expires_at)
    shown = {"token": text, "expires_at": site.timestamp(expires_at), "permissions": {"metadata": "read"} | permissions}
    listed = {"repositories": [payloads.repository(api.site, each) for each in chosen]} if chosen else {}
    return web.json_response(shown | listed | {"repository_selection": "selected"}, status=201)


def _list_deliveries(api: Api, call: Call) -> web.Response:
    """Newest first, and paged by a cursor."""
    size, before = page_size(api, call), whole_number(call, "cursor", 2**63)
    older = sorted((each for each in api.webhooks.log if each.id < before), key=lambda each: -each.id)
    more = older[size:] and f'<{call.http.url.update_query(cursor=older[size - 1].id)}>; rel="next"'
    return web.json_response([each.as_json() for each in older[:size]], headers={"Link": more} if more else {})


def _delivery(api: Api, call: Call) -> Delivery:
    for each in api.webhooks.log:
        if each.id == int(call.http.match_info["id"]):
            return each
    raise Refusal(404, "Not Found")


def _get_delivery(api: Api, call: Call) -> Json:
    delivery = _delivery(api, call)
    headers = {"X-GitHub-Event": delivery.kind, "X-GitHub-Delivery": delivery.guid}
    return delivery.as_json() | {"request": {"headers": headers, "payload": delivery.payload}}


def _redeliver(api: Api, call: Call) -> web.Response:
    api.webhooks.start(_delivery(api, call).again())
    return web.json_response({}, status=202)


def _get_user(api: Api, call: Call) -> Json:
    wanted = call.http.match_info
    for user in api.site.users:
        if user.login.lower() == wanted.get("login", "").lower() or str(user.id) == wanted.get("id"):
            return payloads.user(api.site, user) | {"name": user.login.title(), "email": None}
    raise Refusal(404, "Not Found")


_ID, _PAGED = r"{id:\d+}", ("per_page", "page")
_SCOPE = {"repositories": list, "repository_ids": list, "permissions": dict}

OPERATIONS = (
    Operation("get_app", "GET /api/v3/app", "app", _get_app),
    Operation("get_hook", "GET /api/v3/app/hook/config", "app", _get_hook),
    Operation("change_hook", "PATCH /api/v3/app/hook/config", "app", _change_hook, body={"secret": str, "url": str}),
    Operation("list_installations", "GET /api/v3/app/installations", "app", _list_installations, _PAGED),
    Operation("get_installation", f"GET /api/v3/app/installations/{_ID}", "app", _get_installation),
    Operation("find_installation", "GET /api/v3/repos/{name:[^/]+/[^/]+}/installation", "app", _find_installation),
    Operation("create_token", f"POST /api/v3/app/installations/{_ID}/access_tokens", "app", _create_token, body=_SCOPE),
    Operation("list_deliveries", "GET /api/v3/app/hook/deliveries", "app", _list_deliveries, ("per_page", "cursor")),
    Operation("get_delivery", f"GET /api/v3/app/hook/deliveries/{_ID}", "app", _get_delivery),
    Operation("redeliver", f"POST /api/v3/app/hook/deliveries/{_ID}/attempts", "app", _redeliver, body={}),
    Operation("get_user", "GET /api/v3/users/{login}", "installation", _get_user),
    Operation("get_user", f"GET /api/v3/user/{_ID}", "installation", _get_user),
)
