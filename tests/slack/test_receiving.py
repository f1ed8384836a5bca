"""The webhook and Socket Mode: what is acknowledged, when, and that it is answered once."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest

from junior.testing.slack import BOT, Hold, Refuse, events


def mention(slack, channel):
    """One that Slack has not yet told Junior of."""
    return slack.workspace.add_post(channel, f"<@{BOT.id}> Hi")


def post(junior, body, headers):
    return junior.client().http.post(
        junior.slack.webhook, content=body, headers={"Content-Type": "application/json"} | headers
    )


def signed(junior, payload):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return post(junior, body, events.signature(body))


@pytest.mark.parametrize(
    "sign",
    [
        pytest.param(lambda body: {}, id="unsigned"),
        pytest.param(lambda body: events.signature(body, "another secret"), id="wrong secret"),
        pytest.param(lambda body: events.signature(body + b" "), id="another body"),
        pytest.param(lambda body: events.signature(body, age=400), id="stale"),
        pytest.param(lambda body: events.signature(body, age=-400), id="from the future"),
        pytest.param(lambda body: events.signature(body) | {"X-Slack-Request-Timestamp": "now"}, id="no time"),
        pytest.param(lambda body: events.signature(body) | {"X-Slack-Signature": b"v0=\xe9"}, id="not ASCII"),
    ],
)
def test_a_bad_signature_gets_401_and_stores_nothing(junior, slack, channel, sign):
    asked = mention(slack, channel)
    body = json.dumps(events.callback(events.app_mention(asked))).encode()
    assert post(junior, body, sign(body)).status_code == 401
    assert (junior.replies(asked), junior.conversation(asked)) == ([], None)


def test_without_a_signing_secret_the_webhook_refuses_everyone(install, sqlite_deployment, slack):
    junior = install(sqlite_deployment, SLACK_SIGNING_SECRET="").serve()
    body = b'{"type": "url_verification", "challenge": "abc"}'
    for secret in ("", events.SIGNING_SECRET):
        assert post(junior, body, events.signature(body, secret)).status_code == 401


def test_the_challenge_is_given_back(junior):
    response = signed(junior, {"type": "url_verification", "token": "x", "challenge": "3eZbrw1a"})
    assert (response.status_code, "3eZbrw1a" in response.text) == (200, True)


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000], ids=lambda body: repr(body[:3]))
def test_a_signed_body_that_is_no_payload_is_refused(junior, body):
    assert signed(junior, body).is_client_error


@pytest.mark.parametrize(
    "event", [{"type": "pin_added"}, {"type": "message", "subtype": "novel"}, {"type": 7}, {"ts": None}], ids=str
)
def test_an_event_that_junior_does_not_use_gets_200_and_does_nothing(junior, slack, channel, event):
    asked = mention(slack, channel)
    slack.send(events.message(asked) | event)
    assert (junior.replies(asked), junior.conversation(asked)) == ([], None)


def test_unknown_fields_change_nothing(junior, model, slack, channel):
    model.script("Hello.")
    asked = mention(slack, channel)
    event = events.app_mention(asked) | {"novel": {"deep": [1]}, "blocks": [{"type": "novel"}, 7], "files": "none"}
    assert slack.deliver(events.callback(event) | {"novel": True})
    assert junior.replies(asked) == ["Hello."]


def test_unstorable_text_and_huge_numbers_cost_no_mention(install, deployment, model, slack, channel):
    model.script("Hello.")
    junior, asked, odd = install(deployment).serve(), mention(slack, channel), "a\0b\ud800c"
    files = [{"name": odd, "size": 10**400}, {"name": odd, "size": -1, "mimetype": odd, "url_private": odd}]
    fields = {"text": f"<@{BOT.id}> {odd}", "files": files, "attachments": [{"text": odd}], "event_ts": 1e308}
    slack.send(events.app_mention(asked) | fields)
    assert [reply[:6] for reply in junior.replies(asked)] == ["Hello."]
    assert junior.messages(asked)[0].text == "a\ufffdb\ufffdc"


def test_an_event_for_another_workspace_is_not_answered(junior, model, slack, channel):
    asked = mention(slack, channel)
    assert slack.deliver(events.callback(events.app_mention(asked), team="T0OTHER"))
    assert (junior.replies(asked), model.requests) == ([], [])
    assert junior.client().http.get(f"/api/conversations/{junior.id(asked).replace('T0JUNIOR', 'T0OTHER')}").is_error


def test_a_retry_is_answered_when_the_first_try_never_came(junior, model, slack, channel):
    model.script("Hello.")
    asked = mention(slack, channel)
    slack.send(events.app_mention(asked), retry=2)
    assert junior.replies(asked) == ["Hello."]


@pytest.mark.parametrize("copy", [events.message, events.app_mention])
def test_either_copy_of_a_mention_is_enough(junior, model, slack, channel, copy):
    model.script("Hello.")
    asked = mention(slack, channel)
    slack.send(copy(asked))
    assert junior.replies(asked) == ["Hello."]


def test_many_copies_at_once_on_two_servers_and_after_a_restart_get_one_reply(
    install, deployment, model, slack, channel
):
    model.script("Hello.")
    junior, asked = install(deployment), mention(slack, channel)
    servers = [junior.serve().server for _ in range(2)]
    copies = [events.message(asked), events.app_mention(asked)]

    def send(server, event):
        body, headers = events.request(events.callback(event))
        return junior.client().http.post(f"{server.url}/api/webhooks/slack", content=body, headers=headers).status_code

    junior.client()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send, servers * 2, [*copies, *reversed(copies)])) == [200] * 4
    junior.finish(asked)
    for server in servers:
        server.kill()
    junior.serve()
    for event in copies:
        slack.send(event)
    assert (junior.replies(asked), junior.statuses(asked)) == (["Hello."], ["completed"])
    assert len(junior.messages(asked)) == 2


@pytest.mark.parametrize("socket", [False, True], ids=["webhook", "socket"])
def test_the_acknowledgement_waits_for_no_slack_call_and_survives_a_crash(
    install, sqlite_deployment, model, slack, channel, socket
):
    model.script("Hello.")
    slack.script("auth.test", held := Hold())
    junior = install(sqlite_deployment, socket=socket).serve()
    asked = slack.mention(channel, "Hi")
    held.wait()
    assert {call.method for call in slack.calls()} <= {"auth.test", "apps.connections.open"}
    junior.server.kill()
    assert junior.serve().replies(asked) == ["Hello."]


def test_an_event_that_cannot_be_committed_is_not_acknowledged(junior, model, slack, channel):
    model.script("Hello.")
    asked = mention(slack, channel)
    junior.client()
    with closing(sqlite3.connect(junior.deployment.database_url.removeprefix("sqlite:///"))) as other:
        other.execute("BEGIN IMMEDIATE")
        assert (
            signed(junior, events.callback(events.app_mention(asked))).status_code == httpx2.codes.SERVICE_UNAVAILABLE
        )
    slack.send(events.app_mention(asked), retry=1)
    assert junior.replies(asked) == ["Hello."]


def test_socket_mode_connects_again_after_a_refusal_a_refresh_and_a_drop(
    install, sqlite_deployment, model, slack, channel
):
    model.otherwise = "Hello."
    slack.script("apps.connections.open", Refuse("internal_error"))
    junior = install(sqlite_deployment, socket=True).serve()
    for end in (slack.refresh_sockets, slack.drop_sockets):
        opened = slack.sockets.opened
        end()
        slack.wait_for_socket(opened + 1)
        assert junior.replies(slack.mention(channel, "Hi")) == ["Hello."]
    assert slack.deliver({"type": "block_actions"}, kind="interactive")
    assert slack.deliver({"command": "/junior"}, kind="slash_commands")
    assert slack.deliver({"type": "event_callback", "event": "none"})
    assert junior.server.terminate().returncode == 0
    assert not any(secret in junior.server.stderr for secret in ("xapp-", "xoxb-", "ticket=", "Traceback"))
