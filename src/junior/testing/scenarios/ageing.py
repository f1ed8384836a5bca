"""Lets days pass for one Conversation tree."""

from collections.abc import Sequence
from datetime import timedelta

from junior.store.conversations import conversations, review_items
from junior.store.db import rows
from junior.store.db.session import Session
from junior.testing import waiting
from junior.testing.scenarios.stage import Stage

_TIMES = ("created_at", "last_activity_at", "transcript_purged_at")


def pass_days(stage: Stage, tree: Sequence[str], days: int) -> None:
    """Move its times back in place of waiting, and ask for the retention pass that a worker would have run."""

    def move(session: Session) -> None:
        for conversation_id in tree:
            stored = vars(conversations.lock(session, conversation_id))
            earlier = {name: stored[name] - timedelta(days=days) for name in _TIMES if stored[name]}
            conversations.change(session, conversation_id, **earlier)
            for item in review_items.open_in(session, conversation_id):
                rows.update(session, item, expires_at=item.expires_at and item.expires_at - timedelta(days=days))

    database = stage.deployment.database
    database.transact(move)
    if database.transact(review_items.lapsed):
        stage.need_worker()
        waiting.until(lambda: not database.transact(review_items.lapsed), "the approvals to lapse")
    secret = {"Authorization": f"Bearer {stage.deployment.settings['CRON_SECRET']}"}
    response = stage.client(None).http.post("/api/internal/retention", headers=secret)
    assert response.is_success, f"The retention pass failed: {response.text}"
