"""The review desk's pages."""

import uuid

import pytest
from playwright.sync_api import expect

from junior.testing.model import Call, Say
from tests.api.dashboard.reading import accepted, fields, words

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"])

FIELDS = [{"id": "choice", "label": "Choice", "options": ["Ship", "<b>Hold</b>"]}, {"id": "action", "label": "Why"}]
ANSWER = {"action": "answer", "values.choice": "Ship", "values.action": "It is <ready>."}


@pytest.fixture
def pat(shared):
    return shared.client()


@pytest.fixture
def sam(shared):
    return shared.client("sam@example.com")


def raised(client, model, call=None, visibility="public"):
    model.script(Say(calls=[call or Call("addReviewItem", {"title": f"<i>{uuid.uuid4()}", "fields": FIELDS})]))
    model.otherwise = "Done."
    here = client.create(visibility)
    client.ask(here, "Go on.")
    [item] = client.http.get("/api/review-items", params={"conversationId": here}).json()["items"]
    return client.review_item(item["id"]), f"/review/{item['id']}"


def views(client, item):
    return [view for view in ("open", "mine", "closed") if item.id in client.http.get(f"/review?view={view}").text]


def test_an_item_is_taken_and_answered_in_a_browser(shared, pat, model, browser, accessible):
    item, _ = raised(pat, model)
    page = browser.open(f"{shared.server.url}/review", pat.token)

    page.get_by_role("link", name=item.title).click()
    page.get_by_label("Why").fill("Two\nlines")
    page.get_by_role("button", name="Take").click()
    expect(page.get_by_text("Taken by pat@example.com")).to_be_visible()
    assert views(pat, item) == ["open", "mine"]
    accessible(page)
    expect(page.get_by_label("Why")).to_have_value("Two\nlines")
    page.get_by_label("<b>Hold</b>").check()
    page.get_by_role("button", name="Answer").click()

    expect(page.get_by_role("status")).to_contain_text("Answered by pat@example.com")
    assert [each.value for each in pat.review_item(item.id).values] == ["<b>Hold</b>", "Two\nlines"]
    assert views(pat, item) == ["closed"]
    pat.wait_for_turns(item.conversation_id, "completed", "completed")


def test_the_second_person_is_told_who_was_first_and_a_second_click_is_no_fault(pat, sam, model):
    item, path = raised(pat, model)
    take = fields(sam.http.get(path)) | {"action": "take"}

    accepted(pat.http.post(path, data=take))
    late = sam.http.post(path, data=take)
    assert "pat@example.com took this item first" in words(late, 409)
    assert pat.review_item(item.id).taker.email == "pat@example.com"
    accepted(sam.http.post(path, data=fields(late) | {"action": "take"}))
    assert views(sam, item) == ["open", "mine"]

    assert accepted(pat.http.post(path, data=ANSWER)) == accepted(pat.http.post(path, data=ANSWER))
    told = words(sam.http.post(path, data=ANSWER | {"values.action": "My <reasons>"}), 409)
    assert "nothing was changed. Answered by pat@example.com. " in told
    assert "My <reasons>" in told
    assert pat.http.post(path, data=ANSWER | {"values.action": "Second thoughts"}).status_code == 409
    pat.wait_for_turns(item.conversation_id, "completed", "completed")


def test_a_refused_answer_keeps_what_was_typed_and_the_item_can_be_dismissed(pat, model):
    item, path = raised(pat, model)

    refused = pat.http.post(path, data=ANSWER | {"values.choice": "Sink"})

    assert "expected one of Ship, <b>Hold</b>" in words(refused, 422)
    assert "It is <ready>." in words(refused, 422)
    dismissal = fields(refused) | {"action": "dismiss"}
    assert "Dismissed by pat" in words(pat.http.get(accepted(pat.http.post(path, data=dismissal))))
    pat.wait_for_turns(item.conversation_id, "completed", "completed")


@pytest.mark.parametrize(("decision", "outcome", "made"), [("Approve", "Approved", 1), ("Refuse", "Refused", 0)])
def test_only_its_actor_decides_on_a_call(pat, sam, model, decision, outcome, made):
    model.guardian_reply = "ask\nIt lasts."
    item, path = raised(pat, model, Call("createWatch", {"resource": "desk:one", "instructions": "*Tell* me."}))
    decided = fields(pat.http.get(path)) | {"values.decision": decision}

    assert '"instructions": "*Tell* me."' in words(pat.http.get(path))
    assert "Only pat@example.com may decide" in words(sam.http.get(path))
    assert sam.http.post(path, data=decided).status_code == 403
    assert f"{outcome} by pat" in words(pat.http.get(accepted(pat.http.post(path, data=decided))))
    [turn] = pat.wait_for_turns(item.conversation_id, "completed")
    home = f"/conversations/{item.conversation_id}"
    assert f"Approval · {outcome} by pat@example.com {outcome}" in words(pat.http.get(home))
    spans = pat.http.get(f"/api{home}/turns/{turn.turn_id}/timeline").json()["spans"]
    _, *ran = [span for span in spans if span["type"] == "tool_call"]
    assert [(span["status"], span["startedAt"] < span["endedAt"]) for span in ran] == [("ok", True)] * made
    assert len(pat.http.get(f"/api/conversations/{item.conversation_id}/watches").json()["items"]) == made


def test_a_private_item_does_not_exist_for_others(pat, sam, model):
    item, path = raised(pat, model, Call("addReviewItem", {"title": "The merger"}), "private")

    assert "A notice has nothing to answer" in words(pat.http.get(path))
    assert views(sam, item) == []
    for response in (sam.http.get(path), sam.http.post(path, data={"action": "dismiss"})):
        assert "merger" not in words(response, 404)
