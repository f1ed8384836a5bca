"""How an MCP client gets, keeps and loses a token."""

import contextlib
import html
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from yarl import URL

from junior.store.db import rows
from junior.store.people import mcp_clients, tokens
from junior.store.tables import AuthorizationCodeRow, McpClientRow, RefreshTokenRow, TokenRow
from junior.testing.model import Call
from junior_api.mcp import redirects
from tests.api.dashboard.visitors import Visitor, link_for, logged_in, new_email
from tests.mcp_server.clients import CALLBACK, SignIn, register, send
from tests.support import tool_calls

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


@pytest.fixture
def client(shared):
    return SignIn(shared.server.url)


def error(response):
    assert response.status_code == 400
    return response.json()["error"]


def backdate(junior, column, which, **age):
    moment = datetime.now(UTC) - timedelta(**age)
    assert junior.database.transact(lambda session: rows.update_where(session, {column: moment}, which))


def backdate_refresh(shared, issued, **age):
    which = RefreshTokenRow.digest == tokens.digest(issued["refresh_token"])
    backdate(shared.deployment, RefreshTokenRow.issued_at, which, **age)


def test_a_grant_opens_only_the_mcp_server_and_is_listed_audited_and_revoked(shared, model, client, email):
    with contextlib.closing(logged_in(shared.deployment, shared.server, email, admin=True)) as visitor:
        code = client.code(visitor)
        response = client.exchange(code)
        issued, admin = response.json(), shared.client(email, admin=True).http
        editor = client.editor(issued)
        assert (issued["scope"], response.headers["Cache-Control"]) == ("read write", "no-store")

        for path in ("/api/tokens", "/api/conversations", "/metrics", "/settings"):
            assert send("GET", editor.url + path, headers=editor.headers).status_code == 401
        model.script("Hello.")
        for_admins = shared.deployment.chat("From the terminal").conversation_id
        assert admin.get(f"/api/conversations/{for_admins}/messages").status_code == 200
        assert editor.refusal("readConversation", conversationId=for_admins).startswith("forbidden")
        search = Call("searchConversations", {"conversation": for_admins})
        model.script(search, "Nothing.")
        editor.ask("Read it for me.")
        assert "From the terminal" not in model.requests[-1].results[0]
        assert "From the terminal" in tool_calls.make(shared.client(email, admin=True), model, search)[0]

        [grant] = [each for each in admin.get("/api/tokens").json()["items"] if "clientId" in each]
        assert (grant["name"], grant["admin"], grant["clientId"]) == ("Editor", False, client.client_id)
        assert "MCP client" in visitor.get("/settings").text
        visitor.post(f"/settings/tokens/{grant['tokenId']}/revoke")

    assert (editor.status, error(client.refresh(issued))) == (401, "invalid_grant")
    entries = admin.get("/api/audit", params={"person": email, "order": "asc"}).json()["items"]
    audited = [(each["action"], each.get("detail")) for each in entries if each.get("objectId") == grant["tokenId"]]
    assert audited == [("token.created", "MCP client"), ("token.revoked", None)]
    shared.deployment.run("export", f"{email}-export")
    written = (shared.deployment.folder / f"{email}-export").read_text() + shared.server.stderr
    assert client.client_id in written
    assert not [each for each in (code, issued["access_token"], issued["refresh_token"][:24]) if each in written]


@on_sqlite
def test_a_person_may_grant_less_than_is_asked_or_nothing_but_never_more(client, visitor):
    for issued in (client.tokens(visitor, "read"), client.tokens(visitor, "write", scope="read offline_access")):
        assert issued["scope"] == "read"
        renewed = client.refresh(issued, scope="read write").json()
        assert "may only read" in client.editor(renewed).refusal("sendMessage", text="Hi")

    denied = URL(visitor.post(client.page(), data={"decision": "deny"}).headers["Location"])
    assert dict(denied.query) == {"error": "access_denied", "state": "a b&c", "iss": client.url}


