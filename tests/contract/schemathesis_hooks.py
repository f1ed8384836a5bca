"""What Schemathesis cannot learn from the document: facts of the outside world, signatures, streams and erasure."""

import hashlib
import hmac
import json
import os
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import schemathesis
from schemathesis.openapi.checks import UseAfterFree
from slack_sdk.signature import SignatureVerifier

SECRET = os.environ["WEBHOOK_SECRET"]
DESTINATION = json.loads(os.environ["DESTINATION"])
ERASE = "DELETE /api/conversations/{conversationId}"

written = defaultdict(set)
"""The ids of the Messages and Watches that were put in each Conversation."""
erased = set()


def is_past(text):
    try:
        return datetime.fromisoformat(text.upper()) < datetime.now(UTC)
    except ValueError:
        return False


def made_true(body):
    """A schema cannot say that a channel or a time zone exists, that a time is to come, or that a cron line fires."""
    match body:
        case {"destination": {"provider": "github"}}:
            body = body | {"destination": DESTINATION}
        case {"destination": dict(destination)}:
            body = body | {"destination": {name: DESTINATION[name] for name in destination}}
    match body:
        case {"schedule": {"at": at} as schedule} if is_past(at):
            body = body | {"schedule": schedule | {"at": "2999-03-02T09:30:00+01:00"}}
        case {"schedule": {"cron": _} as schedule}:
            real = {"cron": "0 9 * * 1-5", "timezone": "Europe/Vienna"}
            body = body | {"schedule": {name: real[name] for name in schedule}}
    return body


def sign(request):
    """Put a signature wherever the secret stands for one. A header that was forged or left out stays so."""
    body = request.body.encode() if isinstance(request.body, str) else request.body or b""
    digest = hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
    now = str(int(time.time()))
    slack = SignatureVerifier(SECRET).generate_signature(timestamp=now, body=body.decode(errors="replace"))
    for name, headers in {
        "X-Hub-Signature-256": {"X-Hub-Signature-256": f"sha256={digest}"},
        "Sentry-Hook-Signature": {"Sentry-Hook-Signature": digest},
        "X-Slack-Signature": {"X-Slack-Signature": slack, "X-Slack-Request-Timestamp": now},
    }.items():
        if request.headers.get(name) == SECRET:
            request.headers.update(headers)


def read_until_quiet(response, **_):
    """An event stream never ends."""
    if response.headers.get("Content-Type", "").startswith("text/event-stream"):
        response.raw.connection.sock.settimeout(0.05)


def prepared(request):
    sign(request)
    request.register_hook("response", read_until_quiet)
    return request


@schemathesis.hook
def before_load_schema(context, document):
    """Say the same in other words. Side by side, a pattern and a length become one regex that is slow to compile."""
    for schema in document["components"]["schemas"].values():
        for each in [schema, *schema.get("properties", {}).values()]:
            if "pattern" in each and "maxLength" in each:
                each["allOf"] = [{"pattern": each.pop("pattern")}]


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.meta.generation.mode.is_positive and (body := made_true(case.body)) != case.body:
        case.body = body
    is_input = case.method.upper() == "POST" and case.path.endswith("/messages") and isinstance(case.body, dict)
    if case.meta.generation.mode.is_positive and is_input and not case.body.get("text", "").strip():
        case.body = case.body | {"text": "Hi"}  # it needs text or files
    if case.meta.generation.mode.is_positive and case.path == "/api/destination":
        case.query = {"channel": DESTINATION["channelId"]}
    if case.meta.generation.mode.is_positive and "person" in case.query and case.path.startswith("/api/audit"):
        case.query = case.query | {"person": "pat@example.com"}  # an unknown one is refused as a typo
    if case.meta.generation.mode.is_positive and case.path == "/api/people/{person}":
        case.path_parameters["person"] = f"{len(str(case.path_parameters))}@example.com"  # never its own
        case.body = case.body | ({"disabled": False} if case.body.get("admin") else {})
    if case.path_parameters.get("tokenId") == os.environ["TOKEN_ID"]:
        case.path_parameters["tokenId"] = "k_other"  # revoking its own would have every later call refused
    kwargs["auth"] = prepared


@schemathesis.hook
def after_call(context, case, response):
    operation = f"{case.method.upper()} {case.path}"
    conversation_id = str(case.path_parameters.get("conversationId"))
    if response.status_code in {201, 202}:
        written[conversation_id] |= {
            value for name, value in response.json().items() if name in {"messageId", "watchId"}
        }
    if operation == ERASE and response.status_code == 204:
        erased.update(written[conversation_id])
    call = [case.meta.phase.name.value, operation, response.status_code]
    with Path("calls.jsonl").open("a") as calls:
        print(json.dumps(call), file=calls)


@schemathesis.hook
def filter_failure(context, failure, case, response):
    """An erased Conversation stays, by contract, so its 200 is a use after free only if it shows erased content."""
    if isinstance(failure, UseAfterFree) and failure.operation == ERASE:
        return any(content_id in response.text for content_id in erased)
    return True


@schemathesis.deserializer("text/event-stream")
def events(context, response):
    """The document's schema is that of each event's `data`."""
    lines = response.content.decode().split("\n")
    return [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]
