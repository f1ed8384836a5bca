"""The webhooks of Slack, GitHub and Sentry. Each checks a signature, and commits the input before it answers."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from urllib.parse import parse_qsl

from litestar import MediaType, Response, post
from litestar.exceptions.http_exceptions import RequestEntityTooLarge
from slack_sdk.signature import SignatureVerifier

from junior.automations import events
from junior.automations.webhooks import github, payloads, sentry
from junior.contract import Event
from junior.contract.base import storable
from junior.github.inbound import events as github_events
from junior.github.inbound import webhook as github_webhook
from junior.slack.cards import interactions
from junior.slack.client import SlackError
from junior.slack.inbound import events as slack_events
from junior.slack.inbound import intake
from junior.slack.inbound.commands import Command
from junior_api import bodies
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.parameters import Commands, Database, Responder, Settings
from junior_api.problems import Refusal

_MAX_MIB = 25
"""GitHub's own limit. A Sentry alert holds a whole error report, which can pass the API's usual limit too."""


@post("/api/webhooks/slack", status_code=200, opt=callers.OPEN)
async def receive_slack(
    request: AnyRequest, database: Database, settings: Settings, responder: Responder, commands: Commands
) -> Response[object]:
    body = await request.body()
    _require_slack_signature(request, body, settings.slack_signing_secret)
    if request.content_type[0] == "application/x-www-form-urlencoded":
        return await _answer_slack_form(dict(parse_qsl(body.decode())), responder, commands)
    with bodies.explained():
        callback = slack_events.Callback.model_validate(json.loads(body))
    if callback.type == "url_verification":
        return Response({"challenge": storable(callback.challenge or "")})
    await intake.receive(settings, database, callback)
    return Response({})


async def _answer_slack_form(form: dict[str, str], responder: Responder, commands: Commands) -> Response[object]:
    """Answer a click, a modal or a slash command. An empty answer only acknowledges, and closes a modal."""
    with bodies.explained():
        interaction = interactions.read(json.loads(form.get("payload", "{}")))
        command = Command.model_validate(form) if "command" in form else None
    try:
        answer = (
            await responder.respond(interaction) if interaction else await commands.answer(command) if command else None
        )
    except SlackError as error:
        raise Refusal("slack_unavailable", f"Junior cannot call Slack: {error}.") from None
    return Response(answer) if answer else Response(b"", media_type=MediaType.TEXT)


def _require_slack_signature(request: AnyRequest, body: bytes, secret: str | None) -> None:
    if not secret:
        raise Refusal("bad_signature", "This webhook is off: SLACK_SIGNING_SECRET is not set.")
    with contextlib.suppress(ValueError, TypeError, OverflowError):  # from a header or a body that Slack never sent
        if SignatureVerifier(secret).is_valid_request(body, dict(request.headers)):
            return
    raise Refusal("bad_signature", "The signature is wrong, or more than five minutes old.")


@post("/api/webhooks/github", status_code=200, opt=callers.OPEN, request_max_body_size=_MAX_MIB * 2**20)
async def receive_github(request: AnyRequest, database: Database, settings: Settings) -> dict[str, str]:
    secret = settings.github_webhook_secret
    body = await _signed_body(request, "X-Hub-Signature-256", secret, "GITHUB_WEBHOOK_SECRET", prefix="sha256=")
    kind = request.headers.get("X-GitHub-Event", "").lower()
    key = payloads.idempotency_key("github", body)
    if not settings.github_app_id:
        return await _admit(database, key, lambda: github.parse_event(kind, body))
    with bodies.explained():
        event = await asyncio.to_thread(github.parse_event, kind, body)
        news = await asyncio.to_thread(github_events.read, kind, body, key)
    event_id = await github_webhook.receive(settings, database, key, news, event)
    return {"eventId": event_id} if event_id else {}


@post("/api/webhooks/sentry", status_code=200, opt=callers.OPEN, request_max_body_size=_MAX_MIB * 2**20)
async def receive_sentry(request: AnyRequest, database: Database, settings: Settings) -> dict[str, str]:
    secret = settings.sentry_webhook_secret
    body = await _signed_body(request, "Sentry-Hook-Signature", secret, "SENTRY_WEBHOOK_SECRET")
    kind = request.headers.get("Sentry-Hook-Resource", "").lower()
    return await _admit(database, payloads.idempotency_key("sentry", body), lambda: sentry.parse_event(kind, body))


async def _signed_body(request: AnyRequest, header: str, secret: str | None, setting: str, prefix: str = "") -> bytes:
    if not secret:
        raise Refusal("bad_signature", f"This webhook is off: {setting} is not set.")
    if not (signature := request.headers.get(header)):
        raise Refusal("bad_signature", f"The request has no {header} header.")
    try:
        body = await request.body()
    except RequestEntityTooLarge:
        raise Refusal("body_too_large", f"The body is over {_MAX_MIB} MiB.") from None
    if not payloads.is_signed(body, signature, secret, prefix):
        raise Refusal("bad_signature", f"{header} does not match the body and {setting}.")
    return body


async def _admit(database: Database, key: str, read: Callable[[], Event | None]) -> dict[str, str]:
    try:
        with bodies.explained():
            event = await asyncio.to_thread(read)
    except payloads.UnusablePayload as error:
        raise Refusal("invalid_request", str(error)) from None
    if event is None:
        return {}
    return {"eventId": await database.write(events.admit, key, event)}
