"""How a scenario's Conversation comes to be, and whose it is."""

import uuid

from junior.contract import (
    DeskAction,
    DispatchAction,
    EventTaskAction,
    LocalAction,
    Location,
    ScenarioGiven,
    ScheduledTaskAction,
    SendAction,
    SlackAction,
    Visibility,
    WatchAction,
    WebAction,
)
from junior.slack import threads
from junior.store.conversations import conversations
from junior.store.db.session import Session
from junior.store.people import people
from junior.testing.scenarios import dashboard, entries
from junior.testing.scenarios.cells import Cell
from junior.testing.scenarios.environment import ADMIN, Environment


def creator(cell: Cell) -> str | None:
    match first := cell.scenario.when[0]:
        case SendAction() | WebAction() | LocalAction() | SlackAction():
            return entries.to_input(first, cell.entry).actor
        case WatchAction(watch=order) | ScheduledTaskAction(scheduled_task=order) | EventTaskAction(event_task=order):
            return order.actor or "pat"
        case _:
            return None


def participants(cell: Cell) -> set[str]:
    """Everyone who writes, reviews or reads in a scenario. Only the people in a private channel may."""
    reviewers = (action.review.actor for action in cell.scenario.when if isinstance(action, DeskAction))
    writers = (each.actor for each in entries.inputs_of(cell.scenario, cell.entry))
    return set(filter(None, [creator(cell) or ADMIN, *reviewers, *writers]))


def prepare(env: Environment, cell: Cell, in_slack: Location) -> str:
    """Give the Conversation's id, and create it unless the scenario's first action will."""
    scenario, given = cell.scenario, cell.scenario.given or ScenarioGiven()
    location = in_slack if entries.is_placed(scenario) else None
    unused_id = f"scenario-{uuid.uuid4().hex}"
    if isinstance(scenario.when[0], ScheduledTaskAction | EventTaskAction | DispatchAction):
        return unused_id  # until Junior has made the Conversation
    if any(each.entry.source == "slack" for each in entries.inputs_of(scenario, cell.entry)):
        return _prepare_thread(env, cell, in_slack, given.visibility or "public")
    if (person := creator(cell)) and not location:
        return dashboard.NEW if cell.entry == entries.DASHBOARD else env.client(person).create(given.visibility)
    if scenario.given:  # or else `junior chat` will create it
        _create(env, cell, unused_id, location, given.visibility or ("public" if given.places else None))
    return unused_id


def _prepare_thread(env: Environment, cell: Cell, location: Location, visibility: Visibility) -> str:
    assert location.thread_ts
    conversation_id = threads.key(location.team_id, location.channel_id, location.thread_ts)
    first = cell.scenario.when[0]
    if not (isinstance(first, entries.InputAction) and entries.to_input(first, cell.entry).entry.source == "slack"):
        _create(env, cell, conversation_id, location, visibility)
    return conversation_id


def _create(
    env: Environment, cell: Cell, conversation_id: str, location: Location | None, visibility: Visibility | None
) -> None:
    """Store the Conversation with the first person as its creator, or a private one would refuse them."""
    person = creator(cell)

    def create(session: Session) -> None:
        creator_id = people.with_email(session, f"{person}@example.com").person_id if person else None
        conversations.create(session, conversation_id, creator_id=creator_id, location=location, visibility=visibility)

    env.deployment.database.transact(create)
