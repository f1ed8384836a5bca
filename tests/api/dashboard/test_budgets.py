"""The Overview's budgets, and a held Turn's page, in a real browser."""

import sqlalchemy as sa
from playwright.sync_api import expect

from junior.agent import app
from junior.store.access import TERMINAL
from junior.store.budgets import ledger
from junior.store.budgets.subjects import Subject
from junior.store.db import Database
from junior.store.people import people
from junior_api.dashboard import budgets
from tests.budgets.company import POLICY, Company


def test_an_admin_is_warned_and_raises_a_budget_and_the_waiting_page_goes_on(
    sqlite_deployment, model, slack, accessible, browser
):
    junior = Company(sqlite_deployment, model, slack, POLICY).serve()
    junior.spend(junior.person("sam"), dollars=170)
    conversation = junior.hold_pat()
    waiting = browser.open(f"{junior.server.url}/conversations/{conversation}", junior.pat.token)
    expect(waiting.locator("#at-work")).to_contain_text("A Turn waits for a budget")
    accessible(waiting)
    own = junior.pat.http.get("/overview?whose=sam@example.com").text
    assert ("Holds 1 Turn" in own, "$170.00" in own, "New limit" in own) == (True, False, False)
    assert junior.pat.http.post("/overview", data={"subject": "nobody"}).status_code == 403

    page = browser.open(f"{junior.server.url}/overview", junior.admin.token, viewport={"width": 390, "height": 800})
    expect(page.get_by_role("status")).to_contain_text(
        "Budgets used up: 1. Budgets at 80% or more: 1. Turns that wait: 1."
    )
    row = page.locator("#budgets tbody tr").first
    expect(row).to_contain_text("Holds 1 Turn")
    browser.excuse("422")
    row.get_by_role("textbox").fill("100")
    row.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text(
        "Nothing was raised. Expected more than the present 20,000 tokens"
    )
    accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for width in (800, 1200):  # the card would cut off what does not fit
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("#budgets").evaluate("card => card.scrollWidth - card.clientWidth") == 0
    model.script("Hello again.")
    row.get_by_role("textbox").fill("30,000")
    row.get_by_role("button").click()

    expect(row).to_contain_text("of 30,000 tokens a day Raised")
    expect(waiting.get_by_text("Hello again.")).to_be_visible()
    page.get_by_role("searchbox", name="Whose budgets").fill("<b>nobody")
    page.get_by_role("button", name="Find").click()
    expect(page.get_by_role("alert")).to_contain_text("Junior has met no '<b>nobody'")


def test_a_thousand_people_take_no_more_queries_than_twenty(tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/policy.yaml").write_text(POLICY)
    monkeypatch.chdir(tmp_path)
    queries = []

    def queries_with(session, count):
        for number in range(count):
            person = people.with_email(session, f"{number}@example.com")
            ledger.add(session, [Subject("person", person.person_id)], "UTC", tokens=100)
        queries.clear()
        view = budgets.load(session, TERMINAL, "UTC", "")
        assert len(view.shown) + view.left_out > 2 * count
        return len(queries)

    with Database.open(f"sqlite:///{tmp_path / 'junior.db'}", app.policy()) as database:
        sa.event.listen(database.engine, "before_cursor_execute", lambda *_: queries.append(1))
        assert database.transact(queries_with, 20) == database.transact(queries_with, 1_000)
