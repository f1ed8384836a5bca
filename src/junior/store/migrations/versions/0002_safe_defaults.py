"""Safe defaults."""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """No table changes. It tells older workers that rows may now hold values which they do not know."""
