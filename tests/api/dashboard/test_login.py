"""Login links, the cookie that they give, and what it may do."""

import contextlib
import os
import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from pexpect.fdpexpect import fdspawn
from yarl import URL

from junior.contract import LoginLinkRecord, LoginRecord
from junior.store.db import rows
from junior.store.people import logins, tokens
from junior.testing import forks, processes, waiting
from tests.api.dashboard.visitors import Visitor, link_for, logged_in, new_email

LINK = r"http\S+/login/link\?code=[\w-]+"
SPENT = "has been used, has expired"

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


def lapse(junior, kind, secret):
    def write(session):
        rows.update(session, rows.get(session, kind, tokens.digest(secret)), expires_at=session.now)

    junior.database.transact(write)


def first_admins_link(junior, server):
    return junior.database.transact(lambda session: logins.add_link(session, server.url, None, admin=True))


@contextlib.contextmanager
def at_a_terminal(junior):
    """A server, and the link that it prints."""
    screen, device = os.openpty()
    (streams := junior.folder / ".terminal").mkdir()
    for name in ("stdin", "stdout", "stderr"):
        (streams / name).symlink_to(os.ttyname(device))
    arguments, environment = ["serve", "--no-worker", "--port", "0"], processes.environment(junior.settings)
    server = forks.start(arguments, junior.folder, environment, streams)
    try:
        with fdspawn(screen, encoding="utf-8", timeout=waiting.PATIENCE) as shown:
            shown.expect(rf"({LINK})\s")
            yield shown.match[1]
    finally:
        server.kill()
        os.close(device)


def test_the_first_admin_comes_by_the_link_that_serve_prints(deployment):
    deployment.token("known@example.com")
    second = deployment.serve("--no-worker")
    other_link = first_admins_link(deployment, second)

    with at_a_terminal(deployment) as link:
        pat = Visitor(str(URL(link).origin()))
        for email, cause in [("pat", "not an email address"), ("KNOWN@example.com", "already knows that person")]:
            refused = pat.use(link, email=email)
            assert (refused.status_code, cause in refused.text, f'value="{email}"' in refused.text) == (422, True, True)
        assert pat.use(link, email=" Pat@example.com ").status_code == 303
        assert pat.post("/api/tokens", json={"admin": True}).status_code == 201

    assert SPENT in Visitor(second.url).use(other_link, email="sam@example.com").text
    assert "pat@example.com" in pat.get(f"{second.url}/settings").text, "It works on any server, with no JUNIOR_SECRET"


def test_the_first_link_stays_out_of_every_log_and_ends_once_there_is_an_admin(sqlite_deployment):
    junior = sqlite_deployment
    public = junior.serve("--no-worker", JUNIOR_BASE_URL="https://junior.example.com")
    local = junior.serve("--no-worker")
    for said in (server.stdout + server.stderr for server in (public, local)):
        assert ("junior login EMAIL --admin" in said, "code=" in said) == (True, False)
    link = first_admins_link(junior, local)

    junior.token("pat@example.com", admin=True)

    assert SPENT in Visitor(local.url).use(link, email="sam@example.com").text
    assert "admin" not in junior.serve("--no-worker").stderr
    behind_https = Visitor(public.url)
    behind_https.headers["Origin"] = "https://junior.example.com"
    cookie = behind_https.use(link_for(junior, public, "pat@example.com")).headers.get_list("Set-Cookie")[0]
    assert re.fullmatch(r"__Host-junior_login=\S+; HttpOnly; Max-Age=1209600; Path=/; SameSite=lax; Secure", cookie)


@on_sqlite
def test_the_commands_log_a_person_in_and_out(shared):
    junior, email, visitor = shared.deployment, new_email(), Visitor(shared.server.url)
    link = junior.run("login", email.upper(), "--admin", JUNIOR_BASE_URL=shared.server.url).stdout.strip()
    unused = link_for(junior, shared.server, email)

    assert all(f"Log in as {email}?" in visitor.get(link).text for _ in range(2))
    assert not visitor.is_in
    cookie = visitor.use(link).headers.get_list("Set-Cookie")[0]
    assert re.fullmatch(r"junior_login=\S+; HttpOnly; Max-Age=1209600; Path=/; SameSite=lax", cookie)
    assert (visitor.get("/api/people").status_code, visitor.get("/api/tokens").json()["items"]) == (200, [])

    assert "Browsers logged out: 1." in junior.run("logout", email).stdout
    assert (visitor.is_in, SPENT in visitor.use(unused).text) == (False, True)
    assert "is not an email address" in junior.run("login", "pat").stderr


