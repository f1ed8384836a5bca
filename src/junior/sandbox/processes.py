"""Runs one sandbox as a process, and holds it to its limits on time, memory and output."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import psutil

from junior.sandbox import archives
from junior.settings import Settings
from junior.store.conversations.workspaces import TOO_LARGE

_MAX_OUTPUT_BYTES = 16 * 2**20
_KEPT_BYTES = 15_000
_MEMORY_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Launch:
    """A program that takes an archive on standard input, and gives one back. The command prints to standard error."""

    arguments: Sequence[str]
    environment: Mapping[str, str]
    user: int | None = None


@dataclass(frozen=True)
class Outcome:
    output: str
    archive: bytes
    stopped: str | None
    """Which limit stopped the command, if one did."""


class _LimitReached(Exception):
    """Its message tells the model which limit."""


async def run(launch: Launch, archive: bytes, settings: Settings) -> Outcome:
    process = await asyncio.create_subprocess_exec(
        *launch.arguments,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        cwd="/",
        env=launch.environment,
        user=launch.user,
        group=launch.user,
        extra_groups=None if launch.user is None else [],
        start_new_session=True,
    )
    assert process.stdin
    assert process.stdout
    assert process.stderr
    process.stdin.write(archive)
    process.stdin.close()
    output, returned, stopped = bytearray(), bytearray(), None
    try:
        async with asyncio.timeout(settings.junior_sandbox_seconds), asyncio.TaskGroup() as group:
            watcher = group.create_task(_watch_memory(process.pid, settings.junior_sandbox_memory_mib))
            flood = f"The command printed over {_MAX_OUTPUT_BYTES >> 20} MiB."
            printing = group.create_task(_read(process.stderr, output, _MAX_OUTPUT_BYTES, flood))
            returning = group.create_task(_read(process.stdout, returned, archives.MAX_ARCHIVE_BYTES, TOO_LARGE))
            await asyncio.wait([printing, returning])
            await process.wait()
            watcher.cancel()
    except* TimeoutError:
        stopped = f"The command ran for over {settings.junior_sandbox_seconds:g} seconds."
    except* _LimitReached as limits:
        stopped = str(limits.exceptions[0])
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await asyncio.gather(process.stdout.read(), process.stderr.read(), process.wait())
    return Outcome(_cut_middle(output), bytes(returned), stopped)


async def _read(stream: asyncio.StreamReader, into: bytearray, max_bytes: int, message: str) -> None:
    while chunk := await stream.read(2**20):
        into += chunk
        if len(into) > max_bytes:
            raise _LimitReached(message)


async def _watch_memory(pid: int, max_mib: int) -> None:
    """Poll the memory of a process tree. The system's own limits are for single processes, and macOS has none."""
    while True:
        await asyncio.sleep(_MEMORY_POLL_SECONDS)
        if await asyncio.to_thread(_resident_bytes, pid) > max_mib * 2**20:
            raise _LimitReached(f"The command took over {max_mib:,} MiB of memory.")


def _resident_bytes(pid: int) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        first = psutil.Process(pid)
        for process in [first, *first.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def _cut_middle(output: bytearray) -> str:
    if (dropped := len(output) - 2 * _KEPT_BYTES) > 0:
        output[_KEPT_BYTES:-_KEPT_BYTES] = f"\n[Cut: {dropped:,} bytes are left out here.]\n".encode()
    return output.decode(errors="replace")
