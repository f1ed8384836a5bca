"""Parses what Slack sends when someone presses a card's button or submits its form. It makes no calls."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, Json

from junior.contract import Id, SlackId, SlackTs
from junior.slack.cards import layout
from junior.text.outside_json import Maybe, Payload, nested


class CardRef(Payload):
    """Identifies a card. A form carries this, since Slack does not say where a form was opened."""

    item_id: Id
    channel_id: SlackId
    ts: SlackTs
    thread_ts: SlackTs | None = None


class FieldValue(Payload):
    value: Maybe[Annotated[str, Field(max_length=10_000)]] = None
    option_index: Maybe[int] = nested("selected_option", "value")


@dataclass(frozen=True)
class Click:
    user_id: str
    card: CardRef
    button: layout.Button
    trigger_id: str


@dataclass(frozen=True)
class Submission:
    user_id: str
    card: CardRef
    fields: dict[str, FieldValue]


class _Container(Payload):
    channel_id: SlackId
    message_ts: SlackTs
    thread_ts: Maybe[SlackTs] = None


class _Action(Payload):
    action_id: layout.Button
    value: Id


class _Interaction(Payload):
    type: Maybe[str] = None
    user_id: Maybe[SlackId] = nested("user", "id")
    trigger_id: Maybe[str] = None
    container: Maybe[_Container] = None
    actions: Maybe[tuple[_Action]] = None
    origin: Maybe[Json[CardRef]] = nested("view", "private_metadata")
    inputs: Maybe[dict[str, dict[str, FieldValue]]] = nested("view", "state", "values")


def read(payload: object) -> Click | Submission | None:
    """Parse an interaction, or return None if it is not about a card. Only a non-object raises `ValidationError`."""
    interaction = _Interaction.model_validate(payload)
    user_id, post = interaction.user_id, interaction.container
    if user_id and interaction.type == "block_actions" and interaction.actions and post:
        [action] = interaction.actions
        card = CardRef(item_id=action.value, channel_id=post.channel_id, ts=post.message_ts, thread_ts=post.thread_ts)
        return Click(user_id, card, action.action_id, interaction.trigger_id or "")
    if user_id and interaction.type == "view_submission" and interaction.origin and interaction.inputs is not None:
        fields = {name: inputs.get(layout.INPUT, FieldValue()) for name, inputs in interaction.inputs.items()}
        return Submission(user_id, interaction.origin, fields)
    return None
