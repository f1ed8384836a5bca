"""Finds files by name and by content. It runs isolated, since a pattern or a `.gitignore` can take for ever."""

import contextlib
import io
import itertools
import posixpath
import re
import stat
from collections.abc import Iterator

import pathspec

from junior.errors import Invalid
from junior.sandbox.workspaces.disk import Tree

_MAX_RESULTS = 200
_MAX_FILE_BYTES = 16 * 2**20
_LINE_CHARACTERS = 300
_SKIPPED = {".git", "node_modules", "__pycache__"}


def find(tree: Tree, top: str, glob: str) -> str:
    return _listing(_files(tree, top, glob), "No file matches.")


def search(tree: Tree, top: str, pattern: str, glob: str | None) -> str:
    try:
        compiled = re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise Invalid(f"`pattern` is no regular expression: {error}.") from None
    return _listing(
        (line for path in _files(tree, top, glob) for line in _matches(tree, path, compiled)), "No line matches."
    )


def _matches(tree: Tree, path: str, pattern: re.Pattern[str]) -> Iterator[str]:
    content = _read(tree, path)
    if b"\0" in content:
        return
    for number, line in enumerate(io.StringIO(content.decode("utf-8-sig", "replace").replace("\r\n", "\n")), 1):
        if found := pattern.search(line := line.removesuffix("\n")):
            start = max(found.start() - _LINE_CHARACTERS // 2, 0) if len(line) > _LINE_CHARACTERS else 0
            yield f"{path}:{number}:{line[start : start + _LINE_CHARACTERS]}"


def _files(tree: Tree, top: str, glob: str | None) -> Iterator[str]:
    """The files at or below `top`, but for those that git would ignore."""
    if (found := tree.stat(top)) and not stat.S_ISDIR(found.st_mode):
        yield top
        return
    try:
        wanted = pathspec.PathSpec.from_lines("gitignore", _alternatives(glob or "*"))
    except (ValueError, re.error):
        raise Invalid(f"{glob!r} is no glob. Give one such as *.py or src/**/test_*.py.") from None
    ignored: dict[str, pathspec.GitIgnoreSpec | None] = {}

    def is_ignored(path: str, is_folder: bool) -> bool:
        folder = path
        while (folder := posixpath.dirname(folder)) != "/":
            if folder not in ignored:
                ignored[folder] = _gitignore(tree, folder)
            rules = ignored[folder]
            if rules and (verdict := rules.check_file(path[len(folder) + 1 :] + "/" * is_folder).include) is not None:
                return verdict
        return posixpath.basename(path) in _SKIPPED

    for path, found in tree.walk(top, is_ignored):
        if not stat.S_ISDIR(found.st_mode) and wanted.match_file(path[len(top) + 1 :]):
            yield path


def _alternatives(glob: str) -> list[str]:
    """Spell out braces, as in *.{js,ts}."""
    choices = [
        piece.split(",") if index % 2 else [piece] for index, piece in enumerate(re.split(r"\{([^{}]*)\}", glob))
    ]
    return ["".join(each).removeprefix("./") for each in itertools.islice(itertools.product(*choices), _MAX_RESULTS)]


def _gitignore(tree: Tree, folder: str) -> pathspec.GitIgnoreSpec | None:
    with contextlib.suppress(ValueError, re.error):
        return pathspec.GitIgnoreSpec.from_lines(_read(tree, f"{folder}/.gitignore").decode("utf-8-sig").splitlines())
    return None


def _read(tree: Tree, path: str) -> bytes:
    with contextlib.suppress(OSError), tree.open(path) as file:
        return file.read(_MAX_FILE_BYTES)
    return b""


def _listing(results: Iterator[str], if_none: str) -> str:
    shown = [each.removeprefix("/workspace/") for each in itertools.islice(results, _MAX_RESULTS + 1)]
    if len(shown) > _MAX_RESULTS:
        shown[-1] = f"[Cut: there are over {_MAX_RESULTS}. Narrow the search.]"
    return "\n".join(shown) or if_none
