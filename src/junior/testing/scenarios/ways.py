"""Rewrites a scenario with `through` for each way of giving Junior work, so that one row holds a rule on all."""

from dataclasses import dataclass
from typing import Literal

from junior.contract import (
    DeskAction,
    DisableAction,
    DispatchAction,
    EventAction,
    EventTaskAction,
    Scenario,
    ScenarioAction,
    ScenarioDispatch,
    ScenarioEvent,
    ScenarioGiven,
    ScenarioOrder,
    ScenarioWay,
    ScheduledTaskAction,
    ScriptedCall,
    SendAction,
    WatchAction,
    WholeReply,
)
from junior.testing.scenarios import actors, entries
from junior.testing.scenarios.entries import Entry

Variant = Literal["watch", "child"]


@dataclass(frozen=True)
class Way:
    name: ScenarioWay
    entry: Entry
    source: str
    asker: str | None = "pat"
    """Whom its work is for, unless the scenario says. None for the terminal."""
    has_actor: bool = True
    variant: Variant | None = None
    """Set if it shares its entry point with another way, and so needs its own line of the grid."""


WAYS = (
    Way("terminal", entries.CLI, "local", asker=None, has_actor=False),
    Way("api", entries.HTTP, "web"),
    Way("dashboard", entries.DASHBOARD, "web"),
    Way("mcp", entries.MCP, "mcp"),
    Way("slack", entries.SLACK_WEBHOOK, "slack"),
    Way("github", entries.GITHUB_COMMENT, "github"),
    Way("scheduled-task", entries.SCHEDULER, "scheduled_task"),
    Way("event-task", entries.EVENTS_API, "event_task"),
    Way("dispatch", entries.DISPATCHES_API, "plugin_dispatch", asker=actors.ADMIN, has_actor=False),
    Way("watch", entries.EVENTS_API, "resource_event", has_actor=False, variant="watch"),
    Way("child", entries.SLACK_WEBHOOK, "agent_invocation", variant="child"),
)

TAKING_FILES = frozenset[str]({"terminal", "api", "dashboard", "slack"})

_EVENT = EventAction(event=ScenarioEvent(text="A new issue"))


def of(scenario: Scenario) -> list[Way]:
    if scenario.through != "all":
        return [way for way in WAYS if way.name in (scenario.through or [])]
    # A comment is in no Slack channel, and a public repository's Turn has other rules than any other public one.
    is_off_github = scenario.given and (scenario.given.channel or scenario.given.visibility == "public")
    return [way for way in WAYS if not (way.name == "github" and is_off_github)]


def asker(scenario: Scenario, way: Way) -> str | None:
    return _opening(scenario).send.actor or way.asker


def rewritten(scenario: Scenario, way: Way) -> Scenario:
    """The scenario in the actions of that way. Slack and GitHub bring their own Location, and a wake is given one."""
    given = scenario.given or ScenarioGiven()
    is_placed = way.entry.source != "slack" and (given.channel or way.entry not in entries.FOR_PEOPLE)
    later = [_adapted(action, way, asker(scenario, way)) for action in scenario.when[1:]]
    changes: dict[str, object] = {
        "when": [*_start(_opening(scenario), way), *later],
        "given": given.model_copy(update={"places": ["thread"]}) if is_placed else scenario.given,
    }
    if way.name == "child":
        spawn = ScriptedCall(name="spawnAgent", arguments={"task": _opening(scenario).send.text or ""})
        changes |= {"model": [WholeReply(calls=[spawn])], "child_model": scenario.model, "real_model": False}
    return scenario.model_copy(update=changes)


def _opening(scenario: Scenario) -> SendAction:
    first = scenario.when[0]
    assert isinstance(first, SendAction), "`tables.load` has checked this"
    return first


def _start(first: SendAction, way: Way) -> list[ScenarioAction]:
    text = first.send.text or "-"  # `tables.load` lets only the ways that take files go without
    order = ScenarioOrder(actor=first.send.actor, instructions=text)
    match way.name:
        case "terminal" | "api" | "dashboard" | "mcp" | "slack" | "github" | "child":
            return [first]
        case "scheduled-task":
            return [ScheduledTaskAction(scheduled_task=order)]
        case "event-task":
            return [EventTaskAction(event_task=order), _EVENT]
        case "watch":
            return [WatchAction(watch=order), _EVENT]
        case "dispatch":
            return [DispatchAction(dispatch=ScenarioDispatch(input=text))]


def _adapted(action: ScenarioAction, way: Way, asker: str | None) -> ScenarioAction:
    match action:
        case DisableAction(disable="asker") if asker:
            return DisableAction(disable=asker)
        case DeskAction(review=review) if review.actor == "asker":
            return DeskAction(review=review.model_copy(update={"actor": asker}))
        case DeskAction(review=review) if review.actor and way.name == "terminal" and not review.via:
            return DeskAction(review=review.model_copy(update={"via": "web"}))  # the terminal has no Actor
        case _:
            return action
