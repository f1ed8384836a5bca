"""`refusal`, which makes every decision on access."""

from typing import assert_never

from junior import locations, sources
from junior.contract import ConversationRecord
from junior.policy import rules
from junior.store.access import approvers, public, usage
from junior.store.access.actions import (
    Action,
    Administer,
    Approve,
    Ask,
    ChangeTask,
    DoByHand,
    Erase,
    FinishAuthorization,
    Follow,
    FollowHere,
    Forget,
    Open,
    ReadChannel,
    ReadFile,
    Refuse,
    Resume,
    SeeTask,
    StopTask,
    UseDestination,
    UseHere,
    UsePlugin,
    UseTool,
)
from junior.store.access.callers import NOBODY, Caller, Forbidden
from junior.store.access.reading import readable_ids
from junior.store.conversations import conversations
from junior.store.db import Session
from junior.store.slack import channels


def refusal(session: Session, caller: Caller, action: Action) -> str | None:
    """Why the caller may not take the action, or None if they may."""
    if caller.outsider and not isinstance(action, Ask | UseTool | UsePlugin | ReadFile):
        return "Only a full member of this team may do that."
    match action:
        case Administer():
            return _refusal_unless(caller.admin, "This needs an admin's token.")
        case Ask(channel_id):
            allowed = not caller.outsider or rules.is_open_to_outsiders(session.policy, channel_id)
            return _refusal_unless(allowed, "The rule outsiders.channels does not name this channel.")
        case UseTool() | UsePlugin() | Follow():
            return usage.refusal(session, caller, action)
        case UseHere() | FollowHere():
            return public.refusal(session, action)
        case DoByHand():
            return usage.refusal_by_hand(session, caller, action)
        case Open(conversation):
            return None if readable_ids(session, caller, [conversation]) else _open_refusal(session, conversation)
        case Erase(root):
            allowed = caller.admin or _is_person(caller, root.creator_id)
            return _refusal_unless(allowed, "Only an admin or its creator may erase a Conversation.")
        case Resume(turn):  # the Turn keeps its Actor's rights, so nobody else may put words in it
            allowed = _is_person(caller, turn.actor_id) if turn.actor_id else caller.admin
            return _refusal_unless(allowed, "Only a Turn's Actor may resume it, or an admin if it has none.")
        case Approve() if not caller.may_decide:
            return "An MCP client or a read-only token cannot decide on a call."
        case Approve(item):
            return approvers.refusal(session, caller, item)
        case Refuse(item):
            allowed = caller.admin or approvers.has_asked(caller, item)
            return None if allowed else approvers.refusal(session, caller, item)
        case Forget(memory):
            allowed = caller.admin or _is_person(caller, memory.creator_id)
            return _refusal_unless(allowed, "Only its creator or an admin may delete a team memory.")
        case FinishAuthorization(owner_id):
            allowed = _is_person(caller, owner_id) if owner_id else caller.admin
            return _refusal_unless(allowed, "Only the person for whom a sign-in link was made may use it.")
        case SeeTask(task) if locations.repository(task.destination):
            allowed = task.visibility == "public" or _is_person(caller, task.creator_id)
            return _refusal_unless(allowed, "Only its creator may see a task in a private repository.")
        case SeeTask(task):
            allowed = task.visibility == "public" or channels.has_member(session, task.channel_id, caller.person_id)
            return _refusal_unless(allowed, "Only the people who are in its private channel may see a task.")
        case ChangeTask(task):
            return refusal(session, caller, SeeTask(task)) or refusal(session, caller, StopTask(task))
        case StopTask(task):
            allowed = caller.admin or _is_person(caller, task.creator_id)
            return _refusal_unless(allowed, "Only its creator or an admin may change a task.")
        case UseDestination(visibility="public"):
            allowed = caller.admin or action.has_joined
            return _refusal_unless(
                allowed, "Only an admin or a member of that channel may aim a task, a Watch or a post at it."
            )
        case UseDestination(channel_id):
            allowed = channels.has_member(session, channel_id, caller.person_id)
            return _refusal_unless(
                allowed, "To aim a task, a Watch or a post at a private channel, you and Junior must be in it."
            )
        case ReadChannel():
            return _channel_refusal(session, caller, action)
        case ReadFile():
            return _file_refusal(session, caller, action)
        case _:
            assert_never(action)


def may(session: Session, caller: Caller, action: Action) -> bool:
    return refusal(session, caller, action) is None


def require(session: Session, caller: Caller, action: Action) -> None:
    if cause := refusal(session, caller, action):
        raise Forbidden(cause)


def require_open(session: Session, caller: Caller, conversation_id: str) -> ConversationRecord:
    conversation = conversations.get(session, conversation_id)
    require(session, caller, Open(conversation))
    return conversation


def _open_refusal(session: Session, conversation: ConversationRecord) -> str:
    if conversations.root(session, conversation).channel_id:
        return "This Conversation is in a private channel, and only those whom Slack now shows there may do that."
    return "This Conversation is private, and only its participants may do that."


def _channel_refusal(session: Session, caller: Caller, action: ReadChannel) -> str | None:
    if action.visibility == "public":
        is_dispatch = sources.dispatch_id(action.origin) is not None
        allowed = action.is_current or caller != NOBODY or is_dispatch
        return _refusal_unless(allowed, "This Turn acts for nobody, so only the current channel can be read.")
    if not action.is_current:
        return "Only the current channel and public ones can be read."
    # A Watch needs no check of membership, since it ends when its creator leaves the channel.
    is_watch = sources.watched_event_id(action.origin) is not None
    allowed = is_watch or channels.has_member(session, action.channel_id, caller.person_id)
    return _refusal_unless(allowed, "This channel is private, and can be read only for someone who is in it now.")


def _file_refusal(session: Session, caller: Caller, action: ReadFile) -> str | None:
    channel = action.channel
    if caller.outsider:
        return _refusal_unless(channel.is_current, "An outsider may read only the files of the channel where they ask.")
    if action.is_handed_over and channels.has_member(session, channel.channel_id, caller.person_id):
        return None
    return _channel_refusal(session, caller, channel)


def _is_person(caller: Caller, person_id: str | None) -> bool:
    return person_id is not None and caller.person_id == person_id


def _refusal_unless(allowed: bool, cause: str) -> str | None:
    return None if allowed else cause
