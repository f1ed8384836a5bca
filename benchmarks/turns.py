"""`python -m benchmarks.turns`: what a Turn costs on a SQLite file, and how soon the command answers."""

import asyncio
import contextlib
import logging
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from benchmarks import instant
from junior import logs
from junior.agent import prompt
from junior.agent.app import App
from junior.agent.definition import Agent
from junior.contract import InboundMessage, LocalSource, TextInput
from junior.settings import Settings
from junior.store import conversations, mailbox
from junior.store.database import Database
from junior.store.session import Session
from junior.worker import startup
from junior.worker.feed import Feed

ROUNDS = 5
LONG = 200

TimedTurn = Callable[[str], Awaitable[float]]


@contextlib.asynccontextmanager
async def junior(path: Path) -> AsyncIterator[TimedTurn]:
    """Gives a function that runs one Turn in a Conversation, from admission to the release of the lease."""
    tools = {instant.look_up.name: instant.look_up}
    agent = Agent(instant.InstantModel(), None, prompt.system("Junior", App()), tools)
    inbound = InboundMessage(source=LocalSource(kind="local"), input=TextInput(type="text", text=instant.QUESTION))

    async def turn(conversation_id: str) -> float:
        def admit(session: Session) -> None:
            conversations.create(session, conversation_id)
            mailbox.admit(session, conversation_id, inbound)

        started = time.perf_counter()
        await database.write(admit)
        await worker.idle()
        return time.perf_counter() - started

    with Database.open(f"sqlite:///{path}") as database:
        async with startup.working(database, Settings(), agent, Feed(database)) as worker:
            yield turn
    with contextlib.closing(sqlite3.connect(path)) as connection:
        outcomes = connection.execute("SELECT DISTINCT status, tool_calls FROM junior_turns").fetchall()
    assert outcomes == [("completed", 1)], outcomes


async def turns_per_second(path: Path) -> float:
    async with junior(path) as turn:
        return 200 / sum([await turn(f"c{number // 4}") for number in range(200)])


async def growth(path: Path) -> tuple[float, float]:
    """The time of a first Turn and of Turn 200, taken in alternation so that both meet the same noise."""
    async with junior(path) as turn:
        for _ in range(LONG - 1):
            await turn("long")
        pairs = [(await turn(f"new{number}"), await turn("long")) for number in range(20)]
    return statistics.median(first for first, _ in pairs), statistics.median(late for _, late in pairs)


async def size(path: Path) -> float:
    async with junior(path) as turn:
        for _ in range(LONG):
            await turn("long")
    return (await asyncio.to_thread(path.stat)).st_size / (LONG * instant.CONTENT_BYTES)


def bare_turns_per_second(path: Path) -> float:
    """The floor: five durable commits of the same content, and nothing else."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE steps (text)")
        started = time.perf_counter()
        for text in [instant.QUESTION, "", instant.ARGUMENTS, instant.RESULT, instant.ANSWER] * 200:
            connection.execute("INSERT INTO steps VALUES (?)", [text])
        return 200 / (time.perf_counter() - started)


def command_seconds(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure(folder: Path) -> dict[str, float]:
    bare, ours = bare_turns_per_second(folder / "bare.db"), asyncio.run(turns_per_second(folder / "many.db"))
    first, late = asyncio.run(growth(folder / "long.db"))
    python, helps = command_seconds("-c", "pass"), command_seconds("-m", "junior_cli", "--help")
    return {
        "Turns a second": ours,
        "  against five bare commits": ours / bare,
        "Turn 1, ms": first * 1000,
        "Turn 200, ms": late * 1000,
        "  against Turn 1": late / first,
        "Stored size against content": asyncio.run(size(folder / "size.db")),
        "junior --help, s": helps,
        "  against an empty Python": helps / python,
    }


def main() -> None:
    logs.configure(logging.WARNING)
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(measure(Path(folder)))
    for name in rounds[0]:
        print(f"{name:32}{statistics.median(figures[name] for figures in rounds):8.2f}")


if __name__ == "__main__":
    main()
