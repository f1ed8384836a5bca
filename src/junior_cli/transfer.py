"""`junior export` and `junior import`."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import Progress

from junior import settings
from junior.agent import app
from junior.errors import Invalid, SetupError
from junior.store.db import Database
from junior.store.transfer import export_batches, exports, imports, lines
from junior.store.transfer.imports import Disposition
from junior.store.workspaces.snapshots import Snapshots


def export(name: str) -> int:
    """Write an export, and return the exit code."""
    configured = settings.load()
    with (
        _explaining_os_error("write", name),
        Database.open(configured.database_url) as database,
        _output(name, database) as file,
        _progress("Exporting") as advance,
    ):
        outcome = exports.write(database, Snapshots(configured), file, _print_fault, advance)
    trees, records = _count(outcome.trees, "Conversation tree"), _count(outcome.other_records, "other record")
    print(f"Exported {trees} and {records}.", file=sys.stderr)  # stdout may be the export
    return _exit_code(outcome.faults)


def load(name: str) -> int:
    """Import a file, and return the exit code."""
    with (
        _explaining_os_error("read", name),
        contextlib.nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file,
    ):
        numbered = lines.numbered(file)
        _check_header(name, numbered)  # before a SQLite file is made for it
        configured = settings.load()
        with Database.open(configured.database_url, app.policy()) as database, _progress("Importing") as advance:
            found = export_batches.read(_tracked(numbered, os.fstat(file.fileno()).st_size, advance))
            outcome = imports.store(
                database, Snapshots(configured), found, lambda fault: _print_fault(f"{name}, {fault}")
            )
    fates = outcome.fates
    print(f"Imported {_count(fates[Disposition.TREE_ADDED], 'Conversation tree')}", end=" ")
    print(f"and {_count(fates[Disposition.RECORD_ADDED], 'other record')}.")
    for fate, noun, reason in [
        (Disposition.TREE_PRESENT, "tree", "here already"),
        (Disposition.TREE_PURGED, "tree", "purged here"),
        (Disposition.RECORD_PASSED, "other record", "here already, or over and done with"),
    ]:
        if fates[fate]:
            print(f"Passed over {_count(fates[fate], noun)}: {reason}.")
    return _exit_code(outcome.faults)


def _check_header(name: str, numbered: Iterator[tuple[int, bytes]]) -> None:
    number, line = next(numbered, (0, b""))
    if not line:
        raise SetupError(f"{name} is empty")
    try:
        lines.check_header(line)
    except Invalid as error:
        raise SetupError(f"{name}, line {number}: {error}. Nothing is imported.") from None


@contextlib.contextmanager
def _output(name: str, database: Database) -> Iterator[IO[bytes]]:
    """Open the export's destination. A file appears whole or not at all, and only its owner can read it."""
    path = Path(name)
    if name == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        with path.open("wb") as stream:
            yield stream
    else:
        path = path.resolve()
        own = Path(str(database.engine.url.database)).resolve()
        if database.is_sqlite and str(path) in (f"{own}", f"{own}-wal", f"{own}-shm"):
            raise SetupError(f"{name} is the database itself: name another file")
        with tempfile.TemporaryDirectory(prefix=".junior-export-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)


@contextlib.contextmanager
def _explaining_os_error(verb: str, name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"Cannot {verb} {name}: {error.strerror}") from None


@contextlib.contextmanager
def _progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar on a terminal. Yields a function of the amount done and the total, which is 0 if unknown."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def _tracked(
    numbered: Iterator[tuple[int, bytes]], size: int, advance: Callable[[int, int], None]
) -> Iterator[tuple[int, bytes]]:
    done = 0
    for number, line in numbered:
        done += len(line)
        if number % 100 == 0:
            advance(done, size)
        yield number, line


def _print_fault(fault: str) -> None:
    print(f"junior: {fault}", file=sys.stderr)


def _exit_code(faults: int) -> int:
    if faults:
        _print_fault(f"{_count(faults, 'fault')}, named above.")
    return 1 if faults else 0


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
