"""A rule on one of Junior's own tools holds where its job is done without a call: routes, pages and recall."""

import pytest

from junior.testing.deployment import Deployment
from junior.testing.model import Call
from tests.support import server_logs
from tests.support.team import Junior

POLICY = """
tools:
  createScheduledTask: {people: [pat@example.com]}
  createEventTask: {channels: [C0007]}
  changeTask: {approvers: [sam@example.com], channels: [C0008]}
  createWatch: {people: [pat@example.com], verdict: ask}
  changeWatch: {verdict: deny}
  searchMemories: {people: [pat@example.com]}
"""
LEAP_DAY = {"instructions": "Report.", "schedule": {"cron": "0 0 29 2 *"}}
AN_ORDER = {"instructions": "Report.", "resource": "shop:orders"}


@pytest.fixture(scope="module")
def served(model_server, slack_server, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("by-hand"), model_server.settings) as deployment:
        deployment.write("app/policy.yaml", POLICY)
        yield Junior(deployment, model_server, slack_server).serve()


@pytest.fixture
def junior(served, model, slack):
    served.hear_slack()
    with server_logs.clean(served.server):
        yield served


def refusal(junior, client, method, path, body):
    return junior.call(client, method, path, body, 403)["detail"]


def test_a_task_is_made_only_by_whom_and_where_its_tool_may_be_used(junior, slack, channel):
    here, there = (
        {"destination": junior.destination(each)} for each in (channel, slack.workspace.add_channel(id="C0007"))
    )

    for client in (junior.sam, junior.admin):
        refused = refusal(junior, client, "POST", "scheduled-tasks", LEAP_DAY | here)
        assert refused == "The rule tools.createScheduledTask.people keeps createScheduledTask to pat@example.com."
    refused = refusal(junior, junior.sam, "POST", "event-tasks", AN_ORDER | here)
    assert refused == "The rule tools.createEventTask.channels keeps createEventTask to the channel C0007."

    assert junior.call(junior.sam, "GET", "event-tasks")["items"] == []
    junior.call(junior.pat, "POST", "scheduled-tasks", LEAP_DAY | here, 201)
    junior.call(junior.sam, "POST", "event-tasks", AN_ORDER | there, 201)


def test_no_route_spares_a_change_its_approvers_and_a_task_can_always_be_stopped(junior, slack):
    channel = slack.workspace.add_channel(id="C0008")
    task = junior.call(
        junior.pat, "POST", "scheduled-tasks", LEAP_DAY | {"destination": junior.destination(channel)}, 201
    )
    path = f"scheduled-tasks/{task['taskId']}"

    assert junior.call(junior.pat, "PATCH", path, {"paused": True})["status"] == "paused"
    refused = {
        refusal(junior, junior.pat, "PATCH", path, {"instructions": "Pay."}),
        refusal(junior, junior.pat, "PATCH", path, {"paused": False}),
        refusal(junior, junior.pat, "POST", f"{path}/runs", {}),
    }

    assert refused == {"The rule tools.changeTask.approvers has sam@example.com approve this, so ask Junior to do it."}
    left = junior.call(junior.pat, "GET", path)
    assert (left["instructions"], left["status"]) == ("Report.", "paused")
    assert junior.call(junior.pat, "GET", f"{path}/runs")["items"] == []
    junior.call(junior.pat, "DELETE", path, status=204)


def test_moving_a_task_needs_the_rule_to_allow_the_channel_that_it_leaves(junior, slack, channel):
    here, there = map(junior.destination, (channel, slack.workspace.add_channel(id="C0008")))
    task = junior.call(junior.pat, "POST", "scheduled-tasks", LEAP_DAY | {"destination": here}, 201)

    refused = refusal(junior, junior.pat, "PATCH", f"scheduled-tasks/{task['taskId']}", {"destination": there})

    assert refused == "The rule tools.changeTask.channels keeps changeTask to the channel C0008."


def test_a_watch_obeys_deny_and_needs_no_approval_from_the_person_who_makes_it(junior):
    watches = f"conversations/{junior.pat.create('public')}/watches"

    assert "The rule tools.createWatch.people" in refusal(junior, junior.sam, "POST", watches, AN_ORDER)
    path = f"{watches}/{junior.call(junior.pat, 'POST', watches, AN_ORDER, 201)['watchId']}"
    assert refusal(junior, junior.pat, "PATCH", path, {"days": 3}) == "The rule tools.changeWatch.verdict is deny."
    junior.call(junior.pat, "DELETE", path, status=204)


def test_memories_are_recalled_only_for_someone_who_may_search_them(junior, model):
    junior.use(junior.pat.create("public"), Call("remember", {"text": "Refunds stop at $900.", "team": True}))
    model.otherwise = "Done."

    for client in (junior.pat, junior.sam):
        client.ask(client.create(), "Where do refunds stop?")

    assert ["$900" in "".join(request.parts) for request in model.requests[-2:]] == [True, False]
