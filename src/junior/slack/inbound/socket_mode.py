"""Socket Mode: Slack's events over a connection that Junior opens, so that it needs no public URL.

The SDK's own client is not used. After a failed connection it tries the same single-use URL for ever.
"""

import asyncio
import contextlib
import functools
import json
from collections.abc import Awaitable, Callable

import aiohttp
import structlog

from junior import periodic_jobs
from junior.settings import Settings
from junior.slack.cards import interactions
from junior.slack.cards.responses import Acknowledgement, Responder
from junior.slack.client import Client, PermanentError, SlackError
from junior.slack.inbound import events, intake
from junior.slack.inbound.catch_up import watermark
from junior.slack.inbound.commands import Command, Commands
from junior.store.db import Database, Unavailable
from junior.text.outside_json import Maybe, Payload

log = structlog.get_logger(__name__)

_HEARTBEAT_SECONDS = 15
_MAX_BACK_OFF_SECONDS = 30


class _Opened(Payload):
    url: str


class _Envelope(Payload):
    type: Maybe[str] = None
    envelope_id: Maybe[str] = None
    payload: Maybe[dict[str, object]] = None


_Handler = Callable[[_Envelope], Awaitable[Acknowledgement]]


async def listen(settings: Settings, database: Database, responder: Responder, commands: Commands) -> None:
    """Stay connected until cancelled."""
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(settings.junior_slack_timeout_seconds)) as http:
        client = Client(http, settings.slack_api_url, settings.slack_app_token, settings.junior_retry_seconds)
        handle = functools.partial(_handle, database, responder, commands)
        back_off = 0.5
        while True:
            try:
                opened = await client.call(_Opened, "apps.connections.open")
                async with http.ws_connect(opened.url, heartbeat=_HEARTBEAT_SECONDS, proxy=client.web.proxy) as socket:
                    if await _receive(socket, handle, database, settings.junior_lease_seconds):
                        back_off = 0.1
            except PermanentError as error:
                log.error("Slack refuses SLACK_APP_TOKEN: run `junior check`", cause=str(error))
                back_off = _MAX_BACK_OFF_SECONDS
            except SlackError as error:
                log.warning("Socket Mode cannot connect", cause=str(error))
            except (aiohttp.ClientError, OSError, ValueError) as error:  # their messages hold the URL's ticket
                log.warning("Socket Mode lost its connection", cause=type(error).__name__)
            await asyncio.sleep(back_off * settings.junior_retry_seconds)
            back_off = min(back_off * 2, _MAX_BACK_OFF_SECONDS)


async def _receive(
    socket: aiohttp.ClientWebSocketResponse, handle: _Handler, database: Database, lease_seconds: float
) -> bool:
    """Answer envelopes until Slack ends the connection. Returns whether Slack had said hello."""
    greeted = False
    async with asyncio.TaskGroup() as answers, contextlib.AsyncExitStack() as connected:
        async for frame in socket:
            if frame.type != aiohttp.WSMsgType.TEXT or (envelope := _parse(frame.data)) is None:
                continue
            if envelope.type == "hello":
                log.info("Socket Mode is connected")
                await connected.enter_async_context(periodic_jobs.running(watermark.advance(database, lease_seconds)))
                greeted = True
            elif envelope.type == "disconnect":
                break
            elif envelope.envelope_id:
                answers.create_task(_answer(socket, envelope, handle))
    return greeted


def _parse(text: str) -> _Envelope | None:
    try:
        return _Envelope.model_validate(json.loads(text))
    except (ValueError, RecursionError):
        log.warning("Slack sent a frame that is no envelope")
        return None


async def _answer(socket: aiohttp.ClientWebSocketResponse, envelope: _Envelope, handle: _Handler) -> None:
    """Handle an envelope, and acknowledge it. Without an acknowledgement, Slack sends the envelope again."""
    try:
        payload = await handle(envelope)
        await socket.send_json({"envelope_id": envelope.envelope_id, **({"payload": payload} if payload else {})})
    except (Unavailable, SlackError, aiohttp.ClientError, OSError) as error:
        log.warning("An event from Slack was not acknowledged", cause=str(error))
    except Exception:
        log.exception("An event from Slack was not acknowledged")


async def _handle(database: Database, responder: Responder, commands: Commands, envelope: _Envelope) -> Acknowledgement:
    match envelope.type:
        case "events_api":
            await intake.receive(database, events.Callback.model_validate(envelope.payload or {}))
        case "interactive" if interaction := interactions.read(envelope.payload or {}):
            return await responder.respond(interaction)
        case "slash_commands":
            try:
                command = Command.model_validate(envelope.payload or {})
            except ValueError:  # it would be no better if it came again
                log.warning("Slack sent a command that cannot be read")
            else:
                return await commands.answer(command)
        case _:
            pass
    return None
