"""Workspaces."""

import sqlalchemy as sa
from alembic import op

from junior.store import columns

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "junior_channel_config",
        sa.Column("channel_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("channel_id", "name"),
    )
    op.create_table(
        "junior_workspaces",
        sa.Column("workspace_id", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("layers", sa.Text(), nullable=False),
        sa.Column("names", sa.Text(), nullable=False),
        sa.Column("folder_id", sa.Text(), nullable=True),
        sa.Column("unsaved_since", columns.Instant(), nullable=True),
        sa.Column("saving_since", columns.Instant(), nullable=True),
        sa.Column("loss", sa.Text(), nullable=True),
        sa.Column("detached_at", columns.Instant(), nullable=True),
        sa.Column("discarded_at", columns.Instant(), nullable=True),
        sa.ForeignKeyConstraint(["conversation_id"], ["junior_conversations.conversation_id"]),
        sa.PrimaryKeyConstraint("workspace_id"),
    )
    op.create_index("junior_workspaces_by_conversation_id", "junior_workspaces", ["conversation_id"])
    op.create_index(
        "junior_workspaces_by_discarded_at",
        "junior_workspaces",
        ["discarded_at"],
        sqlite_where=sa.text("discarded_at IS NOT NULL"),
        postgresql_where=sa.text("discarded_at IS NOT NULL"),
    )
    op.create_table(
        "junior_outside_requests",
        sa.Column("request_id", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("turn_id", sa.Text(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.Column("created_refs", sa.Text(), nullable=True),
        sa.Column("created_at", columns.Instant(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["junior_conversations.conversation_id"]),
        sa.ForeignKeyConstraint(["turn_id"], ["junior_turns.turn_id"]),
        sa.PrimaryKeyConstraint("request_id"),
    )
    op.create_index(
        "junior_outside_requests_by_conversation_id_turn_id", "junior_outside_requests", ["conversation_id", "turn_id"]
    )
