"""The flows that pass through a person's browser: OAuth, and registering an App from a manifest."""

import base64
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode

from aiohttp import web
from yarl import URL

from junior.testing.github import app, payloads
from junior.testing.github.api import Api, Call, Operation, checked, parsed
from junior.testing.github.app import CLIENT_ID, CLIENT_SECRET, WEBHOOK_SECRET
from junior.testing.github.faults import Refusal, Violation
from junior.testing.github.site import Json

_AUTHORIZE = ("client_id", "redirect_uri", "state", "code_challenge", "code_challenge_method")
_EXCHANGE = ("client_id", "client_secret", "code", "redirect_uri", "code_verifier", "repository_id", "grant_type")
_MANIFEST = {
    "name": str,
    "url!": str,
    "hook_attributes": dict,
    "redirect_url": str,
    "callback_urls": list,
    "setup_url": str,
    "description": str,
    "public": bool,
    "default_events": list,
    "default_permissions": dict,
    "request_oauth_on_install": bool,
    "setup_on_update": bool,
}
_MAX_NAME_CHARACTERS, _MAX_CALLBACKS = 34, 10


def _authorize(api: Api, call: Call) -> web.Response:
    asked, allowed = dict(call.query), api.app.callback_urls
    if asked.get("client_id") != CLIENT_ID:
        raise Refusal(404, "Not Found")
    back = asked.get("redirect_uri") or next(iter(allowed), None)
    if not back or (allowed and back not in allowed):
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    if not asked.get("state"):
        raise Violation(400, "Without `state`, anyone could forge the return")
    if "code_challenge" in asked and (asked.get("code_challenge_method"), len(asked["code_challenge"])) != ("S256", 43):
        raise Violation(400, "A code challenge is 43 characters, by S256")
    if not api.visitor:
        return _redirect(back, call, error="access_denied")
    api.codes[code := secrets.token_hex(10)] = api.visitor, asked
    return _redirect(back, call, code=code)


def _exchange_code(api: Api, call: Call) -> web.Response:
    """As on GitHub, an error has the status 200, and the answer is a form unless JSON is asked for."""
    sent = parsed(call.text) if call.http.content_type == "application/json" else dict(parse_qsl(call.text))
    answer = _user_token(api, dict(call.query) | checked(sent, dict.fromkeys(_EXCHANGE, str)), call)
    if "application/json" in call.http.headers.get("Accept", ""):
        return web.json_response(answer)
    return web.Response(text=urlencode(answer), content_type="application/x-www-form-urlencoded")


def _user_token(api: Api, sent: Json, call: Call) -> Json:
    if (sent.get("client_id"), sent.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET) and not _is_client(call):
        return {"error": "incorrect_client_credentials"}
    user, asked = api.codes.pop(sent.get("code", ""), (None, {}))
    digest = hashlib.sha256(sent.get("code_verifier", "").encode()).digest()
    if not user or asked.get("code_challenge") not in (None, base64.urlsafe_b64encode(digest).decode().rstrip("=")):
        return {"error": "bad_verification_code"}
    if sent.get("redirect_uri") not in (None, asked.get("redirect_uri")):
        return {"error": "redirect_uri_mismatch"}
    api.user_tokens[token := f"ghu_{secrets.token_hex(18)}"] = user
    refresh = {"refresh_token": f"ghr_{secrets.token_hex(38)}", "refresh_token_expires_in": 15_897_600}
    return {"access_token": token, "expires_in": 28_800, **refresh, "scope": "", "token_type": "bearer"}


def _get_self(api: Api, call: Call) -> Json:
    user = api.user_tokens[call.bearer]
    return payloads.user(api.site, user) | {"name": user.login.title(), "email": None}


def _revoke_token(api: Api, call: Call) -> web.Response:
    if call.http.match_info["client_id"] != CLIENT_ID or not _is_client(call):
        raise Violation(404, "The client's id and secret must come by Basic authentication")
    if not api.user_tokens.pop(call.body["access_token"], None):
        raise Refusal(404, "Not Found")
    return web.Response(status=204)


def _is_client(call: Call) -> bool:
    credentials = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
    return call.http.headers.get("Authorization") == f"Basic {credentials}"


def _register(api: Api, call: Call) -> web.Response:
    manifest = checked(parsed(dict(parse_qsl(call.text)).get("manifest", "")), _MANIFEST)
    hook = checked(manifest["hook_attributes"], {"url!": str, "active": bool}) if "hook_attributes" in manifest else {}
    permissions, callbacks = manifest.get("default_permissions", {}), manifest.get("callback_urls", [])
    urls = [manifest["url"], manifest.get("redirect_url"), manifest.get("setup_url"), hook.get("url"), *callbacks]
    errors = [
        f"{url} is not a full URL" for url in urls if url is not None and URL(url).scheme not in ("http", "https")
    ]
    errors += [
        f"{name}: {level} is unknown" for name, level in permissions.items() if level not in app.LEVELS.get(name, ())
    ]
    for event in manifest.get("default_events", []):
        if not (hook and event in app.EVENTS and app.grants(permissions, app.EVENTS[event], "read")):
            errors.append(f"the event {event} is unknown, or lacks its permission or a webhook")
    if len(manifest.get("name", "")) > _MAX_NAME_CHARACTERS or len(callbacks) > _MAX_CALLBACKS:
        errors.append("the name is too long, or there are too many callback URLs")
    if errors:
        raise Violation(422, f"Invalid GitHub App configuration: {'; '.join(errors)}")
    api.manifests[code := secrets.token_hex(20)] = manifest
    return _redirect(manifest.get("redirect_url", f"{api.site.url}/settings/apps"), call, code=code)


def _convert_manifest(api: Api, call: Call) -> web.Response:
    """The one App then has what the manifest asked for, under the slug and credentials that it always has."""
    if not (manifest := api.manifests.pop(call.http.match_info["code"], None)):
        raise Refusal(404, "Not Found")
    api.app.permissions, api.app.events = manifest.get("default_permissions", {}), manifest.get("default_events", [])
    api.app.callback_urls = manifest.get("callback_urls", [])
    credentials = {"client_secret": CLIENT_SECRET, "webhook_secret": WEBHOOK_SECRET, "pem": app.private_key()}
    return web.json_response(payloads.app(api.site, api.app) | credentials, status=201)


def _redirect(url: str, call: Call, **query: str) -> web.Response:
    state = {"state": call.query["state"]} if "state" in call.query else {}
    return web.Response(status=302, headers={"Location": str(URL(url).update_query(query | state))})


_TOKEN = {"access_token!": str}

OPERATIONS = (
    Operation(
        "authorize", "GET /login/oauth/authorize", "none", _authorize, (*_AUTHORIZE, "login", "allow_signup", "prompt")
    ),
    Operation("exchange_code", "POST /login/oauth/access_token", "none", _exchange_code, _EXCHANGE),
    Operation("get_self", "GET /api/v3/user", "user", _get_self),
    Operation("revoke_token", "DELETE /api/v3/applications/{client_id}/token", "none", _revoke_token, body=_TOKEN),
    Operation("register", "POST /settings/apps/new", "none", _register, ("state",)),
    Operation("register", "POST /organizations/{organization}/settings/apps/new", "none", _register, ("state",)),
    Operation("convert_manifest", "POST /api/v3/app-manifests/{code}/conversions", "none", _convert_manifest, body={}),
)
