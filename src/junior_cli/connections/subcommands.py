"""What the subcommands of `junior connections` do."""

import asyncio
import logging
import sys
from collections.abc import Callable, Coroutine

from junior import settings
from junior.errors import Invalid, SetupError
from junior.observability import logs
from junior.plugins import catalogue
from junior.plugins.oauth import callbacks, revocation
from junior.plugins.oauth.connections import Connections
from junior.store.conversations.conversations import NotFound
from junior.store.db import Database
from junior.store.people.grants import TERMINAL
from junior_cli.connections import browser


def run(action: Callable[[Connections], Coroutine[None, None, None]]) -> None:
    configured = settings.load()
    logs.configure(logging.WARNING)
    with Database.open(configured.database_url) as database:
        try:
            asyncio.run(action(Connections(database, configured, catalogue.load().plugins)))
        except NotFound as error:
            raise SetupError(f"There is no such {error}: `junior connections list` gives their names") from None


async def show(connections: Connections) -> None:
    if not (found := await connections.of_holder(TERMINAL)):
        print("No plugin needs a sign-in.", file=sys.stderr)
    for each in found:
        state = f"connected on {each.connected_at:%Y-%m-%d}" if each.connected_at else "not connected"
        print(f"{each.plugin}{' (MCP)' if each.mcp else ''}: {state}")


async def link(connections: Connections, name: str) -> None:
    for service in connections.services(name):
        if not await browser.connect(connections, service, sys.stdout, asyncio.Event()):
            raise SetupError(f"The sign-in to {service.name} was refused, failed or lapsed")
        print(f"{service.name} is connected.")


async def confirm(connections: Connections, code: str) -> None:
    try:
        connection = await callbacks.confirm(connections, TERMINAL, code)
    except NotFound:
        raise SetupError(browser.WRONG_CODE) from None
    except Invalid as error:
        raise SetupError(str(error)) from None
    print(f"{connection.plugin} is connected.")


async def unlink(connections: Connections, name: str) -> None:
    print(revocation.describe(name.strip().lower(), await connections.remove(TERMINAL, name)))
