"""The web API: bad input, access, paging, event streams and erasure."""

import contextlib
import http.client
import itertools
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import httpx2
import pytest

from junior.contract import Problem, wire
from junior.testing import waiting
from junior.testing.model import Call, Cut, Hold, Say
from tests.support import routes

SAM = "sam@example.com"


def problem(response):
    assert response.headers["Content-Type"] == "application/problem+json"
    found = wire.loads(Problem, response.content)
    assert found.status == response.status_code
    return found


def operations(document):
    return {
        (method.upper(), path): operation
        for path, item in document["paths"].items()
        for method, operation in item.items()
        if method != "parameters"
    }


def until(events, status):
    seen = []
    for event_id, event in events:
        seen.append((event_id, event))
        if event.type == "turn.status" and event.status == status:
            return seen
    raise AssertionError(f"The stream ended after {seen}")


def test_the_document_has_every_route_but_the_pages(shared):
    pages = {*routes.dashboard(), ("GET", "/docs"), ("GET", "/static/{name}")}
    assert routes.handlers().keys() - pages == operations(shared.client().http.get("/openapi.json").json()).keys()
    assert not [path for _, path in pages if path.startswith("/api/")]


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer jr_unknown", "Basic cGF0OnB3", b"Bearer \xff"])
def test_only_the_routes_named_here_are_open(shared, header):
    http = shared.client().http
    documented = operations(http.get("/openapi.json").json())
    for (method, path), handler in routes.handlers().items():
        request = httpx2.Request(method, shared.server.url + re.sub(r"\{\w+\}", "x", path))
        request.headers["Accept"] = "application/json"
        if header:
            request.headers = httpx2.Headers([*request.headers.raw, (b"Authorization", header)])
        response = http.send(request)
        if path in {"/health", "/ready", "/openapi.json", "/api/oauth/clients/{plugin}"} or "/.well-known/" in path:
            assert (response.status_code, documented[method, path]["security"]) == (200, [])
        elif path == "/docs":
            assert response.status_code == 200
        elif "/oauth/callback/" in path or path in {"/api/oauth/register", "/api/oauth/token", "/api/oauth/revoke"}:
            assert (response.status_code, documented[method, path]["security"]) == (400, [])
        elif path.startswith(("/login", "/logout", "/static/")):
            assert handler.opt["open"], path
        else:
            assert problem(response).code == ("bad_signature" if "/webhooks/" in path else "unauthenticated"), path


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        (b'{"text": ', "malformed_json", "line 1 column 10"),
        (b"", "malformed_json", "not JSON"),
        (b'{"text": "\xff"}', "malformed_json", "utf-8"),
        (b"[" * 100_000, "malformed_json", "nested"),
        (b"[]", "invalid_request", "dictionary"),
        (b"{}", "invalid_request", "text"),
        (b'{"text": ""}', "invalid_request", "text"),
        (b'{"text": " \\n"}', "invalid_request", "text"),
        (b'{"text": 7}', "invalid_request", "text"),
        (b'{"text": "Hi", "platform": "slack"}', "invalid_request", "platform"),
        (b'{"text": "Hi", "\\ud800": 1}', "invalid_request", ""),
        (b'{"text": "Hi", "idempotencyKey": null}', "invalid_request", "idempotencyKey"),
        (b'{"text": "Hi", "idempotency_key": "k"}', "invalid_request", "idempotency_key"),
        (json.dumps({"text": "x" * 2**20}).encode(), "body_too_large", "1 MiB"),
        ([b'{"text": "', *[b"x" * 2**16] * 17, b'"}'], "body_too_large", "1 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_and_nothing_is_stored(shared, body, code, cause):
    pat = shared.client()
    conversation = pat.create()
    refusal = problem(pat.http.post(f"/api/conversations/{conversation}/messages", content=body))
    assert refusal.code == code
    assert cause in refusal.detail
    assert pat.messages(conversation) == []


@pytest.mark.parametrize(
    ("method", "path", "code", "cause"),
    [
        ("GET", "/api/conversations/nobody", "not_found", "Conversation"),
        ("GET", "/api/conversations/nobody/events", "not_found", "Conversation"),
        ("GET", "/api/conversations/nobody/turns", "not_found", "Conversation"),
        ("POST", "/api/conversations/nobody/cancel", "not_found", "Conversation"),
        ("DELETE", "/api/conversations/nobody", "not_found", "Conversation"),
        ("GET", "/api/conversations/a%00b", "invalid_request", "conversationId"),
        ("GET", "/api/conversations/" + "a" * 129, "invalid_request", "conversationId"),
        ("GET", "/api/conversations?limit=201", "invalid_request", "limit"),
        ("GET", "/api/conversations?limit=0", "invalid_request", "limit"),
        ("GET", "/api/conversations?cursor=%00", "invalid_request", "cursor"),
        ("GET", "/api/conversations?order=up", "invalid_request", "order"),
        ("GET", "/api/nothing", "not_found", "route"),
        ("PUT", "/api/conversations", "method_not_allowed", "method"),
    ],
)
def test_a_bad_address_names_its_cause(shared, method, path, code, cause):
    refusal = problem(shared.client().http.request(method, path))
    assert refusal.code == code
    assert cause in refusal.detail


def test_an_idle_connection_outlasts_a_clients_pool(sqlite_deployment):
    address = httpx2.URL(sqlite_deployment.serve("--no-worker").url)
    # Not through httpx, which would quietly open another.
    with contextlib.closing(http.client.HTTPConnection(address.host, address.port)) as connection:
        for idle in (0, httpx.Limits().keepalive_expiry + 1):
            time.sleep(idle)
            connection.request("GET", "/health")
            assert json.load(connection.getresponse()) == {"status": "ok"}


def test_a_key_is_admitted_once_even_when_retries_race(shared, model):
    model.script("Once.", "Sam's.")
    pat, sam = shared.client(), shared.client(SAM)
    conversation = pat.create("public")
    with ThreadPoolExecutor(8) as threads:
        [message_id] = set(threads.map(lambda _: pat.send(conversation, "Hi", "key"), range(8)))
    pat.wait_for_answer(conversation, message_id)
    other = pat.http.post(f"/api/conversations/{conversation}/messages", json={"text": "Bye", "idempotencyKey": "key"})
    assert problem(other).code == "idempotency_conflict"
    sam.wait_for_answer(conversation, sam.send(conversation, "Mine", "key"))
    assert [message.text for message in pat.messages(conversation)] == ["Hi", "Once.", "Mine", "Sam's."]


@pytest.mark.parametrize("admin", [False, True])
def test_others_get_only_the_metadata_of_a_private_conversation(shared, model, admin):
    model.script("Noted.")
    pat, other = shared.client(), shared.client(SAM, admin=admin)
    conversation = pat.create()
    pat.ask(conversation, "A secret")
    assert waiting.until(lambda: pat.conversation(conversation).title, "a title") == "A title"
    report = other.conversation(conversation)
    assert (report.transcript, report.title) == ("redacted", None)
    assert json.loads(wire.dumps(report)) in other.http.get("/api/conversations").json()["items"]
    assert [(turn.status, turn.actor) for turn in other.turns(conversation)] == [("completed", None)]
    for method, path in [("GET", "messages"), ("GET", "events"), ("POST", "messages"), ("POST", "cancel")]:
        response = other.http.request(method, f"/api/conversations/{conversation}/{path}", json={"text": "Hi"})
        assert problem(response).code == "forbidden"


def test_admins_stand_in_for_a_conversation_without_participants(shared, model):
    model.script("Hello.")
    conversation = shared.deployment.chat("From the terminal").conversation_id
    assert shared.client().conversation(conversation).transcript == "redacted"
    assert len(shared.client(SAM, admin=True).messages(conversation)) == 2


def test_a_revoked_token_stops_working_and_its_stream_ends(shared, model):
    model.script("For those still signed in.")
    pat, leaver = shared.client(), shared.client("leaver@example.com")
    conversation = pat.create("public")
    with leaver.events(conversation) as events:
        listed = shared.deployment.run("token", "list").stdout
        assert leaver.token not in listed
        [token_id] = [line.split()[0] for line in listed.splitlines() if "leaver@" in line]
        assert shared.deployment.run("token", "revoke", token_id).returncode == 0
        pat.ask(conversation, "Hi")
        assert list(events) == []
    assert problem(leaver.http.get("/api/conversations")).code == "unauthenticated"


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_pages_hold_each_item_once(shared, model, order):
    model.otherwise = "Yes."
    pat = shared.client()
    conversation, *others = [pat.create() for _ in range(4)]
    for number in range(3):
        pat.ask(conversation, f"Question {number}")

    def read(path, key):
        query = {"limit": 2, "order": order}
        while True:
            page = pat.http.get(path, params=query).json()
            assert 1 <= len(page["items"]) <= 2
            yield from (item[key] for item in page["items"])
            if "nextCursor" not in page:
                return
            query["cursor"] = page["nextCursor"]

    step = 1 if order == "asc" else -1
    texts = list(read(f"/api/conversations/{conversation}/messages", "text"))[::step]
    assert texts == [text for number in range(3) for text in (f"Question {number}", "Yes.")]
    turn_ids = list(read(f"/api/conversations/{conversation}/turns", "turnId"))[::step]
    assert turn_ids == [turn.turn_id for turn in pat.turns(conversation)]
    listed = list(read("/api/conversations", "conversationId"))[::step]
    assert len(listed) == len(set(listed))
    assert listed[-4:] == [*others, conversation]


def test_the_stream_tells_a_turn_in_order_and_resumes(shared, model):
    model.script(Call("currentTime"), Cut("It is"), Say(["It is ", "noon.\u2028"]))
    pat = shared.client()
    conversation = pat.create()
    with pat.events(conversation) as events:
        pat.send(conversation, "What time is it?")
        seen = until(events, "completed")
    assert [kind for kind, _ in itertools.groupby(event.type for _, event in seen)] == [
        "message.created",
        "turn.status",
        "tool.started",
        "tool.finished",
        "text.delta",
        "text.reset",
        "text.delta",
        "message.created",
        "turn.status",
    ]
    stored = [(event_id, event.type) for event_id, event in seen if event_id]
    assert not any(kind.startswith("text.") for _, kind in stored)
    with pat.events(conversation, after=stored[2][0]) as events:
        assert [(event_id, event.type) for event_id, event in until(events, "completed")] == stored[3:]
    bad = pat.http.get(f"/api/conversations/{conversation}/events", headers={"Last-Event-ID": "x"})
    assert "Last-Event-ID" in problem(bad).detail


def test_a_stream_replays_more_than_one_page(shared, model):
    model.script(Say(calls=[Call("currentTime")] * 150), "Done.")
    pat = shared.client()
    conversation = pat.create()
    pat.ask(conversation, "Look often")
    with pat.events(conversation) as events:
        assert [int(event_id) for event_id, _ in until(events, "completed")] == list(range(1, 305))


def test_erasing_stops_the_run_and_starts_the_history_afresh(shared, model):
    held = Hold("Too late.")
    model.script("Noted.", held, "Hello again.")
    pat, sam = shared.client(), shared.client(SAM)
    conversation = pat.create()
    pat.ask(conversation, "The code is xyzzy-plugh")
    pat.send(conversation, "Repeat it")
    held.wait()
    assert problem(sam.http.delete(f"/api/conversations/{conversation}")).code == "forbidden"
    assert pat.http.delete(f"/api/conversations/{conversation}").status_code == 204
    waiting.until(held.abandoned.is_set, "the model request to be dropped")
    report = pat.conversation(conversation)
    assert (report.transcript, report.title, pat.messages(conversation)) == ("expired", None, [])
    assert [(turn.status, turn.actor) for turn in pat.turns(conversation)] == [("completed", None), ("cancelled", None)]
    for file in filter(Path.is_file, shared.deployment.folder.glob(".junior/**/*")):
        assert b"xyzzy-plugh" not in file.read_bytes()
    pat.ask(conversation, "Hello?")
    assert len(model.requests[-1].parts) == 1
    assert pat.conversation(conversation).transcript == "available"
