"""Pauses, sign-ins and private channels. They need an app and Slack, so they share a server of their own."""

import pytest

from junior.testing.deployment import Deployment
from junior.testing.model import Call, Hold, Say
from junior.testing.oauth import FakeOauth
from tests.mcp_server.clients import Editor, send
from tests.plugins.connecting import ME, Person, set_up

APP_TOOLS = """
from junior import Pause, tool

@tool
def deploy() -> str:
    return "Deployed."

@tool
def build() -> Pause:
    return Pause("The build has begun.")
"""
POLICY = "{tools: {deploy: {verdict: ask}}, budgets: {person: {tokens-per-day: 1000}}}"


@pytest.fixture(scope="module")
def served(model_server, slack_server, tmp_path_factory):
    settings = model_server.settings | slack_server.settings
    with FakeOauth() as oauth, Deployment(tmp_path_factory.mktemp("mcp"), settings) as junior:
        set_up(junior, oauth)
        junior.write("app/tools/release.py", APP_TOOLS)
        junior.write("app/policy.yaml", POLICY)
        yield junior, junior.serve(), oauth
        assert "Traceback" not in junior.logs


@pytest.fixture
def pat(served, model, slack):
    model.otherwise = "Done."
    slack.webhook = f"{served[1].url}/api/webhooks/slack"
    return Person(*served, model)


@pytest.fixture
def editor(served, pat):
    return Editor(served[1].url, pat.http.post("/api/tokens").json()["token"])


@pytest.mark.parametrize(
    ("response", "need"),
    [
        (ME, "A sign-in to tracker ({url}/conversations/{conversationId})"),
        (Call("build", id="call_7"), "The outcome of a tool call, which comes through the API: call_7"),
        (Say("", [Call("currentTime")], input_tokens=2000), "Room in a budget: The budget for"),
    ],
    ids=["sign-in", "outcome", "budget"],
)
def test_a_wait_returns_with_what_the_turn_needs(model, editor, response, need):
    model.script(response)
    sent, report = editor.ask("Go.")

    [said] = report["waitingFor"]
    assert (report["status"], report["timedOut"]) == ("paused", False)
    assert said.startswith(need.format(url=editor.url, **sent))
    assert "jrs_" not in str(report)  # the state of a sign-in's link


def test_a_wait_returns_when_a_child_needs_an_approval(model, pat, editor):
    model.script(Call("spawnAgent", {"task": "Deploy it."}), when="Release it.")
    model.script(Call("deploy"), when="Deploy it.")
    sent = editor.call("sendMessage", text="Release it.")

    report = editor.call("waitForReply", **sent, timeoutSeconds=20)

    [item] = editor.call("listReviewItems", view="mine")["items"]
    assert (report["status"], report["timedOut"]) == ("paused", False)
    assert report["waitingFor"] == [f"An approval: Run deploy? ({editor.url}/review/{item['id']})"]
    pat.client.try_review(item["id"], "answer", {"decision": "Approve"}).raise_for_status()
    assert editor.call("waitForReply", **sent)["status"] == "completed"


def test_a_read_only_token_does_not_prove_whose_a_sign_in_is(served, pat):
    token = pat.http.post("/api/tokens", json={"scopes": ["read"]}).json()["token"]
    reader = Editor(served[1].url, token)

    page = send("GET", reader.url + pat.callback(pat.begin().json()["url"]), headers=reader.headers)

    assert (page.status_code, pat.connected()) == (202, [])  # it is asked for the confirmation code, as anyone is


def test_a_private_channel_is_for_those_in_it_now_and_hears_nothing(model, slack, pat, editor):
    user = slack.workspace.add_user(pat.name, f"{pat.name}@example.com")
    channel = slack.workspace.add_channel("secret", kind="group")
    model.script("Noted.", "Off Slack.", hold := Hold("A secret."))
    slack.wait_for_replies(post := slack.mention(channel, "The okapi plan", user))
    [found] = editor.call("searchConversations", q="okapi", channel=channel.id)["items"]
    here = {"conversationId": found["conversationId"]}
    assert editor.ask("And then?", **here)[1]["reply"] == "Off Slack."
    assert len(slack.replies(post)) == 1

    with editor.waiting(editor.call("sendMessage", text="More?", **here)) as result:
        hold.wait()
        slack.leave(channel, user)
        assert result()["content"][0]["text"].startswith("forbidden")
    hold.release()
    assert editor.refusal("readConversation", **here).startswith("forbidden")
    assert editor.call("searchConversations", q="okapi")["items"] == []
