"""The posts that show a long Turn's Progress in Slack."""

import sqlalchemy as sa
from alembic import op

from junior.store import columns

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "junior_slack_status_lines",
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("turn_id", sa.Text(), nullable=False),
        sa.Column("line_id", sa.Text(), nullable=False),
        sa.Column("ts", sa.Text(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.Column("changed_at", columns.Instant(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["junior_conversations.conversation_id"]),
        sa.PrimaryKeyConstraint("conversation_id"),
    )
