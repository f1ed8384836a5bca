"""The People and Audit pages."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from junior.store import audit
from junior.store.db import rows
from junior.store.people import people
from tests.api.dashboard.reading import accepted, words
from tests.api.dashboard.visitors import link_for, logged_in, new_email

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"])

NAME = "<img src=x> Kim"


def person(shared):
    email = new_email()
    shared.client(email)
    found = shared.deployment.database.transact(
        lambda session: rows.update(session, people.find(session, email), name=NAME)
    )
    return email, found.person_id


def admins_page(shared, browser, **options):
    page = browser.open(link_for(shared.deployment, shared.server, new_email(), admin=True), **options)
    page.get_by_role("button", name="Log in").click()
    return page


def test_an_admin_promotes_disables_and_enables_in_a_browser(shared, browser, accessible):
    (email, _), page = person(shared), admins_page(shared, browser)
    page.get_by_role("link", name="People").click()
    page.get_by_label("Name or address").fill(email.upper())
    page.get_by_role("button", name="Search").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody b")).to_have_text(NAME)

    for change, outcome in [
        ("Promote", "is an admin."),
        ("Demote", "is enabled, and not an admin."),
        ("Disable", "is disabled. Ended: 1 token."),
        ("Enable", "is enabled, and not an admin."),
    ]:
        page.get_by_role("button", name=f"{change} {email}").click()
        if change == "Enable":
            accessible(page)
        page.get_by_role("dialog").get_by_role("button", name=change).click()
        expect(page.get_by_role("status")).to_have_text(f"{email} {outcome}")
        expect(page.get_by_role("button", name=f"{change} {email}")).to_have_count(0)

    browser.excuse("status of 404")
    page.get_by_label("Address to disable").fill(f"x{email}")
    page.get_by_role("button", name="Disable this address").click()
    expect(page.get_by_role("status")).to_contain_text(f"Did you mean {email}? Nothing was changed.")
    accessible(page)
    page.get_by_role("button", name="Disable it anyway").click()
    expect(page.get_by_role("status")).to_have_text(f"x{email} is disabled. They had nothing to end.")


def test_an_admin_filters_pages_and_downloads_the_log_on_a_phone(shared, browser, accessible):
    email, person_id = person(shared)

    def fill(session):
        for verdict in ["allow"] * 51 + ["deny"]:
            audit.add(session, "outside.write", person_id, tool="bash", host="<b>api.example</b>", verdict=verdict)

    shared.deployment.database.transact(fill)
    page = admins_page(shared, browser, viewport={"width": 360, "height": 740})
    page.get_by_role("link", name="Audit", exact=True).click()
    page.get_by_label("Person").fill(email)
    page.get_by_label("Verdict").select_option("allow")
    page.get_by_label("From").fill(f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d}")
    page.get_by_role("button", name="Filter").click()
    page.get_by_role("link", name="Older").click()

    expect(page.locator("tbody tr")).to_have_count(1)
    for text in (NAME, email, "<b>api.example</b>"):
        expect(page.locator("tbody tr")).to_contain_text(text)
    accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 800, "height": 740})
    assert page.locator("table").evaluate("table => table.offsetWidth <= table.parentElement.offsetWidth")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    lines = download.value.path().read_text("utf-8").splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == ["allow"] * 51


def test_the_pages_are_for_admins_and_say_why_they_refuse(shared):
    email, (other, _) = new_email(), person(shared)
    shared.client(admin=True)
    visitor = logged_in(shared.deployment, shared.server, email, admin=True)

    assert "Junior knows nobody as 'x@y'" in words(visitor.get("/audit?person=x@y"), 422)
    assert "since: expected" in words(visitor.get("/audit?since=monday"), 422)
    assert "change: expected" in words(visitor.post("/people", data={"person": other, "change": "fire"}), 422)
    assert accepted(visitor.post("/people", data={"person": email, "change": "demote"})) == "/settings"

    assert 'href="/people"' not in visitor.get("/settings").text
    for path in ("/people", "/audit", "/audit?since=monday"):
        assert other not in words(visitor.get(path), 403)
    for typed in (other, f"x{other}"):
        assert other not in words(visitor.post("/people", data={"person": typed, "change": "disable"}), 403)