@on_sqlite
def test_the_consent_page_needs_a_login_and_junior_s_own_form(shared, email):
    client = SignIn(shared.server.url, "<b>Ed\x1b\u202e</b>" + "x" * 99, "https://editor.example/back?tab=1")
    page, allow = client.page(state="s" * 1200), {"decision": "allow", "access": "write"}
    with contextlib.closing(Visitor(shared.server.url)) as visitor:
        assert visitor.post(page, data=allow).status_code == 401
        visitor.get(visitor.get(page).headers["Location"])
        assert visitor.use(link_for(shared.deployment, shared.server, email)).headers["Location"] == page

        shown = visitor.get(page)
        assert f"<bdi>&lt;b&gt;Ed &lt;/b&gt;{'x' * 50}</bdi>" in shown.text
        assert 'the site <strong class="text">editor.example</strong>' in shown.text
        assert "frame-ancestors 'none'" in shown.headers["Content-Security-Policy"]
        assert visitor.post(page, data=allow, headers={"Origin": "https://editor.example"}).status_code == 403
        bearer = {"Authorization": f"Bearer {shared.deployment.token(email)}"}
        assert visitor.post(page, data=allow, headers=bearer).status_code == 403
        assert visitor.post(page, data=allow).headers["Location"].startswith("https://editor.example/back?tab=1&code=")


@on_sqlite
def test_the_consent_page_shows_all_of_an_app_s_address(shared, visitor):
    shown = visitor.get(SignIn(shared.server.url, redirect_uri="googlechrome://elsewhere.example/back").page()).text
    assert ">googlechrome://elsewhere.example/back</strong>" in shown


@on_sqlite
def test_a_bad_request_for_consent_sends_the_browser_nowhere(client, visitor):
    for changes, told in [
        ({"client_id": "mc_none"}, None),
        ({"redirect_uri": "https://elsewhere.example/callback"}, None),
        ({"redirect_uri": CALLBACK + "/more"}, None),
        ({"code_challenge": ""}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://elsewhere.example/api/mcp"}, "invalid_target"),
    ]:
        page = client.page(**changes)
        for response in (visitor.get(page), visitor.post(page, data={"decision": "allow"})):
            links = re.findall(r'<a href="(http[^"]+)"', response.text)
            assert response.status_code == 400
            assert [URL(html.unescape(link)).query["error"] for link in links] == ([told] if told else [])


def test_a_code_works_once_and_only_with_its_proof(shared, client, visitor):
    code, other = client.code(visitor), SignIn(client.url)
    for changes, expected in [
        ({"code_verifier": "x" * 43}, "invalid_grant"),
        ({"code_verifier": "\N{SNOWMAN}"}, "invalid_grant"),
        ({"code_verifier": ""}, "invalid_request"),
        ({"redirect_uri": "http://127.0.0.1:2/callback"}, "invalid_grant"),
        ({"client_id": other.client_id}, "invalid_grant"),
        ({"client_id": "\x00"}, "invalid_client"),
        ({"resource": "https://elsewhere.example"}, "invalid_target"),
    ]:
        assert error(client.exchange(code, **changes)) == expected
    assert error(client.post("token", grant_type="password")) == "unsupported_grant_type"
    editor = client.editor(client.exchange(code).json())
    assert editor.status == 200

    assert (error(client.exchange(code)), editor.status) == ("invalid_grant", 401)
    late = client.code(visitor)
    backdate(shared.deployment, AuthorizationCodeRow.expires_at, AuthorizationCodeRow.digest == tokens.digest(late))
    assert error(client.exchange(late)) == "invalid_grant"


def test_refresh_tokens_rotate_and_a_replay_ends_the_grant(shared, client, visitor):
    first = client.tokens(visitor)
    backdate(shared.deployment, TokenRow.expires_at, TokenRow.client_id == client.client_id)
    expired = client.editor(first).post({})
    assert expired.headers["WWW-Authenticate"].startswith('Bearer error="invalid_token", resource_metadata=')
    assert error(client.refresh(first, client_id=SignIn(client.url).client_id)) == "invalid_grant"

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: client.refresh(first).json(), range(4)))
    assert len({(each["access_token"], each["refresh_token"]) for each in answers}) == 1
    assert (client.editor(first).status, client.editor(answers[0]).status) == (401, 200)
    third = client.refresh(answers[0]).json()
    assert (error(client.refresh(first)), client.editor(third).status) == ("invalid_grant", 401)

    first = client.tokens(visitor)
    second = client.refresh(first).json()
    backdate_refresh(shared, second, minutes=2)
    assert (error(client.refresh(first)), client.editor(second).status) == ("invalid_grant", 401)


