"""Making, changing and showing Watches, for the API and the tools alike."""

from collections.abc import Sequence
from datetime import timedelta

from junior import sources
from junior.automations import idempotency, resources
from junior.contract import (
    AuditAction,
    ChangeWatch,
    CreateWatch,
    EventRecord,
    TaskInput,
    TaskInstructions,
    TurnRecord,
    Watch,
    WatchRecord,
)
from junior.errors import Invalid
from junior.policy import rules
from junior.store import access, audit
from junior.store.automations import watches
from junior.store.conversations import conversations, mailbox, messages, turn_states, turns
from junior.store.db import Session, ids, rows
from junior.store.people import people
from junior.store.slack import accounts

_DEFAULT_DAYS = 14
_MAX_WATCHES = 1000


def create(session: Session, conversation_id: str, creator_id: str | None, asked: CreateWatch) -> WatchRecord:
    if conversations.lock(session, conversation_id).parent_conversation_id:
        raise Invalid("A child cannot have a Watch, since its replies reach nobody. Its parent can.")
    watch_id = ids.keyed("w", asked.idempotency_key, conversation_id, creator_id)
    if earlier := rows.get(session, WatchRecord, watch_id):
        return idempotency.require_same(earlier, asked)
    _require_follower(session, conversation_id, creator_id, asked.resource)
    if watches.count(session, conversation_id) >= _MAX_WATCHES:
        raise Invalid(f"A Conversation can have {_MAX_WATCHES:,} Watches. End one first.")
    conversations.touch(session, conversation_id)
    watch = WatchRecord(
        watch_id=watch_id,
        conversation_id=conversation_id,
        resource=resources.normalize_followed(asked.resource),
        events=asked.events,
        instructions=asked.instructions,
        creator_id=creator_id,
        created_at=session.now,
        request_digest=idempotency.digest(asked),
        expires_at=session.now + timedelta(days=asked.days or _DEFAULT_DAYS),
    )
    _record(session, "watch.created", creator_id, watch)
    return rows.insert(session, watch)


def _require_follower(session: Session, conversation_id: str, person_id: str | None, resource: str) -> None:
    if person_id:
        people.lock(session, person_id)
    caller = access.asker(session, person_id or rules.TERMINAL)
    conversation = conversations.get(session, conversation_id)
    access.require(session, caller, access.Follow(resource, conversation.channel_id))
    root = conversations.root(session, conversation)
    access.require(session, caller, access.FollowHere(root.location, root.visibility, resource))


def _record(
    session: Session, action: AuditAction, actor_id: str | None, watch: WatchRecord, cause: str | None = None
) -> None:
    audit.add(
        session,
        action,
        actor_id,
        person_id=watch.creator_id,
        object_id=watch.watch_id,
        conversation_id=watch.conversation_id,
        detail=cause,
    )


def get(session: Session, conversation_id: str, watch_id: str) -> WatchRecord:
    watch = rows.get(session, WatchRecord, watch_id)
    if watch is None or watch.conversation_id != conversation_id or watch.expires_at <= session.now:
        raise conversations.NotFound("Watch")
    return watch


def change(session: Session, watch: WatchRecord, editor_id: str | None, asked: ChangeWatch) -> WatchRecord:
    """Change a Watch. Whoever changes its instructions or Event types becomes its creator, as with a task."""
    _require_follower(session, watch.conversation_id, editor_id, watch.resource)
    conversations.touch(session, watch.conversation_id)
    _record(session, "watch.changed", editor_id, watch)
    events = watch.events if asked.events is None else asked.events
    takes_over = asked.instructions or set(events or []) != set(watch.events or [])
    changed = rows.update(
        session,
        watch,
        events=events,
        instructions=asked.instructions or watch.instructions,
        creator_id=editor_id if takes_over else watch.creator_id,
        expires_at=session.now + timedelta(days=asked.days) if asked.days else watch.expires_at,
    )
    # A wake that waits will have the new creator's rights, so it must not keep the old one's words.
    _revise_waiting_wakes(session, watch, [order(session, changed)])
    return changed


def order(session: Session, watch: WatchRecord) -> TaskInstructions:
    """What a Watch asks of a wake."""
    created_by = accounts.label(session, watch.creator_id)
    return TaskInstructions(instructions=watch.instructions, created_by=created_by, watch_id=watch.watch_id)


def delete(
    session: Session, conversation_id: str, watch_id: str, actor_id: str | None, *, by_turn_id: str | None = None
) -> None:
    conversations.lock(session, conversation_id)
    remove(session, get(session, conversation_id, watch_id), actor_id, by_turn_id=by_turn_id)


def remove(
    session: Session,
    watch: WatchRecord,
    actor_id: str | None,
    *,
    cause: str | None = None,
    by_turn_id: str | None = None,
) -> None:
    """Delete a Watch, and cancel the work that it alone asked for. A wake that deletes its own Watch may finish."""
    conversation_id, watch_id = conversations.lock(session, watch.conversation_id).conversation_id, watch.watch_id
    rows.delete(session, watch)
    if watch.expires_at > session.now:
        _record(session, "watch.deleted", actor_id, watch, cause)
    others = watches.of_conversation(session, conversation_id)
    for turn in turns.unfinished(session, conversation_id):
        if turn.turn_id != by_turn_id and _woken_by(session, turn, [watch, *others]) == {watch_id}:
            turn_states.cancel(session, turn, withdraw_steers=False)
    _revise_waiting_wakes(session, watch, [])


def _revise_waiting_wakes(session: Session, watch: WatchRecord, in_its_place: list[TaskInstructions]) -> None:
    for entry in mailbox.new_work(session, watch.conversation_id):
        if isinstance(entry.input, TaskInput) and any(each.watch_id == watch.watch_id for each in entry.input.orders):
            if orders := [*(each for each in entry.input.orders if each.watch_id != watch.watch_id), *in_its_place]:
                rows.update(session, entry, input=rows.changed(entry.input, orders=orders))
            else:
                rows.delete(session, entry)


def _woken_by(session: Session, turn: TurnRecord, candidates: Sequence[WatchRecord]) -> set[str]:
    """The ids of the Watches that match the Events which a Turn has taken."""
    event_ids = [
        sources.watched_event_id(each.source) for each in messages.of_turn(session, turn.turn_id) if each.source
    ]
    records = (rows.get(session, EventRecord, event_id) for event_id in event_ids if event_id)
    return {
        watch.watch_id
        for event in (record.event for record in records if record and record.event)
        for watch in candidates
        if watch.resource in resources.covering(event) and resources.matches_types(event, watch.events)
    }


def views(session: Session, records: Sequence[WatchRecord]) -> list[Watch]:
    creators = people.actors(session, (watch.creator_id for watch in records))
    return [rows.convert(watch, Watch, creator=creators.get(watch.creator_id)) for watch in records]
