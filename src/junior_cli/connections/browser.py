"""Connects a plugin from the terminal: shows the link, and listens on loopback for the browser to come back."""

import asyncio
import contextlib
import dataclasses
import sys
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import IO

from prompt_toolkit import PromptSession
from prompt_toolkit.output import create_output
from yarl import URL

from junior.errors import Invalid, SetupError
from junior.plugins.oauth import callbacks
from junior.plugins.oauth.client import Service
from junior.plugins.oauth.connections import Connections
from junior.security import addresses
from junior.store.conversations.conversations import NotFound
from junior.store.people import pending_authorizations
from junior.store.people.grants import TERMINAL
from junior_api import app, server

WRONG_CODE = "No sign-in of the terminal waits for that code. It may be mistyped, or its link may have lapsed."

_POLL_SECONDS = 0.1


async def connect(connections: Connections, service: Service, out: IO[str], stop: asyncio.Event) -> bool:
    """Connect a service. False if that failed, the link expired, or `stop` was set. Raises `SetupError`."""
    started = datetime.now(UTC)
    async with _listening(connections) as local:
        try:
            link = await local.begin(TERMINAL, service)
        except Invalid as error:
            raise SetupError(str(error)) from None
        print(f"To sign in to {service.name}, open this link. Ctrl-C gives up.\n\n{link.url}\n", file=out, flush=True)
        await _wait(local, link.sign_in_id, out, stop)
    return any(
        (each.plugin, each.mcp) == (service.name, service.mcp) and each.connected_at and each.connected_at >= started
        for each in await connections.of_holder(TERMINAL)
    )


async def _wait(connections: Connections, authorization_id: str, out: IO[str], stop: asyncio.Event) -> None:
    """Wait until the authorization ends. If the browser came back to `junior serve`, ask for the code it shows."""
    asking, typed = None, asyncio.Queue[str]()
    try:
        while record := await connections.database.read(pending_authorizations.find, authorization_id):
            if stop.is_set():
                await callbacks.decline(connections, record)
            elif record.expires_at < datetime.now(UTC):
                break
            elif not typed.empty():
                asking = None
                await _confirm(connections, typed.get_nowait(), out)
            elif record.sealed_callback and not asking:
                asking = asyncio.create_task(_ask_for_code(typed, out, stop))
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        if asking:
            asking.cancel()
            await asyncio.wait([asking])


async def _ask_for_code(typed: asyncio.Queue[str], out: IO[str], stop: asyncio.Event) -> None:
    screen = next((each for each in (sys.stderr, sys.__stdout__) if each and each.isatty()), None)
    if not (screen and sys.stdin and sys.stdin.isatty()):
        print("Your browser shows a code. To finish, run: junior connections confirm CODE", file=out, flush=True)
        return
    prompt = PromptSession[str]("The code that your browser shows: ", output=create_output(screen))
    try:
        typed.put_nowait(await prompt.prompt_async(handle_sigint=False, set_exception_handler=False))
    except (EOFError, KeyboardInterrupt):
        stop.set()


async def _confirm(connections: Connections, code: str, out: IO[str]) -> None:
    try:
        await callbacks.confirm(connections, TERMINAL, code)
    except (NotFound, Invalid) as error:
        print(WRONG_CODE if isinstance(error, NotFound) else error, file=out, flush=True)


@contextlib.asynccontextmanager
async def _listening(connections: Connections) -> AsyncIterator[Connections]:
    """Serve the callback at JUNIOR_BASE_URL, unless `junior serve` does. Without that setting, use a free port."""
    base_url = connections.settings.junior_base_url
    base, listener = URL(base_url or "http://127.0.0.1:0"), None
    if base.scheme == "http" and base.host and addresses.is_loopback(base.host) and base.path == "/":
        with contextlib.suppress(SetupError):
            listener = server.listen(base.host, base.port or 0)
    if listener is None:
        yield connections
        return
    settings = connections.settings.model_copy(update={"junior_base_url": base_url or server.url(listener)})
    local = dataclasses.replace(connections, settings=settings)
    with listener:
        async with server.serving(app.for_callbacks(local), listener):
            yield local