def test_a_grant_ends_when_it_is_given_up_or_lapses_or_its_person_is_disabled(shared, client, visitor, email):
    for kind in ("access_token", "refresh_token"):
        issued = client.tokens(visitor)
        assert client.post("revoke", token=issued[kind]).status_code == 200
        assert (client.editor(issued).status, error(client.refresh(issued))) == (401, "invalid_grant")
    assert client.post("revoke", token="jr_unknown").status_code == 200
    assert error(client.post("revoke", token=shared.deployment.token(email))) == "invalid_grant"

    backdate_refresh(shared, lapsed := client.tokens(visitor), days=31)
    assert error(client.refresh(lapsed)) == "invalid_grant"
    issued, unspent = client.tokens(visitor), client.code(visitor)
    assert len(shared.client(email).http.get("/api/tokens").json()["items"]) == 2

    admin = shared.client(new_email(), admin=True).http
    admin.patch(f"/api/people/{email}", json={"disabled": True}).raise_for_status()
    admin.patch(f"/api/people/{email}", json={"disabled": False}).raise_for_status()
    assert error(client.exchange(unspent)) == "invalid_grant"
    assert (client.editor(issued).status, error(client.refresh(issued))) == (401, "invalid_grant")


def test_registrations_are_checked_limited_and_expire(deployment, email):
    server = deployment.serve("--no-worker", JUNIOR_BASE_URL="https://junior.example")
    url, sound = server.url, {"redirect_uris": [CALLBACK], "logo_uri": None, "software_id": "ignored"}
    assert send("GET", f"{url}/.well-known/oauth-authorization-server").json()["issuer"] == "https://junior.example"
    for bad in ([], {}, {"redirect_uris": [CALLBACK] * 11}, sound | {"client_name": 7}):
        assert error(register(url, bad)) == "invalid_client_metadata"
    assert error(register(url, {"redirect_uris": ["http://editor.example/"]})) == "invalid_redirect_uri"

    def fill(session):
        made = [mcp_clients.register(session, "Editor", [CALLBACK]) for _ in range(4)]
        for each, approved_days_ago in zip(made, [None, 91, 91, 89], strict=True):
            approved_at = approved_days_ago and session.now - timedelta(days=approved_days_ago)
            rows.update(session, each, created_at=session.now - timedelta(hours=25), approved_at=approved_at)
        person_id = tokens.find(session, tokens.create(session, email)).person_id
        tokens.add(session, person_id, None, admin=False, client_id=made[2].client_id)
        return made

    def flood(session):
        for number in range(mcp_clients.MAX_UNAPPROVED):
            rows.insert(session, rows.changed(made[0], client_id=f"mc_{number}", created_at=session.now))

    def stored():
        return set(deployment.database.transact(lambda session: rows.scalars(session, McpClientRow.client_id)))

    made = deployment.database.transact(fill)
    first = register(url, sound).json()["client_id"]
    assert stored() == {first, made[2].client_id, made[3].client_id}
    deployment.database.transact(flood)
    newest = register(url, sound).json()["client_id"]
    assert (len(stored()), first in stored(), newest in stored()) == (mcp_clients.MAX_UNAPPROVED + 2, False, True)
    assert 429 in (register(url, sound).status_code for _ in range(200))


@pytest.mark.parametrize(
    ("uri", "is_allowed"),
    [
        ("https://editor.example:8443/back?tab=1", True),
        ("http://localhost:3334", True),
        ("http://[::1]/back", True),
        ("cursor://anysphere.cursor-mcp/oauth/callback", True),
        ("com.example.app:/back", True),
        ("http://localhost.editor.example/", False),
        ("http://127.0.0.1:80@editor.example/", False),
        ("https://junior.example@editor.example/", False),
        ("https://junior.example\\.editor.example/", False),
        ("https:/editor.example", False),
        ("https://editor.example/#back", False),
        ("https://[editor/", False),
        ("javascript://%0aalert(1)", False),
        ("JavaScript://%0aalert(1)", False),
        ("file:///etc/passwd", False),
        ("/back", False),
        ("https://editor.example/" + "x" * 500, False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_which_addresses_a_code_may_go_to(uri, is_allowed):
    assert redirects.is_allowed(uri) == is_allowed


def test_only_on_loopback_may_the_port_differ():
    registered = ["http://127.0.0.1/back", "https://editor.example/back"]
    tried = ["http://127.0.0.1:5000/back", "http://localhost:5000/back", "https://editor.example:5000/back"]
    assert [redirects.is_among(uri, registered) for uri in tried] == [True, False, False]
