"""What a person may do with memories, through the agent or the API."""

from junior.contract import MemoryFilter, MemoryPage, MemoryRecord, MemoryScope
from junior.errors import Invalid
from junior.security import secrets
from junior.store import access, audit
from junior.store.access import Caller, Forbidden
from junior.store.conversations import conversations
from junior.store.db import Session, ids, paging, rows
from junior.store.people import memories

MAX_MEMORIES: dict[MemoryScope, int] = {"person": 500, "team": 2_000}


def remember(session: Session, caller: Caller, conversation_id: str, scope: MemoryScope, text: str) -> MemoryRecord:
    """Store a memory, or return the same one if it is stored already."""
    root = conversations.root(session, conversations.lock(session, conversation_id))
    if scope == "team" and root.visibility != "public":
        raise Forbidden(
            "This place is private, so what is said here cannot become the team's memory. "
            "Remember it for this person, or have them ask in a public channel or Conversation."
        )
    memory = MemoryRecord(
        memory_id=ids.new("y"),
        scope=scope,
        text=secrets.redact(text).strip(),
        visibility=root.visibility or "private",
        conversation_id=root.conversation_id,
        creator_id=caller.person_id,
        created_at=session.now,
    )
    if duplicate := memories.find_duplicate(session, memory):
        return duplicate
    if memories.count_in_scope(session, memory) >= MAX_MEMORIES[scope]:
        raise Invalid(f"This {scope} has {MAX_MEMORIES[scope]:,} memories, which is the most. Forget one first.")
    return rows.insert(session, memory)


def page(session: Session, caller: Caller, asked: paging.Page, wanted: MemoryFilter) -> MemoryPage:
    records, cursor = memories.page(session, caller, asked, wanted.scope)
    return MemoryPage(items=memories.to_api(session, records), next_cursor=cursor)


def forget(session: Session, caller: Caller, memory_id: str) -> None:
    memory = memories.get(session, caller, memory_id)
    access.require(session, caller, access.Forget(memory))
    memories.forget(session, memory)
    audit.add(
        session,
        "memory.deleted",
        caller.person_id,
        person_id=memory.creator_id,
        object_id=memory_id,
        detail=memory.scope,
    )
