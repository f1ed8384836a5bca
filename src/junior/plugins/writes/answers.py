"""Records what a host answered to a write, and acts on it."""

from collections.abc import Callable

import httpx2

from junior.agent.run import AgentRun
from junior.contract import OutsideRequestRecord
from junior.plugins.writes import branches, forges
from junior.plugins.writes.write import Write
from junior.store.conversations import outside_requests
from junior.store.db import Session, rows

WatchPullRequest = Callable[[Session, AgentRun, str], str]
"""Has the Conversation follow the pull request with that resource, and returns a note for the model."""


def is_conclusive(status: int) -> bool:
    """A server's error, such as a gateway's timeout, does not show whether the write took effect."""
    return status < httpx2.codes.INTERNAL_SERVER_ERROR


def record(
    session: Session,
    run: AgentRun,
    sent: OutsideRequestRecord,
    write: Write,
    status: int,
    answer: bytes,
    watch: WatchPullRequest,
) -> str | None:
    """Returns a note for the model, if there is one."""
    request = rows.changed(sent.request, status="passed" if is_conclusive(status) else "unknown", http_status=status)
    if not httpx2.codes.is_success(status):
        rows.update(session, sent, request=request)
        return None
    outside_requests.forget_refs(session, run.conversation_id, branches.deleted(write))
    earlier = outside_requests.created_refs(session, run.conversation_id) if write.changes else set()
    rows.update(session, sent, request=request, created_refs=branches.made(write, status, answer, earlier) or None)
    resource = forges.pull_request(answer) if write.opens_pull_request else None
    return watch(session, run, resource) if resource else None
