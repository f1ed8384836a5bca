"""Brings memories into a history unasked. Each joins an epoch once, with an input, so earlier bytes never change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from junior import locations
from junior.agent import authority
from junior.agent.calls import rulings
from junior.agent.tool import Use
from junior.contract import MailboxRecord, Memory, MemoryRecord, TaskInput, TextInput, TurnRecord
from junior.security import secrets
from junior.store import access
from junior.store.budgets import subjects
from junior.store.budgets.subjects import Payers
from junior.store.conversations import conversations
from junior.store.db import Session
from junior.store.people import memories, people
from junior.store.search import memory_vectors
from junior.store.search.memory_vectors import Embedding
from junior.store.slack import accounts
from junior.text import tags

Embeddings = Mapping[str, Embedding | None]
"""The vector of each `Question` by its key, or None where the model gave none."""

_MAX_PER_SCOPE, _MAX_PER_EPOCH = 8, 100
_READ_CHARACTERS = 2_000
_TOOL = "searchMemories"


@dataclass(frozen=True)
class Question:
    """What a Turn's inputs ask. No transaction may wait for its vector, so that is made before they are taken."""

    key: str
    """The first input's text, so that inputs which keep arriving cannot keep the Turn from starting."""
    text: str
    payers: Payers


def unembedded(session: Session, batch: Sequence[MailboxRecord], embeddings: Embeddings | None) -> Question | None:
    """The question whose vector these inputs need, if any. Without `embeddings`, there is no model to make one."""
    if embeddings is None or not (asked := _asked(batch)) or asked[0] in embeddings:
        return None
    first = batch[0]
    if not (memory_vectors.has_any(session) and _may_have_memories(session, first.actor_id)):
        return None
    root = conversations.root(session, conversations.get(session, first.conversation_id))
    asker_ids = [first.actor_id] if first.actor_id else []
    ruling = rulings.for_root(session, {}, asker_ids, root, Use(_TOOL), is_write=False)
    if ruling and ruling.verdict != "allow":
        return None
    return Question(asked[0], "\n".join(asked)[:_READ_CHARACTERS], subjects.of_input(session, first))


def parts(session: Session, turn: TurnRecord, batch: Sequence[MailboxRecord], embeddings: Embeddings) -> list[str]:
    """One part with the memories that fit these inputs best, or none if the model has read them all."""
    if not ((asked := _asked(batch)) and _may_have_memories(session, turn.actor_id)):
        return []
    known = conversations.lock(session, turn.conversation_id).recalled or []
    if len(known) >= _MAX_PER_EPOCH or not rulings.policy_allows(session, turn, _TOOL):
        return []
    caller = (
        access.Caller(turn.actor_id, admin=False) if turn.actor_id else authority.caller_without_actor(session, turn)
    )
    readers = memories.audience(session, caller, turn.conversation_id)
    fitting = best(session, readers, "\n".join(asked), embeddings.get(asked[0]))
    if not (new := [each for each in fitting if each.memory_id not in known][: _MAX_PER_EPOCH - len(known)]):
        return []
    conversations.change(session, turn.conversation_id, recalled=[*known, *(each.memory_id for each in new)])
    return [memories_part(session, new)]


def best(session: Session, readers: memories.Audience, text: str, embedding: Embedding | None) -> list[MemoryRecord]:
    """The memories that fit a text, best first. The newest fill the places that a scope has left."""
    hits = memories.ranked(session, readers, text, embedding)
    found = memories.surfacing(session, readers, [hit.memory_id for hit in hits], _MAX_PER_SCOPE)
    for scope in memories.SCOPES:
        if left := _MAX_PER_SCOPE - sum(each.scope == scope for each in found):
            newest = memories.newest(session, readers, scope, _MAX_PER_SCOPE)
            found += [each for each in newest if each not in found][:left]
    return found


def memories_part(session: Session, records: Sequence[MemoryRecord]) -> str:
    return tags.markup("memories", "\n".join(map(_tag, memories.to_api(session, records))), authority="evidence-only")


def _asked(batch: Sequence[MailboxRecord]) -> list[str]:
    return [entry.input.text[:_READ_CHARACTERS] for entry in batch if isinstance(entry.input, TextInput | TaskInput)]


def _may_have_memories(session: Session, actor_id: str | None) -> bool:
    """The team's memories are not for an outsider."""
    return memories.may_exist(session, actor_id) and not (actor_id and accounts.non_members(session, [actor_id]))


def _tag(memory: Memory) -> str:
    facts = {
        "id": memory.memory_id,
        "scope": memory.scope,
        "from": people.name(memory.creator) if memory.creator else "the terminal",
        "date": f"{memory.created_at:%Y-%m-%d}",
        "where": _place(memory),
        "link": locations.url(memory.location) if memory.location else None,
    }
    return tags.text("memory", secrets.redact(memory.text), **facts)


def _place(memory: Memory) -> str:
    if not memory.location:
        return f"Conversation {memory.conversation_id}"
    return f"#{memory.channel_name}" if memory.channel_name else locations.provider_name(memory.location)
