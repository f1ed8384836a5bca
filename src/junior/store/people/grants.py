"""People's grants. Each change names the tokens that it replaces, so a slow writer cannot undo a newer one's work."""

from datetime import timedelta

import sqlalchemy as sa

from junior.contract import GrantRecord
from junior.store.access import Caller
from junior.store.db import ids, rows
from junior.store.db.session import Session

TERMINAL = "terminal"
"""The holder that stands for the user of the terminal, who is no person."""

_RETIRED = "retired"
"""How the holder id of a grant begins when the grant belongs to nobody, and only waits to be revoked."""

_ALL = rows.table(GrantRecord)
_IS_RETIRED = _ALL.c.holder_id.startswith(f"{_RETIRED}_", autoescape=True)


def holder(caller: Caller) -> str:
    return caller.person_id or TERMINAL


def of_holder(session: Session, holder_id: str) -> list[GrantRecord]:
    return rows.select(session, GrantRecord, _ALL.select().filter_by(holder_id=holder_id))


def every(session: Session) -> list[GrantRecord]:
    return rows.select(session, GrantRecord, _ALL.select())


def put(session: Session, grant: GrantRecord) -> None:
    if not rows.insert_if_new(session, grant):
        session.connection.execute(_ALL.update().where(_place_of(grant)).values(vars(grant)))


def claim(session: Session, grant: GrantRecord, seconds: float) -> bool:
    """Take the sole right to refresh it. False if another Run has that, or has refreshed it already."""
    is_free = _ALL.c.busy_until.is_(None) | (_ALL.c.busy_until <= session.now)
    statement = _ALL.update().where(_unchanged(grant), is_free)
    return session.connection.execute(statement, {"busy_until": session.now + timedelta(seconds=seconds)}).rowcount > 0


def release(session: Session, grant: GrantRecord, sealed: str) -> None:
    session.connection.execute(_ALL.update().where(_unchanged(grant)).values(sealed=sealed, busy_until=None))


def drop(session: Session, grant: GrantRecord) -> None:
    session.connection.execute(_ALL.delete().where(_unchanged(grant)))


def remove(session: Session, holder_id: str, plugin: str) -> list[GrantRecord]:
    """Delete the grants for a plugin's API and for its MCP server. Gives them, so that they can be revoked."""
    return rows.select(
        session, GrantRecord, _ALL.delete().filter_by(holder_id=holder_id, plugin=plugin).returning(_ALL)
    )


def retire(session: Session, holder_id: str) -> None:
    """Take a person's grants from them, and keep the tokens for a worker to revoke. No Run can use them."""
    session.connection.execute(_ALL.update().filter_by(holder_id=holder_id).values(holder_id=ids.new(_RETIRED)))


def has_retired(session: Session) -> bool:
    return bool(session.connection.scalar(sa.select(sa.exists().where(_IS_RETIRED))))


def remove_retired(session: Session) -> list[GrantRecord]:
    return rows.select(session, GrantRecord, _ALL.delete().where(_IS_RETIRED).returning(_ALL))


def is_connected(session: Session, grant: GrantRecord) -> bool:
    """Whether the holder has any grant in this one's place."""
    return rows.get(session, GrantRecord, grant.holder_id, grant.plugin, grant.mcp) is not None


def _place_of(grant: GrantRecord) -> sa.ColumnElement[bool]:
    return sa.and_(*(column == getattr(grant, column.name) for column in _ALL.primary_key))


def _unchanged(grant: GrantRecord) -> sa.ColumnElement[bool]:
    return _place_of(grant) & (_ALL.c.sealed == grant.sealed)
