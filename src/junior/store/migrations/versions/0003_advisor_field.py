"""Advisor field."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("junior_conversations", sa.Column("advisor", sa.Boolean(), nullable=True))
    op.execute(
        "UPDATE junior_conversations SET advisor = TRUE"
        " WHERE parent_conversation_id IS NOT NULL AND conversation_id LIKE 'advisor:%'"
    )
