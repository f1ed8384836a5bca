"""The consent page in a real browser. tests/mcp_server/ has its rules."""

import contextlib

import pytest
from playwright.sync_api import expect
from yarl import URL

from tests.api.dashboard import visitors
from tests.mcp_server.clients import SignIn


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_person_logs_in_grants_reading_and_is_sent_to_the_client(shared, chromium, browser, accessible):
    url = shared.server.url
    # The same server under another name is another origin, to which the page's policy must let the form lead.
    client = SignIn(url, "Editor", url.replace("127.0.0.1", "localhost") + "/health")
    with contextlib.closing(chromium[0].new_context(base_url=url)) as context:
        page = context.new_page()
        page.goto(client.page())
        page.goto(visitors.link_for(shared.deployment, shared.server, visitors.new_email()))
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("heading")).to_have_text("Let “Editor” use Junior as you?")
        accessible(page)
        page.get_by_label("Only read").check()
        with page.expect_request(lambda request: request.url.startswith(client.redirect_uri)) as returned:
            page.get_by_role("button", name="Allow").click()

        assert client.exchange(URL(returned.value.url).query["code"]).json()["scope"] == "read"
        page = context.new_page()
        page.goto("/settings")
        expect(page.locator("#tokens .entry")).to_contain_text("Editor MCP client Read only")
        page.goto(client.page(response_type="token"))
        accessible(page)
