"""Each client against a fake of a later release, behind a proxy that has bad moments."""

import json

import pydantic
import pytest
from aiohttp import web

from junior.testing import loopback
from junior_client import Unrecognized, models
from tests.clients.drivers import Raised

NOW = "2026-03-02T09:30:00Z"
SOURCE = {"kind": "pigeon", "ring": 7}
QUEUED = {"turnId": "t", "source": SOURCE, "status": "queued", "mood": {"calm": True}}
ENDED = QUEUED | {"status": "expired", "endedAt": NOW, "error": {"code": "hawk"}}
INPUT = {"messageId": "m", "role": "user", "text": "?", "turnId": "t", "createdAt": NOW, "repliedAt": NOW}
ASIDE = {"messageId": "n", "role": "narrator", "text": "Meanwhile.", "turnId": "t", "createdAt": NOW}
ANSWER = {"messageId": "o", "role": "assistant", "text": "Coo.", "turnId": "t", "createdAt": NOW}
TASK = {
    "taskId": "k",
    "instructions": "Fly.",
    "destination": {"provider": "loft", "teamId": "T1", "channelId": "C1", "perch": 3},
    "status": "moulting",
    "schedule": {"every": "dawn"},
    "createdAt": NOW,
}


def bad_gateway():
    return web.Response(status=502, text="<h1>Bad gateway</h1>", content_type="text/html")


def too_many(seconds):
    problem = {"title": "Too Many Requests", "status": 429, "code": "rate_limited", "detail": "Slow down."}
    return web.json_response(problem, status=429, headers={"Retry-After": str(seconds)})


@pytest.fixture
def later(connect):
    """A client, the answers that each path will give, and the `Last-Event-ID` of each request."""
    answers, resumed_at = {}, []

    async def answer(request):
        resumed_at.append(request.headers.get("Last-Event-ID"))
        scripted = answers[request.match_info["path"]].pop(0)
        if isinstance(scripted, str):
            stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
            await stream.prepare(request)
            for byte in scripted.encode():
                await stream.write(bytes([byte]))
            return stream
        return web.json_response(scripted) if type(scripted) is dict else scripted

    app = web.Application()
    app.router.add_get("/junior/api/{path:.*}", answer)
    with loopback.serving(app) as url:
        yield connect(f"{url}/junior/", "token"), answers, resumed_at
    assert not any(answers.values())


def test_a_wait_outlasts_a_new_status_and_a_bad_gateway(later):
    client, answers, _ = later
    answers["conversations/c/messages"] = [{"items": [INPUT]}, {"items": [ANSWER, ASIDE, INPUT]}]
    answers["conversations/c/turns"] = [{"items": [QUEUED], "total": 1}, bad_gateway(), {"items": [ENDED]}]

    reply = client("waitForReply", "c", "m")

    assert reply == {"messageId": "m", "turn": ENDED, "status": "expired", "text": "Coo.", "messages": [ANSWER]}


def test_a_wait_asks_nothing_before_retry_after_and_nothing_twice(later):
    client, answers, _ = later
    answers["conversations/c"] = [too_many(7)]
    with pytest.raises(Raised) as raised:
        client("getConversation", "c")
    assert raised.value.facts["retryAfter"] == 7

    # Its pause lasts as long as its patience, so it tries only once more.
    answers["conversations/c/messages"] = [too_many(3600), too_many(3600)]
    with pytest.raises(Raised, match="StillWaiting"):
        client("waitForReply", "c", "m", patience=0.4)

    answers["conversations/c/messages"] += [{"items": [INPUT]}, too_many(0), {"items": [ANSWER, INPUT]}]
    answers["conversations/c/turns"] = [{"items": [ENDED]}]
    assert client("waitForReply", "c", "m")["text"] == "Coo."


def test_new_fields_and_forms_come_through_as_they_are(later):
    client, answers, _ = later
    answers["scheduled-tasks/k"] = [TASK]

    assert client("getScheduledTask", "k") == TASK


def test_a_new_code_and_a_proxys_page_are_refusals_like_any_other(later):
    client, answers, _ = later
    problem = {"title": "Gone", "status": 410, "code": "flown", "detail": "It flew.", "hint": "Look up."}
    answers["conversations/c"] = [web.json_response(problem, status=410), bad_gateway()]

    for expected in (
        {"status": 410, "code": "flown", "detail": "It flew."},
        {"status": 502, "detail": "<h1>Bad gateway</h1>"},
    ):
        with pytest.raises(Raised) as raised:
            client("getConversation", "c")
        assert raised.value.facts == {"name": "JuniorError", **expected}


def test_a_stream_with_a_new_event_type_resumes_after_its_last_whole_event(later):
    client, answers, resumed_at = later
    landed, delta = {"type": "pigeon.landed", "on": "🏠"}, {"type": "text.delta", "turnId": "t", "text": "Co"}
    status = {"type": "turn.status", "turnId": "t", "status": "queued"}
    revoked = {"title": "Unauthorized", "status": 401, "code": "unauthenticated", "detail": "It was revoked."}
    answers["conversations/c/events"] = [
        f": open\r\n\r\nid: 1\r\ndata: {json.dumps(landed, ensure_ascii=False)}\r\n\r\n"
        f'data: {json.dumps(delta)}\n\nid: 2\ndata: {{"type": "tu',
        bad_gateway(),
        f"id: 2\nevent: turn.status\ndata: {json.dumps(status)}\n\n",
        web.json_response(revoked, status=401),
    ]

    events = client("events", "c")

    assert [next(events) for _ in range(3)] == [
        {"id": "1", "data": landed},
        {"data": delta},
        {"id": "2", "data": status},
    ]
    with pytest.raises(Raised, match="unauthenticated"):
        next(events)
    assert resumed_at == [None, "1", "1", "2"]


def test_python_tells_a_new_value_from_a_known_one_and_from_a_malformed_one():
    new = models.Turn.model_validate(QUEUED)
    known = models.Turn.model_validate(QUEUED | {"source": {"kind": "slack", "messageTs": "1.1"}, "status": "paused"})

    assert (type(new.source), type(new.status)) == (models.UnrecognizedSource, Unrecognized)
    assert (known.source, type(known.status)) == (models.SlackSource(message_ts="1.1"), str)
    assert type(models.ScheduledTask.model_validate(TASK | {"schedule": {"at": NOW}}).schedule) is models.OnceSchedule
    with pytest.raises(pydantic.ValidationError, match="messageTs"):
        models.Turn.model_validate(QUEUED | {"source": {"kind": "slack"}})
