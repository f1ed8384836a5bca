"""The files of the app's skills, as the sandbox shows them."""

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import structlog

from junior.agent.prompt.skills import Skill
from junior.sandbox.workspaces.disk import Tree

log = structlog.get_logger(__name__)

ROOT = "/skills"

_MAX_BYTES = 32 * 2**20
_MAX_ENTRIES = 4000
_HIDDEN_PREFIXES = (".", "__pycache__", "node_modules")

Files = dict[str, tuple[int | None, bytes]]
"""By path, a file's mode and content, or None and a link's target."""


def read(skills: Mapping[str, Skill]) -> Files:
    files: Files = {}
    size = 0
    for name, skill in skills.items():
        try:
            for path, mode, content in _walk(skill.folder, f"{ROOT}/{name}"):
                if size + len(content) > _MAX_BYTES or len(files) >= _MAX_ENTRIES:
                    raise OSError(f"together, skills may have {_MAX_BYTES >> 20} MiB and {_MAX_ENTRIES:,} files")
                files[path] = mode, content
                size += len(content)
        except OSError as error:
            log.warning("The sandbox lacks some of a skill's files", skill=name, cause=str(error))
    return files


def write(files: Files, tree: Tree) -> None:
    tree.make_folder(ROOT)
    for path, (mode, content) in files.items():
        if mode is None:
            tree.make_link(path, os.fsdecode(content))
        else:
            tree.write(path, io.BytesIO(content), mode)


def _walk(folder: Path, sandbox_path: str) -> Iterator[tuple[str, int | None, bytes]]:
    """List a skill's files. Links are not followed and hidden files are skipped, so that no `.env` comes along."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(_HIDDEN_PREFIXES):
            continue
        is_main = path.name.lower() == "skill.md"  # the model is told to look for it in the standard spelling
        inside = f"{sandbox_path}/{'SKILL.md' if is_main else path.name}"
        if path.is_symlink():
            yield inside, None, os.fsencode(path.readlink())
        elif path.is_dir():
            yield from _walk(path, inside)
        elif path.is_file():
            with path.open("rb") as file:
                yield inside, 0o555 if os.access(path, os.X_OK) else 0o444, file.read(_MAX_BYTES + 1)
