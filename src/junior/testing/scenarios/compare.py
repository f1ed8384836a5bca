"""Holds what happened against what was expected."""

import difflib
import itertools

import yaml

from junior.contract import ScenarioExpectation
from junior.testing.scenarios.entries import Entry

_WHOLE = {"location", "arguments"}


def difference(expected: ScenarioExpectation, actual: ScenarioExpectation, entry: Entry) -> str:
    """A diff of the two in the table's own form, or nothing if they agree."""
    wanted = expected.model_dump(mode="json", exclude_none=True)
    own = {"source": entry.source, "actor": entry.actor or "none"}
    seen = _as_asked(wanted, actual.model_dump(mode="json", exclude_none=True), own)
    lines = difflib.unified_diff(_lines(wanted), _lines(seen), "expected", "actual", n=1000, lineterm="")
    return "\n".join(line for line in lines if not line.startswith("@@"))


def fits(pattern: str, text: str) -> bool:
    """`...` stands for any text."""
    if "..." not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("...")
    position = len(first)
    for piece in middle:
        if (found := text.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return text.startswith(first) and text[position:].endswith(last)


def _as_asked(wanted: object, actual: object, own: dict[str, str], key: str = "") -> object:
    """`actual` without what was not asked about, and spelled as `wanted` is wherever it fits."""
    match wanted, actual:
        case dict() as fields, dict() as found:
            if key in _WHOLE:
                return fields if fields == found else found
            return {name: _as_asked(value, found.get(name), own, name) for name, value in fields.items()}
        case list() as items, list() as found:
            pairs = zip(itertools.chain(items, itertools.repeat(None)), found, strict=False)
            return [_as_asked(item, each, own) for item, each in pairs]
        case "entry", str() if key in own:
            return wanted if actual == own[key] else actual
        case str() as pattern, str() as text if fits(pattern, text):
            return wanted
        case _:
            return actual


def _lines(value: object) -> list[str]:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=110).splitlines()
