"""`python -m benchmarks.storage [--postgres]`: what grows when a database holds ten times the Conversations."""

import argparse
import asyncio
import contextlib
import filecmp
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import workload
from junior import contract
from junior.contract.base import Contract
from junior.observability import logs
from junior.store.access import Caller
from junior.store.db import Database, Page, rows
from junior.store.reports import views
from junior.store.retention import expiry
from junior.store.transfer import lines
from junior.testing import processes
from junior.testing.postgres import Postgres

SIZES = (10_000, 100_000)
ROUNDS = 101
PAT = Caller("p_pat", admin=False)

# A process's peak counts that of the process which started it, so a small one stands between.
_PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def tree(number: int, now: datetime) -> list[Contract]:
    """Every other one is a year old and purged, as most are in a database of that age."""
    is_purged = number % 2
    at = now - timedelta(days=365 * is_purged, seconds=number)
    conversation_id, source = f"c_{number:06}", contract.WebSource(kind="web")
    conversation = contract.ConversationRecord(
        conversation_id=conversation_id,
        visibility="public" if number % 3 else "private",
        creator_id=PAT.person_id,
        created_at=at,
        last_activity_at=at,
        transcript_purged_at=at + timedelta(days=90) if is_purged else None,
        epoch=0,
        last_step_seq=0,
        last_event_seq=2,
    )
    turn = contract.TurnRecord(
        turn_id=f"t_{number:06}",
        conversation_id=conversation_id,
        seq=1,
        source=source,
        status="completed",
        checkpoint=0,
        attempts=1,
        seconds=1.0,
        tool_calls=0,
        usage=contract.Usage(input_tokens=25, output_tokens=100),
        waiting_on=[],
        created_at=at,
    )
    question = contract.MessageRecord(
        message_id=f"m_{number:06}q",
        conversation_id=conversation_id,
        seq=1,
        role="user",
        text=workload.order(0).question,
        turn_id=turn.turn_id,
        created_at=at,
    )
    answer = rows.changed(
        question, message_id=f"m_{number:06}a", seq=2, role="assistant", text=workload.order(0).answer
    )
    return [conversation, turn] if is_purged else [conversation, turn, question, answer]


def records(size: int) -> Iterator[Contract]:
    now = datetime.now(UTC)
    yield lines.HEADER
    yield contract.PersonRecord(person_id="p_pat", created_at=now)
    for number in range(size):
        yield from (members := tree(number, now))
        yield contract.ExportTreeEnd(records=len(members))
    yield contract.ExportEnd(complete=True)


def command(url: str, verb: str, file: Path) -> dict[str, float]:
    started = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", _PEAK, *processes.COMMAND, verb, file],
        cwd=file.parent,
        env=processes.environment({"DATABASE_URL": url}),
    )
    return {
        f"junior {verb}, peak MiB": int(peak) / (2**20 if sys.platform == "darwin" else 2**10),
        f"junior {verb}, s": time.perf_counter() - started,
    }


def move(url: str, size: int, folder: Path) -> dict[str, float]:
    given, taken = folder / "given.jsonl", folder / "taken.jsonl"
    with given.open("wb") as file:
        file.writelines(map(lines.dump, records(size)))
    figures = command(url, "import", given) | command(url, "export", taken)
    assert filecmp.cmp(given, taken, shallow=False)
    return figures


def list_page(wanted: contract.ConversationFilter) -> Callable[[Database], Awaitable[None]]:
    async def read(database: Database) -> None:
        page = await database.read(lambda session: views.conversation_page(session, PAT, Page(), wanted))
        assert len(page.items) == Page().limit

    return read


async def idle_pass(database: Database) -> None:
    report = await expiry.run(database)
    assert not report.purged_trees + report.failed_trees


async def milliseconds(work: Callable[[Database], Awaitable[None]], databases: list[Database]) -> list[float]:
    """On each database in alternation, so that both meet the same noise."""

    async def once(database: Database) -> float:
        started = time.perf_counter()
        await work(database)
        return (time.perf_counter() - started) * 1000

    rounds = [[await once(database) for database in databases] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="on a scratch PostgreSQL, in place of SQLite")
    on_postgres = parser.parse_args().postgres
    logs.configure(logging.WARNING)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Postgres()) if on_postgres else None
        urls = [server.database() if server else f"sqlite:///{folder}/{size}.db" for size in SIZES]
        moves = [move(url, size, folder) for url, size in zip(urls, SIZES, strict=True)]
        figures = {name: [each[name] for each in moves] for name in moves[0]}
        databases = [stack.enter_context(Database.open(url)) for url in urls]
        for name, work in {
            "A list page, ms": list_page(contract.ConversationFilter()),
            "A filtered list page, ms": list_page(contract.ConversationFilter(source="web", status="completed")),
            "An idle retention pass, ms": idle_pass,
        }.items():
            figures[name] = asyncio.run(milliseconds(work, databases))
    print(f"{'Conversations':32}{SIZES[0]:10,}{SIZES[1]:10,}{'Ratio':>8}")
    for name, (small, large) in figures.items():
        print(f"{name:32}{small:10.1f}{large:10.1f}{large / small:8.2f}")


if __name__ == "__main__":
    main()
