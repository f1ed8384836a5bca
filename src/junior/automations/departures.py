"""Stops a person's tasks, Watches and Turns when they are disabled, or leave the team or a private channel."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from junior import sources
from junior.automations.watches import watches
from junior.contract import MailboxRecord, Offboarding, ParticipantRecord, TurnRecord
from junior.policy import rules
from junior.store import audit
from junior.store.automations import departures
from junior.store.conversations import conversations, mailbox, mcp_sessions, review_items, turn_states, turns
from junior.store.db import Session, rows
from junior.store.github import accounts as github_accounts
from junior.store.people import admins, grants, logins, pending_authorizations, people, tokens


class Cause(NamedTuple):
    detail: str
    """For the audit log."""
    reason: str
    """For a task that is paused."""


DISABLED = Cause("the person was disabled", "An admin has disabled the person whom it acts for")
LEFT_TEAM = Cause("the person left the team", "The person whom it acts for is no longer a full, active member in Slack")
LEFT_CHANNEL = Cause("the person left its channel", "The person whom it acts for is not in its private channel")


class _Stopped(NamedTuple):
    tasks: int
    watches: int
    turns: int
    approvals: int


def disable(session: Session, person_id: str, actor_id: str | None) -> Offboarding:
    """Shut a person out, and end all that is theirs."""
    if (person := people.lock(session, person_id)).disabled_at is None:
        rows.update(session, person, disabled_at=session.now)
        audit.add(session, "person.disabled", actor_id, person_id=person_id)
    return _offboard(session, person_id, actor_id, DISABLED)


def leave_team(session: Session, person_id: str, *, may_ask_as_outsider: bool = False) -> None:
    """End all that is a person's. With `may_ask_as_outsider`, their Turns go on where the policy lets outsiders ask."""
    outsiders = session.policy.outsiders if may_ask_as_outsider else None
    _offboard(session, person_id, None, LEFT_TEAM, [each.upper() for each in outsiders.channels] if outsiders else [])


def hand_over(session: Session, old_id: str, new_id: str) -> None:
    """Give a person's tasks and Watches to the person whom their Slack user has become, and end the rest.

    The old person has no Slack user left, so no deactivation would ever reach them.
    """
    if people.lock(session, new_id).disabled_at is None:
        detail = "handed over, since a Slack user's address changed"
        task_ids, watch_ids = departures.change_creator(session, old_id, new_id)
        for task_id in task_ids:
            audit.add(session, "task.changed", None, person_id=new_id, object_id=task_id, detail=detail)
        for watch_id in watch_ids:
            audit.add(session, "watch.changed", None, person_id=new_id, object_id=watch_id, detail=detail)
    leave_team(session, old_id)


def leave_channel(session: Session, channel_id: str) -> None:
    """Pause the tasks, and end the Watches and Turns, of everyone who is not among a private channel's members."""
    members = departures.remaining_members(session, channel_id)
    _stop_work(session, departures.from_channel(channel_id), None, LEFT_CHANNEL, lambda each: each not in members)


def leave_conversation(session: Session, root_id: str, person_id: str) -> None:
    """Take a participant out of a Conversation whose place they can no longer read, and end their work there."""
    rows.delete(session, ParticipantRecord(conversation_id=root_id, person_id=person_id))
    for conversation_id in conversations.tree_ids(session, root_id):
        conversations.lock(session, conversation_id)
        _cancel(session, conversation_id, lambda work: work.actor_id == person_id)


def _offboard(
    session: Session, person_id: str, actor_id: str | None, cause: Cause, spared_channel_ids: Sequence[str] = ()
) -> Offboarding:
    """End a person's admin rights, logins, tokens, connections, Watches and Turns, and pause their tasks."""
    admins.demote(session, person_id, actor_id, cause.detail)
    browsers = logins.end_all(session, person_id, actor_id, cause.detail)
    revoked = tokens.revoke_where(session, tokens.is_live_for(person_id), actor_id, cause.detail)
    affected = departures.from_team(person_id, spared_channel_ids)
    asked = review_items.roots_asked_in(session, person_id)
    stopped = _stop_work(session, affected, actor_id, cause, lambda each: each == person_id, asked)
    pending_authorizations.delete_all(session, person_id)
    mcp_sessions.end(session, person_id)
    github_accounts.unlink(session, person_id, actor_id)
    retired = grants.retire(session, person_id, actor_id, cause.detail)
    return Offboarding(logins=browsers, tokens=revoked, connections=retired, **stopped._asdict())


def _stop_work(
    session: Session,
    affected: departures.Affected,
    actor_id: str | None,
    cause: Cause,
    has_left: Callable[[str], bool],
    asked: Sequence[str] = (),
) -> _Stopped:
    """`asked` has the Conversations in which their calls wait, since a Watch's maker need be no participant there."""

    def is_their_wake(work: TurnRecord | MailboxRecord) -> bool:
        if not isinstance(work, TurnRecord) or sources.dispatch_id(work.source):  # its sender need not be in a channel
            return False
        return any(each != rules.TERMINAL and has_left(each) for each in work.asker_ids or [])

    paused = departures.pause_tasks(session, affected, cause.reason)
    for task_id, creator_id in paused:
        audit.add(session, "task.paused", actor_id, person_id=creator_id, object_id=task_id, detail=cause.detail)
    theirs, dispatched = departures.watches(session, affected), turns.at_work(session, affected.dispatches)
    at_work = turns.at_work(session, affected.conversations)
    # Counted first, since a Turn that is cancelled takes its approvals and its children's Turns with it.
    open_approvals: dict[str, int] = {}
    conversation_ids = sorted({*at_work, *dispatched, *asked, *(watch.conversation_id for watch in theirs)})
    for conversation_id in conversation_ids:
        conversations.lock(session, conversation_id)
        for turn in turns.unfinished(session, conversation_id):
            open_approvals[turn.turn_id] = sum(bool(each.approval) for each in review_items.awaited_by(session, turn))
    for watch in theirs:
        watches.remove(session, watch, actor_id, cause=cause.detail)
    for conversation_id in conversation_ids:
        _cancel(session, conversation_id, is_their_wake)
    for conversation_id in dispatched:
        _cancel(session, conversation_id, lambda work: sources.dispatch_id(work.source) is not None)
    for conversation_id in at_work:
        _cancel(session, conversation_id, lambda work: work.actor_id is not None and has_left(work.actor_id))
    cancelled = [turn.turn_id for turn in turns.with_ids(session, open_approvals) if turn.status == "cancelled"]
    live_watches = sum(watch.expires_at > session.now for watch in theirs)
    return _Stopped(len(paused), live_watches, len(cancelled), sum(open_approvals[each] for each in cancelled))


def _cancel(session: Session, conversation_id: str, is_theirs: Callable[[TurnRecord | MailboxRecord], bool]) -> None:
    for turn in filter(is_theirs, turns.unfinished(session, conversation_id)):
        turn_states.cancel(session, turn)
    for entry in filter(is_theirs, mailbox.new_work(session, conversation_id)):
        rows.delete(session, entry)
