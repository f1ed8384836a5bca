"""Stores an export's parcels. It only ever adds rows, so what was purged or changed here stays as it is."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

import sqlalchemy as sa

from junior.contract import (
    ConversationRecord,
    EventRecord,
    HeldEventRecord,
    PersonRecord,
    SlackInboxRecord,
    TaskRecord,
)
from junior.contract.base import Contract
from junior.store.conversations import conversations
from junior.store.db import rows
from junior.store.db.database import Database
from junior.store.db.session import Session
from junior.store.retention import expiry
from junior.store.tables import ConversationRow, PersonRow
from junior.store.transfer import export_batches, lines
from junior.store.transfer.export_batches import Entry, Fault, Parcel
from junior.store.transfer.layout import LAYOUT, RECORD_OF

_TIMEOUT_SECONDS = 60
_BY_IDS = sa.select(ConversationRow).where(ConversationRow.conversation_id.in_(sa.bindparam("ids", expanding=True)))


class Fate(Enum):
    TREE_ADDED = auto()
    TREE_PRESENT = auto()
    TREE_PURGED = auto()
    RECORD_ADDED = auto()
    RECORD_PASSED = auto()


@dataclass
class Outcome:
    fates: Counter[Fate] = field(default_factory=Counter)
    faults: int = 0
    people: dict[str, str] = field(default_factory=dict)
    """The ids here of the file's people who were here already, with the same email and another id."""


def store(database: Database, found: Iterable[Parcel | Fault], on_fault: Callable[[Fault], None]) -> Outcome:
    outcome = Outcome()
    for batch in _batches(found):
        sound = [each for each in batch if isinstance(each, Parcel)]
        try:
            results = [*_commit(database, sound, outcome), *(each for each in batch if isinstance(each, Fault))]
        finally:
            for parcel in sound:
                parcel.close()
        outcome.fates.update(result for result in results if isinstance(result, Fate))
        for fault in sorted((result for result in results if isinstance(result, Fault)), key=lambda fault: fault.line):
            outcome.faults += 1
            on_fault(fault)
    return outcome


def _batches(found: Iterable[Parcel | Fault]) -> Iterator[list[Parcel | Fault]]:
    """Of trees or of other records. A commit for each would be slow, and one for all would keep writers waiting."""
    batch: list[Parcel | Fault] = []
    size, of_trees = 0, False
    for each in found:
        is_tree = of_trees if isinstance(each, Fault) else each.root is not None
        if size >= export_batches.BYTES_IN_MEMORY or is_tree != of_trees:
            yield batch
            batch, size, of_trees = [], 0, is_tree
        batch.append(each)
        size += each.size if isinstance(each, Parcel) else len(each.cause)
    yield batch


def _commit(database: Database, batch: list[Parcel], outcome: Outcome) -> list[Fate | Fault]:
    try:
        return asyncio.run(
            database.write(lambda session: _store_together(session, batch, outcome), timeout_seconds=_TIMEOUT_SECONDS)
        )
    except (sa.exc.IntegrityError, sa.exc.DataError, rows.BadRecord):
        return asyncio.run(
            database.write(lambda session: _store_apart(session, batch, outcome), timeout_seconds=_TIMEOUT_SECONDS)
        )


def _store_together(session: Session, batch: list[Parcel], outcome: Outcome) -> list[Fate | Fault]:
    trees = [(parcel, parcel.root) for parcel in batch if parcel.root]
    if not trees:
        return [_store_record(session, parcel.held[0].record, outcome) for parcel in batch]
    known = rows.select(session, ConversationRecord, _BY_IDS, ids=[root.conversation_id for _, root in trees])
    here = {each.conversation_id: each for each in known}
    fates = [_fate(parcel.held[0].line, root, here.get(root.conversation_id)) for parcel, root in trees]
    new = [parcel for parcel, fate in zip(batch, fates, strict=True) if fate is Fate.TREE_ADDED]
    _insert(session, (entry for parcel in new for entry in parcel.held), outcome)
    for parcel in new:
        for entry in itertools.islice(parcel, len(parcel.held), None):  # singly, since any may hold a file
            _insert(session, [entry], outcome)
    return fates


def _insert(session: Session, entries: Iterable[Entry], outcome: Outcome) -> None:
    values: dict[sa.Table, list[dict[str, object]]] = {table: [] for table in LAYOUT.trees}
    for _, record in entries:
        values[rows.table(type(record))].append(_values(record, outcome))
    for table, many in values.items():
        if many:
            session.connection.execute(table.insert(), many)


def _store_apart(session: Session, batch: list[Parcel], outcome: Outcome) -> list[Fate | Fault]:
    """The slow way, a row at a time, which finds the lines that the database refuses."""
    results: list[Fate | Fault] = []
    for parcel in batch:
        root, entry = parcel.root, parcel.held[0]
        root_id = root.conversation_id if root else None
        with session.connection.begin_nested() as savepoint:
            try:
                if root is None:
                    results.append(_store_record(session, entry.record, outcome))
                    continue
                fate = _fate(entry.line, root, conversations.find(session, root.conversation_id))
                for entry in parcel if fate is Fate.TREE_ADDED else []:
                    _insert(session, [entry], outcome)
                results.append(fate)
                continue
            except (sa.exc.IntegrityError, sa.exc.DataError, rows.BadRecord) as error:
                savepoint.rollback()
                failure = error
        results.append(Fault(entry.line, _cause(session, parcel, entry, failure, outcome), root_id))
    return results


