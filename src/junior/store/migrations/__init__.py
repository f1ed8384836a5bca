"""Brings a database up to date, and refuses one that is not. Alembic's migrations are in `versions/`."""

import contextlib
import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from junior.contract import MigrationRecord
from junior.errors import SetupError
from junior.store.db import engines, formats, rows
from junior.store.db.session import Session
from junior.store.tables import MigrationRow

if TYPE_CHECKING:
    from alembic.config import Config

FOLDER = Path(__file__).parent

_LOCK = 0x6A756E696F72  # "junior"
_LOCK_SECONDS = 60


def upgrade(engine: sa.Engine) -> list[str]:
    """Apply what is missing, all or nothing, and return its names. Raises `SetupError`."""
    with _as_setup_error(engine), _locked(engine) as session:
        applied = _applied(session.connection)
        missing = [path for path in _files(engine) if path.name not in applied]
        for path in _files(engine):
            if path.name in applied and path.suffix == ".py" and applied[path.name] != _checksum(path):
                raise SetupError(f"The migration {path.name} has changed since it was applied: restore that file")
        try:
            _apply(session, missing, is_new=not applied)
        except sa.exc.DBAPIError as error:
            raise SetupError(f"The upgrade failed, and nothing was changed: {engines.cause(error)}") from None
        session.connection.commit()
    return [path.name for path in missing]


def require_current(engine: sa.Engine) -> None:
    """Raise `SetupError` if a migration is missing. A new SQLite file is set up, and a later release's passes."""
    with _as_setup_error(engine), engine.connect() as connection:
        applied = _applied(connection)
        is_new = engine.dialect.name == "sqlite" and not applied and not _has_other_tables(connection)
    if is_new:
        upgrade(engine)
    elif any(path.name not in applied for path in _files(engine)):  # later migrations only add, so they do no harm
        engine.dispose()
        raise SetupError("The database at DATABASE_URL is not up to date: run `junior upgrade`")


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config


def _files(engine: sa.Engine) -> list[Path]:
    if engine.dialect.name == "sqlite":
        return formats.MIGRATIONS
    from junior.store.db import wake_queue

    return [*formats.MIGRATIONS, *wake_queue.migrations()]


def _apply(session: Session, missing: list[Path], *, is_new: bool) -> None:
    if any(path.suffix == ".py" for path in missing):
        from alembic import command  # slow to import, and seldom needed

        command.upgrade(alembic_config(session.connection), "head")
    if queue_files := [path for path in missing if path.suffix == ".sql"]:
        from junior.store.db import wake_queue

        for script in [wake_queue.schema()] if is_new else [path.read_text("utf-8") for path in queue_files]:
            session.connection.exec_driver_sql(script, execution_options={"no_parameters": True})
    for path in missing:
        rows.insert(session, MigrationRecord(name=path.name, checksum=_checksum(path), applied_at=session.now))


def _applied(connection: sa.Connection) -> dict[str, str]:
    if not sa.inspect(connection).has_table(rows.table(MigrationRecord).name):
        return {}
    return dict(connection.execute(sa.select(MigrationRow.name, MigrationRow.checksum)).all())


def _has_other_tables(connection: sa.Connection) -> bool:
    # Junior's own may have appeared just now, from another process that is starting.
    return any(not name.startswith("junior_") for name in sa.inspect(connection).get_table_names())


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_text("utf-8").encode()).hexdigest()  # as text, so that CRLF makes no difference


@contextlib.contextmanager
def _locked(engine: sa.Engine) -> Iterator[Session]:
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOCK_SECONDS * 1000}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"SET lock_timeout = '{_LOCK_SECONDS}s'")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        connection.detach()  # its long timeout must not go back to the pool
        yield Session(connection)


@contextlib.contextmanager
def _as_setup_error(engine: sa.Engine) -> Iterator[None]:
    try:
        if engine.dialect.name == "sqlite":
            _prepare_file(engine)
        yield
    except (sa.exc.DBAPIError, OSError) as error:
        engine.dispose()
        raise SetupError(f"Cannot use the database at DATABASE_URL: {engines.cause(error)}") from None


def _prepare_file(engine: sa.Engine) -> None:
    path = Path(str(engine.url.database))
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            return engine.connect().close()
        except sa.exc.OperationalError as error:
            # SQLite does not wait for a lock when it first switches a file to WAL.
            if "locked" not in str(error.orig) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
