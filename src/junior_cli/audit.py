"""`junior audit`."""

import asyncio
import sys
from collections.abc import Mapping
from zoneinfo import ZoneInfo

from junior import settings
from junior.contract import Actor, AuditEntry, AuditFilter, AuditPage
from junior.errors import Invalid, SetupError
from junior.store.access import TERMINAL
from junior.store.db import Database, Page
from junior.store.reports import audit_log
from junior_cli import columns, filters

_DEFAULT_LIMIT = 50


def run(flags: Mapping[str, str | None], limit: int | None, *, as_json: bool) -> None:
    wanted = filters.parse(AuditFilter, flags)
    with Database.open(settings.load().database_url) as database:
        try:
            asyncio.run(_print(database, wanted, limit, as_json=as_json))
        except Invalid as error:
            raise SetupError(f"--{error}") from None


async def _print(database: Database, wanted: AuditFilter, limit: int | None, *, as_json: bool) -> None:
    async def read(page: Page) -> AuditPage:
        return await database.read(audit_log.page, TERMINAL, page, wanted)

    if as_json and limit is None:
        async for lines in audit_log.export(await read(audit_log.EXPORT_START), read):
            sys.stdout.buffer.write(lines.encode())
        return
    newest = await read(Page(limit or _DEFAULT_LIMIT))
    entries, zone = newest.items[::-1], filters.zone()
    if as_json:
        sys.stdout.buffer.write(audit_log.lines(entries).encode())
        return
    print(columns.table(("TIME", "ACTION", "BY", "FOR", "ABOUT"), (_cells(each, zone) for each in entries)), flush=True)
    if newest.next_cursor:
        print("There are older entries: raise --limit, or print all with --json.", file=sys.stderr)


def _cells(entry: AuditEntry, zone: ZoneInfo) -> tuple[str, ...]:
    facts = [entry.verdict, entry.tool, entry.plugin, entry.host, entry.object_id, entry.conversation_id, entry.turn_id]
    about = " ".join(filter(None, [*facts, entry.detail and f"({entry.detail})"]))
    target = entry.person if entry.person != entry.actor else None
    return (
        f"{entry.created_at.astimezone(zone):%Y-%m-%d %H:%M:%S}",
        entry.action,
        _who(entry.actor),
        _who(target),
        about,
    )


def _who(actor: Actor | None) -> str:
    if actor is None:
        return "-"
    address = actor.email or actor.person_id
    return f"{actor.name} <{address}>" if actor.name else address
