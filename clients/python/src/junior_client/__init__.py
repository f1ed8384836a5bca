"""A typed client of Junior's API. The API's own types are in `junior_client.models`."""

from junior_client import models
from junior_client.base import Unrecognized
from junior_client.clients import AsyncJunior, Junior
from junior_client.errors import JuniorError, MessageGone, StillWaiting
from junior_client.replies import Reply
from junior_client.sse import Event

__all__ = [
    "AsyncJunior",
    "Event",
    "Junior",
    "JuniorError",
    "MessageGone",
    "Reply",
    "StillWaiting",
    "Unrecognized",
    "models",
]
