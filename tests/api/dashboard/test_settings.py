"""The Settings page, and the routes for one's own tokens."""

import re

import pytest
from playwright.sync_api import expect

from junior.store.access import Caller
from junior.store.people import people
from junior.tools.memory import memory
from tests.api.dashboard.visitors import link_for, logged_in, new_email

TOKEN = r"jr_[\w-]{43}"

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


def remember(shared, email, text):
    conversation_id = shared.client(email).create("private")

    def write(session):
        caller = Caller(people.with_email(session, email).person_id, admin=False)
        return memory.remember(session, caller, conversation_id, "person", text).memory_id

    return shared.deployment.database.transact(write)


def test_tokens_come_a_page_at_a_time(shared):
    visitor = logged_in(shared.deployment, shared.server, new_email())
    for name in "abc":
        visitor.post("/api/tokens", json={"name": name}).raise_for_status()

    first = visitor.get("/api/tokens", params={"limit": 2}).json()
    last = visitor.get("/api/tokens", params={"cursor": first["nextCursor"]}).json()

    assert [[each["name"] for each in page["items"]] for page in (first, last)] == [["c", "b"], ["a"]]
    assert "nextCursor" not in last


def test_a_token_is_shown_once_and_works_until_it_is_revoked(shared):
    visitor = logged_in(shared.deployment, shared.server, new_email())

    [token] = re.findall(TOKEN, visitor.post("/settings", data={"name": " <b>CI</b>\0 "}).text)

    page, bearer = visitor.get("/settings").text, {"Authorization": f"Bearer {token}", "Accept": "*/*"}
    assert (token in page, "&lt;b&gt;CI" in page, "<b>" in page) == (False, True, False)
    [listed] = visitor.get("/api/tokens", headers=bearer).json()["items"]
    assert shared.client(admin=True).http.delete(f"/api/tokens/{listed['tokenId']}").status_code == 404
    assert visitor.post(f"/settings/tokens/{listed['tokenId']}/revoke").status_code == 303
    assert visitor.get("/api/tokens", headers=bearer).status_code == 401


@on_sqlite
def test_a_refused_form_keeps_what_was_typed(shared):
    visitor = logged_in(shared.deployment, shared.server, new_email())

    for fields, status, cause in [({"name": "x" * 101}, 422, "at most 100"), ({"admin": "on"}, 403, "Only an admin")]:
        fields = {"name": "Deploys"} | fields
        page = visitor.post("/settings", data=fields)
        assert (page.status_code, cause in page.text, f'value="{fields["name"]}"' in page.text) == (status, True, True)

    assert visitor.get("/api/tokens").json()["items"] == []


def test_an_admins_token_makes_its_persons_browser_an_admins_until_it_is_revoked(shared):
    email = new_email()
    visitor, weak = logged_in(shared.deployment, shared.server, email), shared.client(email).http
    shared.client(email, admin=True)
    [held] = [f"/api/tokens/{each['tokenId']}" for each in weak.get("/api/tokens").json()["items"] if each["admin"]]

    assert (weak.post("/api/tokens", json={"admin": True}).status_code, weak.delete(held).status_code) == (403, 403)
    assert "you will no longer be an admin" in visitor.get("/settings").text
    assert visitor.delete(held).status_code == 204
    assert visitor.post("/api/tokens", json={"admin": True}).status_code == 403


@on_sqlite
def test_memories_are_their_persons_alone_and_logging_out_everywhere_spares_others(shared):
    email = new_email()
    forget = f"/settings/memories/{remember(shared, email, 'Prefers tea')}/forget"
    own, phone, other = (logged_in(shared.deployment, shared.server, each) for each in (email, email, new_email()))

    assert ["Prefers tea" in each.get("/settings").text for each in (own, other)] == [True, False]
    assert [each.post(forget).status_code for each in (other, own)] == [404, 303]
    assert "Prefers tea" not in own.get("/settings").text
    own.post("/settings/logout")
    assert [each.is_in for each in (own, phone, other)] == [False, False, True]


@pytest.fixture
def link(shared):
    email = new_email()
    remember(shared, email, "Prefers tea")
    return link_for(shared.deployment, shared.server, email)


@on_sqlite
def test_in_a_browser_a_person_logs_in_tidies_up_and_logs_out(shared, link, browser, accessible):
    page = browser.open(f"{shared.server.url}/settings")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    accessible(page)

    page.goto(link)
    page.get_by_role("button", name="Log in").click()
    page.get_by_label("What is the new token for?").fill("Deploys")
    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile(TOKEN))
    accessible(page)
    page.reload()
    expect(page.get_by_role("button", name="Revoke “Deploys”")).to_have_count(1)
    page.get_by_role("button", name="Forget this memory").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Nothing yet.")).to_be_visible()
    assert page.evaluate("document.cookie") == ""

    page.get_by_role("banner").get_by_role("button", name="Log out").click()
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
