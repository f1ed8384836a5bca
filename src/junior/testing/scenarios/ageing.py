"""Lets days pass for one Conversation tree."""

from collections.abc import Sequence
from datetime import timedelta

from junior.store import conversations
from junior.store.session import Session
from junior.testing.scenarios.stage import Stage

_TIMES = ("created_at", "last_activity_at", "transcript_purged_at")


def pass_days(stage: Stage, tree: Sequence[str], days: int) -> None:
    """Move its times back in place of waiting, and ask for the retention pass that a worker would have run."""

    def move(session: Session) -> None:
        for conversation_id in tree:
            stored = vars(conversations.lock(session, conversation_id))
            earlier = {name: stored[name] - timedelta(days=days) for name in _TIMES if stored[name]}
            conversations.change(session, conversation_id, **earlier)

    stage.deployment.database.transact(move)
    secret = {"Authorization": f"Bearer {stage.deployment.settings['CRON_SECRET']}"}
    response = stage.client(None).http.post("/api/internal/retention", headers=secret)
    assert response.is_success, f"The retention pass failed: {response.text}"
