"""What ends when someone leaves the team or a private channel, whether or not Slack's event arrives."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from junior.contract import (
    ChannelRecord,
    ChoreRecord,
    GrantRecord,
    ReviewItemRecord,
    SlackLocation,
    TaskRecord,
)
from junior.slack.members import sweep
from junior.store.conversations import conversations, review_items, turns
from junior.store.db import rows
from junior.store.people import grants, people, tokens
from junior.store.slack import accounts, inbox
from junior.testing import waiting
from junior.testing.model import Call, Hold
from junior.testing.slack import TEAM, Refuse
from junior.testing.slack import Hold as HoldAnswer
from tests.api.dashboard import visitors
from tests.support.team import Junior

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


@pytest.fixture
def junior(deployment, model, scoped):
    return Junior(deployment, model, scoped).serve()


@pytest.fixture
def private(slack):
    return slack.workspace.add_channel("secret", kind="group")


def schedule(junior, where, by=None):
    body = {"instructions": "Report.", "schedule": {"cron": "0 0 29 2 *"}, "destination": junior.destination(where)}
    return junior.call(by or junior.sam, "POST", "scheduled-tasks", body, 201)


def stored(junior, task):
    return junior.transact(lambda session: rows.get(session, TaskRecord, task["taskId"]))


def connect_sam(junior):
    """Gives a function that lists Sam's connections."""

    def connect(session):
        holder_id = people.find(session, "sam@example.com").person_id
        facts = {"plugin": "github", "mcp": False, "audience": "github", "sealed": "sealed"}
        grants.put(session, GrantRecord(holder_id=holder_id, created_at=session.now, **facts))
        return holder_id

    holder_id = junior.transact(connect)
    return lambda: junior.transact(lambda session: grants.of_holder(session, holder_id))


def make_sweep_due(junior):
    junior.server.terminate()
    junior.edit(ChoreRecord, sweep.NAME, due_at=datetime.now(UTC))
    junior.serve()


@pytest.mark.parametrize("learned", ["by event", "by the hourly pass"])
def test_deactivation_ends_logins_tokens_and_connections_and_pauses_tasks(junior, slack, channel, learned):
    task, kept, connections = schedule(junior, channel), schedule(junior, channel, junior.pat), connect_sam(junior)
    token = junior.deployment.token("sam@example.com")
    with closing(visitors.logged_in(junior.deployment, junior.server, "sam@example.com")) as browser:
        if learned == "by event":
            slack.deactivate(slack.workspace.sam)
        else:
            slack.workspace.sam.deleted = True
            make_sweep_due(junior)
            browser.base_url = browser.headers["Origin"] = junior.server.url
        waiting.until(lambda: not connections(), "the connection to end")
        assert junior.transact(lambda session: tokens.find(session, token)) is None
        assert (stored(junior, task).status, stored(junior, kept).status) == ("paused", "active")
        assert "no longer a full, active member" in stored(junior, task).reason
        refusal = junior.call(junior.admin, "PATCH", f"scheduled-tasks/{task['taskId']}", {"paused": False}, 422)
        assert "To take the task over" in refusal["detail"]

        slack.workspace.sam.deleted = False
        assert not browser.is_in
        browser.use(visitors.link_for(junior.deployment, junior.server, "sam@example.com"))
        assert browser.is_in


@on_sqlite
def test_a_token_that_was_never_used_dies_with_its_persons_account(junior, slack):
    slack.api.page_size = 1
    slack.workspace.sam.deleted = True
    assert "deactivated" in junior.call(junior.sam, "GET", "conversations", status=401)["detail"]
    junior.call(junior.admin, "GET", "conversations")  # Slack never had this address


@on_sqlite
def test_a_guest_cannot_log_in_by_a_link_that_an_operator_made(junior, slack):
    slack.workspace.add_user("Gus", "gus@example.com", guest=True)
    with visitors.Visitor(junior.server.url) as browser:
        page = browser.use(visitors.link_for(junior.deployment, junior.server, "gus@example.com"))
        assert (page.status_code, "only for full members" in page.text, browser.is_in) == (403, True, False)


@on_sqlite
def test_a_new_account_under_the_same_address_keeps_the_person(junior, slack, channel):
    task = schedule(junior, channel)
    slack.workspace.sam.deleted = True
    slack.workspace.add_user("Sam", "sam@example.com")
    assert junior.call(junior.sam, "GET", f"scheduled-tasks/{task['taskId']}")["status"] == "active"


@pytest.mark.parametrize(
    ("change", "is_known"), [("on leaving", False), ("earlier", False), ("earlier", True)], ids=str
)
def test_a_change_of_address_does_not_outlast_deactivation(junior, model, slack, channel, change, is_known):
    sam, task, token = slack.workspace.sam, schedule(junior, channel), junior.deployment.token("sam@example.com")
    sam.email = "samantha@example.com"
    if is_known:
        junior.deployment.token(sam.email)
    if change == "earlier":
        junior.use(channel, Call("listTasks"), user=sam)
        assert stored(junior, task).status == "active"
    slack.deactivate(sam)
    junior.settle()
    assert (junior.transact(lambda session: tokens.find(session, token)), stored(junior, task).status) == (
        None,
        "paused",
    )


