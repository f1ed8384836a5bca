"""Gives all that is stored about a channel its new id. What the new id has already, from quicker events, stays."""

from collections.abc import Callable
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute

from junior import contract
from junior.contract.base import Contract
from junior.store import former_channel_ids, tables
from junior.store.conversations import conversations
from junior.store.db import Session, rows
from junior.store.slack import gaps, threads
from junior.store.tables import ChannelMemberRow, ConversationRow, SlackRevisionRow, SpendRow, TaskRow

_KEYED: tuple[type[Contract], ...] = (
    contract.SlackActionTokenRecord,
    contract.SlackNoticeRecord,
    contract.SlackRevisionRecord,
    contract.SlackShareRecord,
)
"""Their `key` starts with a channel's id. Any table with a `channel_id` is found by that column."""


def move(session: Session, old_id: str, new_id: str, thread_key: Callable[[contract.SlackLocation], str]) -> None:
    former_channel_ids.add(session, old_id, new_id)
    _reread_early_revisions(session, old_id, new_id)
    for task in rows.select(
        session, contract.TaskRecord, sa.select(TaskRow).where(TaskRow.channel_id == old_id).with_for_update()
    ):
        rows.update(session, task, channel_id=new_id, destination=rows.changed(task.destination, channel_id=new_id))
    _move_conversations(session, old_id, new_id, thread_key)
    _move_members(session, old_id, new_id)
    _move_spend(session, old_id, new_id)
    _change_column(session, contract.SlackViewRecord, "viewed_channel_id", old_id, new_id)
    for kind in _KEYED:
        _change_column(session, kind, "key", old_id, new_id)
    for kind, table in tables.OF_RECORD.items():
        if "channel_id" in table.columns and kind is not contract.ConversationRecord:
            _change_column(session, kind, "channel_id", old_id, new_id)


def _reread_early_revisions(session: Session, old_id: str, new_id: str) -> None:
    """An edit or a deletion that came under the new id found no Message. The catch-up repeats one that is not noted."""
    under_new_id = SlackRevisionRow.key.startswith(f"{new_id}:", autoescape=True)
    for revision in rows.where(session, contract.SlackRevisionRecord, under_new_id):
        if threads.is_taken(session, old_id, revision.ts):
            rows.delete(session, revision)
            gaps.open_for_channel(session, new_id, datetime.fromtimestamp(revision.position, UTC))


def _change_column(session: Session, kind: type[Contract], name: str, old_id: str, new_id: str) -> None:
    column = rows.table(kind).columns[name]
    if not column.primary_key:
        session.connection.execute(rows.table(kind).update().where(column == old_id).values({column: new_id}))
        return
    for record in rows.where(session, kind, (column == old_id) | column.startswith(f"{old_id}:", autoescape=True)):
        rows.insert_if_new(session, rows.changed(record, **{name: vars(record)[name].replace(old_id, new_id, 1)}))
        rows.delete(session, record)


def _move_conversations(
    session: Session, old_id: str, new_id: str, thread_key: Callable[[contract.SlackLocation], str]
) -> None:
    id_column = ConversationRow.conversation_id
    for conversation_id in rows.scalars(session, id_column, ConversationRow.channel_id == old_id, order_by=[id_column]):
        conversation = conversations.lock(session, conversation_id)
        assert isinstance(conversation.location, contract.SlackLocation), "its channel_id comes from its Location"
        location = rows.changed(conversation.location, channel_id=new_id)
        conversations.change(session, conversation_id, location=location, channel_id=new_id)
        if conversation.thread_key and not conversations.of_thread(session, key := thread_key(location)):
            conversations.change(session, conversation_id, thread_key=key)


def _move_members(session: Session, old_id: str, new_id: str) -> None:
    if channel := rows.get(session, contract.ChannelRecord, old_id):
        if rows.insert_if_new(session, rows.changed(channel, channel_id=new_id)):
            rows.update_where(session, {ChannelMemberRow.channel_id: new_id}, ChannelMemberRow.channel_id == old_id)
        rows.delete_where(session, ChannelMemberRow, ChannelMemberRow.channel_id == old_id)
        rows.delete(session, channel)


def _move_spend(session: Session, old_id: str, new_id: str) -> None:
    of_old = sa.select(SpendRow).where(SpendRow.subject == old_id).order_by(SpendRow.period).with_for_update()
    for spent in rows.select(session, contract.SpendRecord, of_old):
        if not rows.insert_if_new(session, rows.changed(spent, subject=new_id)):
            sums: dict[QueryableAttribute[object], object] = {
                SpendRow.dollars: SpendRow.dollars + spent.dollars,
                SpendRow.tokens: SpendRow.tokens + spent.tokens,
                SpendRow.raised_dollars: sa.func.coalesce(SpendRow.raised_dollars, spent.raised_dollars),
                SpendRow.raised_tokens: sa.func.coalesce(SpendRow.raised_tokens, spent.raised_tokens),
            }
            rows.update_where(session, sums, SpendRow.subject == new_id, SpendRow.period == spent.period)
        rows.delete(session, spent)
