"""The audit log, budgets, alerts, approvers, and people who are disabled."""

import sqlalchemy as sa
from alembic import op

from junior.store import columns

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "junior_alerts",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("recipients", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=True),
        sa.Column("with_card", sa.Boolean(), nullable=True),
        sa.Column("created_at", columns.Instant(), nullable=False),
        sa.Column("due_at", columns.Instant(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("junior_alerts_by_created_at", "junior_alerts", ["created_at"])
    op.create_index("junior_alerts_by_item_id", "junior_alerts", ["item_id"])
    op.create_index(
        "junior_alerts_by_due_at",
        "junior_alerts",
        ["due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "junior_channel_topics",
        sa.Column("channel_id", sa.Text(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("channel_id"),
    )
    op.create_table(
        "junior_slack_groups",
        sa.Column("group_id", sa.Text(), nullable=False),
        sa.Column("user_ids", sa.Text(), nullable=False),
        sa.Column("confirmed_at", columns.Instant(), nullable=False),
        sa.PrimaryKeyConstraint("group_id"),
    )
    op.create_table(
        "junior_spend",
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("dollars", sa.Double(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("raised_dollars", sa.Double(), nullable=True),
        sa.Column("raised_tokens", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("period", "subject"),
    )
    op.create_table(
        "junior_audit_log",
        sa.Column("entry_id", sa.Text(), nullable=False),
        sa.Column("created_at", columns.Instant(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("actor_id", sa.Text(), nullable=True),
        sa.Column("person_id", sa.Text(), nullable=True),
        sa.Column("object_id", sa.Text(), nullable=True),
        sa.Column("conversation_id", sa.Text(), nullable=True),
        sa.Column("turn_id", sa.Text(), nullable=True),
        sa.Column("tool", sa.Text(), nullable=True),
        sa.Column("plugin", sa.Text(), nullable=True),
        sa.Column("host", sa.Text(), nullable=True),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["actor_id"], ["junior_people.person_id"]),
        sa.ForeignKeyConstraint(["person_id"], ["junior_people.person_id"]),
        sa.PrimaryKeyConstraint("entry_id"),
    )
    op.create_index("junior_audit_log_by_action_created_at", "junior_audit_log", ["action", "created_at"])
    op.create_index("junior_audit_log_by_actor_id_created_at", "junior_audit_log", ["actor_id", "created_at"])
    op.create_index(
        "junior_audit_log_by_conversation_id_created_at",
        "junior_audit_log",
        ["conversation_id", "created_at"],
        sqlite_where=sa.text("conversation_id IS NOT NULL"),
        postgresql_where=sa.text("conversation_id IS NOT NULL"),
    )
    op.create_index("junior_audit_log_by_created_at_entry_id", "junior_audit_log", ["created_at", "entry_id"])
    op.create_index(
        "junior_audit_log_by_person_id_created_at",
        "junior_audit_log",
        ["person_id", "created_at"],
        sqlite_where=sa.text("person_id IS NOT NULL"),
        postgresql_where=sa.text("person_id IS NOT NULL"),
    )
    op.create_table(
        "junior_slack_alert_posts",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("channel_id", sa.Text(), nullable=True),
        sa.Column("ts", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["key"], ["junior_alerts.key"]),
        sa.PrimaryKeyConstraint("key", "user_id"),
    )
    op.add_column("junior_conversations", sa.Column("channel_digest", sa.Text(), nullable=True))
    op.add_column("junior_people", sa.Column("promoted_at", columns.Instant(), nullable=True))
    op.add_column("junior_people", sa.Column("disabled_at", columns.Instant(), nullable=True))
    op.add_column("junior_review_items", sa.Column("approvers", sa.Text(), nullable=True))
    op.add_column("junior_turns", sa.Column("asker_ids", sa.Text(), nullable=True))
    op.add_column("junior_turns", sa.Column("held_at", columns.Instant(), nullable=True))
    op.create_index(
        "junior_turns_by_held_at",
        "junior_turns",
        ["held_at"],
        sqlite_where=sa.text("held_at IS NOT NULL"),
        postgresql_where=sa.text("held_at IS NOT NULL"),
    )
