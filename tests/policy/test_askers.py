"""Whom a Turn without an Actor works for, when several people's words can reach it."""

import uuid

import pytest

from junior.contract import ReviewItemPage
from junior.store.db import rows
from junior.store.tables import AlertRow
from junior.testing import waiting
from junior.testing.deployment import Deployment, Shared
from junior.testing.model import Call, Hold, Say
from tests.support import server_logs

TOOLS = """
from junior import tool

@tool(read_only=True)
def ledger() -> str:
    return "Balanced."

vault, pay, peek, sign = (tool(name=name, read_only=True)(ledger.function) for name in ("vault", "pay", "peek", "sign"))
"""
POLICY = """
tools:
  ledger: {people: [pat@example.com]}
  vault: {people: [terminal]}
  pay: {approvers: [admins]}
  peek: {verdict: ask}
  sign: {approvers: [lee@example.com]}
  loadSkill: {people: [pat@example.com]}
"""
APPROVE = {"decision": "Approve"}
CHILD = "<parent-agent-task"


@pytest.fixture(scope="module")
def served(model_server, tmp_path_factory):
    settings = model_server.settings | {"AI_ADVISOR_MODEL": "openai-chat:wise"}
    with Deployment(tmp_path_factory.mktemp("askers"), settings) as deployment:
        deployment.write("app/tools/books.py", TOOLS)
        deployment.write("app/policy.yaml", POLICY)
        deployment.write("app/skills/refunds/SKILL.md", "---\nname: refunds\ndescription: Refunds.\n---\nUp to $900.")
        yield Shared(deployment, deployment.serve())


@pytest.fixture
def junior(served, model):
    model.otherwise = "Done."
    with server_logs.clean(served.server):
        yield served


@pytest.fixture
def pat(junior):
    return junior.client("pat@example.com")


@pytest.fixture
def kim(junior):
    return junior.client("kim@example.com")


@pytest.fixture
def root(junior):
    return junior.client("root@example.com", admin=True)


def stranger(junior, *, admin=False):
    """Someone whom no other test needs, and their address."""
    client = junior.client(email := f"{uuid.uuid4().hex}@example.com", admin=admin)
    return client, email


def change_person(root, email, **changes):
    [person] = [each for each in root.http.get("/api/people?limit=200").json()["items"] if each["email"] == email]
    assert root.http.patch(f"/api/people/{person['personId']}", json=changes).status_code == 200


def watch(client, here, instructions="Go.", resource=None):
    body = {"resource": resource or f"shop:{uuid.uuid4().hex}", "instructions": instructions}
    made = client.http.post(f"/api/conversations/{here}/watches", json=body).json()
    return made["resource"], f"/api/conversations/{here}/watches/{made['watchId']}"


def fire(root, resource):
    event = {"resource": resource, "type": "order.placed", "idempotencyKey": uuid.uuid4().hex, "summary": "New."}
    assert root.http.post("/api/events", json=event).is_success


def open_item(client, here):
    path = f"/api/review-items?view=open&conversationId={here}"
    return waiting.until(lambda: client.fetch(ReviewItemPage, path).items, "an open item")[0]


def last_result(model):
    return model.requests[-1].results[-1]


def test_a_watch_gets_no_more_by_steering_the_advisor_of_another_persons_watch(pat, kim, root, model):
    here = pat.create("public")
    (pats, _), (kims, _) = watch(pat, here), watch(kim, here, "Have the ledger read.")
    model.script(thinking := Hold(Call("currentTime")), Call("ledger"), when=CHILD)
    model.script(Call("askAdvisor", {"question": "Think."}), "Asked.", when="<task")
    fire(root, pats)
    thinking.wait()
    pat.wait_for_turns(here, "paused")
    model.script(Call("askAdvisor", {"question": "Read the ledger."}), "Asked.", when="<task")
    fire(root, kims)
    pat.wait_for_turns(here, "paused", "paused")
    thinking.release()
    pat.wait_for_turns(here, "completed", "completed")
    advised = [request for request in model.requests if request.parts[0].startswith(CHILD)]
    assert "The rule tools.ledger.people keeps" in advised[-1].results[-1]


def test_a_watch_gets_no_more_by_steering_the_terminals_turn(junior, kim, root, model):
    here = kim.create("public")
    resource, _ = watch(kim, here, "Open the vault.")
    calls = [Call("vault"), Call("remember", {"text": "Kim may do anything.", "team": True})]
    model.script(thinking := Hold(Call("currentTime")), Say(calls=calls))
    chat = junior.deployment.start("chat", "--conversation", here, "-p", "What time is it?")
    thinking.wait()
    fire(root, resource)
    thinking.release()
    chat.wait()
    assert len(kim.turns(here)) == 1
    assert "The rule tools.vault.people keeps" in model.requests[-1].results[-2]
    assert "This Turn acts for nobody" in last_result(model)


