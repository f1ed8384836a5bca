"""How long each table keeps content. A new table needs a line in `RULES` and a row in docs/reference/retention.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute

from junior import contract
from junior.contract.base import Contract
from junior.store.automations import tasks
from junior.store.conversations import conversations, leases, turn_states, turns
from junior.store.db import Session, rows
from junior.store.tables import EventRow, HeldEventRow, SlackAlertPostRow, TaskRow, TurnRow
from junior.store.workspaces import records


@dataclass(frozen=True)
class Deleted:
    """A row is deleted when the tree of its `conversation_id` is purged, or the tree of the row that it belongs to."""

    owner: type[Contract] | None = None
    """The kind of that row, whose key this table has under the same name. The owner's rule must come later."""


@dataclass(frozen=True)
class Scrubbed:
    """Its rows stay. At a purge, `scrub` gets each Conversation's id, and whether a public root merely expired."""

    scrub: Callable[[Session, str, bool], None]


@dataclass(frozen=True)
class Aged:
    """Its rows belong to no tree. After the private period, a row goes, or loses just the column `emptied`."""

    emptied: sa.SQLColumnExpression[object] | None = None
    referrers: Sequence[QueryableAttribute[str]] = ()
    """The rows that hold its key in one of these columns are deleted too."""


@dataclass(frozen=True)
class Kept:
    why: str


Rule = Deleted | Scrubbed | Aged | Kept


def _scrub_conversation(session: Session, conversation_id: str, is_public_expiry: bool) -> None:
    stamp = max(session.now, conversations.lock(session, conversation_id).last_activity_at)
    conversations.change(session, conversation_id, transcript_purged_at=stamp, recalled=None, channel_digest=None)
    if not is_public_expiry:
        conversations.change(session, conversation_id, title=None, name=None, channel_name=None)


def _scrub_turns(session: Session, conversation_id: str, is_public_expiry: bool) -> None:
    leases.revoke(session, conversation_id)
    for turn in turns.unfinished(session, conversation_id):
        turn_states.stop(session, turn, "cancelled")  # which drops its footnote too
    here = TurnRow.conversation_id == conversation_id
    for turn in rows.where(session, contract.TurnRecord, here, TurnRow.error.is_not(None)):
        rows.update(session, turn, error=turn.error and contract.TurnError(code=turn.error.code))
    if not is_public_expiry:
        rows.update_where(session, {TurnRow.actor_id: None, TurnRow.asker_ids: None}, here)


def _delete_finished_task(session: Session, conversation_id: str, _: bool) -> None:
    """Delete a finished task with its last run, since the task is only one more copy of that run's input."""
    if run := rows.get(session, contract.TaskRunRecord, conversation_id):
        is_last_run = (TaskRow.task_id == run.task_id) & (TaskRow.last_conversation_id == conversation_id)
        spent = sa.select(TaskRow).where(is_last_run, TaskRow.status == "finished")
        if task := rows.first(session, contract.TaskRecord, spent.with_for_update()):
            tasks.delete(session, task)