def _fate(line: int, root: ConversationRecord, here: ConversationRecord | None) -> Fate | Fault:
    """Two histories of one tree cannot be merged, so what the file has and this database lacks is a fault."""
    if here is None:
        return Fate.TREE_ADDED
    purged_here, purged_there = here.transcript_purged_at, root.transcript_purged_at
    if purged_here and purged_here != purged_there and purged_here >= root.last_activity_at:
        return Fate.TREE_PURGED
    if here.created_at != root.created_at:
        cause = "another Conversation here has the same id"
    elif here.last_activity_at < root.last_activity_at:
        cause = "this Conversation is here already, without the file's later activity"
    elif purged_there and (not purged_here or purged_here < purged_there):
        cause = f"the file has this Conversation purged, and it is not here: run `junior purge {root.conversation_id}`"
    else:
        return Fate.TREE_PRESENT
    return Fault(line, cause, root.conversation_id)


def _store_record(session: Session, record: Contract, outcome: Outcome) -> Fate:
    record = type(record)(**_values(record, outcome))
    if _is_spent(session, record) or _went_with_a_purge(session, record, outcome):
        return Fate.RECORD_PASSED
    if rows.insert_if_new(session, record):
        return Fate.RECORD_ADDED
    if isinstance(record, PersonRecord) and record.email:
        same = rows.find(session, PersonRecord, PersonRow.email == record.email)
        if same and same.person_id != record.person_id:
            outcome.people[record.person_id] = same.person_id
    return Fate.RECORD_PASSED


def _is_spent(session: Session, record: Contract) -> bool:
    """Whether it is missing here because this database has dealt with it."""
    match record:
        case SlackInboxRecord():  # it comes before the trees, so this Conversation was here before the import
            is_old = record.created_at <= session.now - expiry.SHORT
            return is_old or conversations.of_thread(session, record.lane) is not None
        case TaskRecord(schedule=schedule) if schedule and not rows.get(session, TaskRecord, record.task_id):
            # A finished task is purged with its last run, which may have come after the export.
            ids = ConversationRow.conversation_id
            is_its_run = (ids == record.last_conversation_id) | ids.startswith(
                f"task:{record.task_id}:", autoescape=True
            )
            purged = sa.exists().where(is_its_run, ConversationRow.transcript_purged_at.is_not(None))
            return bool(session.connection.scalar(sa.select(purged)))
        case HeldEventRecord():
            task, event = rows.get(session, TaskRecord, record.task_id), rows.get(session, EventRecord, record.event_id)
            if event is None or event.event is None:
                return True
            return bool(task and task.last_run_at and task.last_run_at > event.created_at)
        case _:
            return False


def _went_with_a_purge(session: Session, record: Contract, outcome: Outcome) -> bool:
    """Whether it refers to a tree that was purged here, or to a row that is gone with one."""
    if not outcome.fates[Fate.TREE_PURGED]:
        return False
    targets = [_target(session, key, value) for key, value in _references(record)]
    return any(each is None or (isinstance(each, ConversationRecord) and each.transcript_purged_at) for each in targets)


def _values(record: Contract, outcome: Outcome) -> dict[str, object]:
    values = vars(record)
    if not outcome.people:
        return values
    people = [(key, value) for key, value in _references(record) if key.column.table is rows.table(PersonRecord)]
    return values | {key.parent.key: outcome.people.get(str(value), value) for key, value in people}


def _cause(session: Session, parcel: Parcel, entry: Entry, error: Exception, outcome: Outcome) -> str:
    """The database's own message is not used: it differs between the two, and PostgreSQL's quotes the row."""
    name = lines.NAMES[type(entry.record)]
    if isinstance(error, rows.BadRecord):
        return str(error)
    if isinstance(error, sa.exc.DataError):
        return f"this {name} has a value that the database cannot hold"
    for key, value in _references(type(entry.record)(**_values(entry.record, outcome))):
        earlier = (each.record for each in itertools.takewhile(lambda each: each.line < entry.line, parcel))
        is_earlier = (rows.table(type(e)) is key.column.table and vars(e)[key.column.key] == value for e in earlier)
        if not any(is_earlier) and not session.connection.scalar(sa.select(sa.exists().where(key.column == value))):
            alias = type(entry.record).model_fields[key.parent.key].alias
            return f"the {alias} of this {name} refers to {value}, which is missing"
    return f"this {name} has the same key as another"


def _references(record: Contract) -> list[tuple[sa.ForeignKey, object]]:
    keys = (key for column in rows.table(type(record)).columns for key in column.foreign_keys)
    return [(key, value) for key in keys if (value := vars(record)[key.parent.key]) is not None]


def _target(session: Session, key: sa.ForeignKey, value: object) -> Contract | None:
    return rows.find(session, RECORD_OF[key.column.table], key.column == value)
