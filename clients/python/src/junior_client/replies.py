"""Picks the reply to one input out of a transcript that others write to as well."""

import itertools
from dataclasses import dataclass

from junior_client.base import Unrecognized
from junior_client.models import Message, Turn, TurnStatus


@dataclass(frozen=True)
class Reply:
    message_id: str
    """The input's id."""
    turn: Turn
    """The Turn that took it. `error` says why it failed, and `waiting_on` why it paused."""
    text: str
    """The answer, without what Junior said on the way to it. Empty if there is none."""
    messages: list[Message]
    """All that the assistant wrote in that Turn once it had read the input, oldest first."""

    @property
    def status(self) -> TurnStatus | Unrecognized:
        return self.turn.status


def has_stopped(turn: Turn, through_pauses: bool) -> bool:
    """By `ended_at`, which also holds for a status that this client does not know."""
    return turn.ended_at is not None or (turn.status == "paused" and not through_pauses)


def of(turn: Turn, transcript: list[Message]) -> Reply:
    """`transcript` starts at the input. An input's `replied_at` is the `created_at` of the first reply to read it."""
    own = transcript[0]
    of_turn = [message for message in transcript if message.turn_id == turn.turn_id]
    written = (message for message in of_turn if message.role == "assistant")
    replies = list(itertools.dropwhile(lambda reply: reply.created_at != own.replied_at, written))
    # What was said last before a later input steered the Turn may be this input's whole answer, so it stays.
    steered_at = {message.replied_at for message in of_turn}
    answers = [reply for reply, following in itertools.pairwise(replies) if following.created_at in steered_at]
    return Reply(own.message_id, turn, "\n\n".join(reply.text for reply in answers + replies[-1:]), replies)
