"""Holds what happened against what was expected."""

import difflib
import itertools
import re

import yaml

from junior.contract import ScenarioExpectation
from junior.testing.scenarios.cells import Cell

_WHOLE = {"location", "arguments", "values"}
_ANY_TEXT = re.compile(r"(?:\.\.\.)+(?!\.)")

Meanings = dict[tuple[str, str], str | None]
"""What a word stands for in one cell, by the key that it is under and the word."""


def difference(cell: Cell, actual: ScenarioExpectation) -> str:
    """A diff of the two in the table's own form, or nothing if they agree."""
    wanted = cell.scenario.then.model_dump(mode="json", exclude_none=True)
    own: Meanings = {
        ("source", "entry"): cell.entry.source,
        **{(key, "entry"): cell.entry.actor or "none" for key in ("actor", "taker", "closer")},
        ("location", "given"): cell.place,
        ("place", "given"): cell.place,
    }
    seen = _as_asked(wanted, actual.model_dump(mode="json", exclude_none=True), own)
    lines = difflib.unified_diff(_lines(wanted), _lines(seen), "expected", "actual", n=1000, lineterm="")
    return "\n".join(line for line in lines if not line.startswith("@@"))


def fits(pattern: str, text: str) -> bool:
    """`...` stands for any text. Of four dots, the first is a full stop."""
    if "..." not in pattern:
        return pattern == text
    first, *middle, last = _ANY_TEXT.split(pattern)
    position = len(first)
    for piece in middle:
        if (found := text.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return text.startswith(first) and text[position:].endswith(last)


def _as_asked(wanted: object, actual: object, own: Meanings, key: str = "") -> object:
    """`actual` without what was not asked about, and spelled as `wanted` is wherever it fits."""
    match wanted, actual:
        case dict() as fields, dict() as found:
            if key in _WHOLE:
                return fields if fields == found else found
            return {name: _as_asked(value, found.get(name), own, name) for name, value in fields.items()}
        case list() as items, list() as found:
            pairs = zip(itertools.chain(items, itertools.repeat(None)), found, strict=False)
            return [_as_asked(item, each, own) for item, each in pairs]
        case str() as word, str() if (key, word) in own:
            return wanted if actual == own[key, word] else actual
        case str() as pattern, str() as text if fits(pattern, text):
            return wanted
        case _:
            return actual


def _lines(value: object) -> list[str]:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=110).splitlines()
