"""Reads a `SKILL.md`, by the Agent Skills specification."""

import re
from pathlib import Path

from junior.agent.calls import execution
from junior.agent.prompt.skills import NAME, Skill
from junior.text import plain_files, yaml_files
from junior.text.plain_files import FileError
from junior.text.yaml_files import Document

_MAX_HEAD_CHARACTERS = 16_000
_MAX_LENGTHS = {"name": 64, "description": 4096}  # the specification says 1,024, which published skills pass
_FOR_PEOPLE = {"license", "compatibility", "metadata"}
_FENCE = re.compile(r"^---[^\S\n]*$", re.MULTILINE)


def read(path: Path) -> tuple[Skill, list[FileError]]:
    """The skill, and warnings for its author. Raises `FileError`."""
    head, body = _split(plain_files.read(path))
    front = yaml_files.read_plain(head)
    name = _field(front, "name").lower()
    if not re.fullmatch(NAME, name):
        raise front.error_at(["name"], "name: use letters and digits, with single hyphens between")
    notes = []
    if name != path.parent.name.lower():
        notes.append(front.error_at(["name"], f"the skill is {name}, so its folder should have that name"))
    if ignored := [key for key in front.keys if key not in {*_MAX_LENGTHS, *_FOR_PEOPLE}]:
        notes.append(FileError(f"read, but not acted on: {', '.join(ignored)}"))
    if len(body) > execution.MAX_RESULT_CHARACTERS:
        notes.append(
            FileError(f"only {execution.MAX_RESULT_CHARACTERS:,} characters are loaded: move the rest to other files")
        )
    return Skill(name, _field(front, "description"), body, path.parent.resolve()), notes


def _split(text: str) -> tuple[str, str]:
    """The front matter, on the lines that it has in the file, and the body."""
    opening = _FENCE.search(text)
    if not opening or text[: opening.start()].strip():
        raise FileError("it must start with `---`, then `name` and `description`, then `---`", 1)
    closing = _FENCE.search(text, opening.end())
    if not closing or closing.start() > _MAX_HEAD_CHARACTERS:
        raise FileError(f"the front matter needs a closing `---`, within {_MAX_HEAD_CHARACTERS:,} characters", 1)
    above = "\n" * text.count("\n", 0, opening.start())
    return f"{above}---{text[opening.end() : closing.start()]}", text[closing.end() :].strip()


def _field(front: Document, key: str) -> str:
    value = front.value.get(key) if isinstance(front.value, dict) else None
    if value is not None and not isinstance(value, str):
        raise front.error_at([key], f"{key}: this must be text: quote it")
    if not (text := " ".join((value or "").split())):
        raise front.error_at([key], f"`{key}` is missing")
    if len(text) > _MAX_LENGTHS[key]:
        raise front.error_at([key], f"{key}: it has {len(text):,} characters, and may have {_MAX_LENGTHS[key]:,}")
    return text
