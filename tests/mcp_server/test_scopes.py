"""API tokens that may only read."""

import hashlib
import re

import pytest

from junior.contract import TokenRecord
from junior.store.db import rows
from junior_api.mcp import tools
from tests.mcp_server.clients import Editor, send
from tests.support import routes

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"])


def test_a_read_only_token_is_refused_by_every_route_and_tool_that_writes(shared, model, editor, email):
    model.script("Hello.")
    sent, _ = editor.ask("Hi")
    token = shared.deployment.run("token", "create", email, "--admin", "--scope", "read").stdout.strip()
    reader, headers = Editor(editor.url, token), {"Authorization": f"Bearer {token}", "Accept": "application/json"}

    for (method, path), handler in routes.handlers().items():
        if method != "GET" and path != "/api/mcp" and not handler.opt.get("open"):
            response = send(method, editor.url + re.sub(r"\{\w+\}", "x", path), headers=headers)
            assert (response.status_code, "may only read" in response.text) == (403, True), path
    for path in ("/api/sign-ins", "/settings", f"/conversations/{sent['conversationId']}"):  # which show sign-in links
        assert "may only read" in send("GET", editor.url + path, headers=headers).text, path
    assert reader.tool_names() == {each["name"] for each in tools.DEFINITIONS if each["annotations"]["readOnlyHint"]}
    assert editor.tool_names() - reader.tool_names() == {"sendMessage", "stopTurn"}
    assert "may only read" in reader.refusal("sendMessage", text="Hi")
    assert "may only read" in reader.refusal("stopTurn", conversationId=sent["conversationId"])
    assert reader.call("waitForReply", **sent)["reply"] == "Hello."
    listed = send("GET", f"{editor.url}/api/tokens", headers=headers).json()["items"]
    assert [each["scopes"] for each in listed] == [["read"], ["read", "write"]]
    assert re.search(rf"{email} +admin, read only", shared.deployment.run("token", "list").stdout)


def test_the_route_and_the_form_take_scopes(shared, visitor, email):
    http = shared.client(email).http
    for name, scopes in {"reads": ["read"], "writes": ["write"]}.items():
        http.post("/api/tokens", json={"name": name, "scopes": scopes}).raise_for_status()
    assert "Read only" in visitor.post("/settings", data={"name": "form", "read-only": "on"}).text

    listed = {each.get("name"): each["scopes"] for each in http.get("/api/tokens").json()["items"]}
    assert listed == {None: ["read", "write"], "reads": ["read"], "writes": ["read", "write"], "form": ["read"]}
    assert [http.post("/api/tokens", json={"scopes": bad}).status_code for bad in ([], ["admin"])] == [422, 422]
    assert "not a scope" in shared.deployment.run("token", "create", email, "--scope", "all").stderr


def test_a_release_that_knows_no_scopes_cannot_widen_a_token(shared, email):
    """It looks a token up by its SHA-256, and its export leaves the scopes out."""
    made = shared.client(email).http.post("/api/tokens", json={"scopes": ["read"]}).json()
    stored = shared.deployment.database.transact(lambda session: rows.get(session, TokenRecord, made["tokenId"]))
    reader = Editor(shared.server.url, made["token"])
    assert stored.digest != hashlib.sha256(made["token"].encode()).hexdigest()
    assert reader.status == 200

    shared.deployment.database.transact(lambda session: rows.update(session, stored, scopes=None))
    assert reader.status == 401
