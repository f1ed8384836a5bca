"""Compares what happened with what was expected."""

import difflib
import itertools
import re

import yaml

from junior.contract import ScenarioExpectation
from junior.testing.scenarios import actors
from junior.testing.scenarios.cells import Cell

_MATCHED_WHOLE = {"location", "arguments", "values"}
_NAMING_PEOPLE = ("actor", "taker", "closer", "person", "to")
_ANY_TEXT = re.compile(r"(?:\.\.\.)+(?!\.)")

Placeholders = dict[tuple[str, str], str | None]
"""What a word stands for in one cell, by the key that it is under and the word."""


def difference(cell: Cell, actual: ScenarioExpectation) -> str:
    """A diff of the two in the table's own form, or nothing if they agree."""
    wanted = cell.scenario.then.model_dump(mode="json", exclude_none=True)
    seen = _project(wanted, actual.model_dump(mode="json", exclude_none=True), _placeholders(cell))
    if seen == wanted:
        return ""
    lines = difflib.unified_diff(_lines(wanted), _lines(seen), "expected", "actual", n=1000, lineterm="")
    return "\n".join(line for line in lines if not line.startswith("@@"))


def fits(pattern: str, text: str) -> bool:
    """Whether `text` matches a pattern in which `...` is any text. Of four dots, the first is a full stop."""
    if "..." not in pattern:
        return pattern == text
    first, *middle, last = _ANY_TEXT.split(pattern)
    position = len(first)
    for piece in middle:
        if (found := text.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return text.startswith(first) and text[position:].endswith(last)


def _placeholders(cell: Cell) -> Placeholders:
    source, people, place = cell.entry.source, {"entry": cell.entry.actor}, cell.github_place or cell.place
    if way := cell.way:
        source, people = way.source, {"entry": cell.asker if way.has_actor else None, "asker": cell.asker}
        place = place or "thread"
    return {
        ("source", "entry"): source,
        **{(key, word): actors.name(actor or "none") for key in _NAMING_PEOPLE for word, actor in people.items()},
        ("location", "given"): "pull-request" if place == "review-thread" else place,
        ("place", "given"): place,
    }


def _project(wanted: object, actual: object, placeholders: Placeholders, key: str = "") -> object:
    """`actual` without what was not asked about, and spelled as `wanted` is wherever it fits."""
    match wanted, actual:
        case dict() as fields, dict() as found:
            if key in _MATCHED_WHOLE:
                return fields if fields == found else found
            return {name: _project(value, found.get(name), placeholders, name) for name, value in fields.items()}
        case list() as items, list() as found:
            pairs = zip(itertools.chain(items, itertools.repeat(None)), found, strict=False)
            return [_project(item, each, placeholders) for item, each in pairs]
        case str() as word, str() if (key, word) in placeholders:
            return wanted if actual == placeholders[key, word] else actual
        case str() as address, str() as name if key in _NAMING_PEOPLE and actors.name(address) == name:
            return wanted
        case str() as pattern, str() as text if fits(pattern, text):
            return wanted
        case _:
            return actual


def _lines(value: object) -> list[str]:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=110).splitlines()
