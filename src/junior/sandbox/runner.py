"""A started sandbox: its shell, the gate that listens in it, and the commands that run there."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator, Sequence

import httpx2

from junior.contract.base import encodable
from junior.errors import Invalid
from junior.sandbox import threads
from junior.sandbox.gate.proxy import Answer, Proxy
from junior.sandbox.gate.routes import Route
from junior.sandbox.shells import bubblewrap
from junior.sandbox.shells.bashkit import Bashkit
from junior.sandbox.shells.bubblewrap import Bubblewrap
from junior.sandbox.shells.processes import Command
from junior.sandbox.shells.view import View
from junior.sandbox.workspaces import checkout
from junior.sandbox.workspaces.quota import Quota
from junior.security import addresses, http_clients
from junior.settings import Settings

PROXY = ("127.0.0.1", 3128)

_ENDED_EARLY = "The command was stopped, so that the workspace could be stored or copied."


class Runner:
    def __init__(self, shell: Bubblewrap | Bashkit, quota: Quota) -> None:
        self.shell, self._quota = shell, quota
        self._commands: list[Command] = []
        self._measuring = asyncio.Lock()

    async def start(self, text: str) -> Command:
        async with self._measuring:
            max_file_bytes = await threads.run(self._quota.begin_command)
        with self.shell.launching(encodable(text), max_file_bytes) as launch:
            command = await Command.start(launch, self.shell.settings, self._check_quota)
        self._commands = [*self.running, command]
        return command

    async def run(self, text: str) -> Command:
        command = await self.start(text)
        try:
            await command.wait()
        finally:
            await command.stop()
        try:
            await self._check_quota(has_ended=True)
        except Invalid as error:
            command.blame(str(error))
        return command

    @property
    def running(self) -> list[Command]:
        return [each for each in self._commands if not each.has_ended]

    async def stop_all(self) -> None:
        await asyncio.gather(*(command.stop(_ENDED_EARLY) for command in self.running))

    async def _check_quota(self, *, has_ended: bool = False) -> None:
        try:
            async with self._measuring:
                await threads.run(lambda: self._quota.check(has_ended=has_ended))
        except OSError as error:
            raise Invalid(checkout.describe(error)) from None


@contextlib.asynccontextmanager
async def in_bubblewrap(
    view: View, settings: Settings, quota: Quota, answer: Answer, routes: Sequence[Route]
) -> AsyncIterator[Runner]:
    """Raises `SetupError`."""
    # Programs never send loopback to a proxy, so the gate also listens at each port of it that has a route.
    origins: dict[tuple[str, int], httpx2.URL | None] = {
        (root.host.replace("localhost", "127.0.0.1"), http_clients.port(root)): root
        for root in (route.root for route in routes)
        if addresses.is_loopback(root.host)
    }
    origins[PROXY] = None
    async with (
        bubblewrap.opening(dataclasses.replace(view, ports=list(origins)), settings) as shell,
        contextlib.aclosing(Proxy(answer)) as proxy,
        _stopping(Runner(shell, quota)) as runner,
    ):
        for listener, origin in zip(shell.namespaces.listeners, origins.values(), strict=True):
            await proxy.listen(listener, origin)
        yield runner


def in_bashkit(view: View, settings: Settings, quota: Quota) -> contextlib.AbstractAsyncContextManager[Runner]:
    return _stopping(Runner(Bashkit(view, settings), quota))


@contextlib.asynccontextmanager
async def _stopping(runner: Runner) -> AsyncIterator[Runner]:
    try:
        yield runner
    finally:
        await runner.stop_all()
