"""The `github` and `mcp` Sources, and GitHub's Location. No table changes, but older workers must leave such rows."""

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    """No table changes. It tells older workers that rows may now hold values which they do not know."""