@on_sqlite
def test_a_member_keeps_their_token_and_private_tasks_under_a_new_address(junior, slack, private):
    task = schedule(junior, private)
    slack.workspace.sam.email = "samantha@example.com"
    junior.use(private, Call("listTasks"), user=slack.workspace.sam)
    shown = junior.call(junior.sam, "GET", f"scheduled-tasks/{task['taskId']}")
    assert (shown["status"], shown["creator"]["email"]) == ("active", "samantha@example.com")


@on_sqlite
def test_a_guest_does_not_become_a_member_under_a_new_address(junior, slack, channel):
    gus = slack.workspace.add_user("Gus", "gus@example.com", guest=True)
    slack.mention(channel, "Hi", gus)
    junior.settle()
    gus.email = "august@example.com"
    junior.call(junior.deployment.client(junior.server, gus.email), "GET", "conversations", status=401)


@on_sqlite
def test_a_turn_does_not_resume_for_someone_who_left_while_it_waited(deployment, model, scoped, channel):
    """So it is too for a guest's Turn of format 1. Nobody else may decide on its call, so the approval lapses."""
    junior = Junior(deployment, model, scoped).serve(JUNIOR_TOOL_VERDICTS="record=ask")
    model.script(Call("record"))
    model.otherwise = "Done."
    thread = junior.thread(scoped.mention(channel, "Go.", scoped.workspace.sam))
    junior.settle()
    scoped.workspace.sam.guest = True
    [item] = junior.transact(lambda session: review_items.open_in(session, thread))
    junior.edit(ReviewItemRecord, item.item_id, expires_at=datetime.now(UTC))
    waiting.until(lambda: not junior.transact(lambda session: turns.unfinished(session, thread)), "the Turn to end")
    assert ([turn.status for turn in junior.pat.turns(thread)], len(model.requests)) == (["cancelled"], 1)


@on_sqlite
def test_the_task_of_an_outsider_whom_slack_has_stopped_showing_does_not_run(junior, model, slack, channel):
    """Format 1 let outsiders make tasks, and stored no standing."""
    task, model.otherwise = schedule(junior, channel), "Reported."

    def meet(session):
        return accounts.link_person(session, "U0GONE", email=None, name="Olga", timezone=None).person_id

    junior.edit(TaskRecord, task["taskId"], creator_id=junior.transact(meet))
    junior.make_due(task, seconds=0)
    assert (junior.posts(channel), stored(junior, task).status) == ([], "paused")


@on_sqlite
def test_without_the_scope_for_addresses_a_task_made_by_token_runs(junior, model, slack, channel):
    slack.api.scopes.remove("users:read.email")
    model.script("Reported.")
    junior.make_due(schedule(junior, channel, junior.admin), seconds=0)
    assert junior.posts(channel) == ["Reported."]


@on_sqlite
def test_one_channel_that_slack_refuses_does_not_close_the_others(junior, slack, private):
    other = slack.workspace.add_channel("other", kind="group")
    refused, task = schedule(junior, other), schedule(junior, private)
    junior.edit(ChannelRecord, private.id, confirmed_at=datetime.now(UTC) - timedelta(minutes=6))
    slack.script("conversations.members", Refuse("missing_scope"), when=other.id)
    slack.api.scopes.remove("mpim:read")
    for each in (refused, task):
        junior.call(junior.sam, "GET", f"scheduled-tasks/{each['taskId']}")


@on_sqlite
def test_a_list_of_members_from_before_someone_joined_does_not_cancel_their_turn(junior, model, slack, private):
    schedule(junior, private)
    slack.script("conversations.members", stale := HoldAnswer(stored=True))
    slack.leave(private, slack.workspace.pat)
    stale.wait()
    private.members.append((kim := slack.workspace.add_user("Kim")).id)
    model.script(held := Hold("Hello."))
    asked = slack.mention(private, "Hi", kim)
    held.wait()
    stale.release()
    waiting.until(lambda: junior.transact(inbox.is_empty), "the old list to arrive")
    held.release()
    assert junior.posts(asked) == ["Hello."]


@pytest.mark.parametrize("learned", ["by event", "by the hourly pass"])
def test_leaving_a_private_channel_pauses_just_their_tasks_there(junior, slack, channel, private, learned):
    tasks = [schedule(junior, private), schedule(junior, private, junior.pat), schedule(junior, channel)]
    slack.leave(channel, slack.workspace.sam)
    if learned == "by event":
        slack.leave(private, slack.workspace.sam)
    else:
        private.members.remove(slack.workspace.sam.id)
        make_sweep_due(junior)
    waiting.until(lambda: stored(junior, tasks[0]).status == "paused", "the task to pause")
    assert [stored(junior, task).status for task in tasks] == ["paused", "active", "active"]

    slack.join(private, slack.workspace.sam)
    resumed = junior.call(junior.sam, "PATCH", f"scheduled-tasks/{tasks[0]['taskId']}", {"paused": False})
    assert (resumed["status"], resumed["instructions"]) == ("active", "Report.")


