"""Nothing runs on after a Stop, or after its task or Watch is deleted."""

import json

import pytest

from junior.testing import probe, waiting
from junior.testing.model import Call, Hold
from tests.automations.test_children import CHILD, PARENT, spawn
from tests.automations.test_tasks import follow, schedule
from tests.automations.test_tasks import path as task_path
from tests.automations.test_watches import PULL, SHOP, watch
from tests.automations.test_watches import path as watch_path

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


def statuses(junior, conversation):
    junior.settle()
    return [turn.status for turn in junior.pat.turns(conversation)]


def approval(junior, conversation):
    junior.settle()
    [item] = junior.call(junior.pat, "GET", f"review-items?conversationId={conversation}")["items"]
    return item["id"]


def approve(client, item_id):
    return client.try_review(item_id, "answer", {"decision": "Approve"}).status_code


def has_run(junior, conversation):
    junior.settle()
    return bool(probe.recorded(junior.deployment.folder, conversation))


def run_now(junior, task):
    return junior.pat.http.post(f"/api/{task_path(task)}/runs", json={}).json()["conversationId"]


def test_stop_in_slack_withdraws_the_steer_and_clears_its_mark(junior, model, slack, channel):
    model.script(held := Hold())
    asked = slack.mention(channel, "Write a novel.")
    held.wait()
    steer = slack.mention(asked, "And record it.")
    waiting.until(lambda: steer.reactions, "the steer's progress mark")
    slack.mention(asked, "stop")

    waiting.until(lambda: not (asked.reactions or steer.reactions), "the progress marks to go")
    assert (statuses(junior, junior.thread(asked)), junior.posts(asked), len(model.requests)) == (["cancelled"], [], 1)


@on_sqlite
def test_work_that_no_worker_has_taken_yet_is_stopped_too(own, model, slack, channel):
    own.serve("--no-worker")
    shared = own.pat.create("public")
    own.sam.send(shared, "Who is on call?")
    own.pat.send(shared, "Deploy.")
    own.pat.send(shared, "And ship.")
    assert len(own.pat.cancel(shared)) == 1

    run = run_now(own, task := schedule(own, channel))
    own.call(own.pat, "DELETE", task_path(task), status=204)

    watched = own.pat.create()
    deleted = watch(own, watched, instructions="Deleted orders.")
    watch(own, watched, SHOP, instructions="Kept orders.", events=["issue"])
    own.event(PULL, "pull_request.opened", "Only for the deleted one.")
    own.event(PULL, "issue.created", "For both.")
    own.call(own.pat, "DELETE", watch_path(deleted), status=204)

    model.script("Kim is.", when="Who is on call?")
    model.script("Seen.", when="For both.")
    own.deployment.worker()
    assert [statuses(own, each) for each in (shared, run, watched)] == [
        ["cancelled", "completed"],
        ["cancelled"],
        ["completed"],
    ]
    read = "".join(part for request in model.requests for part in request.parts)
    assert "Kept orders." in read
    assert [text for text in ("Deploy.", "And ship.", "Deleted orders.", "Only for") if text in read] == []


def test_a_call_that_was_approved_and_has_not_run_is_stopped(junior, model):
    model.guardian_reply = "ask"
    model.script(Call("record"), held := Hold())
    junior.pat.ask(conversation := junior.pat.create("public"), "Record.")
    item_id = approval(junior, conversation)
    junior.sam.send(conversation, "Think.")
    held.wait()
    assert approve(junior.pat, item_id) == 200
    junior.pat.cancel(conversation)

    assert (statuses(junior, conversation), has_run(junior, conversation)) == (["cancelled"] * 2, False)


def test_stopping_a_child_withdraws_its_parents_steer_and_the_parent_hears(junior, model):
    def steer(request):
        child = json.loads(request.results[0])["conversationId"]
        return Call("messageAgent", {"text": "And record it.", "child": child})

    parent = junior.pat.create()
    model.script(spawn(), second := Hold(steer), "Begun.", "It was stopped.", when=PARENT)
    model.script(held := Hold(), when=CHILD)
    junior.pat.send(parent, "Go.")
    held.wait()
    second.release()
    junior.pat.wait_for_turns(parent, "paused")
    junior.pat.cancel(child := junior.children(parent)[0])

    assert (statuses(junior, child), statuses(junior, parent)) == (["cancelled"], ["completed"])


@pytest.mark.parametrize("kind", ["scheduled", "event"])
def test_a_deleted_tasks_waiting_call_cannot_be_approved(on_each, model, channel, kind):
    model.guardian_reply = "ask"
    model.script(Call("record"))
    if kind == "scheduled":
        run_now(on_each, task := schedule(on_each, channel))
    else:
        task = follow(on_each, channel)
        on_each.event(SHOP)
    run = on_each.call(on_each.pat, "GET", f"{task_path(task)}/runs")["items"][0]["conversationId"]
    item_id = approval(on_each, run)
    on_each.call(on_each.pat, "DELETE", task_path(task), status=204)

    assert (approve(on_each.pat, item_id), statuses(on_each, run), has_run(on_each, run)) == (409, ["cancelled"], False)


def test_deleting_a_task_stops_its_runs_child_and_not_a_persons_own_turn(junior, model, channel):
    model.script(asking := Hold("Friday."), when="What day")
    model.script(spawn(), "Begun.", when="<task")
    model.script(working := Hold(), when=CHILD)
    run = run_now(junior, task := schedule(junior, channel))
    working.wait()
    junior.pat.wait_for_turns(run, "paused")
    junior.pat.send(run, "What day is it?")
    asking.wait()
    junior.call(junior.pat, "DELETE", task_path(task), status=204)
    asking.release()

    assert (statuses(junior, run), statuses(junior, *junior.children(run))) == (
        ["cancelled", "completed"],
        ["cancelled"],
    )


def test_a_run_or_a_wake_that_deletes_what_started_it_still_replies(junior, model, channel):
    task = schedule(junior, channel)
    model.script(Call("deleteTask", {"id": task["taskId"]}), "That was the last.")
    run_now(junior, task)
    assert junior.posts(channel) == ["That was the last."]
    junior.call(junior.pat, "GET", task_path(task), status=404)

    made = watch(junior, conversation := junior.pat.create())
    model.script(Call("deleteWatch", {"id": made["watchId"]}), "It merged.")
    junior.event(PULL)
    assert statuses(junior, conversation) == ["completed"]
    junior.call(junior.pat, "DELETE", watch_path(made), status=404)


def test_a_waiting_call_ends_with_the_last_watch_that_asked_for_it(on_each, model):
    model.guardian_reply = "ask"
    model.script(Call("record"))
    conversation = on_each.pat.create("public")
    first, last, _ = (watch(on_each, conversation, resource) for resource in (PULL, SHOP, "deploy:shop"))
    on_each.event(PULL)
    item_id = approval(on_each, conversation)
    on_each.call(on_each.pat, "DELETE", watch_path(first), status=204)
    assert statuses(on_each, conversation) == ["paused"]
    on_each.call(on_each.pat, "DELETE", watch_path(last), status=204)

    assert (approve(on_each.pat, item_id), statuses(on_each, conversation)) == (409, ["cancelled"])
    assert not has_run(on_each, conversation)
