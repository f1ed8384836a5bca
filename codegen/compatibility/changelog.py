"""Reads the breaks that CHANGELOG.md announces, which the compatibility gates then allow."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from codegen.compatibility import snapshots

_FILE = "CHANGELOG.md"
_HEADER = ["Break", "Upgrade step"]


def announced_since(root: Path, ref: str) -> set[str]:
    """The names in each row that gives an upgrade step. A row that `ref` already has was about an earlier break."""
    text = (root / _FILE).read_text("utf-8-sig") if (root / _FILE).exists() else ""
    rows = set(_rows(text)) - set(_rows(snapshots.read_file(root, ref, _FILE)))
    return {name for what, step in rows if re.search(r"\w", step) for name in _names(what)}


def _rows(text: str) -> Iterator[tuple[str, str]]:
    for _, lines in itertools.groupby(text.splitlines(), lambda line: line.startswith("|")):
        header, *rows = ([cell.strip() for cell in line.strip().removeprefix("|").split("|")] for line in lines)
        if header[:2] == _HEADER:
            yield from ((what, "".join(step)) for what, *step in rows)


def _names(cell: str) -> Iterator[str]:
    """Each code span. `Turn.{status, error}` stands for two names."""
    for name in re.findall(r"`([^`]+)`", cell):
        group = re.fullmatch(r"(.+\.)\{(.+)\}", name)
        yield from (group[1] + member.strip() for member in group[2].split(",")) if group else [name]
