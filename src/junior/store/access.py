"""Every decision on who may do what. `refusal` makes each one, from stored records and the policy alone.

Lists need the same rules as SQL, so those are here too. A child Conversation has its root's rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import assert_never

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from junior import sources
from junior.contract import (
    ConversationRecord,
    MemoryRecord,
    PersonRecord,
    PluginRule,
    ReviewItemRecord,
    Source,
    Standing,
    TaskRecord,
    ToolRule,
    TurnRecord,
    Visibility,
)
from junior.policy import rules
from junior.store import permissions
from junior.store.conversations import conversations
from junior.store.db import Session, rows
from junior.store.people import admins, groups, people
from junior.store.slack import accounts, channels
from junior.store.tables import ConversationRow, ParticipantRow, TaskRow


@dataclass(frozen=True)
class Caller:
    """A member of the team, or the user of the terminal, who is an admin and no person. Get one from `caller`."""

    person_id: str | None
    admin: bool
    outsider: bool = False
    """A guest, or someone of another organisation. Only `asker` gives one, and only the policy lets them act."""


TERMINAL = Caller(None, admin=True)
NOBODY = Caller(None, admin=False)
"""The caller of a wake that has no Actor."""

DISABLED = "An admin has disabled your access to Junior."


class Forbidden(Exception):
    """The caller may not do that. The message says who may."""


class NotMember(Forbidden):
    """The person is not a full, active member of the team, and may do nothing at all."""

    def __init__(self, cause: str, person_id: str) -> None:
        super().__init__(cause)
        self.person_id = person_id


@dataclass(frozen=True)
class Administer:
    """Send Events and dispatches, manage people, admins' tokens and budgets, and read the audit log."""


@dataclass(frozen=True)
class Ask:
    """Have a Turn work for oneself in that channel, or in none."""

    channel_id: str | None


@dataclass(frozen=True)
class UseTool:
    name: str
    channel_id: str | None
    has_other_guard: bool = False
    """Whether an outsider's call is left to its plugin's rule, or to an admin's approval."""


@dataclass(frozen=True)
class UsePlugin:
    name: str
    channel_id: str | None


@dataclass(frozen=True)
class Follow:
    """Hear the Events of a resource. They come from the plugin that it names before its colon."""

    resource: str
    channel_id: str | None


@dataclass(frozen=True)
class Open:
    """Read a Conversation, write to it, stop it, and act on its review items."""

    conversation: ConversationRecord


@dataclass(frozen=True)
class Erase:
    root: ConversationRecord


@dataclass(frozen=True)
class Resume:
    """Give a paused Turn the outcome that it waits for."""

    turn: TurnRecord


@dataclass(frozen=True)
class Approve:
    """Let the call of a review item run."""

    item: ReviewItemRecord


@dataclass(frozen=True)
class Refuse:
    item: ReviewItemRecord


@dataclass(frozen=True)
class Forget:
    memory: MemoryRecord


@dataclass(frozen=True)
class FinishAuthorization:
    """Come back from a plugin's authorization page in a browser that is logged in."""

    owner_id: str | None
    """The person for whom the link was made, or None for the terminal."""


@dataclass(frozen=True)
class SeeTask:
    task: TaskRecord


@dataclass(frozen=True)
class ChangeTask:
    """Edit, resume or run a task."""

    task: TaskRecord


@dataclass(frozen=True)
class StopTask:
    """Pause or delete a task."""

    task: TaskRecord


@dataclass(frozen=True)
class UseDestination:
    """Make a channel the Destination of a task or a Watch."""

    channel_id: str
    visibility: Visibility
    has_joined: bool
    """Whether the caller is in the channel, if that is public. Only the members of private channels are stored."""


@dataclass(frozen=True)
class ReadChannel:
    """Read a channel with a tool."""

    channel_id: str
    visibility: Visibility
    is_current: bool
    """Whether it is the channel of the Run's own Location."""
    origin: Source


Action = (
    Administer
    | Ask
    | UseTool
    | UsePlugin
    | Follow
    | Open
    | Erase
    | Resume
    | Approve
    | Refuse
    | Forget
    | FinishAuthorization
    | SeeTask
    | ChangeTask
    | StopTask
    | UseDestination
    | ReadChannel
)


def caller(session: Session, person_id: str, *, admin: bool | None = None) -> Caller:
    """A person as a caller. Pass `admin` for a token, which has its own rights. Raises `NotMember`."""
    if cause := standing_refusal(_standing(session, person_id)):
        raise NotMember(cause, person_id)
    return Caller(person_id, admins.includes(session, person_id) if admin is None else admin)


