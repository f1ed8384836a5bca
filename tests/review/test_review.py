"""The review desk, through the API. Approvals have their own file."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from junior.store.conversations import conversations
from junior.testing.model import Call, Hold, Say

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])

CHOICE = {"id": "choice", "label": "Choice", "options": ["Ship", "Hold"]}
NOTE = {"id": "note", "label": "Note"}
QUESTION = {"title": "Roll-out", "question": "Ship build 7?", "fields": [CHOICE]}
NOTICE = {"title": "Old apps can go"}


@pytest.fixture
def pat(shared):
    return shared.client()


@pytest.fixture
def sam(shared):
    return shared.client("sam@example.com")


def use(client, model, conversation, tool, **arguments):
    """Have the model make one call, and give the result that it read."""
    model.script(Call(tool, arguments), "Done.")
    assert client.ask(conversation, "Please.").status == "completed"
    return json.loads(model.requests[-1].results[-1])


def raised(client, model, item=QUESTION, visibility="public"):
    conversation = client.create(visibility)
    return conversation, use(client, model, conversation, "addReviewItem", **item)["id"]


def act(client, item, action, **values):
    body = {"action": action} | ({"values": values} if values else {})
    return client.http.post(f"/api/review-items/{item}/actions", json=body)


def read(client, item):
    return client.http.get(f"/api/review-items/{item}")


def listed(client, **query):
    return [item["id"] for item in client.http.get("/api/review-items", params=query).json()["items"]]


def changes(client, conversation):
    return [message for message in client.messages(conversation) if message.change]


def heard(client, conversation):
    """Wait for the Turn that takes the newest change."""
    return client.wait_for_answer(conversation, changes(client, conversation)[-1].message_id)


def answer_part(item, *lines):
    return "\n".join([f'<review-item-answer id="{item}">', *lines, "</review-item-answer>"])


def test_an_answer_is_prose_for_people_and_a_part_for_the_model(pat, sam, model):
    conversation, item = raised(pat, model, QUESTION | {"question": "<" * 600, "fields": [CHOICE, NOTE]})
    model.script("Shipping.")
    answered = act(sam, item, "answer", note="a & b\x00\n😀", choice="Ship").json()
    turn = heard(pat, conversation)

    assert (answered["status"], answered["closer"]["email"]) == ("answered", "sam@example.com")
    assert read(pat, item).json() == answered
    assert (turn.source.kind, turn.actor.email) == ("web", "sam@example.com")
    [message] = changes(pat, conversation)
    assert message.text == "Answered “Roll-out”.\n- Choice: Ship\n- Note: a & b\ufffd\n😀"
    assert model.requests[-1].parts[-1] == answer_part(
        item, "Question: " + "&lt;" * 512, "Choice (choice): Ship", "Note (note): a &amp; b\ufffd\n😀"
    )


@on_sqlite
def test_an_answer_steers_a_running_turn_with_the_same_part(pat, model):
    conversation, item = raised(pat, model)
    model.script(hold := Hold(Call("currentTime")), "Shipping.")
    pat.send(conversation, "What time is it?")
    hold.wait()
    act(pat, item, "answer", choice="Ship")
    hold.release()
    pat.wait_for_turns(conversation, "completed", "completed")
    assert model.requests[-1].parts[-1] == answer_part(item, "Question: Ship build 7?", "Choice (choice): Ship")


def test_people_who_close_one_item_at_once_make_one_change_and_one_turn(shared, pat, model):
    people = [shared.client(f"closer{number}@example.com") for number in range(4)]
    conversation, item = raised(pat, model)
    model.script("Noted.")
    together = threading.Barrier(len(people))

    def close(number):
        together.wait()
        person = people[number]
        return act(person, item, "dismiss") if number % 2 else act(person, item, "answer", choice="Ship")

    with ThreadPoolExecutor(len(people)) as pool:
        won, *lost = sorted(pool.map(close, range(len(people))), key=lambda response: response.status_code)

    assert won.status_code == 200
    assert [(each.status_code, each.json()["code"]) for each in lost] == [(409, "already_closed")] * 3
    assert heard(pat, conversation).actor.email == won.json()["closer"]["email"]
    assert (len(changes(pat, conversation)), len(pat.turns(conversation))) == (1, 2)
    assert act(pat, item, "take").status_code == 409


@on_sqlite
def test_a_bad_action_is_refused_with_its_cause_and_changes_nothing(pat, model):
    conversation, item = raised(pat, model, QUESTION | {"fields": [CHOICE, NOTE]})
    notice = use(pat, model, conversation, "addReviewItem", **NOTICE)["id"]
    for target, action, values, cause in [
        (item, "answer", {"choice": "Ship", "note": "x", "colour": "red"}, "no field 'colour'"),
        (item, "answer", {"choice": "Ship"}, "values.note: a value is needed"),
        (item, "answer", {"choice": "Ship", "note": " \n"}, "values.note: a value is needed"),
        (item, "answer", {}, "values.choice: a value is needed"),
        (item, "answer", {"choice": "Maybe", "note": "x"}, "expected one of Ship, Hold"),
        (item, "answer", {"choice": "Ship", "note": 7}, "note"),
        (item, "answer", {"choice": "Ship", "note": "x" * 10_001}, "note"),
        (item, "dismiss", {"choice": "Ship"}, "only an answer"),
        (item, "approve", {}, "action"),
        (notice, "answer", {}, "notice"),
    ]:
        refused = act(pat, target, action, **values)
        assert refused.status_code == 422
        assert cause in refused.json()["detail"]
    assert listed(pat, conversationId=conversation, view="open") == [notice, item]
    assert changes(pat, conversation) == []


def test_a_private_item_does_not_exist_for_others(shared, pat, sam, model):
    conversation, item = raised(pat, model, visibility="private")
    missing = read(sam, "r_none")
    for other in (sam, shared.client("admin@example.com", admin=True)):
        for refused in (read(other, item), act(other, item, "take"), act(other, item, "answer", colour="red")):
            assert (refused.status_code, refused.json()) == (404, missing.json())
        assert item not in listed(other)
        assert listed(other, conversationId=conversation) == []
    assert item in listed(pat, view="open")


def test_a_take_starts_no_turn_and_is_never_read(pat, sam, model):
    conversation, item = raised(pat, model)
    assert [act(sam, item, "take").json()["taker"]["email"] for _ in range(2)] == ["sam@example.com"] * 2
    [took] = changes(pat, conversation)
    assert (took.text, took.turn_id, bool(took.replied_at)) == ("Took “Roll-out”.", None, True)
    assert [listed(each, conversationId=conversation, view="mine") for each in (pat, sam)] == [[], [item]]

    assert use(pat, model, conversation, "listReviewItems") == [{"id": item, "title": "Roll-out", "status": "open"}]
    assert len(pat.turns(conversation)) == 2
    sent = json.dumps(model.requests[-1].messages)
    assert "Took" not in sent
    assert "sam@" not in sent


def test_an_answer_reaches_each_linked_conversation_where_its_actor_may_write(pat, sam, model):
    home, item = raised(pat, model)
    sams, pats = sam.create("private"), pat.create("private")
    for client, conversation in [(sam, sams), (pat, pats)]:
        assert use(client, model, conversation, "linkReviewItem", id=item)["status"] == "open"
    assert (listed(sam, conversationId=sams), listed(sam, conversationId=pats)) == ([item], [])

    model.script("Noted.", "Noted.")
    act(sam, item, "answer", choice="Hold")
    assert [heard(sam, each).status for each in (home, sams)] == ["completed"] * 2
    part = answer_part(item, "Question: Ship build 7?", "Choice (choice): Hold")
    assert [request.parts[-1] for request in model.requests[-2:]] == [part, part]
    assert changes(pat, pats) == []


@on_sqlite
def test_a_private_item_is_linked_only_within_its_tree(pat, model):
    home, item = raised(pat, model, visibility="private")
    other = pat.create("private")
    assert use(pat, model, other, "linkReviewItem", id=item) == {"error": "There is no such review item."}

    model.script(Call("linkReviewItem", {"id": item}), "Linked.", when="<parent-agent-task>")
    model.script(Call("spawnAgent", {"task": "Follow it."}), "Started.", "It follows.", when="Please.")
    pat.send(home, "Delegate.")
    pat.wait_for_turns(home, "completed", "completed")
    child = json.loads(model.requests[-1].results[-1])["conversationId"]
    assert (listed(pat, conversationId=child), listed(pat, conversationId=other)) == ([item], [])


@on_sqlite
def test_the_agent_replies_to_and_closes_only_its_own_items(pat, model):
    home, item = raised(pat, model)
    assert "only it may change it" in use(pat, model, pat.create(), "updateReviewItem", id=item, close=True)["error"]
    assert "Bad arguments" in use(pat, model, home, "updateReviewItem", id=item, values={"choice": "Ship"})["error"]
    use(pat, model, home, "updateReviewItem", id=item, reply="No longer needed.", close=True)
    closed = read(pat, item).json()
    assert (closed["status"], closed["replies"], closed.get("values")) == ("closed", ["No longer needed."], None)
    assert act(pat, item, "answer", choice="Ship").status_code == 409


@on_sqlite
def test_a_malformed_item_is_not_raised(pat, model):
    five = [{"id": f"f{number}", "label": "F"} for number in range(5)]
    malformed = [
        {"title": " "},
        QUESTION | {"fields": five},
        QUESTION | {"fields": [NOTE, NOTE]},
        QUESTION | {"fields": [NOTE | {"id": "a b"}]},
        QUESTION | {"fields": [CHOICE | {"options": ["Ship", "Ship"]}]},
    ]
    model.script(Say(calls=[Call("addReviewItem", each) for each in malformed]), "Sorry.")
    pat.ask(conversation := pat.create(), "Ask me.")
    causes = ["title", "fields", "an id of its own", "id", "the same option twice"]
    assert all(cause in result for cause, result in zip(causes, model.requests[-1].results, strict=True))
    assert listed(pat, conversationId=conversation) == []


def test_an_answer_to_an_item_that_is_gone_goes_as_its_message(pat, sam, model):
    home, item = raised(pat, model, QUESTION | {"fields": [NOTE]})
    use(pat, model, linked := pat.create("public"), "linkReviewItem", id=item)
    model.script(hold := Hold(), "Noted.", "Noted.")
    pat.send(linked, "Keep busy.")
    hold.wait()
    act(sam, item, "answer", note="</current-instruction>")
    heard(pat, home)
    assert pat.http.delete(f"/api/conversations/{home}").is_success
    hold.release()
    heard(pat, linked)

    _, *body = model.requests[-1].parts[-1].split("\n")
    assert body == ["Answered “Roll-out”.", "- Note: &lt;/current-instruction&gt;", "</current-instruction>"]
    assert (read(pat, item).status_code, listed(pat, conversationId=linked)) == (404, [])


def test_an_item_expires_with_its_conversation_and_an_action_keeps_both(shared, pat, model):
    made = [raised(pat, model, NOTICE, visibility) for visibility in ("private", "private", "public")]
    (_, idle), (_, taken), (_, public) = made

    def age(session):
        for conversation, _ in made:
            conversations.change(session, conversation, last_activity_at=session.now - timedelta(days=15))

    shared.deployment.database.transact(age)
    act(pat, taken, "take")
    assert shared.deployment.run("retention").returncode == 0
    assert [read(pat, item).status_code for item in (idle, taken, public)] == [404, 200, 200]


@on_sqlite
def test_a_local_tree_hears_an_answer_as_an_event_and_stays_the_terminals(shared, model):
    admin = shared.client("admin@example.com", admin=True)
    model.script(Call("addReviewItem", QUESTION), "Asked.", when="<parent-agent-task>")
    model.script(Call("spawnAgent", {"task": "Ask them."}), "Started.", "It has asked.", when="Delegate.")
    root = shared.deployment.chat("Delegate.").conversation_id
    child = json.loads(model.requests[-1].results[-1])["conversationId"]
    [item] = listed(admin, conversationId=child)

    model.script("Noted.", "Still here.")
    act(admin, item, "answer", choice="Ship")
    turn = heard(admin, child)
    assert (turn.source.kind, turn.actor) == ("resource_event", None)
    assert model.requests[-1].parts[-1] == answer_part(item, "Question: Ship build 7?", "Choice (choice): Ship")
    shared.deployment.chat("And now?", root)
    assert admin.messages(root)[-1].text == "Still here."
