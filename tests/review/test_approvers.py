"""Calls that the policy has other people approve, on a Junior without Slack: the API, the terminal and the pages."""

import json
import re

import pytest
from playwright.sync_api import expect

from junior.contract import AlertRecord, ReviewItemPage
from junior.store.db import rows
from junior.store.tables import AlertRow
from junior.testing import waiting
from junior.testing.deployment import Deployment, Shared
from junior.testing.model import Call, Say
from tests.api.dashboard.conftest import accessible, browser, chromium  # noqa: F401
from tests.contract.test_doc_examples import examples
from tests.support import server_logs

TOOLS = """
from junior import tool

@tool
def pay(amount: int) -> str:
    return f"Paid {amount}."

solo, typo, ship, wipe = (tool(name=name)(pay.function) for name in ("solo", "typo", "ship", "wipe"))
"""
POLICY = """
groups:
  finance: [pat@example.com, Fay@example.com]
tools:
  pay: {approvers: [finance]}
  solo: {approvers: [pat@example.com]}
  typo: {approvers: [fya@example.com]}
  ship: {approvers: [admins]}
  wipe: {verdict: ask}
"""
SECRET, SAID = "The merger with Initech", "Invoice 12 is <b>due</b> today."
APPROVE, REFUSE = {"decision": "Approve"}, {"decision": "Refuse"}


@pytest.fixture(scope="module")
def served(model_server, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("approvers"), model_server.settings) as deployment:
        deployment.write("app/tools/money.py", TOOLS)
        deployment.write("app/policy.yaml", POLICY)
        yield Shared(deployment, deployment.serve())


@pytest.fixture
def junior(served, model):
    model.fast_reply, model.otherwise = SECRET, f"{SECRET} is settled."
    with server_logs.clean(served.server):
        yield served


@pytest.fixture
def people(junior):
    """The asker, the approver, a bystander and an admin."""
    return [junior.client(f"{name}@example.com", admin=name == "root") for name in ("pat", "fay", "sam", "root")]


def ask(client, model, tool="pay", visibility="private"):
    model.script(Say(SAID, calls=[Call(tool, {"amount": 47110815042})]))
    here = client.create(visibility)
    assert client.ask(here, SECRET).status == "paused"
    [item] = client.fetch(ReviewItemPage, f"/api/review-items?conversationId={here}").items
    return item


def views(client, item):
    def lists(view):
        return item.id in client.http.get("/api/review-items", params={"view": view}).text

    return [view for view in ("open", "mine", "closed", "redacted") if lists(view)]


def test_an_approver_gets_the_call_and_nothing_else_of_a_private_conversation(people, model):
    pat, fay, sam, _ = people
    item = ask(pat, model)
    here, seen = item.conversation_id, fay.review_item(item.id)
    assert seen.question == 'pay {\n  "amount": 47110815042\n}\n\nThe rule tools.pay.approvers has finance approve it.'
    assert ([each.email for each in seen.askers], seen.approval.agent_said) == (["pat@example.com"], SAID)
    assert (seen.may_approve, item.may_approve) == (True, None)
    assert [views(each, item) for each in people] == [["open"], ["open", "mine"], [], ["redacted"]]
    assert sam.try_review(item.id, "answer", APPROVE).status_code == 404
    own = pat.try_review(item.id, "answer", APPROVE)
    assert own.status_code == 403
    assert "The rule tools.pay.approvers has finance approve this call" in own.text

    assert fay.try_review(item.id, "take").status_code == 200
    assert fay.try_review(item.id, "answer", APPROVE).status_code == 200
    pat.wait_for_turns(here, "completed")
    assert "Paid 47110815042." in model.requests[-1].parts[-1]
    assert [views(each, item) for each in people] == [["closed"], ["closed"], [], []]
    assert fay.http.get(f"/api/conversations/{here}/messages").status_code == 403
    for path in ("/api/review-items", "/api/conversations", f"/review/{item.id}", f"/conversations/{here}"):
        assert SECRET not in fay.http.get(path).text


@pytest.mark.parametrize("tool", ["pay", "wipe"])
def test_an_admin_may_refuse_a_private_call_and_never_reads_it(people, model, tool):
    pat, _, sam, root = people
    item = ask(pat, model, tool)
    assert sam.http.get("/api/review-items?view=redacted").status_code == 403
    assert root.try_review(item.id, "answer", APPROVE).status_code == 404
    answers = [
        *map(root.http.get, ("/api/review-items?view=redacted", f"/api/review-items/{item.id}", f"/review/{item.id}")),
        root.try_review(item.id, "answer", REFUSE),
    ]
    for answer in answers:
        assert f"Run {tool}?" in answer.text
        assert not any(word in answer.text for word in ("47110815042", "Invoice", SECRET))
    pat.wait_for_turns(item.conversation_id, "completed")
    assert 'status="refused"' in model.requests[-1].parts[-1]


