"""One attempt at a Turn, with its Delivery."""

from collections.abc import Awaitable, Callable

from pydantic import Field

from junior import contract
from junior.contract import AssistantMessage

Delivery = Callable[[AssistantMessage], Awaitable[None]]
"""Sends a stored Message to the Conversation's Location."""


class Undeliverable(Exception):
    """A Delivery has given up. The cause is recorded on the Message, which is tried again only on request."""

    def __init__(self, cause: str, *, permanent: bool = False) -> None:
        super().__init__(cause)
        self.permanent = permanent
        """The Location itself takes no posts."""


class AgentRun(contract.AgentRun):
    """One attempt at a Turn, new or resumed."""

    delivery: Delivery | None = Field(default=None, exclude=True)
