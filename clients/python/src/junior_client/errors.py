"""What the client raises, besides httpx's own errors for a connection that fails."""

import httpx
import pydantic

from junior_client.base import Unrecognized
from junior_client.models import Problem, ProblemCode


class JuniorError(Exception):
    """A request was refused."""

    status: int
    code: ProblemCode | Unrecognized | None
    """None if the answer was not Junior's, but a proxy's, say."""
    detail: str
    retry_after: int | None
    """The seconds to wait before another try, if the answer named them."""

    def __init__(
        self, status: int, code: ProblemCode | Unrecognized | None, detail: str, retry_after: int | None = None
    ) -> None:
        super().__init__(status, code, detail, retry_after)
        self.status, self.code, self.detail, self.retry_after = status, code, detail, retry_after

    def __str__(self) -> str:
        return f"{self.code or 'HTTP'} ({self.status}): {self.detail}"


class StillWaiting(TimeoutError):
    """No reply came in time. The Turn goes on, and `wait_for_reply` can take up the wait again."""

    message_id: str

    def __init__(self, message_id: str) -> None:
        super().__init__(message_id)
        self.message_id = message_id

    def __str__(self) -> str:
        return f"There is no reply to {self.message_id} yet."


class MessageGone(LookupError):
    """The transcript does not hold the input that was waited for."""


def refusal(response: httpx.Response) -> JuniorError:
    asked = response.headers.get("Retry-After", "")
    wait = int(asked) if asked.isdecimal() else None
    try:
        problem = Problem.model_validate_json(response.content)
    except pydantic.ValidationError:
        return JuniorError(response.status_code, None, response.text[:200] or response.reason_phrase, wait)
    return JuniorError(response.status_code, problem.code, problem.detail, wait)


def asked_wait(error: Exception | None) -> int:
    return (isinstance(error, JuniorError) and error.retry_after) or 0


def may_pass(error: httpx.TransportError | JuniorError) -> bool:
    """Whether the same request may succeed later, as after a restart."""
    if isinstance(error, JuniorError):
        return error.status in (429, 502, 503, 504)
    return isinstance(error, httpx.NetworkError | httpx.TimeoutException | httpx.RemoteProtocolError)