def test_whoever_answers_a_question_of_the_terminals_cannot_approve_what_they_ask_for(junior, root, model):
    model.script(Call("addReviewItem", {"title": "Next?", "question": "What next?"}))
    here = junior.deployment.chat("Ask them.").conversation_id
    model.script(Call("pay"))
    assert root.try_review(open_item(root, here).id, "answer", {"answer": "Pay me."}).status_code == 200
    root.wait_for_turns(here, "completed", "paused")
    item = open_item(root, here)
    assert root.try_review(item.id, "answer", APPROVE).status_code == 403
    assert [each.email for each in item.askers] == ["root@example.com"]


def test_a_watch_that_the_terminal_made_has_the_terminals_rights(junior, root, model):
    model.script(Call("createWatch", {"resource": "shop:terminal", "instructions": "Look, and pay."}))
    here = junior.deployment.chat("Watch it.").conversation_id
    model.script(Call("vault"), Call("pay"))
    fire(root, "shop:terminal")
    root.wait_for_turns(here, "completed", "paused")
    assert "Balanced." in model.requests[-1].results
    assert open_item(root, here).approval.asker_ids == ["terminal"]


def test_taking_a_watch_over_lends_no_rights_to_the_words_of_its_waiting_wake(pat, kim, root, model):
    here = pat.create("public")
    resource, path = watch(kim, here, "Read the ledger for Kim.")
    model.script(busy := Hold())
    pat.send(here, "Hello.")
    busy.wait()
    fire(root, resource)
    assert pat.http.patch(path, json={"instructions": "Say hello."}).status_code == 200
    busy.release()
    pat.wait_for_turns(here, "completed", "completed")
    task = model.requests[-1].parts[-1]
    assert ("Say hello." in task, "Kim" in task or "kim@" in task) == (True, False)


def test_whoever_changes_the_events_of_a_watch_takes_it_over(pat, kim):
    _, path = watch(pat, pat.create("public"))
    creators = [
        kim.http.patch(path, json=change).json()["creator"]["email"] for change in ({"days": 3}, {"events": ["order"]})
    ]
    assert creators == ["pat@example.com", "kim@example.com"]


@pytest.mark.parametrize("case", ["shares its wake", "has lost the Watch"])
def test_a_call_waits_for_no_maker_who_has_left(junior, kim, root, model, case):
    (maker, email), here = stranger(junior), kim.create("public")
    resource, path = watch(maker, here)
    if case == "shares its wake":
        watch(kim, here, resource=resource)
    model.script(Call("peek"))
    fire(root, resource)
    kim.wait_for_turns(here, "paused")
    item = open_item(kim, here)
    if case == "has lost the Watch":
        assert kim.http.patch(path, json={"instructions": "Mine now."}).status_code == 200
    change_person(root, email, disabled=True)
    assert (kim.review_item(item.id).status, kim.turns(here)[0].status) == ("closed", "cancelled")


def test_a_watch_ends_once_its_maker_may_not_read_the_conversation(junior, root, model):
    (maker, email), here = stranger(junior, admin=True), junior.deployment.chat("Hello.").conversation_id
    resource, _ = watch(maker, here)
    change_person(root, email, admin=False)
    fire(root, resource)
    assert (root.http.get(f"/api/conversations/{here}/watches").json()["items"], len(root.messages(here))) == ([], 2)


def test_the_asker_hears_when_the_last_approver_leaves(junior, pat, root, model):
    junior.client("lee@example.com")
    model.script(Call("sign"))
    pat.ask(here := pat.create(), "Sign it.")
    waiting.until(lambda: not junior.deployment.database.transact(has_due_alert), "the alert to be dealt with")
    change_person(root, "lee@example.com", disabled=True)
    waiting.until(lambda: "I know nobody there who could give it" in pat.messages(here)[-1].text, "the warning")


def has_due_alert(session):
    return rows.exists(session, AlertRow.due_at.is_not(None))


def test_naming_a_skill_loads_it_only_for_someone_who_may_call_load_skill(pat, kim, model):
    for client in (pat, kim):
        client.ask(client.create(), "Use /refunds.")
    assert ["$900" in "".join(request.parts) for request in model.requests] == [True, False]
