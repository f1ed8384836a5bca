"""MCP clients, their codes and refresh tokens, and the scopes of tokens."""

import sqlalchemy as sa
from alembic import op

from junior.store import columns

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "junior_mcp_clients",
        sa.Column("client_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("redirect_uris", sa.Text(), nullable=False),
        sa.Column("created_at", columns.Instant(), nullable=False),
        sa.Column("approved_at", columns.Instant(), nullable=True),
        sa.PrimaryKeyConstraint("client_id"),
    )
    op.create_table(
        "junior_authorization_codes",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("client_id", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text(), nullable=False),
        sa.Column("scopes", sa.Text(), nullable=False),
        sa.Column("redirect_uri", sa.Text(), nullable=False),
        sa.Column("challenge", sa.Text(), nullable=False),
        sa.Column("expires_at", columns.Instant(), nullable=False),
        sa.Column("token_id", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["person_id"], ["junior_people.person_id"]),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "junior_refresh_tokens",
        sa.Column("token_id", sa.Text(), nullable=False),
        sa.Column("family_digest", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("salt", sa.Text(), nullable=False),
        sa.Column("issued_at", columns.Instant(), nullable=False),
        sa.ForeignKeyConstraint(["token_id"], ["junior_tokens.token_id"]),
        sa.PrimaryKeyConstraint("token_id"),
    )
    op.create_index("junior_refresh_tokens_by_family_digest", "junior_refresh_tokens", ["family_digest"], unique=True)
    op.add_column("junior_tokens", sa.Column("scopes", sa.Text(), nullable=True))
    op.add_column("junior_tokens", sa.Column("client_id", sa.Text(), nullable=True))
    op.add_column("junior_tokens", sa.Column("expires_at", columns.Instant(), nullable=True))