def hold(session: Session, known: Caller) -> Caller:
    """Check a caller again under their row's lock, before making what outlasts a request. Raises `NotMember`.

    They may have been disabled or demoted since the request began, and what it makes would escape that.
    """
    if known.person_id is None:
        return known
    people.lock(session, known.person_id)
    return caller(session, known.person_id, admin=None if known.admin else False)


def asker(session: Session, asker_id: str) -> Caller:
    """Someone whom a Turn works for, who may also be an outsider or the terminal. Raises `NotMember`."""
    if asker_id == rules.TERMINAL:
        return TERMINAL
    if _standing(session, asker_id) in ("guest", "outsider"):
        return Caller(asker_id, admin=False, outsider=True)
    return caller(session, asker_id)


def _standing(session: Session, person_id: str) -> Standing:
    if (person := rows.get(session, PersonRecord, person_id)) and person.disabled_at:
        raise NotMember(DISABLED, person_id)
    return accounts.non_members(session, [person_id]).get(person_id, "member")


def standing_refusal(standing: Standing) -> str | None:
    """Why someone of that standing may not use Junior, or None for one of the team's full, active members."""
    kind = {"guest": "a guest's", "outsider": "from outside this workspace"}.get(standing, standing)
    return _refusal_unless(
        standing == "member", f"Junior works only for full members of this team, and your Slack account is {kind}."
    )


def refusal(session: Session, caller: Caller, action: Action) -> str | None:
    """Why the caller may not take the action, or None if they may."""
    if caller.outsider and not isinstance(action, Ask | UseTool | UsePlugin):
        return "Only a full member of this team may do that."
    match action:
        case Administer():
            return _refusal_unless(caller.admin, "This needs an admin's token.")
        case Ask(channel_id):
            allowed = not caller.outsider or rules.is_open_to_outsiders(session.policy, channel_id)
            return _refusal_unless(allowed, "The rule outsiders.channels does not name this channel.")
        case UseTool() | UsePlugin() | Follow():
            return _usage_refusal(session, caller, action)
        case Open(conversation):
            return None if readable_ids(session, caller, [conversation]) else _open_refusal(session, conversation)
        case Erase(root):
            allowed = caller.admin or _is_person(caller, root.creator_id)
            return _refusal_unless(allowed, "Only an admin or its creator may erase a Conversation.")
        case Resume(turn):  # the Turn keeps its Actor's rights, so nobody else may put words in it
            allowed = _is_person(caller, turn.actor_id) if turn.actor_id else caller.admin
            return _refusal_unless(allowed, "Only a Turn's Actor may resume it, or an admin if it has none.")
        case Approve(item):
            return _approval_refusal(session, caller, item)
        case Refuse(item):
            return None if caller.admin or _has_asked(caller, item) else _approval_refusal(session, caller, item)
        case Forget(memory):
            allowed = caller.admin or _is_person(caller, memory.creator_id)
            return _refusal_unless(allowed, "Only its creator or an admin may delete a team memory.")
        case FinishAuthorization(owner_id):
            allowed = _is_person(caller, owner_id) if owner_id else caller.admin
            return _refusal_unless(allowed, "Only the person for whom a sign-in link was made may use it.")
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
                allowed, "Only an admin or a member of that channel may aim a task or a Watch at it."
            )
        case UseDestination(channel_id):
            allowed = channels.has_member(session, channel_id, caller.person_id)
            return _refusal_unless(
                allowed, "To aim a task or a Watch at a private channel, you and Junior must be in it."
            )
        case ReadChannel():
            return _channel_refusal(session, caller, action)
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


def readable_ids(session: Session, caller: Caller, records: Sequence[ConversationRecord]) -> set[str]:
    """The ids of the Conversations that the caller may `Open`, in one query."""
    root_ids = {each.conversation_id: each.parent_conversation_id or each.conversation_id for each in records}
    is_root = ConversationRow.conversation_id.in_(set(root_ids.values()))
    readable = rows.scalars(session, ConversationRow.conversation_id, is_root, _may_read_root(caller, ConversationRow))
    return {conversation_id for conversation_id, root_id in root_ids.items() if root_id in readable}


def is_only_reader(session: Session, caller: Caller | None, conversation_id: str) -> bool:
    """Whether the caller is the Conversation's only reader, so that what is private to them may be told there."""
    root = conversations.root(session, conversations.get(session, conversation_id))
    if caller is None or root.visibility == "public":
        return False
    here = ParticipantRow.conversation_id == root.conversation_id
    participants = rows.scalars(session, ParticipantRow.person_id, here, limit=2)
    if participants != ([caller.person_id] if caller.person_id else []):
        return False
    return root.channel_id is None or channels.is_direct_message_of(session, root.channel_id, caller.person_id)


