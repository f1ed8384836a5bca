"""An MCP client and its sign-in in plain HTTP, for what the official clients hide or would not send."""

import base64
import contextlib
import hashlib
import json
import secrets
from dataclasses import dataclass

import httpx2
from yarl import URL

ACCEPT = {"Accept": "application/json, text/event-stream"}
CALLBACK = "http://127.0.0.1:1/callback"


def send(method, url, **options):
    with httpx2.Client(trust_env=False, verify=False, timeout=60) as http:
        return http.request(method, url, **options)


def tool_call(name, arguments, **more):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments, **more}}


def events(response):
    return (json.loads(line.removeprefix("data:")) for line in response.iter_lines() if line.startswith("data:"))


@dataclass(frozen=True)
class Editor:
    """It speaks 2025-06-18."""

    url: str
    token: str

    @property
    def headers(self):
        return ACCEPT | {"Authorization": f"Bearer {self.token}", "MCP-Protocol-Version": "2025-06-18"}

    def post(self, message, **headers):
        return send("POST", f"{self.url}/api/mcp", json=message, headers=self.headers | headers)

    @property
    def status(self):
        return self.post({"jsonrpc": "2.0", "id": 1, "method": "ping"}).status_code

    def answer(self, message):
        return list(events(self.post(message).raise_for_status()))[-1]

    def tool_names(self):
        listed = self.answer({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
        return {tool["name"] for tool in listed["result"]["tools"]}

    def call(self, name, **arguments):
        result = self.answer(tool_call(name, arguments))["result"]
        assert not result.get("isError"), result
        return result["structuredContent"]

    def refusal(self, name, **arguments):
        result = self.answer(tool_call(name, arguments))["result"]
        assert result["isError"], result
        return result["content"][0]["text"]

    def ask(self, text, **arguments):
        sent = self.call("sendMessage", text=text, **arguments)
        return sent, self.call("waitForReply", **sent)

    @contextlib.contextmanager
    def waiting(self, sent):
        """Begin a long wait. Once it has reported progress, give a function that reads its result."""
        message = tool_call("waitForReply", sent | {"timeoutSeconds": 600}, _meta={"progressToken": "p"})
        with (
            httpx2.Client(trust_env=False, verify=False, timeout=60) as http,
            http.stream("POST", f"{self.url}/api/mcp", json=message, headers=self.headers) as response,
        ):
            stream = events(response)
            assert next(stream)["method"] == "notifications/progress"
            yield lambda: next(event["result"] for event in stream if "result" in event)


class SignIn:
    """One client's steps of OAuth. Keyword arguments replace a step's own parameters."""

    def __init__(self, url, name="Editor", redirect_uri=CALLBACK):
        self.url, self.redirect_uri, self.verifier = url, redirect_uri, secrets.token_urlsafe(40)
        registered = register(url, {"client_name": name, "redirect_uris": [redirect_uri]})
        self.client_id = registered.raise_for_status().json()["client_id"]

    def page(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).decode().rstrip("=")
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": self.redirect_uri,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
            "state": "a b&c",
            "resource": f"{self.url}/api/mcp",
        }
        return str(URL("/oauth/authorize").with_query(query | changes))

    def code(self, visitor, access="write", **changes):
        return URL(allow(visitor, self.page(**changes), access)).query["code"]

    def exchange(self, code, **changes):
        proof = {"code": code, "code_verifier": self.verifier, "redirect_uri": self.redirect_uri}
        return self.post("token", grant_type="authorization_code", **proof | changes)

    def tokens(self, visitor, access="write", **changes):
        return self.exchange(self.code(visitor, access, **changes)).raise_for_status().json()

    def refresh(self, tokens, **changes):
        return self.post("token", grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes)

    def post(self, route, **fields):
        return send("POST", f"{self.url}/api/oauth/{route}", data={"client_id": self.client_id} | fields)

    def editor(self, tokens):
        return Editor(self.url, tokens["access_token"])


def register(url, metadata):
    return send("POST", f"{url}/api/oauth/register", json=metadata)


def allow(visitor, page, access="write"):
    """Press Allow on a consent page, and return where the browser is sent."""
    assert 'value="allow"' in visitor.get(page).text
    return visitor.post(page, data={"decision": "allow", "access": access}).headers["Location"]
