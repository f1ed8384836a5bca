"""Watches and the Events that wake them, through the API."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from junior.contract import WatchRecord
from junior.testing.model import Hold

SHOP = "github:acme/shop"
PULL = f"{SHOP}#42"


def watch(junior, conversation, resource=PULL, *, by=None, status=201, **fields):
    body = {"resource": resource, "instructions": "Tell me."} | fields
    return junior.call(by or junior.pat, "POST", f"conversations/{conversation}/watches", body, status)


def path(made):
    return f"conversations/{made['conversationId']}/watches/{made['watchId']}"


def listed(junior, conversation):
    return junior.call(junior.pat, "GET", f"conversations/{conversation}/watches")["items"]


def heard(junior, conversation):
    junior.settle()
    return [message.text for message in junior.pat.messages(conversation) if message.role == "user"]


def lifetime(made):
    return datetime.fromisoformat(made["expiresAt"]) - datetime.fromisoformat(made["createdAt"])


@pytest.fixture
def root(junior, model, slack, channel):
    """A post under which Junior has answered."""
    model.script("Hello.")
    post = slack.mention(channel, "Hi")
    junior.settle()
    return post


def test_a_watch_lasts_14_days_or_up_to_30_and_then_hears_nothing(on_each, model):
    junior, conversation = on_each, on_each.pat.create()
    usual, longest = watch(junior, conversation), watch(junior, conversation, "deploy:shop", days=30)
    assert (lifetime(usual), lifetime(longest)) == (timedelta(days=14), timedelta(days=30))

    junior.edit(WatchRecord, usual["watchId"], expires_at=datetime.now(UTC))
    junior.event(PULL)
    assert (heard(junior, conversation), listed(junior, conversation)) == ([], [longest])
    junior.call(junior.pat, "PATCH", path(usual), {"days": 1}, 404)


def test_a_watch_is_changed_and_deleted(junior, model):
    model.script("Seen.")
    conversation = junior.pat.create("public")
    made = watch(junior, conversation, events=["issue"], days=1)
    changed = junior.call(junior.sam, "PATCH", path(made), {"instructions": "Shout.", "events": ["push"], "days": 30})
    assert (changed["creator"]["email"], lifetime(changed).days) == ("sam@example.com", 30)
    junior.event(PULL, "issue.created", "Filtered.")
    junior.event(PULL, "push", "Pushed.")
    assert heard(junior, conversation) == ["Pushed."]
    assert "<instructions>\nShout.\n" in model.requests[0].parts[0]

    junior.call(junior.pat, "DELETE", path(made), status=204)
    junior.event(PULL, "push")
    assert heard(junior, conversation) == ["Pushed."]


@pytest.mark.parametrize(
    ("followed", "others", "own"),
    [
        ("github:Acme/Shop", [f"{SHOP}-two", f"{SHOP}-two#42", "github:acme"], "GITHUB:ACME/shop#42"),
        pytest.param(f"github:{'İ' * 400}", [], f"GitHub:{'İ' * 400}", id="longest"),
        (PULL, [f"{PULL}0", f"{SHOP}#4", SHOP], PULL),
        ("deploy:Shop_%", ["deploy:shop_%", "deploy:Shop-a"], "deploy:Shop_%#118"),
    ],
)
def test_a_watch_hears_its_resource_and_what_that_holds(on_each, model, followed, others, own):
    junior, conversation = on_each, on_each.pat.create()
    model.script("Seen.")
    watch(junior, conversation, followed)
    for resource in [*others, own]:
        junior.event(resource, summary=resource)
    assert heard(junior, conversation) == [own]


def test_an_event_that_is_sent_many_times_at_once_wakes_two_watches_in_one_input(on_each, model):
    junior, conversation = on_each, on_each.pat.create()
    model.script("Seen.")
    made = [watch(junior, conversation, resource)["watchId"] for resource in (SHOP, PULL)]
    with ThreadPoolExecutor(4) as threads:
        [event_id] = set(threads.map(lambda _: junior.event(PULL, idempotencyKey=conversation), range(8)))
    assert heard(junior, conversation) == ["It happened."]
    [turn] = junior.pat.turns(conversation)
    assert (turn.source.kind, turn.source.event_id, turn.actor) == ("resource_event", event_id, None)
    assert re.findall('<watch id="(.*)">', model.requests[0].parts[0]) == made


@pytest.mark.parametrize("kind", ["pull_request.closed", "Pull_Request.Merged"])
def test_the_end_of_a_pull_request_ends_its_watches_after_that_wake(on_each, model, kind):
    junior, model.otherwise = on_each, "Seen."
    pull, checks, other, repository = conversations = [junior.pat.create() for _ in range(4)]
    watch(junior, pull)
    watch(junior, checks, events=["check_run"])
    watch(junior, other, f"{SHOP}#43")
    watch(junior, repository, SHOP)
    junior.event("github:ACME/shop#42", kind, "Ended.")
    junior.event(PULL, "check_run.completed", "Late.")
    assert [heard(junior, each) for each in conversations] == [["Ended."], [], [], ["Ended.", "Late."]]
    assert [len(listed(junior, each)) for each in conversations] == [0, 0, 1, 1]


def test_events_that_wait_behind_a_person_are_one_turn_with_their_own_sources(on_each, model):
    junior, conversation = on_each, on_each.pat.create()
    model.script(held := Hold(), "Three things happened.")
    watch(junior, conversation)
    junior.pat.send(conversation, "Hi")
    held.wait()
    ids = [junior.event(PULL, summary=f"Number {number}.") for number in range(3)]
    held.release()

    _, woken = junior.pat.wait_for_turns(conversation, "completed", "completed")
    assert (woken.source.event_id, woken.actor) == (ids[0], None)
    *inputs, _ = [each for each in junior.pat.messages(conversation) if each.turn_id == woken.turn_id]
    assert [each.source.event_id for each in inputs] == ids
    assert [re.search(r"Number (\d)", part)[1] for part in model.requests[1].parts[-3:]] == ["0", "1", "2"]


def test_25_automated_turns_stop_with_one_notice_until_a_person_writes(junior, model, slack, root):
    model.otherwise, conversation = "Seen.", junior.thread(root)
    watch(junior, conversation)
    for _ in range(28):
        junior.event(PULL)
        junior.settle()
    _, *replies, notice = junior.posts(root)
    assert (replies, len(model.requests)) == (["Seen."] * 25, 26)
    assert "25 Turns" in notice
    assert len(heard(junior, conversation)) == 29

    slack.mention(root, "Go on")
    junior.settle()
    junior.event(PULL)
    assert junior.posts(root)[27:] == ["Seen.", "Seen."]


def test_a_wake_for_an_archived_channel_gives_one_failure_one_line_and_no_retry(junior, model, slack, channel, root):
    model.script("Unheard.", "Heard.")
    conversation = junior.thread(root)
    watch(junior, conversation)
    channel.archived, seen = True, len(junior.server.stderr)
    junior.event(PULL)
    junior.settle()
    reply = junior.pat.messages(conversation)[-1]
    assert (reply.text, reply.delivery_error, reply.delivered_at) == ("Unheard.", "is_archived", None)
    [line] = re.findall(r'.*"level": "(?:warning|error)".*', junior.server.stderr[seen:])
    assert "is_archived" in line

    channel.archived = False
    junior.event(PULL)
    assert junior.posts(root) == ["Hello.", "Heard."]
    assert (len(slack.calls("chat.postMessage")), len(model.requests)) == (3, 3)


def test_only_a_member_or_an_admin_aims_a_watch_at_a_channel(junior, slack, channel, root):
    conversation = junior.thread(root)
    channel.members.remove(slack.workspace.sam.id)
    assert "member" in watch(junior, conversation, by=junior.sam, status=403)["detail"]
    made = watch(junior, conversation, by=junior.admin)
    junior.call(junior.sam, "PATCH", path(made), {"instructions": "Mine."}, 403)
    assert listed(junior, conversation) == [made]


def test_the_watches_of_a_private_conversation_are_for_its_participants(junior):
    conversation = junior.pat.create("private")
    made = watch(junior, conversation)
    for outsider in (junior.sam, junior.admin):
        watch(junior, conversation, by=outsider, status=403)
        junior.call(outsider, "GET", f"conversations/{conversation}/watches", status=403)
        for target, status in [(made, 403), (made | {"conversationId": outsider.create()}, 404)]:
            junior.call(outsider, "PATCH", path(target), {"days": 1}, status)
            junior.call(outsider, "DELETE", path(target), status=status)
    assert listed(junior, conversation) == [made]


def test_erasing_a_conversation_ends_its_watches(junior):
    conversation = junior.pat.create()
    watch(junior, conversation)
    junior.call(junior.pat, "DELETE", f"conversations/{conversation}", status=204)
    junior.event(PULL)
    assert (heard(junior, conversation), listed(junior, conversation)) == ([], [])


@pytest.mark.parametrize(
    "bad", [{"days": 31}, {"days": 0}, {"resource": "acme/shop"}, {"events": ["a b"]}, {"instructions": " \r\n"}]
)
def test_a_bad_watch_is_refused_by_its_field(junior, bad):
    [field] = bad
    assert field in watch(junior, junior.pat.create(), status=422, **bad)["detail"]


@pytest.mark.parametrize("address", ["https://github.com/acme/shop/pull/42", f"{SHOP}/pull/42", f"{SHOP}/"])
def test_a_github_address_is_refused_with_the_right_form(junior, channel, address):
    assert "github:OWNER/REPO#42" in watch(junior, junior.pat.create(), address, status=422)["detail"]
    body = {"instructions": "Triage.", "resource": address, "destination": junior.destination(channel)}
    assert "github:OWNER/REPO#42" in junior.call(junior.pat, "POST", "event-tasks", body, 422)["detail"]


def test_only_an_admin_sends_an_event_and_a_bad_one_is_refused_by_its_field(junior):
    body = {"resource": PULL, "type": "push", "summary": "Pushed.", "idempotencyKey": "k"}
    junior.call(junior.pat, "POST", "events", body, 403)
    for field in body:
        assert field in junior.call(junior.admin, "POST", "events", body | {field: ""}, 422)["detail"]
