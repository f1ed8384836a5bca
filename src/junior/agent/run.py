"""One attempt at a Turn, its Delivery, and the errors by which each of them fails."""

from collections.abc import Awaitable, Callable

from pydantic import Field

from junior import contract
from junior.contract import AssistantMessage, TurnError

Delivery = Callable[[AssistantMessage], Awaitable[None]]
"""Sends a stored Message to the Conversation's Location."""


class TurnFailed(Exception):
    """The Turn cannot go on, and another Run would not help."""

    def __init__(self, error: TurnError) -> None:
        super().__init__(error.code)
        self.error = error


class BudgetReached(Exception):
    """A budget of the Turn is used up, so the model request was not made."""


class Undeliverable(Exception):
    """A Delivery has given up. The cause is recorded on the Message, which is tried again only on request."""

    def __init__(self, cause: str, *, permanent: bool = False) -> None:
        super().__init__(cause)
        self.permanent = permanent
        """The Location itself takes no posts."""


class AgentRun(contract.AgentRun):
    """One attempt at a Turn, new or resumed."""

    delivery: Delivery | None = Field(default=None, exclude=True)
