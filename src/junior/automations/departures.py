"""Stops a person's tasks, Watches and Turns when they leave the team or a private channel."""

from collections.abc import Callable

from junior.automations.watches import watches
from junior.store.automations import departures
from junior.store.conversations import conversations, mailbox, turn_states, turns
from junior.store.db import Session, rows
from junior.store.people import grants, logins, pending_authorizations, tokens

LEFT_TEAM = "The person whom it acts for is no longer a full, active member in Slack"
LEFT_CHANNEL = "The person whom it acts for is not in its private channel"


def leave_team(session: Session, person_id: str, *, may_ask_as_outsider: bool = False) -> None:
    """End a person's logins, tokens, connections, Watches and Turns, and pause their tasks.

    With `may_ask_as_outsider`, their Turns go on in the channels that the policy opens to outsiders.
    """
    outsiders = session.policy.outsiders if may_ask_as_outsider else None
    affected = departures.from_team(person_id, [each.upper() for each in outsiders.channels] if outsiders else [])
    logins.end_all(session, person_id)
    tokens.revoke_all(session, person_id)
    _stop_work(session, affected, LEFT_TEAM, lambda actor_id: actor_id == person_id)
    pending_authorizations.delete_all(session, person_id)
    grants.retire(session, person_id)


def hand_over(session: Session, old_id: str, new_id: str) -> None:
    """Give a person's tasks and Watches to the person whom their Slack user has become, and end the rest.

    The old person has no Slack user left, so no deactivation would ever reach them.
    """
    departures.change_creator(session, old_id, new_id)
    leave_team(session, old_id)


def leave_channel(session: Session, channel_id: str) -> None:
    """Pause the tasks, and end the Watches and Turns, of everyone who is not among a private channel's members."""
    members = departures.remaining_members(session, channel_id)
    _stop_work(session, departures.from_channel(channel_id), LEFT_CHANNEL, lambda actor_id: actor_id not in members)


def _stop_work(session: Session, affected: departures.Affected, reason: str, has_left: Callable[[str], bool]) -> None:
    departures.pause_tasks(session, affected, reason)
    for watch in departures.watches(session, affected):
        watches.remove(session, watch)
    for conversation_id in turns.at_work(session, affected.conversations):
        conversations.lock(session, conversation_id)
        for turn in turns.unfinished(session, conversation_id):
            if turn.actor_id and has_left(turn.actor_id):
                turn_states.cancel(session, turn)
        for entry in mailbox.new_work(session, conversation_id):
            if entry.actor_id and has_left(entry.actor_id):
                rows.delete(session, entry)
