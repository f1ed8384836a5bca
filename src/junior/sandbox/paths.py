"""Finds what a path names, among the entries that a sandbox would be given."""

import posixpath
from collections.abc import Callable

from junior.agent.tool import ToolError
from junior.store.conversations.workspaces import ROOT, Entry

_MAX_STEPS = 1000

Find = Callable[[str], Entry | None]


def resolve(path: str, find: Find) -> str:
    """Make a path absolute and follow its links. The last part need not exist."""
    reached, remaining = "/", posixpath.join(ROOT, path).split("/")
    for _ in range(_MAX_STEPS):
        if not remaining:
            return reached
        step = posixpath.normpath(posixpath.join(reached, remaining.pop(0)))
        entry = find(step)
        if entry and entry.kind == "link":
            target = entry.content.decode(errors="replace")
            reached, remaining = "/" if target.startswith("/") else reached, target.split("/") + remaining
        elif entry and entry.kind == "file" and remaining:
            raise ToolError(f"{step} is a file, not a folder.")
        else:
            reached = step
    raise ToolError("That path is too long, or its links form a loop.")


def require_file(path: str, find: Find) -> tuple[str, Entry]:
    entry = find(resolved := resolve(path, find))
    if entry is None:
        raise ToolError(f"There is no file {resolved} in /workspace or /skills.")
    if entry.kind == "folder":
        raise ToolError(f"{resolved} is a folder. List it with bash.")
    return resolved, entry
