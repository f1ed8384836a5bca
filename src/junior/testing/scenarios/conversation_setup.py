"""How a scenario's Conversation comes to be, and whose it is."""

import uuid

from junior.contract import (
    DeskAction,
    DisableAction,
    DispatchAction,
    EventTaskAction,
    GithubLocation,
    Location,
    ScenarioGiven,
    ScheduledTaskAction,
    SlackLocation,
    Visibility,
    WatchAction,
    WebSource,
)
from junior.slack import threads
from junior.store.conversations import conversations, messages
from junior.store.db import Session
from junior.store.github import issues
from junior.store.people import people
from junior.testing.scenarios import actors, dashboard, entries
from junior.testing.scenarios.cells import Cell
from junior.testing.scenarios.environment import Environment


def creator(cell: Cell) -> str | None:
    """The person who starts the scenario's Conversation, if anyone does."""
    first = cell.scenario.when[0]
    if isinstance(first, entries.InputAction):
        return entries.to_input(first, cell.entry).actor
    match first:
        case WatchAction(watch=order) | ScheduledTaskAction(scheduled_task=order) | EventTaskAction(event_task=order):
            return order.actor or "pat"
        case _:
            return None


def reader(cell: Cell) -> str | None:
    """Who reads the Conversation for the runner: its creator, or an admin if the creator can hold no token."""
    given = cell.scenario.given or ScenarioGiven()
    disabled = [action.disable for action in cell.scenario.when if isinstance(action, DisableAction)]
    return None if creator(cell) in [*(given.guests or []), *(given.outsiders or []), *disabled] else creator(cell)


def participants(cell: Cell) -> set[str]:
    """Everyone who writes, reviews, reads or is told in a scenario. Only the people in a private channel may."""
    reviewers = (action.review.actor for action in cell.scenario.when if isinstance(action, DeskAction))
    writers = (each.actor for each in entries.inputs_of(cell.scenario, cell.entry))
    told = (each.to for each in cell.scenario.then.direct_messages or [] if each.to not in ("entry", "asker"))
    return set(filter(None, [creator(cell), reader(cell) or actors.ADMIN, *reviewers, *writers, *told]))


def prepare(env: Environment, cell: Cell, in_slack: SlackLocation, on_github: GithubLocation | None) -> str:
    """Give the Conversation's id, and create it unless the scenario's first action will."""
    scenario, given = cell.scenario, cell.scenario.given or ScenarioGiven()
    first = scenario.when[0]
    location = (on_github or in_slack) if entries.is_placed(scenario) else None
    unused_id = f"scenario-{uuid.uuid4().hex}"
    if isinstance(first, ScheduledTaskAction | EventTaskAction | DispatchAction):
        return unused_id  # until Junior has made the Conversation
    sources = [each.entry.source for each in entries.inputs_of(scenario, cell.entry)]
    if "github" in sources:
        return unused_id  # likewise
    if "slack" in sources:
        assert in_slack.thread_ts
        key = threads.key(in_slack.team_id, in_slack.channel_id, in_slack.thread_ts)
        if not (isinstance(first, entries.InputAction) and sources[0] == "slack"):
            _create(env, cell, key, in_slack, given.visibility or "public")
        return key
    if (person := creator(cell)) and not location:
        is_from_mcp = isinstance(first, entries.InputAction) and sources[0] == "mcp"
        is_started_by_input = is_from_mcp or cell.entry == entries.DASHBOARD
        return dashboard.NEW if is_started_by_input else env.client(person).create(given.visibility)
    if on_github:
        return _open_issue(env, cell, on_github, given.visibility or "private")
    if scenario.given:  # or else `junior chat` will create it
        _create(env, cell, unused_id, location, given.visibility or ("public" if given.places else None))
    return unused_id


def add_past(session: Session, given: ScenarioGiven) -> None:
    for each in given.past or []:
        person_id = people.with_email(session, actors.address(each.actor or "pat")).person_id
        past_id = conversations.create(session, creator_id=person_id, visibility=each.visibility).conversation_id
        messages.add(session, past_id, "user", each.text, source=WebSource(kind="web"), actor_id=person_id)


def _open_issue(env: Environment, cell: Cell, location: GithubLocation, visibility: Visibility) -> str:
    def open_conversation(session: Session) -> str:
        creator_id = people.with_email(session, actors.address(creator(cell) or actors.ADMIN)).person_id
        return issues.open_conversation(session, location, visibility, creator_id, from_fork=False).conversation_id

    return env.deployment.database.transact(open_conversation)


def _create(
    env: Environment, cell: Cell, conversation_id: str, location: Location | None, visibility: Visibility | None
) -> None:
    """Store the Conversation with the first person as its creator, or a private one would refuse them."""
    person = creator(cell)

    def create(session: Session) -> None:
        creator_id = people.with_email(session, actors.address(person)).person_id if person else None
        conversations.create(session, conversation_id, creator_id=creator_id, location=location, visibility=visibility)

    env.deployment.database.transact(create)
