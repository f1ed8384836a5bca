"""The files of the app's skills, as the sandbox shows them."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import structlog

from junior.agent.prompt.skills import Skill
from junior.store.conversations.workspaces import Entry

log = structlog.get_logger(__name__)

ROOT = "/skills"

_MAX_BYTES = 32 * 2**20
_MAX_ENTRIES = 4000
_FOLDER = Entry("folder", 0o555)
_HIDDEN_PREFIXES = (".", "__pycache__", "node_modules")


def read(skills: Mapping[str, Skill]) -> dict[str, Entry]:
    entries, size = {ROOT: _FOLDER}, 0
    for name, skill in skills.items():
        try:
            for path, entry in _walk(skill.folder, f"{ROOT}/{name}"):
                if size + len(entry.content) > _MAX_BYTES or len(entries) > _MAX_ENTRIES:
                    raise OSError(f"together, skills may have {_MAX_BYTES >> 20} MiB and {_MAX_ENTRIES:,} files")
                entries[path] = entry
                size += len(entry.content)
        except OSError as error:
            log.warning("The sandbox lacks some of a skill's files", skill=name, cause=str(error))
    return entries


def _walk(folder: Path, sandbox_path: str) -> Iterator[tuple[str, Entry]]:
    """List a skill's files. Links are not followed and hidden files are skipped, so that no `.env` comes along."""
    yield sandbox_path, _FOLDER
    for path in sorted(folder.iterdir()):
        if path.name.startswith(_HIDDEN_PREFIXES):
            continue
        is_main = path.name.lower() == "skill.md"  # the model is told to look for it in the standard spelling
        inside = f"{sandbox_path}/{'SKILL.md' if is_main else path.name}"
        if path.is_symlink():
            yield inside, Entry("link", 0o777, os.fsencode(path.readlink()))
        elif path.is_dir():
            yield from _walk(path, inside)
        elif path.is_file():
            with path.open("rb") as file:
                content = file.read(_MAX_BYTES + 1)
            yield inside, Entry("file", 0o555 if os.access(path, os.X_OK) else 0o444, content)
