"""Runs one sandbox as a process, and holds it to its limits on time, memory and output."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import psutil

from junior.sandbox import archives
from junior.settings import Settings
from junior.store.conversations.workspaces import TOO_LARGE

_MOST_OUTPUT = 16 * 2**20
_KEPT_AT_EACH_END = 15_000
_WEIGH_SECONDS = 0.1


@dataclass(frozen=True)
class Launch:
    """A program that takes an archive on standard input, and gives one back. The command prints to standard error."""

    arguments: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    user: int | None = None


@dataclass(frozen=True)
class Outcome:
    output: str
    archive: bytes
    stopped: str | None
    """Which limit it ran into."""


class _Stop(Exception):
    """A limit was reached."""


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
            weighing = group.create_task(_weigh(process.pid, settings.junior_sandbox_memory_mib))
            flood = f"The command printed over {_MOST_OUTPUT >> 20} MiB."
            printing = group.create_task(_read(process.stderr, output, _MOST_OUTPUT, flood))
            returning = group.create_task(_read(process.stdout, returned, archives.LARGEST, TOO_LARGE))
            await asyncio.wait([printing, returning])
            await process.wait()
            weighing.cancel()
    except* TimeoutError:
        stopped = f"The command ran for over {settings.junior_sandbox_seconds:g} seconds."
    except* _Stop as limits:
        stopped = str(limits.exceptions[0])
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await asyncio.gather(process.stdout.read(), process.stderr.read(), process.wait())
    return Outcome(_shortened(output), bytes(returned), stopped)


async def _read(stream: asyncio.StreamReader, into: bytearray, most: int, too_much: str) -> None:
    while chunk := await stream.read(2**20):
        into += chunk
        if len(into) > most:
            raise _Stop(too_much)


async def _weigh(pid: int, most_mib: int) -> None:
    """The system's own limits are for one process at a time, and macOS has none."""
    while True:
        await asyncio.sleep(_WEIGH_SECONDS)
        if await asyncio.to_thread(_resident, pid) > most_mib * 2**20:
            raise _Stop(f"The command took over {most_mib:,} MiB of memory.")


def _resident(pid: int) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        first = psutil.Process(pid)
        for process in [first, *first.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def _shortened(output: bytearray) -> str:
    if (dropped := len(output) - 2 * _KEPT_AT_EACH_END) > 0:
        output[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END] = f"\n[Cut: {dropped:,} bytes are left out here.]\n".encode()
    return output.decode(errors="replace")
