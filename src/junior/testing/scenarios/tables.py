"""Reads a table, and refuses a broken one with its file, line and cause."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import get_args

from junior.contract import (
    AuditAction,
    DeskAction,
    DisableAction,
    DispatchAction,
    EventAction,
    EventTaskAction,
    GithubAction,
    GithubLocation,
    McpAction,
    Scenario,
    ScenarioGiven,
    ScenarioReview,
    ScenarioTable,
    ScheduledTaskAction,
    SendAction,
    SlackAction,
    TopicAction,
    WatchAction,
    wire,
)
from junior.errors import SetupError
from junior.testing.scenarios import attachments, entries, script, ways
from junior.text import plain_files, yaml_files
from junior.text.yaml_files import KeyPath


class TableError(SetupError):
    """A table is broken."""


def shipped() -> Path:
    """The folder of Junior's own tables. The wheel has them in this package, and a checkout at its root."""
    here = Path(__file__).parent
    return here / "shipped" if (here / "shipped").is_dir() else here.parents[3] / "scenarios"


def find(paths: Iterable[Path]) -> list[Path]:
    """Each table once. A folder stands for the YAML files in it, at any depth, but for those of an app."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise TableError(f"{path}: there is no such file or folder")
        files = sorted(_tables_in(path)) if path.is_dir() else [path]
        if not files:
            raise TableError(f"{path} holds no .yaml or .yml file")
        found |= {file.resolve(): file for file in files}
    return list(found.values())


def _tables_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != "app" and not name.startswith(".")]
        yield from (Path(parent, name) for name in files if re.fullmatch(r"[^.].*\.ya?ml", name, re.IGNORECASE))


def load(path: Path) -> ScenarioTable:
    try:
        document = yaml_files.read(plain_files.read(path))
        table = document.parse(ScenarioTable, "the table")
        for place, cause in _table_errors(table, path):
            raise document.error_at(place, cause)
    except plain_files.FileError as fault:
        raise TableError(fault.describe(path)) from None
    return table


def _table_errors(table: ScenarioTable, table_path: Path) -> Iterator[tuple[KeyPath, str]]:
    for name in table.app or {}:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            yield ["app", name], f"{name!r} is not within the app folder"
        elif any(str(folder) in (table.app or {}) for folder in path.parents):
            yield ["app", name], f"{name!r} is within another file"
    if "DATABASE_URL" in map(str.upper, table.settings or {}):
        yield ["settings"], "scenarios run on scratch databases: leave DATABASE_URL out"
    for name in table.settings or {}:
        if not name or "=" in name:
            yield ["settings", name], f"{name!r} is no name for an environment variable"
    names: set[str] = set()
    for index, scenario in enumerate(table.scenarios):
        if scenario.name in names:
            yield ["scenarios", index, "name"], "another scenario has this name"
        names.add(scenario.name)
        if _is_empty(scenario.then.model_dump(exclude_none=True)):
            yield ["scenarios", index, "then"], "this scenario expects nothing"
        if scenario.real_model and (obstacle := script.what_needs_the_fake(scenario)):
            yield ["scenarios", index, "realModel"], f"only the fake model can {obstacle}"
        texts = [wire.dumps(scenario), *(table.settings or {}).values()]
        if scenario.outside and not any(script.OUTSIDE_URL in text for text in texts):
            yield (
                ["scenarios", index, "outside"],
                f"the app needs {script.OUTSIDE_URL} in one of `settings`, or in the scenario",
            )
        for action in scenario.then.audit or {}:
            if action not in (known := get_args(AuditAction.__value__)):
                yield ["scenarios", index, "then", "audit", action], f"expected one of {', '.join(known)}"
        for place, cause in _input_errors(scenario, table_path):
            yield ["scenarios", index, *place], cause
        for place, cause in _way_errors(scenario) if scenario.through else _scenario_errors(scenario):
            yield ["scenarios", index, *place], cause


def _is_empty(expected: object) -> bool:
    return isinstance(expected, dict) and all(map(_is_empty, expected.values()))


def _input_errors(scenario: Scenario, table_path: Path) -> Iterator[tuple[KeyPath, str]]:
    for index, action in enumerate(scenario.when):
        if isinstance(action, entries.InputAction):
            given = entries.to_input(action, entries.HTTP)
            if not (given.text or given.files):
                yield ["when", index], "an input needs `text` or `files`"
            try:
                attachments.contents(given.files, table_path)
            except ValueError as error:
                yield ["when", index], str(error)


def _way_errors(scenario: Scenario) -> Iterator[tuple[KeyPath, str]]:
    first, given = scenario.when[0], scenario.given or ScenarioGiven()
    if not isinstance(first, SendAction):
        yield ["when", 0], "with `through`, the first action must be a `send`"
        return
    if given.location or given.places or given.events_via:
        yield ["given"], "each way has its own place and entry point: give at most a `channel`"
    for way in ways.of(scenario):
        if first.send.files and way.name not in ways.TAKING_FILES:
            yield ["through"], f"{way.name} takes no files: leave it out"
        if first.send.actor and way.name in ("terminal", "dispatch"):
            yield ["through"], f"{way.name} cannot ask as {first.send.actor}: leave out the one or the other"
        if way.name == "terminal" and DisableAction(disable="asker") in scenario.when:
            yield ["through"], "the terminal is no person, and cannot be disabled: leave it out"
        if way.name == "github" and given.channel:
            yield ["through"], "github is in no Slack channel: leave out the one or the other"
        if way.name != "github" and any(isinstance(action, GithubAction) for action in scenario.when):
            yield ["through"], f"{way.name} starts no issue's Conversation for a `github` action: use `web`"
        if way.name == "child" and (scenario.child_model or scenario.then.child):
            yield ["through"], "with child, `model` and `then` are the child's: leave out `childModel` and `child`"
        if way.entry.source != "slack" and any(isinstance(action, SlackAction) for action in scenario.when):
            yield ["through"], f"{way.name} starts no Slack thread for a `slack` action: use `web`"
        for _, cause in _scenario_errors(ways.rewritten(scenario, way), in_slack=way.entry.source == "slack"):
            yield ["through"], f"through {way.name}, {cause}"


def _scenario_errors(scenario: Scenario, *, in_slack: bool = False) -> Iterator[tuple[KeyPath, str]]:
    first, kinds = scenario.when[0], {type(action) for action in scenario.when}
    starters = (ScheduledTaskAction, EventTaskAction, DispatchAction)
    if not isinstance(first, (entries.InputAction, WatchAction, *starters)):
        yield ["when"], "a scenario must start with an input, a Watch or a task"
    if scenario.given and scenario.given.location and scenario.given.places:
        yield ["given"], "give `location` or `places`, not both"
    if scenario.given and scenario.given.location and scenario.given.channel:
        yield ["given"], "give `location` or `channel`, not both"
    if SlackAction in kinds and (entries.is_placed(scenario) or isinstance(first, starters)):
        yield ["given", "location"], "a `slack` action brings its own Location"
    if isinstance(first, ScheduledTaskAction | EventTaskAction) and not entries.is_placed(scenario):
        yield ["when", 0], "a task needs a Destination: give `places`"
    if isinstance(first, EventTaskAction) and not any(isinstance(each, EventAction) for each in scenario.when[1:2]):
        yield ["when", 0], "an `event` must come next, since the task's run is the Conversation"
    yield from _github_errors(scenario)
    places = (scenario.given and scenario.given.places) or []
    is_placed_in_slack = entries.is_placed(scenario) and set(entries.GITHUB_PLACES).isdisjoint(places)
    has_channel = in_slack or SlackAction in kinds or is_placed_in_slack
    if "turn-private" in scenario.when and not has_channel:
        yield ["when"], "`turn-private` needs a channel: give `places`, or use `slack`"
    if (TopicAction in kinds or (scenario.given and scenario.given.channel)) and not has_channel:
        yield ["when"], "`channel` and `topic` need Slack: give `places` or `through`, or use `slack`"
    is_public = scenario.given and scenario.given.visibility == "public"
    if DisableAction in kinds and not (has_channel or is_public):
        yield ["when"], "after `disable` an admin reads the Conversation: give `visibility: public`"
    if WatchAction in kinds and EventAction not in kinds:
        yield ["when"], "a Watch needs an `event`"
    if SendAction in kinds and kinds & {EventAction, *starters}:
        yield ["when"], "the entry point under test is the wake's: use `web`, `local` or `slack` in place of `send`"
    for index, action in enumerate(scenario.when[1:], 1):
        if isinstance(action, starters):
            yield ["when", index], "a task or a dispatch makes the Conversation, so it must come first"
        if isinstance(action, DeskAction):
            for cause in _review_errors(action.review, has_channel):
                yield ["when", index, "review"], cause


def _github_errors(scenario: Scenario) -> Iterator[tuple[KeyPath, str]]:
    kinds, given = {type(action) for action in scenario.when}, scenario.given or ScenarioGiven()
    if isinstance(given.location, GithubLocation):
        yield ["given", "location"], "the runner makes the repository: give `places: [issue]`"
    if GithubAction not in kinds:
        if "review-thread" in (given.places or []):
            yield ["given", "places"], "only a `github` action can be in a review thread"
    elif not isinstance(scenario.when[0], GithubAction if McpAction in kinds else GithubAction | SendAction):
        yield ["when"], "a comment makes its issue's Conversation, so a `github` action must come first"
    elif SlackAction in kinds or given.location or not set(given.places or []) <= set(entries.GITHUB_PLACES):
        yield ["when"], "a `github` action brings its own Location, which is not in Slack"


def _review_errors(review: ScenarioReview, has_channel: bool) -> Iterator[str]:
    if (review.action == "answer") != bool(review.values):
        yield "an `answer` needs `values`, and no other action has them"
    if review.via == "local" and review.actor:
        yield "the terminal has no Actor: leave `actor` out"
    if review.via == "slack" and not has_channel:
        yield "a card needs a channel: give `places`, or use `slack`"
