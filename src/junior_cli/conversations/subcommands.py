"""What the subcommands of `junior conversations` do. They read as the terminal's user: an admin, and no person."""

import asyncio
import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from junior import settings
from junior.contract import (
    ConversationFilter,
    ConversationPage,
    ConversationReport,
    File,
    MessagePage,
    Timeline,
    TurnPage,
    UsageQuery,
    wire,
)
from junior.contract.base import Contract, storable
from junior.errors import SetupError
from junior.store import access
from junior.store.conversations import conversations, files
from junior.store.db.database import Database
from junior.store.db.paging import Page
from junior.store.db.session import Session
from junior.store.reports import timelines, usage, views
from junior_cli import sanitize
from junior_cli.conversations import layout

T = TypeVar("T")
C = TypeVar("C", bound=Contract)
P = TypeVar("P", MessagePage, TurnPage)

_PAGE_SIZE = 200
_GROUPINGS = ("day", "person", "model", "source")


def listing(flags: Mapping[str, str | None], limit: int, *, as_json: bool) -> int:
    with _opened() as (database, zone):
        wanted = _parse(ConversationFilter, flags, zone)
        items: list[ConversationReport] = []
        unreadable: list[str] = []
        cursor = None
        while len(items) < limit:
            page = Page(min(limit - len(items), _PAGE_SIZE), cursor)
            found = _read(
                database, functools.partial(views.conversation_page, caller=access.TERMINAL, page=page, wanted=wanted)
            )
            items += found.items
            unreadable += found.unreadable or []
            if not (cursor := found.next_cursor):
                break
    whole = ConversationPage(items=items, next_cursor=cursor, unreadable=unreadable or None)
    print(wire.dumps(whole) if as_json else layout.conversations(items, zone))
    if cursor and not as_json:
        print("There may be more: raise --limit.", file=sys.stderr)
    return _report_unreadable(unreadable)


def conversation(conversation_id: str, *, as_json: bool) -> None:
    conversation_id = _id(conversation_id)

    def read(session: Session) -> tuple[ConversationReport, TurnPage, MessagePage]:
        report = views.conversation(session, access.TERMINAL, conversation_id)
        turns = _all_pages(functools.partial(views.turn_page, session, access.TERMINAL, conversation_id))
        if report.transcript != "available":
            return report, turns, MessagePage(items=[])
        messages = _all_pages(functools.partial(views.message_page, session, access.TERMINAL, conversation_id))
        return report, turns, messages

    with _opened() as (database, zone):
        report, turns, messages = _read(database, read)
    if as_json:
        print(f'{{"conversation":{wire.dumps(report)},"turns":{wire.dumps(turns)},"messages":{wire.dumps(messages)}}}')
    else:
        print(layout.conversation(report, turns.items, messages.items, zone))


def timeline(conversation_id: str, turn_id: str, *, as_json: bool) -> int:
    with _opened() as (database, zone):
        found = _read(
            database,
            lambda session: timelines.of_turn(session, access.TERMINAL, _id(conversation_id), _id(turn_id)),
        )
    print(wire.dumps(found) if as_json else layout.timeline(found, zone))
    return _report_unreadable(found.unreadable or [])


def prompt(conversation_id: str, turn_id: str | None) -> None:
    conversation_id = _id(conversation_id)

    def read(session: Session) -> list[Timeline]:
        access.require_open(session, access.TERMINAL, conversation_id)
        if turn_id is None:
            turns = _all_pages(functools.partial(views.turn_page, session, access.TERMINAL, conversation_id))
            ids = [turn.turn_id for turn in turns.items]
        else:
            ids = [_id(turn_id)]
        return [timelines.of_turn(session, access.TERMINAL, conversation_id, each) for each in ids]

    with _opened() as (database, _):
        found = _read(database, read)
    if found and all(each.transcript == "expired" for each in found):
        raise SetupError("Those prompt parts have expired, or were erased")
    text = "".join(f"{block}\n\n" for each in found for block in layout.parts(each, headed=turn_id is None))[:-1]
    sys.stdout.buffer.write((sanitize.text(text) if sys.stdout.isatty() else text).encode())


def save(conversation_id: str, file_id: str, to: str | None) -> None:
    conversation_id = _id(conversation_id)

    def read(session: Session) -> tuple[File, bytes]:
        access.require_open(session, access.TERMINAL, conversation_id)
        return files.read(session, conversation_id, _id(file_id))

    with _opened() as (database, _):
        file, content = _read(database, read)
    # Someone else chose the name, and it must not become this folder's `.env`.
    path = Path(to or Path(file.name).name.lstrip(".") or "file")
    try:
        with path.open("xb") as saved:
            saved.write(content)
    except OSError as error:
        raise SetupError(f"{sanitize.line(str(path))}: {error.strerror}. Name another place with --to") from None
    print(f"Saved {sanitize.line(str(path))}.")


def spending(by: str, flags: Mapping[str, str | None], *, as_json: bool) -> int:
    names = list(dict.fromkeys(by.lower().replace(",", " ").split()))
    if not names or not set(names) <= set(_GROUPINGS):
        raise SetupError(f"--by: expected any of {', '.join(_GROUPINGS)}, with commas between")
    with _opened() as (database, zone):
        query = _parse(UsageQuery, {"by": ",".join(names), **flags}, zone)
        report = _read(database, lambda session: usage.report(session, access.TERMINAL, query, zone.key))
    print(wire.dumps(report) if as_json else layout.usage(report, names))
    return _report_unreadable(report.unreadable or [])


@contextlib.contextmanager
def _opened() -> Iterator[tuple[Database, ZoneInfo]]:
    configured = settings.load()
    with Database.open(configured.database_url) as database:
        yield database, ZoneInfo(configured.junior_timezone)


def _read(database: Database, work: Callable[[Session], T]) -> T:
    try:
        return asyncio.run(database.read(work))
    except conversations.NotFound as error:
        raise SetupError(f"There is no such {error}") from None
    except access.Forbidden as error:
        raise SetupError(str(error)) from None


def _id(given: str) -> str:
    return storable(given.strip())


def _all_pages(read: Callable[[Page], P]) -> P:
    page = read(Page(_PAGE_SIZE))
    items = list(page.items)
    while page.next_cursor:
        page = read(Page(_PAGE_SIZE, page.next_cursor))
        items += page.items
    return page.model_copy(update={"items": items})


def _parse(shape: type[C], flags: Mapping[str, str | None], zone: ZoneInfo) -> C:
    given = {
        name: _time(name, value, zone) if name in ("since", "until") else value
        for name, value in flags.items()
        if value is not None
    }
    try:
        return wire.parse(shape, given)
    except ValidationError as error:
        causes = wire.explain(error).split("; ")
        raise SetupError("; ".join(f"--{cause}".replace("--q:", "--search:") for cause in causes)) from None


def _time(flag: str, text: str, zone: ZoneInfo) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise SetupError(f"--{flag}: expected a date or a time, such as 2026-03-02 or 2026-03-02T09:30:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _report_unreadable(unreadable: Sequence[str]) -> int:
    for cause in unreadable:
        print(f"junior: {sanitize.line(cause)}", file=sys.stderr)
    return 1 if unreadable else 0
