"""`junior retention` and `junior purge`."""

import asyncio

from junior import settings
from junior.contract.base import storable
from junior.errors import SetupError
from junior.observability import logs
from junior.sandbox.workspaces import upkeep
from junior.store.conversations import conversations
from junior.store.db import Database
from junior.store.retention import expiry, purge
from junior_cli import app_database


def expire(*, dry_run: bool) -> int:
    logs.configure()
    configured = settings.load()
    with app_database.opened(configured, needs_same_rules=not dry_run) as database:
        report = asyncio.run(expiry.run(database, dry_run=dry_run))
        if not dry_run:
            asyncio.run(upkeep.finish_purges(database, configured))
    done = "to purge" if dry_run else "purged"
    print(f"Conversation trees {done}: {report.purged_trees}. Events {done}: {report.expired_rows}.")
    if report.failed_trees:
        print(f"Conversation trees that could not be purged: {report.failed_trees}.")
    return 1 if report.failed_trees else 0


def erase(conversation_id: str) -> None:
    configured = settings.load()
    with Database.open(configured.database_url) as database:
        try:
            database.transact(purge.erase, storable(conversation_id.strip()), None)
        except conversations.NotFound:
            raise SetupError(f"There is no Conversation {conversation_id!a}") from None
        asyncio.run(upkeep.finish_purges(database, configured))
        asyncio.run(database.scrub())
    print(f"Erased the tree of {conversation_id.strip()}.")
