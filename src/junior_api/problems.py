"""Turns each exception into a problem document (RFC 9457)."""

from http import HTTPStatus

import structlog
from litestar import Response
from litestar.exceptions import HTTPException

from junior.contract import Problem, ProblemCode, wire
from junior.errors import Invalid
from junior.github import client as github
from junior.review.actions import AlreadyClosed
from junior.slack.client import TransientError
from junior.store.access import Forbidden, NotMember
from junior.store.conversations.conversations import NotFound
from junior.store.conversations.mailbox import KeyConflict, NotWaiting
from junior.store.conversations.redeliveries import NotFailed
from junior.store.db import BadRecord, NewerRecord, Unavailable
from junior.store.reports.backlog import MailboxFull

log = structlog.get_logger(__name__)

_STATUS: dict[ProblemCode, int] = {
    "malformed_json": 400,
    "unauthenticated": 401,
    "bad_signature": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "idempotency_conflict": 409,
    "not_waiting": 409,
    "already_closed": 409,
    "not_failed": 409,
    "body_too_large": 413,
    "invalid_request": 422,
    "rate_limited": 429,
    "mailbox_full": 429,
    "bad_record": 500,
    "internal_error": 500,
    "database_unavailable": 503,
    "slack_unavailable": 503,
    "github_unavailable": 503,
    "overloaded": 503,
    "newer_record": 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "1"}}
_CODE_AND_DETAIL: dict[type[Exception], tuple[ProblemCode, str]] = {
    NotFound: ("not_found", "There is no such {}."),
    NotMember: ("unauthenticated", "{}"),
    Forbidden: ("forbidden", "{}"),
    Invalid: ("invalid_request", "{}"),
    TransientError: ("slack_unavailable", "Slack must confirm that channel, and does not answer: {}."),
    github.TransientError: ("github_unavailable", "GitHub must confirm that, and does not answer: {}."),
    MailboxFull: (
        "mailbox_full",
        "Too many inputs wait in this Conversation. Send it again once Junior has caught up.",
    ),
    KeyConflict: ("idempotency_conflict", "That idempotencyKey was already used with other content."),
    NotWaiting: ("not_waiting", "The Turn does not wait for that call, or its outcome has already come."),
    NotFailed: ("not_failed", "That Message has no failed Delivery. It may have been delivered meanwhile."),
    AlreadyClosed: ("already_closed", "{}"),
}
"""The core's errors that need no log line. `{}` is the error's own message, and a subclass precedes its base."""


class Refusal(Exception):
    """An error response with a stable `code`. Raise it where no error of the core fits."""

    def __init__(self, code: ProblemCode, detail: str, *, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.retry_after = retry_after


EXPECTED: tuple[type[Exception], ...] = (Refusal, Unavailable, NewerRecord, *_CODE_AND_DETAIL)
"""The errors that are no bug of Junior's, and that the sender of a request can act on."""


def from_error(error: Exception) -> Problem:
    refusal = _refusal(error)
    status = _STATUS[refusal.code]
    return Problem(title=HTTPStatus(status).phrase, status=status, code=refusal.code, detail=str(refusal))


def headers(error: Exception, problem: Problem) -> dict[str, str]:
    if isinstance(error, Refusal) and error.retry_after:
        return {"Retry-After": str(error.retry_after)}
    return (error.headers if isinstance(error, HTTPException) else _HEADERS.get(problem.status)) or {}


def respond(_: object, error: Exception) -> Response[str]:
    problem = from_error(error)
    return Response(
        wire.dumps(problem),
        status_code=problem.status,
        media_type="application/problem+json",
        headers=headers(error, problem),
    )


def _refusal(error: Exception) -> Refusal:
    for kind, (code, detail) in _CODE_AND_DETAIL.items():
        if isinstance(error, kind):
            return Refusal(code, detail.format(error))
    match error:
        case Refusal():
            return error
        case Unavailable():
            log.warning("A request was refused, since the database is unavailable", cause=str(error))
            return Refusal("database_unavailable", "The database is locked or away. Try again.")
        case NewerRecord():
            log.warning("A request was refused, since it needs a newer server", cause=str(error))
            return Refusal("newer_record", f"{error}. Try again once this server is upgraded.")
        case BadRecord():
            log.error("A request met a bad record", cause=str(error))
            return Refusal("bad_record", f"{error}.")
        case HTTPException(status_code=404):
            return Refusal("not_found", "There is no such route. /docs lists them.")
        case HTTPException(status_code=405):
            return Refusal("method_not_allowed", "That route does not take this method.")
        case HTTPException(status_code=413):
            return Refusal("body_too_large", "The body is over 1 MiB.")
        case HTTPException(status_code=400):
            return Refusal("invalid_request", error.detail)
        case HTTPException(detail="client disconnected prematurely"):  # which Litestar calls a fault of the server's
            return Refusal("invalid_request", "The connection closed before the body was whole.")
        case _:
            log.error("A request failed", exc_info=error)
            return Refusal("internal_error", "Junior failed. Its log has the cause.")
