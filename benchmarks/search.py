"""`python -m benchmarks.search`: what a search of Conversations costs among many Messages."""

import argparse
import itertools
import random
import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks import report
from junior.contract import (
    ConversationFilter,
    File,
    MessageRecord,
    SlackLocation,
    SlackSource,
)
from junior.store import access
from junior.store.conversations import conversations
from junior.store.db import Database, Page, Session, ids
from junior.store.people import people
from junior.store.reports import views
from junior.store.search import conversation_index, conversation_search, scopes
from junior.store.tables import MessageRow
from junior.testing.postgres import Postgres
from junior.text import search_query

_DOCS = Path(__file__).parents[1] / "docs"
_PAGE = _DOCS / "reference/benchmarks.md"
_MESSAGES_EACH, _WORDS_EACH, _PEOPLE, _IN_SMALL_CHANNEL = 10, 20, 100, 10
_ROUNDS, _TARGET_RATIO = 21, 3
_START = datetime(2026, 1, 1, tzinfo=UTC)
_IN_SLACK = SlackSource(kind="slack", message_ts="1.000100")

Search = Callable[[Session], int]
"""Gives the number of Conversations on the first page."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="try it on a few Messages, and leave the manual alone")
    many = 2_000 if parser.parse_args().quick else 200_000
    with TemporaryDirectory() as folder, Postgres() as postgres:
        sqlite = _compare(f"sqlite:///{folder}/large.db", f"sqlite:///{folder}/small.db", many)
        postgresql = _compare(postgres.database(), postgres.database(), many)
    head = [
        "Search",
        *(f"{name}, {size}" for name in ("SQLite", "PostgreSQL") for size in (f"{many:,}", f"{many // 10:,}", "ratio")),
    ]
    table = report.table(head, [[label, *sqlite[label], *postgresql[label]] for label in sqlite])
    print(table)
    if many == 200_000:
        _PAGE.write_text(report.filled(_PAGE.read_text("utf-8"), {"search": table}), "utf-8")


def _compare(large_url: str, small_url: str, many: int) -> dict[str, list[str]]:
    with Database.open(large_url) as large, Database.open(small_url) as small:
        indexing = [_fill(large, many), _fill(small, many // 10)]
        found = {label: _cells([large, small], search) for label, search in _searches().items()}
        return found | {"Indexing, for each Message": [*(f"{each * 1000:.1f} ms" for each in indexing), ""]}


def _searches() -> dict[str, Search]:
    return {
        "A rare word, in 10 Messages": _as_member("zanzibar"),
        "A word in 1 Message of 1,000": _as_member("quokka"),
        "A word in 1 Message of 100": _as_member("pangolin"),
        "A common word: `the`": _as_member("the"),
        'A phrase of common words: `"of the"`': _as_member('"of the"'),
        "A file's name, among 5% with a like one": _as_member("q3_report_100.pdf"),
        "No match": _as_member("xylophonist"),
        "A word in half the Messages, none of which the reader may see": _as_member("salaries"),
        "`the`, by the agent in a shared channel of 10 Conversations": _in_shared_channel("the"),
        "Two words, each in half the Messages, and never in one": _as_member("walrus narwhal"),
        "A word in every Message of the oldest tenth": _as_member("obsolete"),
    }


def _as_member(q: str) -> Search:
    """A page of the API's or the dashboard's list."""
    return lambda session: len(
        views.conversation_page(session, _reader(session), Page(50), ConversationFilter(q=q)).items
    )


def _in_shared_channel(q: str) -> Search:
    def search(session: Session) -> int:
        scope, query = (
            scopes.of_reply(session, _reader(session), _IN_SLACK, "c_1", has_outsiders=True),
            search_query.parse(q),
        )
        assert query
        return len(conversation_search.find(session, query, scope, Page(6), messages_each=2)[0])

    return search


def _reader(session: Session) -> access.Caller:
    return access.Caller(people.with_email(session, "reader@example.com").person_id, admin=False)


def _cells(databases: Sequence[Database], search: Search) -> list[str]:
    def seconds(session: Session) -> float:
        started = time.perf_counter()
        search(session)
        return time.perf_counter() - started

    rounds = [[database.transact(seconds) for database in databases] for _ in range(_ROUNDS)]
    large, small = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(first / second for first, second in rounds)
    return [
        f"{large * 1000:.1f} ms",
        f"{small * 1000:.1f} ms",
        f"{ratio:.2f}" if ratio <= _TARGET_RATIO else f"**{ratio:.2f}**",
    ]


def _fill(database: Database, count: int) -> float:
    """Store and index that many Messages. Returns the seconds that indexing took for each."""
    words = re.findall(r"[A-Za-z]+[.,]?", " ".join(path.read_text("utf-8") for path in sorted(_DOCS.glob("*/*.md"))))
    chance, numbers = random.Random(0), iter(range(count // _MESSAGES_EACH))
    while batch := list(itertools.islice(numbers, 100)):
        database.transact(
            _store, batch, count, lambda: [*chance.choices(words, k=_WORDS_EACH), chance.randbytes(4).hex()]
        )
    started = time.perf_counter()
    while database.transact(conversation_index.index_pending):
        pass
    seconds = time.perf_counter() - started
    if not database.is_sqlite:  # as autovacuum would
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
    return seconds / count


def _store(session: Session, numbers: Sequence[int], count: int, draw: Callable[[], list[str]]) -> None:
    """Odd Conversations are public, and the first few of those share a channel. The others are one person's each."""
    said: list[MessageRecord] = []
    for number in numbers:
        session.now, is_public = _START + timedelta(minutes=number), number % 2 == 1
        channel_id = "CSMALL" if number < 2 * _IN_SMALL_CHANNEL else f"C{number % 50:03}"
        conversation_id = conversations.create(
            session,
            f"c_{number}",
            creator_id=people.with_email(session, f"p{number % _PEOPLE}@example.com").person_id,
            visibility="public" if is_public else "private",
            location=SlackLocation(provider="slack", team_id="T1", channel_id=channel_id) if is_public else None,
        ).conversation_id
        conversations.change(session, conversation_id, title=" ".join(draw()[:5]))
        for seq in range(1, _MESSAGES_EACH + 1):
            at = number * _MESSAGES_EACH + seq
            file = File(file_id=f"f_{at}", name=f"q3_report_{at}.pdf", media_type="application/pdf", size=1)
            message = MessageRecord(
                message_id=ids.new("m"),
                conversation_id=conversation_id,
                seq=seq,
                role="user",
                text=" ".join([*draw(), *_planted(at, count, is_public=is_public)]),
                source=_IN_SLACK,
                files=[file] if at % 20 == 0 else None,
                created_at=session.now,
            )
            said.append(message)
    session.connection.execute(sa.insert(MessageRow), list(map(vars, said)))


def _planted(at: int, count: int, *, is_public: bool) -> Iterator[str]:
    """The words of the Message with that number whose frequency is fixed."""
    for word, period in {"zanzibar": count // 10, "quokka": 1_000, "pangolin": 100}.items():
        if at % period == 15:
            yield word
    yield "walrus" if at % 2 else "narwhal"
    yield from [] if is_public else ["salaries"]
    yield from ["obsolete"] if at <= count // 10 else []


if __name__ == "__main__":
    main()
