"""MCP's stdio transport. The SDK's own passes on some of our environment, and lets a server's children live on."""

import asyncio
import contextlib
import shutil
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client._transport import TransportStreams
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import ValidationError

_GRACE_SECONDS = 1
_LAST_BYTES = 16_384

# It leads the server's process group, and kills the group when its own input closes, as it does if Junior is killed.
_WARDEN = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")


@dataclass
class Program:
    """One run of a server that is a program."""

    command: Sequence[str]
    environment: Mapping[str, str] = field(repr=False)
    complaints: bytes = b""
    """The end of its standard error."""
    overflowed: bool = False

    @contextlib.asynccontextmanager
    async def open(self, most_bytes: int) -> AsyncIterator[TransportStreams]:
        heard, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, said = anyio.create_memory_object_stream[SessionMessage]()
        async with heard, incoming, outgoing, said, self._run(most_bytes) as server, anyio.create_task_group() as pumps:
            pumps.start_soon(self._listen, server, heard)
            pumps.start_soon(_speak, server, said)
            pumps.start_soon(self._overhear, server)
            try:
                yield incoming, outgoing
            finally:
                await _dismiss(server)
                pumps.cancel_scope.cancel()

    @contextlib.asynccontextmanager
    async def _run(self, most_bytes: int) -> AsyncIterator[Process]:
        warden = await asyncio.create_subprocess_exec(*_WARDEN, stdin=PIPE, env={}, process_group=0)
        assert warden.stdin
        started = [warden]
        try:
            server = await asyncio.create_subprocess_exec(
                shutil.which(self.command[0]) or self.command[0],
                *self.command[1:],
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                env=self.environment,
                process_group=warden.pid,
                limit=most_bytes,
            )
            started.append(server)
            yield server
        finally:
            warden.stdin.close()
            with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                for process in started:
                    await process.communicate()

    async def _listen(self, server: Process, heard: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        assert server.stdout
        with heard, contextlib.suppress(anyio.BrokenResourceError):
            try:
                async for line in server.stdout:
                    with contextlib.suppress(ValidationError):  # many servers print a banner
                        await heard.send(SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False)))
            except ValueError:
                self.overflowed = True

    async def _overhear(self, server: Process) -> None:
        assert server.stderr
        while more := await server.stderr.read(_LAST_BYTES):
            self.complaints = (self.complaints + more)[-_LAST_BYTES:]


async def _speak(server: Process, said: MemoryObjectReceiveStream[SessionMessage]) -> None:
    assert server.stdin
    async for each in said:
        if not server.stdin.is_closing():
            server.stdin.write(f"{each.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode())


async def _dismiss(server: Process) -> None:
    """The end of its input asks it to leave."""
    assert server.stdin
    server.stdin.close()
    with anyio.move_on_after(_GRACE_SECONDS, shield=True):
        await server.wait()