def test_a_call_that_only_its_asker_could_approve_is_refused_at_once(people, model):
    pat, here = people[0], people[0].create()
    model.script(Say(calls=[Call("solo", {"amount": 1})]))
    assert pat.ask(here, "Pay.").status == "completed"
    [notice] = [each.text for each in pat.messages(here) if each.role == "system"]
    assert "tools.solo.approvers" in notice
    assert notice.endswith("Nobody can, since the only one there is the person who asked.")


def test_the_asker_hears_of_an_approver_who_is_unknown_and_no_alert_stays_due(junior, people, model):
    pat = people[0]
    item = ask(pat, model, "typo")
    warning = "This call needs the approval of fya@example.com, and I know nobody there"
    waiting.until(lambda: pat.messages(item.conversation_id)[-1].text.startswith(warning), "the warning")
    database = junior.deployment.database
    waiting.until(lambda: not database.transact(rows.where, AlertRecord, AlertRow.due_at.is_not(None)), "no due alert")
    assert junior.client("fya@example.com").try_review(item.id, "answer", APPROVE).status_code == 200
    pat.wait_for_turns(item.conversation_id, "completed")


def test_the_terminal_approves_as_an_admin_and_is_not_shown_the_reply(junior, people, model):
    pat, run = people[0], junior.deployment.run
    for_admins, for_finance = ask(pat, model, "ship"), ask(pat, model)
    listed = run("review").stdout
    assert f"nobody has checked: {SAID}\n  Asked by pat@example.com\n  Waits for admins\n  To decide:" in listed
    assert for_finance.id not in listed
    approved, refused = run("review", "approve", for_admins.id), run("review", "refuse", "--json", for_finance.id)
    assert (approved.returncode, approved.stdout) == (0, "")
    assert json.loads(refused.stdout)["redacted"]
    assert "47110815042" not in refused.stdout
    for item in (for_admins, for_finance):
        pat.wait_for_turns(item.conversation_id, "completed")


def test_the_terminal_is_told_who_must_approve_its_own_call(junior, people, model):
    model.script(Call("ship", {"amount": 1}))
    said = junior.deployment.run("chat", "-p", "Ship.").stderr
    item_id = re.search(r"Asked by the terminal\n  Waits for admins\n  To withdraw: junior review refuse (\w+)", said)[
        1
    ]
    assert "tools.ship.approvers" in junior.deployment.run("review", "approve", item_id).stderr
    assert people[3].try_review(item_id, "answer", APPROVE).status_code == 200
    people[3].wait_for_turns(people[3].review_item(item_id).conversation_id, "completed")


def test_the_guides_example_names_an_approver(tmp_path):
    policy, command = examples("how-to/approvers.md", "yaml", "sh")
    with Deployment(tmp_path, {}) as deployment:
        deployment.write("app/tools/money.py", TOOLS.replace("pay", "refund"))
        deployment.write("app/policy.yaml", policy)
        assert "Other people's calls under tools.refund." in deployment.run(*command.split()[1:]).stdout


def test_each_person_has_their_own_buttons_in_a_browser(junior, people, model, browser, accessible):  # noqa: F811
    pat = people[0]
    approved, withdrawn, refused = (ask(pat, model) for _ in range(3))
    asker, approver, _, admin = (browser.open(f"{junior.server.url}/conversations", each.token) for each in people)

    approver.get_by_role("link", name="Review 3").click()
    approver.locator(f'a[href="/review/{approved.id}"]').click()
    expect(approver.locator("main")).to_contain_text(f"The agent's own words, which nobody has checked{SAID}")
    expect(approver.locator(".facts")).to_contain_text("Asked bypat@example.com")
    expect(approver.locator('main a[href^="/conversations"]')).to_have_count(0)
    accessible(approver)
    approver.get_by_role("button", name="Approve").click()
    expect(approver.get_by_role("status")).to_contain_text("Approved by fay@example.com")

    asker.goto(f"/review/{withdrawn.id}")
    expect(asker.get_by_role("status")).to_contain_text("needs the approval of finance")
    expect(asker.locator("main button")).to_have_text(["Withdraw"])
    asker.get_by_role("button", name="Withdraw").click()
    expect(asker.get_by_role("status")).to_contain_text("Withdrawn by pat@example.com")

    admin.goto("/review")
    admin.get_by_role("link", name="Private").click()
    admin.locator(f'a[href="/review/{refused.id}"]').click()
    expect(admin.locator("main button")).to_have_text(["Refuse"])
    admin.get_by_role("button", name="Refuse").click()
    expect(admin.get_by_role("status")).to_contain_text("Refused by root@example.com")
    for item in (approved, withdrawn, refused):
        pat.wait_for_turns(item.conversation_id, "completed")
