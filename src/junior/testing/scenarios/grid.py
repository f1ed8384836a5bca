"""Shows results as a grid of scenario by entry point."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence

from junior.testing.scenarios import cells
from junior.testing.scenarios.batch import Result
from junior.testing.scenarios.cells import Row
from junior.testing.scenarios.entries import Entry

PASSED, FAILED, NOT_APPLICABLE = "ok", "FAIL", "-"

_MIN_NAME_WIDTH = 40


def lines(rows: Sequence[Row], entries: Sequence[Entry], results: Sequence[Result], width: int) -> Iterator[str]:
    """One grid for each table. A cell that was not run is never shown as a pass."""
    marks = {cells.key(result.cell, result.cell.entry): FAILED if result.failure else PASSED for result in results}
    # `slack-webhook` takes two lines, so that twelve columns leave room for the names.
    upper, lower = zip(*(entry.name.rpartition("-")[::2] for entry in entries), strict=True)
    widths = [max(len(FAILED), len(above), len(below)) for above, below in zip(upper, lower, strict=True)]

    def columns(words: Sequence[str]) -> str:
        return "".join(word.ljust(size + 1) for word, size in zip(words, widths, strict=True))

    indent = len(columns(lower))
    for (path, database), table in itertools.groupby(rows, key=lambda row: (row.path, row.database)):
        if any(upper):
            yield columns(upper).rstrip()
        yield f"{columns(lower)} {path.name}, on {database}"
        for row in table:
            name = textwrap.wrap(row.name, max(width - indent - 1, _MIN_NAME_WIDTH), subsequent_indent="  ") or [""]
            yield f"{columns([marks.get(cells.key(row, entry), NOT_APPLICABLE) for entry in entries])} {name[0]}"
            yield from (" " * (indent + 1) + rest for rest in name[1:])
        yield ""
    failed = sum(bool(result.failure) for result in results)
    unrun = len(rows) * len(entries) - len(results)
    yield f"{len(results) - failed} passed, {failed} failed. Cells that do not apply ({NOT_APPLICABLE}): {unrun}."
