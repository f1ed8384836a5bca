"""Creates, sends to, cancels and erases a Conversation, for the API, the dashboard and the MCP server alike."""

from collections.abc import Sequence

from junior.contract import (
    CreateConversation,
    File,
    FileRecord,
    InboundMessage,
    McpSource,
    SendMessage,
    TextInput,
    WebSource,
)
from junior.errors import Invalid
from junior.sandbox.workspaces import upkeep
from junior.settings import Settings
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import conversations, files, mailbox, messages, turn_states
from junior.store.conversations.file_contents import Content
from junior.store.db import Database, Session, ids
from junior.store.people import people
from junior.store.reports import backlog
from junior.store.retention import purge

_WEB = WebSource(kind="web")


def create(session: Session, caller: Caller, body: CreateConversation, key: str | None = None) -> str:
    """Create a Conversation, and return its id. The same `key` finds the same Conversation again."""
    conversation_id = keyed_id(caller, key)
    conversations.create(session, conversation_id, creator_id=caller.person_id, visibility=body.visibility)
    return conversation_id


def keyed_id(caller: Caller, key: str | None) -> str:
    return ids.keyed("c", key, caller.person_id)


def send(
    session: Session,
    caller: Caller,
    conversation_id: str,
    body: SendMessage,
    mailbox_limit: int,
    source: WebSource | McpSource = _WEB,
) -> str:
    """Admit a person's input, and return its Message's id.

    Raises `KeyConflict` if the idempotency key was used for other content, and `MailboxFull` if the mailbox is full.
    """
    key, file_ids = idempotency_key(caller, body), body.file_ids or []
    text = body.text if body.text and body.text.strip(" \t\r\n") else ""
    if not (text or file_ids):
        raise Invalid("text: a Message needs more than blank space, or a file in fileIds")
    _require_writer(session, caller, conversation_id)
    if known := key and mailbox.admitted(session, conversation_id, key):
        for earlier in messages.with_ids(session, [known]):  # none after a purge
            if (earlier.text, {file.file_id for file in earlier.files or []}) != (text, set(file_ids)):
                raise mailbox.KeyConflict
        return known
    backlog.require_room(session, conversation_id, mailbox_limit)
    attached = [files.take_upload(session, conversation_id, file_id, caller.person_id) for file_id in file_ids]
    inbound = InboundMessage(
        source=source,
        actor=people.actor(session, caller.person_id),
        input=TextInput(type="text", text=text, files=attached or None),
    )
    return mailbox.admit(session, conversation_id, inbound, key=key)


def send_with_files(
    session: Session,
    caller: Caller,
    conversation_id: str,
    body: SendMessage,
    uploads: Sequence[tuple[str, Content]],
    mailbox_limit: int,
) -> str:
    """Upload files and send a Message in one step. A retry has no file ids, so its files are compared by content."""
    _require_writer(session, caller, conversation_id)
    if known := (key := idempotency_key(caller, body)) and mailbox.admitted(session, conversation_id, key):
        earlier = messages.with_ids(session, [known])
        attached = [file for message in earlier for file in message.files or []]
        if earlier and [file.sha256 for file in attached] != [content.sha256 for _, content in uploads]:
            raise mailbox.KeyConflict
    else:
        attached = [upload(session, caller, conversation_id, name, content) for name, content in uploads]
    file_ids = [file.file_id for file in attached]
    return send(session, caller, conversation_id, body.model_copy(update={"file_ids": file_ids}), mailbox_limit)


def upload(session: Session, caller: Caller, conversation_id: str, name: str, content: Content) -> File:
    _require_writer(session, caller, conversation_id)
    return files.upload(session, conversation_id, name, content, caller.person_id)


def require_uploader(session: Session, caller: Caller, conversation_id: str) -> None:
    """Refuse an upload before its bytes are taken."""
    access.require_open(session, caller, conversation_id)
    files.require_room_to_upload(session, conversation_id, caller.person_id)


def get_file(session: Session, caller: Caller, conversation_id: str, file_id: str) -> FileRecord:
    access.require_open(session, caller, conversation_id)
    return files.get(session, conversation_id, file_id)


def cancel(session: Session, caller: Caller, conversation_id: str) -> list[str]:
    access.require_open(session, caller, conversation_id)
    return [turn.turn_id for turn in turn_states.cancel_conversation(session, conversation_id, caller.person_id)]


async def erase(database: Database, settings: Settings, caller: Caller, conversation_id: str) -> None:
    def write(session: Session) -> None:
        require_eraser(session, caller, conversation_id)
        purge.erase(session, conversation_id, caller.person_id)

    await database.write(write)
    await upkeep.finish_purges(database, settings)
    await database.scrub()


def require_eraser(session: Session, caller: Caller, conversation_id: str) -> None:
    root = conversations.root(session, conversations.get(session, conversation_id))
    access.require(session, caller, access.Erase(root))


def idempotency_key(caller: Caller, body: SendMessage) -> str | None:
    """The key under which the mailbox stores the input. Each person's keys are their own."""
    return body.idempotency_key and f"web:{caller.person_id}:{body.idempotency_key}"


def _require_writer(session: Session, caller: Caller, conversation_id: str) -> None:
    conversations.lock(session, conversation_id)
    access.require_open(session, caller, conversation_id)
