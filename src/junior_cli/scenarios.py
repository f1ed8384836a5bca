"""`junior scenarios`: runs tables, and prints the grid."""

import io
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from junior import settings
from junior.errors import SetupError
from junior.testing import postgres
from junior.testing.scenarios import batch, cells, entries, grid, junit, real_model, remote, tables
from junior.testing.scenarios.runner import Runner

T = TypeVar("T")


@dataclass(frozen=True)
class Flags:
    paths: Sequence[Path]
    entries: Sequence[str]
    databases: Sequence[str]
    words: str | None
    junit: Path | None
    app: Path | None
    jobs: int | None
    model: str | None
    url: str | None
    token: str | None


def run(flags: Flags) -> int:
    _check_flags(flags)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a CI's locale may lack a character of a name or a diff
    selected = _select("--entry", flags.entries, {entry.name: entry for entry in entries.ENTRIES}) or entries.ENTRIES
    rows = _rows(flags)
    chosen = _applicable(flags, cells.across(rows, selected))
    if flags.junit:
        _write(flags.junit, b"")  # a bad path is refused before the run, and an earlier run's report is gone
    results = _results(flags, chosen)
    if sys.stderr.isatty():
        print(file=sys.stderr)
    for result in results:
        if result.failure:
            print(f"{grid.FAILED} {result.cell}\n{result.failure.rstrip()}\n")
    print("\n".join(grid.lines(rows, selected, results, shutil.get_terminal_size((200, 0)).columns)))
    if flags.junit:
        _write(flags.junit, junit.document(rows, selected, results))
    return 1 if any(result.failure for result in results) else 0


def _check_flags(flags: Flags) -> None:
    if (flags.url is None) != (flags.token is None):
        raise SetupError("--url and --token go together")
    if flags.url is not None and (flags.databases or flags.app or flags.model is not None):
        raise SetupError("a deployment has its own database, app and model: leave out --database, --app and --model")
    if flags.app and not flags.paths:
        raise SetupError("--app: Junior's own tables have their own app, so name your tables too")


def _rows(flags: Flags) -> list[cells.Row]:
    databases = _select("--database", flags.databases, {name: name for name in cells.DATABASES})
    default: cells.DatabaseKind = "sqlite" if flags.url is None else "deployment"
    rows = cells.rows_of(flags.paths or [tables.shipped()], databases or [default])
    words = (flags.words or "").casefold()
    if not (rows := [row for row in rows if words in f"{row.path.stem}: {row.name}".casefold()]):
        raise SetupError(f"-k: no scenario has {flags.words!r} in its name")
    return rows


def _applicable(flags: Flags, found: list[cells.Cell]) -> list[cells.Cell]:
    if not found:
        raise SetupError(f"--entry: none of these scenarios can go through {' or '.join(flags.entries)}")
    if flags.url is not None and not (found := list(filter(remote.applies, found))):
        raise SetupError("--url: each of these scenarios needs a fake, or more than one person's HTTP can do or see")
    if flags.model is not None and not (found := list(map(real_model.adapted, filter(real_model.applies, found)))):
        raise SetupError("--model: these scenarios rest on their scripts: give `realModel: true` to any that do not")
    return found


def _results(flags: Flags, chosen: Sequence[cells.Cell]) -> list[batch.Result]:
    if flags.url is not None:
        url, token = flags.url.strip(), (flags.token or "").strip()
        return batch.run(chosen, lambda: remote.Remote(url, token), flags.jobs or 1, _show_progress)
    model = None if flags.model is None else _model_settings(flags.model)
    # One more than the cores, since a lane also waits.
    lanes = flags.jobs or (1 if model else min((os.cpu_count() or 1) + 1, 6))
    with ExitStack() as stack:
        server = stack.enter_context(_postgres()) if "postgres" in flags.databases else None
        shared = (lambda: server) if server else None
        return batch.run(chosen, lambda: Runner(shared, app=flags.app, model=model), lanes, _show_progress)


def _model_settings(name: str) -> dict[str, str]:
    """The variables of the environment and `.env` that this model's provider reads."""
    from junior.agent.models import providers

    try:
        providers.connect(name, settings.load())  # one clear error, and one download, before any process starts
    except SetupError as error:
        raise SetupError(str(error).replace("AI_MODEL:", "--model:")) from None
    provider = name.partition(":")[0].partition("-")[0].strip().upper()
    prefixes = {"LOCAL": ("HF_", "XDG_CACHE_HOME", "HOME"), "GOOGLE": ("GOOGLE_", "GEMINI_")}
    wanted = (*prefixes.get(provider, [f"{provider}_"]), "AI_REQUIRE_FINISH_REASON", "AI_CONTEXT_TOKENS", "SSL_CERT_")
    return {key: value for key, value in os.environ.items() if key.startswith(wanted)} | {"AI_MODEL": name}


def _select(flag: str, names: Sequence[str], known: dict[str, T]) -> list[T]:
    if unknown := [name for name in names if name not in known]:
        # A URL that was given as --database may hold a password.
        given = "a URL" if "://" in unknown[0] else repr(unknown[0])
        raise SetupError(f"{flag}: expected one of {', '.join(known)}, not {given}")
    return [value for name, value in known.items() if name in names]


def _postgres() -> postgres.Postgres:
    if not postgres.binaries():
        raise SetupError(f"--database postgres starts a server of its own: install {postgres.INSTALL}")
    return postgres.Postgres()


def _show_progress(result: batch.Result) -> None:
    if sys.stderr.isatty():
        print("F" if result.failure else ".", end="", file=sys.stderr, flush=True)


def _write(report: Path, content: bytes) -> None:
    try:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_bytes(content)
    except OSError as error:
        raise SetupError(f"--junit: {error}") from None
