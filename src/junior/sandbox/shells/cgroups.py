"""Gives a sandbox a cgroup, where Junior may make one, so that the kernel itself limits its memory and processes.

On version 1 that is below Junior's own. On version 2 it is beside it, in a unit that systemd has delegated.
"""

import asyncio
import contextlib
import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from junior.store.db import ids

_MOUNT = Path("/sys/fs/cgroup")
_CONTROLLERS = ("memory", "pids", "cpu")


@dataclass(frozen=True)
class Cgroup:
    folders: tuple[Path, ...]
    """The first has the memory controller."""

    def kills(self) -> int:
        """How many processes the kernel has killed for want of memory."""
        [events] = (
            path for name in ("memory.events", "memory.oom_control") if (path := self.folders[0] / name).exists()
        )
        found = re.search(r"^oom_kill (\d+)", events.read_text(), re.MULTILINE)
        return int(found[1]) if found else 0

    async def remove(self) -> None:
        for _ in range(100):  # its last processes may still be dying
            if all([_remove(folder) for folder in self.folders]):  # noqa: C419
                return
            await asyncio.sleep(0.01)


def create(memory_bytes: int, max_processes: int) -> Cgroup | None:
    name = f"junior-{os.getpid()}-{ids.new('g')}"
    folders = tuple(parent / name for parent in _parents())
    # In this order, since version 1 refuses a limit on memory and swap that is below the one on memory.
    limits = {"memory.limit_in_bytes": memory_bytes, "memory.memsw.limit_in_bytes": memory_bytes}
    limits |= {"memory.max": memory_bytes, "memory.swap.max": 0, "pids.max": max_processes}
    try:
        for folder in folders:
            folder.mkdir()
            for file, value in limits.items():
                if (folder / file).exists():
                    (folder / file).write_text(str(value))
    except OSError:
        for folder in folders:
            _remove(folder)
        return None
    return Cgroup(folders) if folders else None


@functools.cache
def _parents() -> list[Path]:
    """Where Junior may make cgroups. Those that dead workers have left there are removed."""
    try:
        parents = list(_find_parents())
    except OSError:
        return []
    for left in (each for parent in parents for each in parent.glob("junior-[0-9]*-g_*")):
        if not psutil.pid_exists(int(left.name.split("-")[1])):
            _remove(left)
    return parents


def _find_parents() -> Iterator[Path]:
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = {controller: path.lstrip("/") for _, controllers, path in lines for controller in controllers.split(",")}
    if "memory" in own:
        folders = [_MOUNT / each / own[each] for each in _CONTROLLERS if each in own]
        yield from (each for each in folders if os.access(each, os.W_OK) and os.access(folders[0], os.W_OK))
    elif own.get("") and os.getxattr(unit := (_MOUNT / own[""]).parent, "user.delegate") == b"1":
        others = {*_CONTROLLERS[1:]} & {*(unit / "cgroup.controllers").read_text().split()}
        (unit / "cgroup.subtree_control").write_text(" ".join(f"+{each}" for each in ("memory", *others)))
        yield unit


def _remove(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.rmdir()
    return not folder.exists()
