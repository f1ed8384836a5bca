"""Stops a person's tasks, Watches and Turns when they leave the team or a private channel."""

from collections.abc import Callable

import sqlalchemy as sa

from junior.automations.watches import watches
from junior.contract import (
    ConversationRecord,
    ParticipantRecord,
    SignInRecord,
    TaskRecord,
    WatchRecord,
)
from junior.store.conversations import conversations, mailbox, turn_states, turns
from junior.store.db import rows
from junior.store.db.session import Session
from junior.store.people import grants, logins, tokens
from junior.store.slack import channels

LEFT_TEAM = "The person whom it acts for is no longer a full, active member in Slack"
LEFT_CHANNEL = "The person whom it acts for is not in its private channel"

_CONVERSATIONS = rows.table(ConversationRecord)
_TASKS = rows.table(TaskRecord)
_WATCHES = rows.table(WatchRecord)


def leave_team(session: Session, person_id: str) -> None:
    """End a person's logins, tokens, connections, Watches and Turns, and pause their tasks."""
    logins.end_all(session, person_id)
    tokens.revoke_all(session, person_id)
    _pause_tasks(session, LEFT_TEAM, _TASKS.c.creator_id == person_id)
    _end_watches(session, _WATCHES.c.creator_id == person_id)
    took_part = sa.select(rows.table(ParticipantRecord).c.conversation_id).filter_by(person_id=person_id)
    trees = _CONVERSATIONS.c.conversation_id.in_(took_part) | _CONVERSATIONS.c.parent_conversation_id.in_(took_part)
    at_work = turns.at_work(session, trees)
    _cancel_turns(session, at_work, lambda actor_id: actor_id == person_id)
    session.connection.execute(rows.table(SignInRecord).delete().filter_by(holder_id=person_id))
    grants.retire(session, person_id)


def hand_over(session: Session, old_id: str, new_id: str) -> None:
    """Give a person's tasks and Watches to the person whom their Slack user has become, and end the rest.

    The old person has no Slack user left, so no deactivation would ever reach them.
    """
    for table in (_TASKS, _WATCHES):
        session.connection.execute(table.update().filter_by(creator_id=old_id).values(creator_id=new_id))
    leave_team(session, old_id)


def leave_channel(session: Session, channel_id: str) -> None:
    """Pause the tasks, and end the Watches and Turns, of everyone who is not among a private channel's members."""
    members = channels.people_in(channel_id)
    is_here = (_CONVERSATIONS.c.channel_id == channel_id) & _CONVERSATIONS.c.visibility.is_distinct_from("public")
    homes = sa.select(_CONVERSATIONS.c.conversation_id).where(is_here)
    is_aimed_here = (_TASKS.c.channel_id == channel_id) & (_TASKS.c.visibility == "private")
    _pause_tasks(session, LEFT_CHANNEL, is_aimed_here, _TASKS.c.creator_id.not_in(members))
    _end_watches(session, _WATCHES.c.conversation_id.in_(homes), _WATCHES.c.creator_id.not_in(members))
    present = set(session.connection.scalars(members))
    _cancel_turns(session, turns.at_work(session, is_here), lambda actor_id: actor_id not in present)


def _pause_tasks(session: Session, reason: str, *where: sa.ColumnElement[bool]) -> None:
    active = _TASKS.update().where(_TASKS.c.status == "active", _TASKS.c.creator_id.is_not(None), *where)
    session.connection.execute(active.values(status="paused", reason=reason, next_run_at=None))


def _end_watches(session: Session, *where: sa.ColumnElement[bool]) -> None:
    theirs = _WATCHES.select().where(_WATCHES.c.creator_id.is_not(None), *where)
    for watch in rows.select(session, WatchRecord, theirs.order_by(_WATCHES.c.conversation_id)):
        watches.remove(session, watch)


def _cancel_turns(session: Session, conversation_ids: list[str], has_left: Callable[[str], bool]) -> None:
    for conversation_id in conversation_ids:
        conversations.lock(session, conversation_id)
        for turn in turns.unfinished(session, conversation_id):
            if turn.actor_id and has_left(turn.actor_id):
                turn_states.cancel(session, turn)
        for entry in mailbox.new_work(session, conversation_id):
            if entry.actor_id and has_left(entry.actor_id):
                rows.delete(session, entry)
