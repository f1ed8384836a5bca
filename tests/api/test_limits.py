"""The rate limit and the cap on a mailbox: what they refuse, and what they must never."""

import httpx2
import pytest

from junior.contract import ConversationRecord
from junior.store.db import rows
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Hold
from junior.testing.slack import TEAM
from tests.api.dashboard.visitors import logged_in
from tests.review.test_review import QUESTION
from tests.slack.conftest import Installed

TOOL = '''
from junior import Pause, tool

@tool
def deploy() -> Pause:
    """Deploy the build."""
    return Pause("It has begun.")
'''


def refusal(response):
    assert response.status_code == 429, response.text
    return response.json()["code"], int(response.headers["Retry-After"])


@pytest.fixture(scope="module")
def junior(model_server, slack_server, tmp_path_factory):
    """With two servers: the first has small mailboxes, and the second allows one request a minute."""
    with Deployment(tmp_path_factory.mktemp("limits"), model_server.settings | slack_server.settings) as deployment:
        deployment.write("app/tools/own.py", TOOL)
        deployment.serve(JUNIOR_MAILBOX_LIMIT="2")
        deployment.serve("--no-worker", JUNIOR_RATE_LIMIT="1")
        yield deployment
        assert "Traceback" not in deployment.logs


def is_idle(session):
    return not any(
        each.due_at for each in rows.select(session, ConversationRecord, rows.table(ConversationRecord).select())
    )


def spent(junior, email, *, admin=False):
    """That person's clients of the two servers, with no allowance left at the second."""
    free, limited = (junior.client(server, email, admin=admin) for server in junior.processes[:2])
    assert limited.http.get("/api/conversations").status_code == 200
    return free, limited


def test_each_token_and_each_login_has_its_own_allowance(junior):
    _, pat = spent(junior, "pat@example.com")
    code, wait = refusal(pat.http.get("/api/conversations"))
    assert (code, 1 <= wait <= 60) == ("rate_limited", True)
    assert [pat.http.get(path).status_code for path in ("/health", "/ready", "/metrics")] == [200, 200, 429]
    spent(junior, "sam@example.com")

    url = junior.processes[1].url
    browser = logged_in(junior, junior.processes[1], "pat@example.com")
    pages = [browser.get("/conversations") for _ in range(2)]
    assert ([page.status_code for page in pages], "Retry-After" in pages[-1].headers) == ([200, 429], True)
    assert "JUNIOR_RATE_LIMIT" in pages[-1].text
    assert httpx2.get(f"{url}/metrics", headers={"Authorization": "Bearer no"}, trust_env=False).status_code == 401


def test_a_key_that_any_server_stored_is_answered_over_the_limit(junior, model, slack):
    model.otherwise = "Done."
    free, limited = spent(junior, "ada@example.com", admin=True)
    here = f"/api/conversations/{free.create()}"
    channel = slack.workspace.add_channel()
    aimed = {"instructions": "Look.", "destination": {"provider": "slack", "teamId": TEAM, "channelId": channel.id}}
    yearly = aimed | {"schedule": {"cron": "0 9 1 1 *"}}
    task_id = free.http.post("/api/scheduled-tasks", json=yearly).json()["taskId"]
    requests = {
        f"{here}/messages": {"text": "Hello"},
        f"{here}/watches": {"resource": "ci:shop", "instructions": "Look."},
        "/api/dispatches": {"plugin": "ci", "input": "Look."},
        "/api/event-tasks": aimed | {"resource": "ci:shop"},
        "/api/events": {"resource": "ci:other", "type": "build.failed", "summary": "It failed."},
        "/api/scheduled-tasks": yearly,
        f"/api/scheduled-tasks/{task_id}/runs": {},
    }
    document = free.http.get("/openapi.json").json()
    keyed = {
        name
        for name, shape in document["components"]["schemas"].items()
        if "idempotencyKey" in shape.get("properties", {})
    }
    bodies = [str(item.get("post", {}).get("requestBody")) for item in document["paths"].values()]
    assert sum(any(f"/{name}'" in body for name in keyed) for body in bodies) == len(requests)

    for path, body in requests.items():
        first = free.http.post(path, json=body | {"idempotencyKey": path})
        again = limited.http.post(path, json=body | {"idempotencyKey": path})
        assert (first.is_success, again.json()) == (True, first.json()), path
        assert refusal(limited.http.post(path, json=body | {"idempotencyKey": "two"}))[0] == "rate_limited"
    waiting.until(lambda: junior.database.transact(is_idle), "the Turns to end")


