"""Comments on GitHub: linked accounts, the issues that have Conversations, and the inbox."""

import sqlalchemy as sa
from alembic import op

from junior.store import columns

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("junior_events", sa.Column("subject", sa.Text(), nullable=True))
    has_subject = sa.text("subject IS NOT NULL")
    op.create_index(
        "junior_events_by_subject", "junior_events", ["subject"], sqlite_where=has_subject, postgresql_where=has_subject
    )
    op.add_column("junior_conversations", sa.Column("fork_of", sa.Text(), nullable=True))
    op.create_table(
        "junior_github_inbox",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("repository_id", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("happened_at", columns.Instant(), nullable=False),
        sa.Column("created_at", columns.Instant(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("junior_github_inbox_by_created_at", "junior_github_inbox", ["created_at"])
    op.create_index("junior_github_inbox_by_lane_happened_at", "junior_github_inbox", ["lane", "happened_at"])
    op.create_table(
        "junior_github_users",
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("person_id", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["junior_people.person_id"]),
        sa.PrimaryKeyConstraint("user_id"),
    )
    op.create_index("junior_github_users_by_person_id", "junior_github_users", ["person_id"], unique=True)
    op.create_table(
        "junior_github_issues",
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("repository_id", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["junior_conversations.conversation_id"]),
        sa.PrimaryKeyConstraint("conversation_id"),
    )
    op.create_index("junior_github_issues_by_repository_id_number", "junior_github_issues", ["repository_id", "number"])
