"""Tells a record of a later release from a bad one. A format is the number of migrations that made it.

A release can write only once its migrations are applied, and each change to what is stored brings one. So while the
database is of a later format, a row that cannot be read may be sound, and only the later release can judge it.
"""

from pathlib import Path

from junior.store.db import rows
from junior.store.db.session import Session
from junior.store.tables import MigrationRow

MIGRATIONS = sorted(Path(__file__).parents[1].glob("migrations/versions/*.py"))
KNOWN = len(MIGRATIONS)


class NewerRecord(Exception):
    """Only a later release can do this work. The message names both formats, and quotes no content."""


def require_newest(session: Session, error: rows.BadRecord) -> None:
    """Raise `NewerRecord` if a later release may have written the row. Call it before treating a row as bad."""
    _require_known(session, f"read a {str(error).removeprefix('Bad ')}")


def require_purgeable(session: Session) -> None:
    """Raise `NewerRecord` on a later format, which may keep content elsewhere or for longer."""
    _require_known(session, "purge or erase anything: only the later release can")


def _require_known(session: Session, action: str) -> None:
    if (stored := rows.count(session, MigrationRow.name.endswith(".py"))) > KNOWN:
        raise NewerRecord(
            f"A later release has upgraded the database to format {stored}. This one, of {KNOWN}, cannot {action}"
        )
