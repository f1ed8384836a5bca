"""Safe defaults."""

import sqlalchemy as sa
from alembic import op

from junior.store import columns

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "junior_channels",
        sa.Column("channel_id", sa.Text(), nullable=False),
        sa.Column("direct", sa.Boolean(), nullable=False),
        sa.Column("confirmed_at", columns.Instant(), nullable=False),
        sa.PrimaryKeyConstraint("channel_id"),
    )
    op.create_table(
        "junior_slack_gaps",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("channel_id", sa.Text(), nullable=True),
        sa.Column("thread_ts", sa.Text(), nullable=True),
        sa.Column("started_at", columns.Instant(), nullable=False),
        sa.Column("ended_at", columns.Instant(), nullable=False),
        sa.Column("priority", sa.BigInteger(), nullable=False),
        sa.Column("due_at", columns.Instant(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "junior_slack_notices",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("created_at", columns.Instant(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("junior_slack_notices_by_created_at", "junior_slack_notices", ["created_at"])
    op.create_table(
        "junior_slack_revisions",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("ts", sa.Text(), nullable=False),
        sa.Column("position", sa.Double(), nullable=False),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.Column("created_at", columns.Instant(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("junior_slack_revisions_by_created_at", "junior_slack_revisions", ["created_at"])
    op.create_index("junior_slack_revisions_by_ts", "junior_slack_revisions", ["ts"])
    op.create_table(
        "junior_slack_watermarks",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("first_receiving_at", columns.Instant(), nullable=False),
        sa.Column("last_receiving_at", columns.Instant(), nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_ends_at", columns.Instant(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "junior_channel_members",
        sa.Column("channel_id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["channel_id"], ["junior_channels.channel_id"]),
        sa.PrimaryKeyConstraint("channel_id", "user_id"),
    )
    op.create_index("junior_channel_members_by_user_id", "junior_channel_members", ["user_id"])
    op.create_table(
        "junior_quotes",
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["junior_conversations.conversation_id"]),
        sa.PrimaryKeyConstraint("conversation_id", "subject", "digest"),
    )
    op.create_index("junior_quotes_by_subject", "junior_quotes", ["subject"])
    op.add_column("junior_conversation_messages", sa.Column("excess_update", sa.Boolean(), nullable=True))
    op.add_column("junior_conversations", sa.Column("thread_key", sa.Text(), nullable=True))
    op.add_column("junior_conversations", sa.Column("indexed_step_seq", sa.BigInteger(), nullable=True))
    op.add_column("junior_conversations", sa.Column("history_revision", sa.BigInteger(), nullable=True))
    op.create_index(
        "junior_conversations_by_last_step_seq",
        "junior_conversations",
        ["last_step_seq"],
        sqlite_where=sa.text("last_step_seq > coalesce(indexed_step_seq, 0)"),
        postgresql_where=sa.text("last_step_seq > coalesce(indexed_step_seq, 0)"),
    )
    op.create_index(
        "junior_conversations_by_thread_key",
        "junior_conversations",
        ["thread_key"],
        unique=True,
        sqlite_where=sa.text("thread_key IS NOT NULL"),
        postgresql_where=sa.text("thread_key IS NOT NULL"),
    )
    op.add_column("junior_dispatches", sa.Column("creator_id", sa.Text(), nullable=True))
    op.create_index("junior_participants_by_person_id", "junior_participants", ["person_id"])
    op.add_column("junior_sign_ins", sa.Column("sealed_callback", sa.Text(), nullable=True))
    op.add_column("junior_slack_users", sa.Column("standing", sa.Text(), nullable=True))
    op.add_column("junior_turns", sa.Column("outage_since", columns.Instant(), nullable=True))
