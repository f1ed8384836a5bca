"""A self-hosted Sentry with one issue, 1234 of `acme/shop`. It follows Sentry's API reference."""

import secrets

from aiohttp import web
from yarl import URL

from tests.plugins.rest_api import NUMBER, TEXT, Operation, Refusal, RestApi, one_of, shape

TEAM_TOKEN, CLIENT_ID, CLIENT_SECRET = "sntryu_of_the_whole_team", "junior-client", "sentry-oauth-c1ient-9f3a"
WHEN = "2026-03-01T10:00:00Z"

ORGANIZATION = "/api/0/organizations/{organization_id_or_slug}"
ISSUE = f"{ORGANIZATION}/issues/{{issue_id}}"
SEARCH = shape(
    query=TEXT,
    project=NUMBER,
    environment=TEXT,
    statsPeriod={"pattern": "^[0-9]+[smhdw]$"},
    sort=one_of("date freq inbox new trends user"),
    limit={"pattern": "^([1-9][0-9]?|100)$"},
    cursor=TEXT,
)
CHANGE = shape(status=one_of("resolved resolvedInNextRelease unresolved ignored"), assignedTo=TEXT)


class FakeSentry(RestApi):
    error_key = "detail"
    operations = (
        Operation("GET", f"{ORGANIZATION}/projects/", "org:read", "projects", shape(cursor=TEXT)),
        Operation("GET", f"{ORGANIZATION}/shortids/{{issue_id}}/", "org:read", "short_id"),
        Operation("GET", f"{ORGANIZATION}/issues/", "event:read", "search", SEARCH),
        Operation("GET", f"{ISSUE}/", "event:read", "details"),
        Operation("PUT", f"{ISSUE}/", "event:write", "change", body=CHANGE),
        Operation("GET", f"{ISSUE}/events/{{event_id}}/", "event:read", "event", shape(environment=TEXT)),
        Operation("GET", f"{ISSUE}/tags/{{key}}/", "event:read", "tag", shape(environment=TEXT)),
    )

    def __init__(self):
        self.scopes = {TEAM_TOKEN: {"org:read", "event:read", "event:write"}}
        """Of each access token that is good."""
        self.codes, self.refresh_tokens, self.issued = {}, {}, []

    @property
    def settings(self):
        return {"SENTRY_URL": self.url, "SENTRY_AUTH_TOKEN": TEAM_TOKEN}

    @property
    def oauth_settings(self):
        return {"SENTRY_CLIENT_ID": CLIENT_ID, "SENTRY_CLIENT_SECRET": CLIENT_SECRET}

    def reset(self):
        super().reset()
        self.bearers = []
        self.issue = {
            "id": "1234",
            "shortId": "SHOP-3",
            "title": "KeyError: 'price'",
            "culprit": "shop.cart in total",
            "status": "unresolved",
            "level": "error",
            "count": "12",
            "userCount": 4,
            "firstSeen": WHEN,
            "lastSeen": WHEN,
            "assignedTo": {"type": "user", "id": "77", "name": "Sam Lee"},
            "project": {"id": "9", "name": "The shop", "slug": "shop"},
            "permalink": "https://sentry.example/organizations/acme/issues/1234/",
        }

    def admit(self, request, operation):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        self.bearers.append(token)
        if scheme != "Bearer" or token not in self.scopes:
            raise Refusal(401, "Invalid token")
        if operation.needs not in self.scopes[token]:
            raise Refusal(403, "You do not have permission to perform this action.")
        wanted = {"organization_id_or_slug": "acme", "issue_id": "SHOP-3" if "shortids" in operation.path else "1234"}
        if any(request.match_info.get(name, value) != value for name, value in wanted.items()):
            raise Refusal(404, "The requested resource does not exist")

    def projects(self, *_):
        return [self.issue["project"]]

    def short_id(self, *_):
        return {"organizationSlug": "acme", "projectSlug": "shop", "groupId": "1234", "group": self.issue}

    def search(self, request, _):
        link = f'<{request.url.update_query(cursor="0:10:0")}>; rel="next"; results="false"; cursor="0:10:0"'
        return web.json_response([self.issue], headers={"Link": link})

    def details(self, *_):
        return self.issue | {"firstRelease": {"version": "2.4.1"}}

    def change(self, _, body):
        self.issue |= body
        return self.issue

    def event(self, request, _):
        if request.match_info["event_id"] not in {"latest", "oldest", "recommended"}:
            raise Refusal(404, "Event not found")
        frame = {"filename": "shop/cart.py", "function": "total", "lineNo": 2, "inApp": True, "vars": {"card": "4242"}}
        error = {"type": "KeyError", "value": "'price'", "stacktrace": {"frames": [frame]}}
        return {
            "groupID": "1234",
            "dateCreated": WHEN,
            "message": "",
            "release": {"version": "2.4.1"},
            "user": {"email": "customer@example.com"},
            "entries": [
                {"type": "exception", "data": {"values": [error]}},
                {"type": "request", "data": {"url": "https://shop.example/checkout", "cookies": [["id", "c00k1e"]]}},
            ],
        }

    def tag(self, request, _):
        return {"key": request.match_info["key"], "totalValues": 12, "topValues": [{"value": "2.4.1", "count": 12}]}

    def other_routes(self):
        return [web.get("/oauth/authorize/", self._authorize), web.post("/oauth/token/", self._token)]

    async def _authorize(self, request):
        """The person agrees at once."""
        asked = request.query
        if (asked["client_id"], asked["response_type"]) != (CLIENT_ID, "code"):
            return web.Response(status=400)
        self.codes[code := secrets.token_hex(16)] = set(asked["scope"].split())
        back = URL(asked["redirect_uri"]).update_query(code=code, state=asked["state"])
        return web.Response(status=302, headers={"Location": str(back)})

    async def _token(self, request):
        form = await request.post()
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return web.json_response({"error": "invalid_client"}, status=401)
        if form["grant_type"] == "authorization_code":
            scopes = self.codes.pop(form["code"], None)
        else:
            scopes = self.refresh_tokens.pop(form["refresh_token"], None)
        if not scopes:
            return web.json_response({"error": "invalid_grant"}, status=400)
        access, refresh = self._issue("access"), self._issue("refresh")
        self.scopes[access] = self.refresh_tokens[refresh] = scopes
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": 2591999}
        return web.json_response(tokens | {"scope": " ".join(sorted(scopes))})

    def _issue(self, kind):
        self.issued.append(f"{kind}-{secrets.token_hex(16)}")
        return self.issued[-1]
