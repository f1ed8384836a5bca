"""Stores each Conversation's workspace, as rows. So no path or link in a workspace means anything on the host."""

import base64
import itertools
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from junior.contract import EntryKind, File, WorkspaceEntryRecord
from junior.contract.base import storable
from junior.errors import Invalid
from junior.store.conversations import conversations
from junior.store.db import Session, rows
from junior.store.tables import WorkspaceEntryRow

ROOT = "/workspace"
MOST_BYTES = 64 * 2**20
MOST_ENTRIES = 5000
TOO_LARGE = f"A workspace holds at most {MOST_BYTES >> 20} MiB and {MOST_ENTRIES:,} files and folders."

_PATH_BYTES = 1024
_NAME_BYTES = 255


@dataclass(frozen=True)
class Entry:
    kind: EntryKind
    mode: int
    content: bytes = b""
    """A file's bytes, or a link's target."""


FOLDER = Entry("folder", 0o755)

Changes = Mapping[str, Entry | None]
"""New entries by absolute path. None removes the entry at that path."""


def load(session: Session, conversation_id: str) -> dict[str, tuple[Entry, float]]:
    """Each entry, with the time of its last change."""
    found = rows.where(session, WorkspaceEntryRecord, _is_in(conversation_id))
    return {record.path: (_entry(record), record.modified_at.timestamp()) for record in found}


def find(session: Session, conversation_id: str, path: str) -> Entry | None:
    record = rows.get(session, WorkspaceEntryRecord, conversation_id, storable(path))
    return _entry(record) if record else None


def change(session: Session, conversation_id: str, changes: Changes, *, copy_of: File | None = None) -> None:
    """Apply changes to a workspace. Raises `Invalid`, with nothing written, if a path or the total breaks a limit."""
    added = {path: entry for path, entry in changes.items() if entry}
    for path in added:
        _check(path)
    sizes = [size for path, size in _sizes(session, conversation_id).items() if path not in changes]
    sizes += [len(entry.content) for entry in added.values()]
    if sum(sizes) > MOST_BYTES or len(sizes) > MOST_ENTRIES:
        raise Invalid(TOO_LARGE)
    conversations.touch(session, conversation_id)
    rows.delete_where(session, WorkspaceEntryRow, _is_in(conversation_id), WorkspaceEntryRow.path.in_(changes))
    for path, entry in added.items():
        record = WorkspaceEntryRecord(
            conversation_id=conversation_id,
            path=path,
            kind=entry.kind,
            mode=entry.mode,
            size=len(entry.content),
            modified_at=session.now,
            file_id=copy_of.file_id if copy_of else None,
            content=base64.b64encode(entry.content).decode(),
        )
        rows.insert(session, record)


def attach(session: Session, conversation_id: str, file: File, content: bytes) -> str | None:
    """Copy an attached file into the workspace under a free name, and return its path. None if there is no room."""
    name = re.sub(r"[^\w.-]+", "_", file.name).lstrip(".-") or "file"  # so that no command needs to quote it
    stem, suffix = posixpath.splitext(name.encode()[-200:].decode(errors="ignore"))
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    taken = _sizes(session, conversation_id)
    path = next(each for ending in endings if (each := f"{ROOT}/{stem}{ending}{suffix}") not in taken)
    try:
        change(session, conversation_id, {path: Entry("file", 0o644, content)}, copy_of=file)
    except Invalid:
        return None
    return path


def detach(session: Session, conversation_id: str, file: File) -> None:
    """Remove the copy of an attached file, unless it has been changed since."""
    rows.delete_where(session, WorkspaceEntryRow, _is_in(conversation_id), WorkspaceEntryRow.file_id == file.file_id)


def _entry(record: WorkspaceEntryRecord) -> Entry:
    return Entry(record.kind, record.mode, base64.b64decode(record.content))


def _is_in(conversation_id: str) -> sa.ColumnElement[bool]:
    return WorkspaceEntryRow.conversation_id == conversation_id


def _sizes(session: Session, conversation_id: str) -> dict[str, int]:
    statement = sa.select(WorkspaceEntryRow.path, WorkspaceEntryRow.size).where(_is_in(conversation_id))
    return dict(session.connection.execute(statement).all())


def _check(path: str) -> None:
    if storable(path) != path:
        raise Invalid(f"A path must be UTF-8 text, and {path!a:.200} is not.")
    if len(path.encode()) > _PATH_BYTES or max(map(len, path.encode().split(b"/"))) > _NAME_BYTES:
        raise Invalid(f"A path has at most {_PATH_BYTES:,} bytes, and each name in it {_NAME_BYTES}.")
