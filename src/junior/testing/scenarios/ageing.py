"""Lets days pass for one Conversation tree."""

from collections.abc import Sequence
from datetime import timedelta

from junior.store.conversations import conversations, review_items
from junior.store.db import Session, rows
from junior.testing import waiting
from junior.testing.scenarios.environment import Environment


def pass_days(env: Environment, tree: Sequence[str], days: int) -> None:
    """Move the tree's times back in place of waiting, and ask for the retention pass that a worker would have run."""
    shift = timedelta(days=days)

    def move(session: Session) -> None:
        for conversation_id in tree:
            stored = conversations.lock(session, conversation_id)
            conversations.change(
                session,
                conversation_id,
                created_at=stored.created_at - shift,
                last_activity_at=stored.last_activity_at - shift,
                transcript_purged_at=stored.transcript_purged_at and stored.transcript_purged_at - shift,
            )
            for item in review_items.open_in(session, conversation_id):
                rows.update(session, item, expires_at=item.expires_at and item.expires_at - shift)

    database = env.deployment.database
    database.transact(move)
    if database.transact(review_items.lapsed):
        env.ensure_worker()
        waiting.until(lambda: not database.transact(review_items.lapsed), "the approvals to lapse")
    secret = {"Authorization": f"Bearer {env.deployment.settings['CRON_SECRET']}"}
    response = env.client(None).http.post("/api/internal/retention", headers=secret)
    assert response.is_success, f"The retention pass failed: {response.text}"