def may_read(caller: Caller, conversation: type[ConversationRow] = ConversationRow) -> sa.ColumnElement[bool]:
    """`Open` as SQL, for a row of the table of Conversations or of an alias."""
    root = aliased(ConversationRow)
    # Not EXISTS, which PostgreSQL may answer by first listing every root that the caller may read.
    is_open = sa.select(_may_read_root(caller, root)).where(root.conversation_id == _root_id(conversation))
    return is_open.correlate_except(root).scalar_subquery()


def may_read_id(caller: Caller, conversation_id: rows.Column[str]) -> sa.ColumnElement[bool]:
    """`Open` as SQL, for a row of another table that names its Conversation in that column."""
    owner = aliased(ConversationRow)
    return sa.select(may_read(caller, owner)).where(owner.conversation_id == conversation_id).scalar_subquery()


def may_list(caller: Caller) -> sa.ColumnElement[bool]:
    """As SQL, whether a list may show a Conversation, if only redacted.

    The id of a thread that began in public names its channel, so once the channel is private only readers see it.
    The terminal sees all, since it can read the database itself.
    """
    names_channel = channels.is_named_by(_root_id(ConversationRow))
    return sa.true() if caller == TERMINAL else sa.case((names_channel, may_read(caller)), else_=sa.true()).is_(True)


def may_see_task(caller: Caller) -> sa.ColumnElement[bool]:
    """`SeeTask` as SQL."""
    return (TaskRow.visibility == "public") | TaskRow.channel_id.in_(channels.of_person(caller.person_id))


def _may_read_root(caller: Caller, root: type[ConversationRow]) -> sa.ColumnElement[bool]:
    participants = (
        sa.exists().where(ParticipantRow.conversation_id == root.conversation_id).correlate_except(ParticipantRow)
    )
    takes_part = participants.where(ParticipantRow.person_id == caller.person_id)
    return sa.case(
        (root.visibility == "public", sa.true()),
        (root.channel_id.is_not(None), root.channel_id.in_(channels.of_person(caller.person_id))),
        else_=takes_part | ~participants if caller.admin else takes_part,
    )


def _root_id(conversation: type[ConversationRow]) -> sa.ColumnElement[str]:
    return sa.func.coalesce(conversation.parent_conversation_id, conversation.conversation_id)


def _open_refusal(session: Session, conversation: ConversationRecord) -> str:
    if conversations.root(session, conversation).channel_id:
        return "This Conversation is in a private channel, and only those whom Slack now shows there may do that."
    return "This Conversation is private, and only its participants may do that."


def is_approver(session: Session, caller: Caller, item: ReviewItemRecord) -> bool:
    """Whether the policy names the caller to decide on an item, which they may then read wherever it was raised."""
    return groups.includes(session, item.approvers or [], caller.person_id, admin=caller.admin)


def _approval_refusal(session: Session, caller: Caller, item: ReviewItemRecord) -> str | None:
    if item.approvers:
        allowed = is_approver(session, caller, item) and not _has_asked(caller, item)
        who = " or ".join(item.approvers)
        rule = f"The rule {item.approval.rule}" if item.approval and item.approval.rule else "The policy"
        return _refusal_unless(allowed, f"{rule} has {who} approve this call, and not the person who asked for it.")
    if item.approval and item.approval.approver_id:
        return _refusal_unless(
            _has_asked(caller, item), "Only the person whom its Turn acts for may decide on this call."
        )
    return _refusal_unless(caller.admin, "Only an admin may decide on this call.")


def _has_asked(caller: Caller, item: ReviewItemRecord) -> bool:
    asker_ids = [item.approval.approver_id, *(item.approval.asker_ids or [])] if item.approval else []
    return caller != NOBODY and (caller.person_id or rules.TERMINAL) in asker_ids


def _usage_refusal(session: Session, caller: Caller, action: UseTool | UsePlugin | Follow) -> str | None:
    rule: ToolRule | PluginRule
    if isinstance(action, UseTool):
        key, rule = f"tools.{action.name}", rules.for_tool(session.policy, action.name)
        is_open = action.has_other_guard or action.name in permissions.OPEN_TO_OUTSIDERS
    else:
        plugin = action.name if isinstance(action, UsePlugin) else action.resource.partition(":")[0].lower()
        key, rule, is_open = f"plugins.{plugin}", rules.for_plugin(session.policy, plugin), False
    if caller.outsider and not is_open and (cause := permissions.outsider_refusal(key, rule, action.channel_id)):
        return cause
    # An Event that is passed over is lost, so while Slack is down its last word on a user group stands.
    however_old = isinstance(action, Follow)
    return permissions.usage_refusal(
        session, key, rule, caller.person_id, action.channel_id, admin=caller.admin, however_old=however_old
    )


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


def _is_person(caller: Caller, person_id: str | None) -> bool:
    return person_id is not None and caller.person_id == person_id


def _refusal_unless(allowed: bool, cause: str) -> str | None:
    return None if allowed else cause
