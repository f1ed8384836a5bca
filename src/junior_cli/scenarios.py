"""`junior scenarios`: runs tables, and prints the grid."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from junior.errors import SetupError
from junior.testing import postgres
from junior.testing.scenarios import batch, cells, entries, grid, junit, tables
from junior.testing.scenarios.runner import Runner

T = TypeVar("T")


def run(
    paths: Sequence[Path],
    *,
    entry_names: Sequence[str],
    database_names: Sequence[str],
    words: str | None,
    report: Path | None,
    app: Path | None,
    jobs: int | None,
) -> int:
    through = _chosen("--entry", entry_names, {entry.name: entry for entry in entries.ENTRIES}) or entries.ENTRIES
    databases = _chosen("--database", database_names, {name: name for name in cells.DATABASES}) or cells.DATABASES[:1]
    rows = cells.rows_of(paths or [tables.shipped()], databases)
    if words is not None:
        rows = [row for row in rows if words.casefold() in f"{row.path.stem}: {row.name}".casefold()]
        if not rows:
            raise SetupError(f"-k: no scenario has {words!r} in its name")
    chosen = cells.across(rows, through)
    if not chosen:
        raise SetupError(f"--entry: none of these scenarios can go through {' or '.join(entry_names)}")
    if app is None and paths and Path("app").is_dir():
        app = Path("app")
    if report:
        _write(report, b"")  # a bad path is refused before the run, and an earlier run's report is gone
    with ExitStack() as stack:
        server = stack.enter_context(_postgres()) if "postgres" in databases else None
        results = batch.run(
            chosen, lambda: Runner((lambda: server) if server else None, app=app), jobs or _lanes(), _tick
        )
    if sys.stderr.isatty():
        print(file=sys.stderr)
    for result in results:
        if result.failure:
            print(f"{grid.FAILED} {result.cell}\n{result.failure.rstrip()}\n")
    print("\n".join(grid.lines(rows, through, results, shutil.get_terminal_size((200, 0)).columns)))
    if report:
        _write(report, junit.document(rows, through, results))
    return 1 if any(result.failure for result in results) else 0


def _chosen(flag: str, names: Sequence[str], known: dict[str, T]) -> list[T]:
    if unknown := [name for name in names if name not in known]:
        # A URL that was given as --database may hold a password.
        given = "a URL" if "://" in unknown[0] else repr(unknown[0])
        raise SetupError(f"{flag}: expected one of {', '.join(known)}, not {given}")
    return [value for name, value in known.items() if name in names]


def _postgres() -> postgres.Postgres:
    if not postgres.binaries():
        raise SetupError(f"--database postgres starts a server of its own: install {postgres.INSTALL}")
    return postgres.Postgres()


def _lanes() -> int:
    """One more than the cores, since a lane also waits."""
    return min((os.cpu_count() or 1) + 1, 6)


def _tick(result: batch.Result) -> None:
    if sys.stderr.isatty():
        print("F" if result.failure else ".", end="", file=sys.stderr, flush=True)


def _write(report: Path, content: bytes) -> None:
    try:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_bytes(content)
    except OSError as error:
        raise SetupError(f"--junit: {error}") from None
