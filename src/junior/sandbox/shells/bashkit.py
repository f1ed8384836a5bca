"""bashkit, in a process of its own that can be measured and killed, and that holds no secret. It has no network."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from junior.sandbox.shells.processes import Launch
from junior.sandbox.shells.view import View
from junior.security import isolation
from junior.settings import Settings


@dataclass(frozen=True)
class Bashkit:
    view: View
    settings: Settings

    @contextlib.contextmanager
    def launching(self, command: str, max_file_bytes: int) -> Iterator[Launch]:
        last_resort = self.settings.junior_sandbox_seconds + 30  # for when the worker has died
        arguments = [sys.executable, "-P", "-S", str(Path(__file__).with_name("emulator.py")), str(last_resort)]
        for access, folders in (("w", self.view.writable), ("r", self.view.read_only)):
            arguments += [f"{access}:{path}:{folder}" for path, folder in folders.items()]
        yield Launch(arguments, {"PYTHONPATH": isolation.python_path()}, stdin=command.encode())
