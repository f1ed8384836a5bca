"""Chooses between the two shells, by trying them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from junior.errors import SetupError
from junior.sandbox.shells import bubblewrap
from junior.sandbox.shells.bashkit import Bashkit
from junior.sandbox.shells.bubblewrap import Bubblewrap
from junior.sandbox.shells.processes import Command
from junior.sandbox.shells.view import View
from junior.settings import Settings
from junior.store.workspaces.entries import ROOT


@dataclass(frozen=True)
class Choice:
    name: Literal["bubblewrap", "bashkit"]
    has_cgroup: bool = False
    fallback_cause: str | None = None
    """Why bubblewrap was tried and passed over."""


async def choose(settings: Settings) -> Choice:
    """Pick bubblewrap if it works, or else bashkit. Raises `SetupError` if the settings demand bubblewrap in vain."""
    if settings.junior_sandbox == "bashkit":
        return Choice("bashkit")
    try:
        async with bubblewrap.opening(View({}, links={ROOT: "/"}), settings) as shell:
            await _run_true(shell)
    except (SetupError, OSError) as error:  # most containers refuse an installed bubblewrap its namespaces
        cause = str(error).partition("\n")[0]
        if settings.junior_sandbox == "bubblewrap":
            raise SetupError(f"JUNIOR_SANDBOX names bubblewrap, which does not work here: {cause}") from None
        return Choice("bashkit", fallback_cause=cause)
    return Choice("bubblewrap", has_cgroup=shell.cgroup is not None)


async def try_bashkit(settings: Settings) -> None:
    with tempfile.TemporaryDirectory() as folder:
        await _run_true(Bashkit(View({ROOT: Path(folder)}), settings))


async def _run_true(shell: Bubblewrap | Bashkit) -> None:
    with shell.launching("true", 0) as launch:
        command = await Command.start(launch, shell.settings.model_copy(update={"junior_sandbox_seconds": 30}))
    try:
        await command.wait()
    finally:
        await command.stop()
    if not command.has_succeeded:
        raise SetupError(command.report())