RULES: dict[type[Contract], Rule] = {
    contract.FileChunkRecord: Deleted(owner=contract.FileRecord),
    contract.FileRecord: Deleted(),
    contract.MailboxRecord: Deleted(),
    contract.McpSessionRecord: Deleted(),
    contract.MessageRecord: Deleted(),
    contract.OutsideRequestRecord: Deleted(),
    contract.QuoteRecord: Deleted(),
    contract.ReviewItemRecord: Deleted(),
    contract.ReviewLinkRecord: Deleted(),
    contract.SignInRecord: Deleted(),
    contract.SlackCopyRecord: Deleted(),
    contract.StepRecord: Deleted(),
    contract.StreamEventRecord: Deleted(),
    contract.WatchRecord: Deleted(),
    contract.WorkspaceEntryRecord: Deleted(),
    contract.WorkspaceRecord: Scrubbed(lambda session, conversation_id, _: records.discard(session, conversation_id)),
    contract.TurnRecord: Scrubbed(_scrub_turns),
    contract.TaskRecord: Scrubbed(_delete_finished_task),
    contract.ConversationRecord: Scrubbed(_scrub_conversation),
    contract.EventRecord: Aged(emptied=EventRow.event, referrers=[HeldEventRow.event_id]),
    contract.GithubInboxRecord: Aged(),
    contract.SlackInboxRecord: Aged(),
    contract.SlackRevisionRecord: Aged(),
    contract.SlackNoticeRecord: Aged(),
    contract.SlackShareRecord: Aged(),
    contract.SlackActionTokenRecord: Aged(),
    contract.SlackViewRecord: Aged(),
    contract.AlertRecord: Aged(referrers=[SlackAlertPostRow.key]),
    contract.AuditRecord: Kept("It holds no content, and must outlast what it records."),
    contract.AuthorizationCodeRecord: Kept("It holds only hashes. One that has lapsed goes when the next is made."),
    contract.McpClientRecord: Kept("It belongs to no Conversation. One that is unused goes when the next registers."),
    contract.RefreshTokenRecord: Kept("It holds only hashes. One that has ended goes when the next is made."),
    contract.ChannelTopicRecord: Kept("It belongs to a channel, and follows what Slack says."),
    contract.SlackAlertPostRecord: Kept("It holds only ids, and goes with its alert."),
    contract.SlackChannelMoveRecord: Kept("It holds only ids, and the policy may still name the old one."),
    contract.SlackGroupRecord: Kept("It holds only ids, and follows what Slack says."),
    contract.SpendRecord: Kept("It holds only ids and sums, and goes once the next month is over."),
    contract.ChannelRecord: Kept("It holds only an id, and what Slack said of it."),
    contract.ChannelConfigRecord: Kept("It belongs to a channel, whose people may unset it."),
    contract.ChannelMemberRecord: Kept("It holds only ids, and goes when Slack no longer lists that member."),
    contract.ChoreRecord: Kept("It holds only times."),
    contract.DispatchRecord: Kept("It is an idempotency key. The input is a Message."),
    contract.GithubIssueRecord: Kept("It holds only what its Conversation's Location does."),
    contract.GithubUserRecord: Kept("A person belongs to no one Conversation."),
    contract.GrantRecord: Kept("It belongs to a person, who may remove it."),
    contract.HeldEventRecord: Kept("It holds only ids, and goes when its Event expires."),
    contract.IdempotencyKeyRecord: Kept("Without it, a late retry would bring purged words back."),
    contract.LoginLinkRecord: Kept("It holds only a hash. One that has lapsed goes when the next is made."),
    contract.LoginRecord: Kept("It holds only a hash. One that has lapsed goes at the next login."),
    contract.MemoryRecord: Kept("It is meant to outlast its Conversation. Only erasure takes it along."),
    contract.MigrationRecord: Kept("It describes the database."),
    contract.ParticipantRecord: Kept("It decides who may write to a private Conversation again."),
    contract.PersonRecord: Kept("A person belongs to no one Conversation."),
    contract.SlackGapRecord: Kept("It holds only ids and times, and goes once its place has been read."),
    contract.SlackMarkRecord: Kept("It holds only ids, and goes once the reaction has been removed."),
    contract.SlackPostRecord: Kept("It holds only ids, by which a late echo of a purged reply is passed over."),
    contract.SlackStatusLineRecord: Kept("It holds only ids and a hash, and goes once its post has been deleted."),
    contract.SlackUserRecord: Kept("A person belongs to no one Conversation."),
    contract.SlackWatermarkRecord: Kept("It holds only times."),
    contract.TaskRunRecord: Kept("It holds only ids, and goes with its task."),
    contract.TokenRecord: Kept("It holds only a hash."),
}
