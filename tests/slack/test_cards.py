"""Review items as Slack cards: buttons, forms and private notes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from junior.contract import ActOnReviewItem, ReviewItem, ReviewItemPage, SlackSource
from junior.slack.cards import layout
from junior.store.slack import cards
from junior.testing import model as models
from junior.testing import waiting
from junior.testing.model import Call, Say
from junior.testing.slack import DropMetadata, HangUp, Hold, RateLimit, Refuse, Status, content, events, interactions

POST, UPDATE = "chat.postMessage", "chat.update"
FIELDS = [{"id": "choice", "label": "Choice", "options": ["Ship", "<Hold> & wait"]}, {"id": "why", "label": "Why"}]
QUESTION = Call("addReviewItem", {"title": "Build 7", "question": "Roll it out?", "fields": FIELDS})
NOTICE = Call("addReviewItem", {"title": "Old previews can go"})
SHIP = {"choice": "Ship", "why": "It is green"}
SAVE = """
from junior import tool

@tool
def save(v: str) -> str:
    with open("saved", "a") as file:
        file.write(v + ";")
    return "Saved."
"""


@pytest.fixture
def raised(model, slack, channel):
    """Has the agent make a call in a new thread, and gives its card."""

    def raised(junior, call=QUESTION, where=channel):
        model.script(Say(calls=[call]), *(["Asked."] if call.name == "addReviewItem" else []))
        junior.finish(asked := slack.mention(where, "Go"))
        return slack.replies(asked)[0]

    return raised


def words(node):
    """All the text on a card or a form, in order."""
    if isinstance(node, dict):
        return [node["text"]] if isinstance(node.get("text"), str) else words(list(node.values()))
    return [each for child in node for each in words(child)] if isinstance(node, list) else []


def shown(card):
    return words(card.fields.get("blocks"))


def wait_until_shown(card, text):
    waiting.until(lambda: text in shown(card), lambda: f"{text!r} among {shown(card)}")


def notes(slack):
    return [(note["user"], note["text"]) for note in slack.workspace.ephemerals]


def item_of(junior, card):
    return junior.client().fetch(ReviewItemPage, f"/api/review-items?conversationId={junior.id(card)}").items[0]


def act_on_the_web(junior, card, action, values=None):
    path = f"/api/review-items/{item_of(junior, card).id}/actions"
    junior.client("lee@example.com").submit(ReviewItem, path, ActOnReviewItem(action=action, values=values))


def test_a_question_is_answered_in_its_form(junior, raised, model, slack):
    card = raised(junior)
    assert (card.text, shown(card)) == ("Question: Build 7", ["Build 7", "Roll it out?", "Answer", "Take", "Dismiss"])
    form = slack.click(card, "Answer", slack.workspace.sam)
    assert slack.submit(form, SHIP | {"why": " \n"}, slack.workspace.sam) == {"why": "This needs an answer."}
    assert item_of(junior, card).status == "open"

    model.script("Holding.")
    assert slack.submit(form, {"choice": "<Hold> & wait", "why": "<!here> & more"}, slack.workspace.sam) == {}
    item = item_of(junior, card)
    assert (item.status, item.closer.email) == ("answered", "sam@example.com")
    assert junior.replies(card) == ["Question: Build 7", "Asked.", "Holding."]
    assert model.requests[-1].parts[-1] == (
        f'<review-item-answer id="{item.id}">\nQuestion: Roll it out?\nChoice (choice): &lt;Hold&gt; &amp; wait\n'
        "Why (why): &lt;!here&gt; &amp; more\n</review-item-answer>"
    )
    assert junior.client().turns(junior.id(card))[-1].source == SlackSource(kind="slack", message_ts=card.ts)
    wait_until_shown(card, "Answered by Sam.")
    assert shown(card)[2:] == ["Choice", "<Hold> & wait", "Why", "<!here> & more", "Answered by Sam."]


def test_whoever_comes_second_gets_a_private_note(junior, raised, model, slack):
    card, sam = raised(junior), slack.workspace.sam
    late_form = slack.click(card, "Answer", sam)
    late_click = interactions.click(card, "Answer", sam, slack.workspace.add_trigger())
    model.script("Dropped.")
    slack.click(card, "Dismiss")
    assert slack.submit(late_form, SHIP, sam) == slack.interact(late_click) == {}
    note = "This review item is already closed, so nothing was changed. Dismissed by Pat."
    assert notes(slack) == [(sam.id, note)] * 2
    assert {each["thread_ts"] for each in slack.workspace.ephemerals} == {card.thread_ts}
    slack.script("chat.postEphemeral", Status(503))
    assert slack.submit(late_form, SHIP, sam) == {"choice": note}
    assert junior.statuses(card) == ["completed"] * 2


def test_a_private_or_erased_item_gives_only_a_private_note(junior, raised, slack):
    card, sam = raised(junior, where=slack.workspace.add_channel(kind="group")), slack.workspace.sam
    slack.leave(card.channel, sam)
    junior.take_in()
    assert [slack.click(card, label, sam) for label in ("Answer", "Take", "Dismiss")] == [None] * 3
    assert (item_of(junior, card).status, item_of(junior, card).taker) == ("open", None)
    assert junior.client().http.delete(f"/api/conversations/{junior.id(card)}").is_success
    assert slack.click(card, "Answer") is None
    assert [user for user, note in notes(slack) if "gone, or it is private" in note] == ["U0PAT"]
    assert slack.api.errors.count("user_not_in_channel") == 3  # Slack shows no note to someone who has left


def test_people_see_a_take_and_the_model_does_not(junior, raised, model, slack):
    card = raised(junior, NOTICE)
    slack.click(card, "Take", slack.workspace.sam)
    wait_until_shown(card, "Taken by Sam.")
    assert junior.statuses(card) == ["completed"]
    model.script(Say(calls=[Call("readSlack", {"this_thread": True})]), "Nothing.")
    junior.finish(slack.say(card, f"<@{card.user.id}> What is new?", attachments=[card.fields]))
    assert "Old previews can go" in model.requests[-1].results[-1]
    assert not any(word in json.dumps(model.requests[-1].messages[1:]) for word in ("Sam", "Taken", "Took"))


def test_a_card_says_who_answered_on_the_web_and_keeps_their_words_off_the_thread(junior, raised, model, slack):
    card = raised(junior)
    slack.script(UPDATE, RateLimit(0), HangUp(stored=False))
    model.script("Shipping.")
    act_on_the_web(junior, card, "answer", SHIP)
    wait_until_shown(card, "Answered by lee@example.com.")
    assert shown(card) == ["Build 7", "Roll it out?", "Answered by lee@example.com.", "Read all"]
    assert words(slack.click(card, "Read all")["blocks"])[2:] == ["Choice", "Ship", "Why", "It is green"]
    assert junior.replies(card) == ["Question: Build 7", "Asked."]


def test_the_agents_reply_and_closing_reach_the_card(junior, raised, model, slack):
    card = raised(junior, NOTICE)
    closing = {"id": item_of(junior, card).id, "reply": "They went by themselves.", "close": True}
    model.script(Say(calls=[Call("updateReviewItem", closing)]), "Done.")
    junior.finish(slack.mention(card, "Tidy up"))
    wait_until_shown(card, "Closed by the agent.")
    assert "They went by themselves." in words(slack.click(card, "Read all")["blocks"])


def test_a_change_shows_though_the_card_was_on_its_way(junior, model, slack, channel):
    slack.script(POST, held := Hold(stored=True))
    model.script(Say(calls=[NOTICE]), "Asked.")
    asked = slack.mention(channel, "Go")
    held.wait()
    [card] = slack.cards(asked)
    slack.click(card, "Take")
    waiting.until(lambda: not junior.deployment.database.transact(cards.stale_item_ids), "the sweep")
    held.release()
    wait_until_shown(card, "Taken by Pat.")
    junior.finish(asked)


def test_a_change_during_an_update_is_not_lost(junior, raised, slack):
    card = raised(junior, NOTICE)
    slack.script(UPDATE, held := Hold())
    slack.click(card, "Take")
    held.wait()
    slack.click(card, "Take", slack.workspace.sam)
    held.release()
    wait_until_shown(card, "Taken by Sam.")


def test_an_answer_steers_the_turn_that_asked(junior, model, slack, channel):
    model.script(Say(calls=[QUESTION]), held := models.Hold(Say(calls=[Call("listReviewItems")])), "Shipping.")
    asked = slack.mention(channel, "Go")
    held.wait()
    [card] = slack.cards(asked)
    assert slack.submit(slack.click(card, "Answer"), SHIP) == {}
    held.release()
    assert (junior.statuses(asked), junior.replies(asked)) == (["completed"], ["Question: Build 7", "Shipping."])
    assert model.requests[-1].parts[-1].endswith("(choice): Ship\nWhy (why): It is green\n</review-item-answer>")


@pytest.mark.parametrize("mishap", [HangUp(stored=True), HangUp(stored=False), DropMetadata(HangUp())], ids=str)
def test_a_card_is_posted_once(junior, raised, slack, mishap):
    slack.script(POST, mishap)
    card = raised(junior)
    assert (slack.cards(card), junior.replies(card)) == ([card], ["Question: Build 7", "Asked."])


def test_what_slack_will_not_show_says_where_else_to_go(junior, raised, slack):
    slack.script(POST, Refuse("invalid_blocks"))
    bare = raised(junior)
    assert f"{item_of(junior, bare).id} can be read and closed with `junior review`" in bare.text
    slack.script("views.open", Refuse("expired_trigger_id"))
    assert slack.click(raised(junior), "Answer") is None
    assert "The form did not open (expired_trigger_id)" in notes(slack)[0][1]


def test_a_click_counts_while_slack_will_not_say_who_it_was(junior, raised, slack):
    card = raised(junior, NOTICE)
    slack.script("users.info", Status(503))
    slack.click(card, "Take")
    assert item_of(junior, card).taker.email == "pat@example.com"


def test_a_click_needs_slacks_signature(junior, raised, slack):
    card = raised(junior, NOTICE)
    body, headers = events.request(interactions.click(card, "Dismiss", slack.workspace.pat, "1"), "interactive")
    headers |= events.signature(body, "another secret")
    assert junior.client().http.post("/api/webhooks/slack", content=body, headers=headers).status_code == 401
    assert item_of(junior, card).status == "open"


def test_approvals_and_forms_over_socket_mode(install, deployment, raised, model, slack):
    deployment.write("app/tools/save.py", SAVE)
    junior = install(deployment, socket=True, JUNIOR_TOOL_VERDICTS="save=ask").serve()
    saved, sam = deployment.folder / "saved", slack.workspace.sam

    card = raised(junior, Call("save", {"v": "<one>"}))
    assert shown(card)[1].startswith('save {\n  "v": "<one>"\n}')
    assert shown(card)[2:] == ["Waiting for Pat to decide.", "Approve", "Refuse"]
    slack.click(card, "Approve", sam)
    assert notes(slack) == [(sam.id, "Only the person whom its Turn acts for may decide on this call.")]
    assert (junior.statuses(card), saved.exists()) == (["paused"], False)
    model.script("Saved it.")
    approval = interactions.click(card, "Approve", slack.workspace.pat, "1")
    assert slack.interact(approval) == slack.interact(approval) == {}
    assert (junior.replies(card), saved.read_text()) == (["Approval: Run save?", "Saved it."], "<one>;")
    wait_until_shown(card, "Approved by Pat.")

    card = raised(junior, Call("save", {"v": (long := "x" * 20_000 + "END")}))
    assert list(interactions.buttons(card)) == ["Refuse", "Read all"]
    form = slack.click(card, "Read all")
    assert long in words(form["blocks"])[1]
    model.script("Left it.")
    assert slack.submit(form, {"decision": "Refuse"}) == {}
    assert (junior.replies(card)[-1], saved.read_text()) == ("Left it.", "<one>;")
    wait_until_shown(card, "Refused by Pat.")

    card = raised(junior)
    form = slack.click(card, "Answer")
    assert slack.submit(form, SHIP | {"why": ""}) == {"why": "This needs an answer."}
    model.script("Shipping.")
    assert slack.submit(form, SHIP) == {}
    wait_until_shown(card, "It is green")
    assert junior.replies(card)[-1] == "Shipping."
    assert "Traceback" not in deployment.logs


def texts(most):
    """A few awkward characters, repeated up to the limit."""
    seeds = st.lists(
        st.sampled_from(["<!here>", "@channel", "&", '"', "\\", "\x01", "😀", "a\n"]), min_size=1, max_size=3
    )
    return st.builds(lambda seed, size: ("".join(seed) * size)[:size], seeds, st.integers(1, most) | st.just(most))


@st.composite
def items(draw):
    menus = st.none() | st.lists(texts(150), min_size=1, max_size=3, unique=True)
    fields = [
        {"id": f"f{n}", "label": draw(texts(200)), "options": draw(menus)} for n in range(draw(st.integers(1, 4)))
    ]
    person = {"personId": "p_1", "name": draw(texts(500))}
    call = {"type": "tool_call", "callId": "c", "name": "save", "arguments": "{}"}
    answer = {"status": "answered", "values": [{"id": each["id"], "value": draw(texts(10_000))} for each in fields]}
    kinds = [
        {"approval": {"turnId": "t_1", "call": call}, "question": draw(texts(60_000)), "mayApprove": True},
        {"replies": [draw(texts(10_000))] * 50},
        answer,
    ]
    base = {"id": "r_1", "conversationId": "c_1", "createdAt": "2026-03-02T09:30:00Z", "status": "open"}
    asked = {"title": draw(texts(200)), "question": draw(texts(10_000)), "fields": fields}
    return ReviewItem(**base | asked | {"taker": person, "closer": person} | draw(st.sampled_from(kinds)))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(items())
def test_any_item_fits_mentions_nobody_and_is_never_approved_blind(item):
    card, form = layout.card(item, with_answer=True), layout.form(item, "")
    content.check_message({"text": card.text, "blocks": card.blocks}, content.UPDATED_TEXT)
    content.check_view(form)
    assert not any(mark in card.text for mark in ("<", "@channel"))
    outside_rich_text = [block for block in card.blocks + form["blocks"] if block["type"] != "rich_text"]
    assert not any(mark in json.dumps(outside_rich_text) for mark in ("<", "mrkdwn"))
    for block in form["blocks"]:
        labels = words(block.get("element", {}).get("options", []))
        assert len(set(labels)) == len(labels)
    if item.approval:
        assert ("Approve" in words(card.blocks)) == (item.question in words(card.blocks))
        assert ("submit" in form) == (item.question in words(form["blocks"]))
