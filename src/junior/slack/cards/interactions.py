"""Parses what Slack sends when someone presses a card's button or submits its form. It makes no calls."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, Json

from junior.contract import Id, SlackId, SlackTs
from junior.slack.cards import layout
from junior.text.outside_json import Maybe, Payload


class CardRef(Payload):
    """Identifies a card. A form carries this, since Slack does not say where a form was opened."""

    item_id: Id
    channel_id: SlackId
    ts: SlackTs
    thread_ts: SlackTs | None = None


class _Option(Payload):
    value: int


class FieldValue(Payload):
    value: Maybe[Annotated[str, Field(max_length=10_000)]] = None
    selected_option: Maybe[_Option] = None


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


class _User(Payload):
    id: SlackId


class _Container(Payload):
    channel_id: SlackId
    message_ts: SlackTs
    thread_ts: Maybe[SlackTs] = None


class _Action(Payload):
    action_id: layout.Button
    value: Id


class _State(Payload):
    values: dict[str, dict[str, FieldValue]]


class _View(Payload):
    private_metadata: Json[CardRef]
    state: _State


class _Interaction(Payload):
    type: Maybe[str] = None
    user: Maybe[_User] = None
    trigger_id: Maybe[str] = None
    container: Maybe[_Container] = None
    actions: Maybe[tuple[_Action]] = None
    view: Maybe[_View] = None


def read(payload: object) -> Click | Submission | None:
    """Parse an interaction, or return None if it is not about a card. Only a non-object raises `ValidationError`."""
    interaction = _Interaction.model_validate(payload)
    user, container = interaction.user, interaction.container
    if user and interaction.type == "block_actions" and interaction.actions and container:
        [action] = interaction.actions
        card = CardRef(
            item_id=action.value,
            channel_id=container.channel_id,
            ts=container.message_ts,
            thread_ts=container.thread_ts,
        )
        return Click(user.id, card, action.action_id, interaction.trigger_id or "")
    if user and interaction.type == "view_submission" and (view := interaction.view):
        fields = {name: inputs.get(layout.INPUT, FieldValue()) for name, inputs in view.state.values.items()}
        return Submission(user.id, view.private_metadata, fields)
    return None