def test_a_link_works_once_however_many_race_for_it(shared):
    link = link_for(shared.deployment, shared.server, new_email())

    with ThreadPoolExecutor() as pool:
        statuses = pool.map(lambda _: Visitor(shared.server.url).use(link).status_code, range(4))

    assert sorted(statuses) == [303, 400, 400, 400]


@on_sqlite
def test_links_and_logins_lapse(shared):
    link = link_for(shared.deployment, shared.server, new_email())
    visitor = logged_in(shared.deployment, shared.server, new_email())

    lapse(shared.deployment, LoginLinkRecord, link.partition("=")[2])
    lapse(shared.deployment, LoginRecord, visitor.cookies["junior_login"])

    assert (SPENT in visitor.use(link).text, visitor.is_in) == (True, False)
    assert all(SPENT in visitor.get(f"/login/link{query}").text for query in ("", "?code=%00%ff", "?code=a&code=b"))


@on_sqlite
@pytest.mark.parametrize(
    ("asked", "landing"),
    [("/settings?scope=team&limit=5", "/settings?scope=team&limit=5")]
    + [
        (odd, "/conversations") for odd in ("//example.com", "/\\example.com", "/\t/example.com", "https://example.com")
    ],
)
def test_a_login_returns_only_to_a_page_of_juniors(shared, asked, landing):
    visitor = Visitor(shared.server.url)
    if asked == landing:
        assert "junior login" in visitor.get(asked, follow_redirects=True).text
    else:
        visitor.get("/login", params={"next": asked})

    assert visitor.use(link_for(shared.deployment, shared.server, new_email())).headers["Location"] == landing
    assert visitor.get("/login", params={"next": asked}).headers["Location"] == landing


@on_sqlite
def test_a_write_by_cookie_must_come_from_juniors_own_pages(shared):
    url, email = shared.server.url, new_email()
    visitor = logged_in(shared.deployment, shared.server, email)
    del visitor.headers["Origin"]
    elsewhere = [
        {},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site", "Origin": url},
    ]

    for path in ("/api/tokens", "/settings", "/logout", "/login/link"):
        assert [visitor.post(path, headers=headers).status_code for headers in elsewhere] == [403] * 4, path

    assert visitor.get("/api/tokens").json() == {"items": []}
    by_token = {"Authorization": f"Bearer {shared.deployment.token(email)}"}
    for headers in ({"Origin": url}, {"Sec-Fetch-Site": "same-origin"}, by_token):
        assert visitor.post("/api/tokens", headers=headers).status_code == 201


@on_sqlite
def test_a_cookie_reads_files_and_the_stream_until_it_is_logged_out(shared, model):
    email = new_email()
    visitor, client = logged_in(shared.deployment, shared.server, email), shared.client(email)
    conversation_id = client.create("private")
    path, copied = (
        f"/api/conversations/{conversation_id}",
        {"Cookie": f"junior_login={visitor.cookies['junior_login']}"},
    )
    file_id = visitor.post(f"{path}/files?name=a.txt", content=b"Notes").json()["fileId"]
    assert visitor.get(f"{path}/files/{file_id}").content == b"Notes"
    model.otherwise = "Done."

    with visitor.stream("GET", f"{path}/events") as stream:
        assert stream.status_code == 200
        assert visitor.post("/logout").status_code == 303
        client.ask(conversation_id, "After the logout")
        assert "After the logout" not in stream.read().decode()

    assert visitor.get(path, headers=copied | {"Accept": "*/*"}).json()["code"] == "unauthenticated"


@on_sqlite
def test_a_browser_gets_its_refusals_as_pages_and_a_program_as_problems(shared):
    visitor = logged_in(shared.deployment, shared.server, new_email())
    missing, late = visitor.get("/nowhere"), Visitor(shared.server.url).post("/settings", data={"name": "CI"})

    assert (missing.status_code, "There is no page at this address." in missing.text) == (404, True)
    assert (late.status_code, "Nothing was saved." in late.text) == (401, True)
    assert httpx2.get(f"{shared.server.url}/nowhere", trust_env=False).json()["code"] == "not_found"
    assert shared.client().http.post("/settings/tokens/none/revoke").headers["Content-Type"].startswith("text/html")