def test_a_turn_is_resumed_and_cancelled_over_the_limit(junior, model):
    free, limited = spent(junior, "kim@example.com")
    model.script(Call("deploy", id="c1"), "It is out.")
    turn = free.ask(here := free.create(), "Deploy")
    limited.resume(here, turn.turn_id, "c1", "Deployed.")
    free.wait_for_turns(here, "completed")
    assert limited.cancel(here) == []


def test_slack_and_a_review_items_answer_pass_a_full_mailbox(junior, model, slack):
    installed = Installed(junior, slack, junior.processes[0])
    slack.webhook = f"{installed.server.url}/api/webhooks/slack"
    lee, limited = spent(junior, "lee@example.com")
    model.script(Call("addReviewItem", QUESTION), hold := Hold())
    model.otherwise = "Done."
    post = slack.mention(slack.workspace.add_channel(), "Ask me")
    hold.wait()
    here = installed.id(post)
    for text in ("One", "Two"):
        lee.send(here, text)
    assert refusal(lee.http.post(f"/api/conversations/{here}/messages", json={"text": "Three"}))[0] == "mailbox_full"

    [item] = lee.http.get("/api/review-items", params={"conversationId": here}).json()["items"]
    assert limited.try_review(item["id"], "answer", {"choice": "Ship"}).status_code == 200
    slack.mention(post, "From Slack")
    installed.take_in()
    assert "junior_waiting_inputs 4.0" in lee.http.get("/metrics").text

    hold.release()
    inputs = [message for message in installed.messages(post) if message.role == "user"]
    assert [(message.source.kind, bool(message.replied_at)) for message in inputs] == [
        (kind, True) for kind in ("slack", "web", "web", "web", "slack")
    ]


def test_a_full_mailbox_refuses_only_a_sender_who_can_try_again(deployment, model):
    deployment.write("app/tools/own.py", TOOL)
    pat = deployment.client(deployment.serve(JUNIOR_MAILBOX_LIMIT="2"), admin=True)
    model.script(Call("deploy", id="c1"), hold := Hold())
    model.otherwise = "Done."
    paused = pat.ask(here := pat.create(), "Deploy")
    pat.http.post(f"/api/conversations/{here}/watches", json={"resource": "ci:shop", "instructions": "Look."})
    pat.send(here, "Think")
    hold.wait()
    first, _ = pat.send(here, "One", "one"), pat.send(here, "Two")

    assert refusal(pat.http.post(f"/api/conversations/{here}/messages", json={"text": "Three"})) == ("mailbox_full", 5)
    assert pat.send(here, "One", "one") == first
    pat.resume(here, paused.turn_id, "c1", "Deployed.")
    event = {"resource": "ci:shop", "type": "build.failed", "idempotencyKey": "e", "summary": "It failed."}
    assert pat.http.post("/api/events", json=event).status_code == 202
    assert "junior_waiting_inputs 4.0" in pat.http.get("/metrics").text
    assert pat.ask(pat.create(), "Elsewhere").status == "completed"

    hold.release()
    pat.wait_for_turns(here, "completed", "completed", "completed")
    pat.ask(here, "Three")
    said = [message.text for message in pat.messages(here) if message.role == "user"]
    assert said == ["Deploy", "Think", "One", "Two", "It failed.", "Three"]
