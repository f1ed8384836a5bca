"""The files that come with Messages."""

import base64
import re

from junior.contract import File, FileRecord
from junior.store import conversations, ids, rows
from junior.store.session import Session

_MEDIA_TYPE = re.compile(r"[a-z0-9.+-]{1,100}/[a-z0-9.+_-]{1,150}")


def add(session: Session, conversation_id: str, name: str, media_type: str | None, content: bytes) -> File:
    claimed = _MEDIA_TYPE.match((media_type or "").lower())
    file = File(
        file_id=ids.new("f"),
        name=" ".join(name.split())[-255:] or "file",
        media_type=claimed[0] if claimed else "application/octet-stream",
        size=len(content),
    )
    conversations.touch(session, conversation_id)
    encoded = base64.b64encode(content).decode()
    rows.insert(session, FileRecord(file_id=file.file_id, conversation_id=conversation_id, file=file, content=encoded))
    return file


def read(session: Session, conversation_id: str, file_id: str) -> tuple[File, bytes]:
    record = rows.get(session, FileRecord, file_id)
    if record is None or record.conversation_id != conversation_id:
        raise conversations.NotFound("file")
    return record.file, base64.b64decode(record.content)


def remove(session: Session, file: File) -> None:
    table = rows.table(FileRecord)
    session.connection.execute(table.delete().where(table.c.file_id == file.file_id))
