"""Admits an Event: it wakes the Watches and runs the Event tasks that match, in one transaction."""

from collections import defaultdict
from collections.abc import Collection

import structlog

from junior import sources
from junior.automations import resources
from junior.automations.tasks import runs
from junior.automations.watches import watches as watching
from junior.contract import (
    ConversationRecord,
    Event,
    EventRecord,
    InboundMessage,
    ModelResponse,
    ResourceEventSource,
    TaskInput,
    TurnRecord,
    WatchRecord,
)
from junior.store import access, audit
from junior.store.automations import by_key, tasks, watches
from junior.store.conversations import conversations, mailbox, messages, steps
from junior.store.db import BadRecord, Session, formats, ids, rows
from junior.store.people import admins
from junior.store.tables import EventRow

log = structlog.get_logger(__name__)

TEXT_LIMIT = 20_000
_DELETED = "deleted:"


def admit(session: Session, key: str, event: Event, but_for: Collection[str] = ()) -> str:
    """Store an Event, start what follows it, and return its id. A repeated key returns the first Event's id.

    It wakes none of the Conversations in `but_for`.
    """
    if event.subject and by_key.event(session, _DELETED + event.subject):
        event = rows.changed(event, text=None)
    if event.text and len(event.text) > TEXT_LIMIT:
        event = rows.changed(event, text=f"{event.text[:TEXT_LIMIT]}…")
    record = EventRecord(event_id=ids.new("e"), key=key, event=event, subject=event.subject, created_at=session.now)
    if not rows.insert_if_new(session, record):
        return (by_key.event(session, key) or record).event_id
    covering = resources.covering(event)
    for task in tasks.following(session, covering):
        is_wanted = task.status == "active" and resources.matches_types(event, task.events)
        fits = access.may(session, access.NOBODY, access.FollowHere(task.destination, task.visibility, event.resource))
        if is_wanted and fits and _may_hear(session, task.creator_id, task.channel_id, event, task.task_id):
            runs.start_for_event(session, task, record)
    by_conversation = defaultdict(list)
    for watch in watches.following(session, covering):
        if resources.matches_types(event, watch.events) and watch.conversation_id not in but_for:
            by_conversation[watch.conversation_id].append(watch)
    for conversation_id in sorted(by_conversation):
        try:
            _wake(session, conversation_id, by_conversation[conversation_id], record.event_id, event)
        except BadRecord as error:  # one Conversation's fault must not keep the Event from the others
            formats.require_newest(session, error)
            log.error("A Watch could not wake its Conversation", conversation_id=conversation_id, cause=str(error))
    # Nothing more will happen to a closed pull request, so its Watches end.
    if event.type.lower() in ("pull_request.closed", "pull_request.merged") and "#" in event.resource:
        watches.end(session, resources.normalize(event.resource))
    return record.event_id


def wake_again(session: Session, cancelled: TurnRecord) -> None:
    """Give a cancelled wake's Events to its remaining Watches, unless the model may have acted on them already."""
    done = steps.of_turn(session, cancelled.conversation_id, cancelled.turn_id)
    if any(isinstance(step.payload, ModelResponse) for step in done):
        return
    here = watches.with_expired(session, cancelled.conversation_id)  # a pull request's last Event ends its Watches
    for said in messages.of_turn(session, cancelled.turn_id):
        event_id = said.source and sources.watched_event_id(said.source)
        if event_id and (record := rows.get(session, EventRecord, event_id)) and (event := record.event):
            live = (each for each in here if each.created_at <= record.created_at <= each.expires_at)
            following = (each for each in live if each.resource in resources.covering(event))
            matched = [each for each in following if resources.matches_types(event, each.events)]
            _wake(session, cancelled.conversation_id, matched, event_id, event)


def note_deletion(session: Session, subject: str) -> None:
    """Take a comment's words out of its stored Events, and out of those that come late."""
    revise(session, subject, None)
    rows.insert_if_new(session, EventRecord(event_id=ids.new("e"), key=_DELETED + subject, created_at=session.now))


def revise(session: Session, subject: str, text: str | None) -> None:
    """Replace the outside words of a comment's stored Events. One that is held for a task has yet to be read."""
    for record in rows.where(session, EventRecord, EventRow.subject == subject):
        if record.event and record.event.text:
            rows.update(session, record, event=rows.changed(record.event, text=text))


def _may_hear(session: Session, creator_id: str | None, channel_id: str | None, event: Event, follower_id: str) -> bool:
    """Whether the policy, which may have changed since a task or a Watch was made, still lets it hear this Event."""
    if not session.policy.plugins:
        return True
    creator = access.Caller(creator_id, admin=creator_id is None or admins.includes(session, creator_id))
    if cause := access.refusal(session, creator, access.Follow(event.resource, channel_id)):
        audit.add(session, "policy.refused", creator_id, object_id=follower_id, verdict="deny", detail=cause)
    return cause is None


def _is_shut_out(session: Session, creator_id: str | None, conversation: ConversationRecord) -> bool:
    """Whether an admin who stood in for its participants no longer does. `departures` sees to a private channel."""
    if creator_id is None or conversation.channel_id:
        return False
    creator = access.Caller(creator_id, admin=admins.includes(session, creator_id))
    return not access.may(session, creator, access.Open(conversation))


def _wake(session: Session, conversation_id: str, matched: list[WatchRecord], event_id: str, event: Event) -> None:
    conversation, orders = conversations.lock(session, conversation_id), []
    root = conversations.root(session, conversation)
    fits = access.may(session, access.NOBODY, access.FollowHere(root.location, root.visibility, event.resource))
    # Read again, since a purge or a change may have come before the lock.
    for watch in filter(None, [rows.get(session, WatchRecord, each.watch_id) for each in matched]):
        if _is_shut_out(session, watch.creator_id, conversation):
            watching.remove(session, watch, None, cause="its creator may no longer read the Conversation")
        elif fits and _may_hear(session, watch.creator_id, conversation.channel_id, event, watch.watch_id):
            orders.append(watching.order(session, watch))
    if not orders:
        return
    task_input = TaskInput(type="task", text=event.summary, about=event.resource, orders=orders, events=[event])
    source = ResourceEventSource(kind="resource_event", event_id=event_id)
    mailbox.admit(session, conversation_id, InboundMessage(source=source, input=task_input))
