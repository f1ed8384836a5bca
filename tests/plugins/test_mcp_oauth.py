"""Each person's own sign-in to an MCP server that is built on the official SDK, from end to end."""

import json
import socket

import httpx2
import pytest

from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Say
from junior.testing.scenarios.browser import confirmation_code
from tests.tools import mcp_servers
from tests.tools.mcp_calls import READ, WRITE, call, install, search

BASE_URL = "https://junior.example"
SETTINGS = {"JUNIOR_BASE_URL": BASE_URL, "JUNIOR_SECRET": "5c1f0b7e9a3d4c68b2e7f1a09d8c3b45e6a7"}


@pytest.fixture(scope="module")
def guarded_server():
    with mcp_servers.serving(oauth=True) as served:
        yield served


@pytest.fixture
def tracker(guarded_server):
    guarded_server.reset()
    return guarded_server


@pytest.fixture(scope="module")
def served(model_server, guarded_server, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("mcp-oauth"), model_server.settings) as deployment, socket.socket() as deaf:
        install(deployment, tracker={"url": guarded_server.url})
        deaf.bind(("127.0.0.1", 0))  # a proxy, which must be shown no token in plain HTTP
        models = httpx2.URL(model_server.settings["OPENAI_BASE_URL"]).netloc.decode()
        server = deployment.serve(**SETTINGS, http_proxy=f"http://127.0.0.1:{deaf.getsockname()[1]}", no_proxy=models)
        yield lambda name: deployment.client(server, f"{name}@example.com")
        assert "Traceback" not in server.stderr


def links(client):
    return [each["url"] for each in client.http.get("/api/sign-ins").json()["items"]]


def consent(tracker, client, person):
    """The path of the callback to which that person's browser is sent."""
    [link] = links(client)
    callback = tracker.consent(link, person)
    assert callback.startswith(f"{BASE_URL}/api/oauth/callback/mcp/tracker?")
    return callback.removeprefix(BASE_URL)


def come_back(client, path):
    page = httpx2.get(client.http.base_url.join(path), trust_env=False, verify=False)
    assert client.http.post("/api/sign-ins/confirm", json={"code": confirmation_code(page.text)}).status_code == 200


def connected(tracker, model, client, person):
    model.script(search("tracker"), "Found.")
    conversation = client.create()
    assert client.ask(conversation, "What can the tracker do?").status == "paused"
    come_back(client, consent(tracker, client, person))
    client.wait_for_turns(conversation, "completed")
    return conversation


def test_a_sign_in_outlasts_a_restart_and_serves_its_person_alone(deployment, model, tracker):
    install(deployment, tracker={"url": tracker.url})
    first = deployment.serve(**SETTINGS)
    pat = deployment.client(first)
    model.script(call("tracker", *READ))
    conversation = pat.create("public")
    assert pat.ask(conversation, "What is issue 7?").status == "paused"
    callback = consent(tracker, pat, "pat")

    first.kill()
    second = deployment.serve(**SETTINGS)
    pat, sam = deployment.client(second), deployment.client(second, "sam@example.com")
    model.script("It is a crash.")
    come_back(pat, callback)
    pat.wait_for_turns(conversation, "completed")
    assert "Issue 7, as pat sees it." in model.requests[-1].parts[-1]

    model.script(Say(calls=[call("tracker", *WRITE), call("tracker", "whoami")]), "Filed.")
    assert pat.ask(conversation, "File it.").status == "completed"
    assert model.requests[-1].results[-2:] == ["Filed Crash.", "You sent [redacted]."]
    assert (links(pat), tracker.accounts.sign_ins) == ([], ["pat"])

    tracker.seen.clear()
    model.script(call("tracker", *WRITE), "Filed for you too.")
    assert sam.ask(conversation, "File one for me.").status == "paused"
    assert (links(pat), {headers.get("authorization") for _, headers in tracker.seen}) == ([], {None})
    come_back(sam, consent(tracker, sam, "sam"))
    sam.wait_for_turns(conversation, "completed", "completed", "completed")
    assert tracker.filed == [("pat", "Crash"), ("sam", "Crash")]

    said = json.dumps([request.body for request in [*model.requests, *model.guardian_requests]])
    written = said + first.stderr + second.stderr + str(pat.messages(conversation))
    private = [*tracker.accounts.issued, httpx2.URL(callback).params["state"], "/authorize", "Traceback"]
    assert [each for each in private if each in written] == []

    second.kill()
    pat = deployment.client(deployment.serve())
    model.script(call("tracker", *READ), "An operator must look.")
    assert pat.ask(conversation, "And without the secret?").status == "completed"
    assert "JUNIOR_SECRET" in model.requests[-1].results[-1]


@pytest.mark.parametrize("person", ["new", "old"])
def test_a_rejected_token_is_refreshed_once_and_a_revoked_grant_is_asked_for_again(served, model, tracker, person):
    if person == "old":
        tracker.speak_2025()
    client = served(person)
    conversation = connected(tracker, model, client, person)

    tracker.accounts.access.clear()
    model.script(Say(calls=[call("tracker", *READ), call("tracker", *WRITE)]), "Done.")
    assert client.ask(conversation, "Go on.").status == "completed"
    assert model.requests[-1].results[-2:] == [f"Issue 7, as {person} sees it.", "Filed Crash."]
    assert (tracker.accounts.refreshes, tracker.filed) == ([person], [(person, "Crash")])

    tracker.accounts.access.clear()
    tracker.accounts.refresh.clear()
    connected(tracker, model, client, person)
    assert tracker.accounts.sign_ins == [person, person]


def test_a_token_whose_time_is_up_is_refreshed_before_it_is_refused(served, model, tracker):
    tracker.accounts.lifetime = 1
    conversation = connected(tracker, model, client := served("brief"), "brief")

    def is_refreshed():
        model.script(call("tracker", *READ), "Done.")
        assert client.ask(conversation, "Again.").status == "completed"
        assert model.requests[-1].results[-1] == "Issue 7, as brief sees it."
        return tracker.accounts.refreshes

    waiting.until(is_refreshed, "a refresh")
    assert tracker.accounts.sign_ins == ["brief"]


def test_unlinking_revokes_both_tokens_at_the_server(served, model, tracker):
    connected(tracker, model, client := served("leaver"), "leaver")
    access, refresh = tracker.accounts.issued[-2:]
    assert (access in tracker.accounts.access, refresh in tracker.accounts.refresh) == (True, True)

    response = client.http.delete("/api/connections/tracker")

    assert (access in tracker.accounts.access, refresh in tracker.accounts.refresh) == (False, False)
    assert response.headers["Junior-Revocation"] == "revoked"