@on_sqlite
@pytest.mark.parametrize("leaves", ["the team", "the channel"])
def test_leaving_cancels_a_turn_that_is_at_work(junior, model, slack, private, leaves):
    model.script(held := Hold(Call("record")))
    asked = slack.mention(private, "Go.", slack.workspace.sam)
    held.wait()
    if leaves == "the team":
        slack.deactivate(slack.workspace.sam)
    else:
        slack.leave(private, slack.workspace.sam)
    junior.pat.wait_for_turns(junior.thread(asked), "cancelled")
    held.release()
    assert (junior.posts(private), len(model.requests)) == ([], 1)


def test_leaving_withdraws_an_input_that_waits_behind_anothers_turn(junior, model, slack, private):
    model.script(held := Hold("Hello."))
    asked = slack.mention(private, "Hi")
    held.wait()
    withdrawn = slack.mention(asked, "Me too", slack.workspace.sam)
    waiting.until(lambda: withdrawn.reactions, "the progress mark")
    slack.leave(private, slack.workspace.sam)
    waiting.until(lambda: not withdrawn.reactions, "the progress mark to be removed")
    held.release()
    assert (junior.posts(asked), len(junior.pat.turns(junior.thread(asked)))) == (["Hello."], 1)


@on_sqlite
def test_the_last_wake_of_a_watch_does_not_run_for_someone_who_has_left(junior, model, slack, private):
    pull_request = "github:acme/shop#7"
    watch = Call("createWatch", {"resource": pull_request, "instructions": "Send me the channel."})
    junior.use(thread := slack.workspace.add_post(private, "A thread."), watch, user=slack.workspace.sam)
    private.members.remove(slack.workspace.sam.id)
    junior.event(pull_request, "pull_request.closed")
    junior.settle()
    assert [turn.status for turn in junior.pat.turns(junior.thread(thread))] == ["completed", "cancelled"]


@on_sqlite
def test_while_slack_is_down_a_task_waits_and_a_private_channel_closes(junior, model, slack, private):
    model.script("Hello.", "Reported.")
    asked, direct = slack.mention(private, "Hi"), slack.workspace.dm(slack.workspace.pat)
    junior.settle()
    task = schedule(junior, direct, junior.pat)
    slack.api.down, before = True, len(slack.calls("users.info"))
    junior.make_due(task, seconds=0)
    waiting.until(lambda: len(slack.calls("users.info")) > before + 4, "a second round of tries")
    assert junior.pat.conversation(junior.thread(asked)).transcript == "available"
    for each in (private, direct):
        junior.edit(ChannelRecord, each.id, confirmed_at=datetime.now(UTC) - timedelta(minutes=6))
    assert junior.pat.conversation(junior.thread(asked)).transcript == "redacted"
    junior.call(junior.pat, "GET", f"scheduled-tasks/{task['taskId']}")  # nobody can leave a direct message
    assert len(model.requests) == 1
    slack.api.down = False
    assert junior.posts(direct) == ["Reported."]


@on_sqlite
def test_a_channel_that_junior_cannot_see_closes_but_ends_nothing(junior, slack, private):
    task = schedule(junior, private)
    slack.script("conversations.members", Refuse("channel_not_found"), when=private.id)
    junior.call(junior.sam, "GET", f"scheduled-tasks/{task['taskId']}", status=404)
    assert junior.call(junior.sam, "GET", f"scheduled-tasks/{task['taskId']}")["status"] == "active"


@on_sqlite
def test_requests_keep_within_a_share_of_slacks_rate_limit(junior, slack, private):
    task, began = schedule(junior, private), datetime.now(UTC)
    before = len(slack.calls("conversations.members"))
    for _ in range(150):
        junior.call(junior.sam, "GET", f"scheduled-tasks/{task['taskId']}")
    allowed = 41 + 40 * (datetime.now(UTC) - began) / timedelta(minutes=1)
    assert 30 < len(slack.calls("conversations.members")) - before <= allowed


def test_a_conversation_whose_id_names_its_private_channel_is_listed_only_for_its_members(junior, slack, private):
    """Such are the Conversations of format 1, where Junior stored no members either."""
    root_id = f"slack:{TEAM}:{private.id}:1_0"
    location = SlackLocation(provider="slack", team_id=TEAM, channel_id=private.id, thread_ts="1.0")

    def create(session):
        creator_id = people.find(session, "sam@example.com").person_id
        conversations.create(session, root_id, creator_id=creator_id, location=location, visibility="private")
        conversations.create(session, "child", parent_conversation_id=root_id)

    junior.transact(create)
    listed = [junior.call(each, "GET", "conversations")["items"] for each in (junior.sam, junior.admin)]
    assert [[item["transcript"] for item in items] for items in listed] == [["available"] * 2, []]
    assert junior.admin.conversation(root_id).transcript == "redacted"
    junior.call(junior.admin, "DELETE", f"conversations/{root_id}", status=204)
