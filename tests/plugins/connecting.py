"""Plugins that sign in at the fake OAuth server, and a person who connects to them."""

import uuid
from pathlib import Path

import yaml
from yarl import URL

from junior.contract import SignInPage
from junior.testing.model import Call, Say
from tests.plugins import apis

TABLE = yaml.safe_load((Path(__file__).parents[2] / "scenarios/connections.yaml").read_text())
TRACKER = TABLE["app"]["plugins/tracker/plugin.yaml"]
ME = Call("httpRequest", {"plugin": "tracker", "url": "/api/me"})
VOID = "has been used, has expired, or is not one that Junior made"


def set_up(junior, oauth):
    junior.settings |= TABLE["settings"] | {"TRACKER_URL": oauth.url}
    junior.write("app/plugins/tracker/plugin.yaml", TRACKER)
    junior.write("app/plugins/basic/plugin.yaml", TRACKER.replace("tracker", "basic") + "  token-auth-method: basic\n")
    junior.write("app/plugins/unset/plugin.yaml", TRACKER.replace("tracker", "unset").replace("TRACKER_CL", "UNSET_CL"))
    junior.write("app/plugins/notes/plugin.yaml", f"name: notes\ndescription: Notes\nmcp: {{url: '{oauth.url}/mcp'}}")
    login = yaml.safe_load(TRACKER)["oauth"]
    apis.install(junior, "wiki", mcp={"url": f"{oauth.url}/mcp"}, oauth=login)
    grant = f"{oauth.url}/applications/${{TRACKER_CLIENT_ID}}/grant"
    for name, keys in {
        "keyed": {"revocation-endpoint": f"{oauth.url}/revoke", "token-auth-method": "basic"},
        "hub": {"revocation-endpoint": grant, "revocation-method": "github"},
    }.items():
        apis.install(junior, name, credentials=yaml.safe_load(TRACKER)["credentials"], oauth=login | keys)
    return junior


class Person:
    """Someone new, on the web."""

    def __init__(self, junior, server, oauth, model, name=None):
        self.name = name or f"p{uuid.uuid4().hex[:8]}"
        self.client = junior.client(server, f"{self.name}@example.com")
        self.http, self._oauth, self._model = self.client.http, oauth, model

    def ask(self, *calls):
        self._model.script(Say("", list(calls or [ME])))
        self.conversation = self.client.create()
        return self.client.ask(self.conversation, "Who am I there?")

    def links(self):
        return [each.url for each in self.client.fetch(SignInPage, "/api/sign-ins").items]

    def begin(self, plugin="tracker"):
        return self.http.post("/api/sign-ins", json={"plugin": plugin})

    def callback(self, link):
        return URL(self._oauth.visit(link, self.name)).raw_path_qs

    def connect(self, plugin="tracker"):
        return self.http.get(self.callback(self.begin(plugin).json()["url"]))

    def connected(self):
        return [each["plugin"] for each in self.http.get("/api/connections").json()["items"] if "connectedAt" in each]

    def outcome(self):
        self.client.wait_for_turns(self.conversation, "completed")
        return self._model.requests[-1].parts[-1]

    def result(self):
        assert self.ask().status == "completed"
        return self._model.requests[-1].results[-1]
