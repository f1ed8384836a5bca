"""The status line on a Conversation's page, in a real browser."""

from playwright.sync_api import expect

from junior.testing.model import Call, Hold
from tests.support import held_shell


def test_the_line_follows_the_work_and_leaves_stop_in_focus(sqlite_deployment, model, browser, accessible):
    sqlite_deployment.write("app/tools/shell.py", held_shell.SOURCE)
    server = sqlite_deployment.serve()
    pat = sqlite_deployment.client(server)
    model.script(Call("bash", {"command": "pytest -q tests/test_cart.py <b>in.txt"}), thinking := Hold("Green."))
    pat.send(conversation_id := pat.create(), "Run the cart's tests.")
    page = browser.open(f"{server.url}/conversations/{conversation_id}", pat.token)
    line, stop = page.locator("#status-line"), page.get_by_role("button", name="Stop")
    expect(line).to_contain_text("Running pytest -q tests/test_cart.py <b>in.txt")
    accessible(page)
    stop.focus()
    held_shell.release(sqlite_deployment, conversation_id)
    expect(line).to_contain_text("Thinking")
    expect(stop).to_be_focused()
    thinking.release()
    expect(page.get_by_role("log")).to_contain_text("Green.")
    expect(line).to_have_count(0)
