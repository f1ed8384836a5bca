"""Brings memories into a history unasked. Each joins an epoch once, with an input, so earlier bytes never change."""

from collections.abc import Sequence

from junior.agent import authority
from junior.agent.calls import rulings
from junior.contract import MailboxRecord, Memory, MemoryRecord, MemoryScope, TaskInput, TextInput, TurnRecord
from junior.security import secrets
from junior.store import access
from junior.store.conversations import conversations
from junior.store.db import Session
from junior.store.people import memories, people
from junior.store.slack import accounts
from junior.text import tags

SCOPES: tuple[MemoryScope, ...] = ("person", "team")

_MAX_PER_SCOPE, _MAX_PER_EPOCH = 8, 100
_READ_CHARACTERS, _SHORTEST_WORD = 2_000, 3


def parts(session: Session, turn: TurnRecord, batch: Sequence[MailboxRecord]) -> list[str]:
    """One part with the memories that fit these inputs best, or none if the model has read them all."""
    asked = [entry.input.text[:_READ_CHARACTERS] for entry in batch if isinstance(entry.input, TextInput | TaskInput)]
    if not (asked and memories.may_exist(session, turn.actor_id)):
        return []
    if turn.actor_id and accounts.non_members(session, [turn.actor_id]):  # the team's memories are not for an outsider
        return []
    if not rulings.policy_allows(session, turn, "searchMemories"):
        return []
    known = conversations.lock(session, turn.conversation_id).recalled or []
    caller = (
        access.Caller(turn.actor_id, admin=False) if turn.actor_id else authority.caller_without_actor(session, turn)
    )
    readers = memories.audience(session, caller, turn.conversation_id)
    sought = memories.stems(" ".join(asked), _SHORTEST_WORD)
    best = [each for scope in SCOPES for each in memories.ranked(session, readers, scope, sought, _MAX_PER_SCOPE)]
    if not (new := [each for each in best if each.memory_id not in known][: _MAX_PER_EPOCH - len(known)]):
        return []
    conversations.change(session, turn.conversation_id, recalled=[*known, *(each.memory_id for each in new)])
    return [memories_part(session, new)]


def memories_part(session: Session, records: Sequence[MemoryRecord]) -> str:
    return tags.markup("memories", "\n".join(map(_tag, memories.to_api(session, records))), authority="evidence-only")


def _tag(memory: Memory) -> str:
    creator = people.name(memory.creator) if memory.creator else None
    facts = {"id": memory.memory_id, "scope": memory.scope, "from": creator, "date": f"{memory.created_at:%Y-%m-%d}"}
    return tags.text("memory", secrets.redact(memory.text), **facts)
