"""Chooses between the two sandboxes, and runs a command in one. Nothing ever runs on the bare host."""

import asyncio
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from junior.agent.tool import ToolError
from junior.contract.base import encodable
from junior.errors import SetupError
from junior.sandbox import archives, bubblewrap, processes
from junior.sandbox.processes import Launch
from junior.security import isolation
from junior.settings import Settings
from junior.store.conversations.workspaces import Entry

_UNPACKING_MIB = 1024  # a full workspace is held several times over on its way through


@dataclass(frozen=True)
class Shell:
    name: Literal["bubblewrap", "bashkit"]
    launch: Launch
    fallback_cause: str | None = None
    """Why bubblewrap was tried and passed over."""


@dataclass(frozen=True)
class Result:
    output: str
    status: int
    workspace: dict[str, Entry]


async def choose(settings: Settings) -> Shell:
    """Pick bubblewrap if it works, or else bashkit. Raises `SetupError` if the settings demand bubblewrap in vain."""
    if settings.junior_sandbox == "bashkit":
        return Shell("bashkit", _bashkit_launch(settings))
    try:
        shell = Shell("bubblewrap", bubblewrap.launch(settings))
        await self_test(shell, settings)
    except SetupError as error:
        if settings.junior_sandbox == "bubblewrap":
            raise SetupError(f"JUNIOR_SANDBOX names bubblewrap, which does not work here: {error}") from None
        return Shell("bashkit", _bashkit_launch(settings), str(error))
    return shell


async def self_test(shell: Shell, settings: Settings) -> None:
    """Run `true`, or raise `SetupError`. Most containers refuse an installed bubblewrap its namespaces."""
    relaxed = settings.model_copy(update={"junior_sandbox_seconds": 30})
    try:
        result = await run(shell, "true", {}, relaxed)
    except (ToolError, OSError) as error:
        raise SetupError(str(error).partition("\n")[0]) from None
    if result.status:
        raise SetupError(result.output)


async def run(shell: Shell, command: str, entries: Mapping[str, tuple[Entry, float]], settings: Settings) -> Result:
    """Run a command on these files. Raises `ToolError`, with the output so far, if its workspace cannot be kept."""
    script = Entry("file", 0o444, encodable(command).encode())
    archive = await asyncio.to_thread(archives.pack, {**entries, archives.COMMAND: (script, 0)})
    outcome = await processes.run(shell.launch, archive, settings)
    if outcome.stopped:
        raise discard_error(outcome.output, outcome.stopped)
    try:
        workspace, status = await isolation.run(archives.unpack, outcome.archive, memory_mib=_UNPACKING_MIB)
    except (ToolError, isolation.ParserStopped) as error:
        raise discard_error(outcome.output, str(error)) from None
    return Result(outcome.output, status, workspace)


def discard_error(output: str, cause: str) -> ToolError:
    return ToolError(f"{output.rstrip()}\n[{cause} The workspace is as it was before this command.]".lstrip())


def _bashkit_launch(settings: Settings) -> Launch:
    """Run the emulator in a process of its own, which can be measured and killed, and which holds no secret."""
    script = Path(__file__).with_name("emulator.py")
    last_resort = settings.junior_sandbox_seconds + 30  # for when the worker has died
    libraries = os.pathsep.join(map(os.path.abspath, filter(None, sys.path)))
    return Launch([sys.executable, "-P", "-S", str(script), str(last_resort)], {"PYTHONPATH": libraries})
