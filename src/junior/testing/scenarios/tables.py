"""Reads a table, and refuses a broken one with its file, line and cause."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from junior.contract import (
    DaysAction,
    DeskAction,
    DispatchAction,
    EventAction,
    EventTaskAction,
    ResumeAction,
    Scenario,
    ScenarioReview,
    ScenarioTable,
    ScheduledTaskAction,
    SendAction,
    SlackAction,
    WatchAction,
    wire,
)
from junior.contract.base import storable
from junior.errors import SetupError
from junior.testing.scenarios import entries, script

_MOST_BYTES = 1024 * 1024
_MOST_VALUES = 200_000
_MOST_DEPTH = 50
_UNSEEN = {
    r"^ *\t": "is indented with a tab: use spaces",
    r"^ *\xa0|[:-]\xa0": "has a no-break space: use a plain one",
    r"^```": "is a Markdown fence: remove it",
}

Place = Sequence[str | int]


class TableError(SetupError):
    """A table is broken."""


class _Fault(Exception):
    def __init__(self, node: yaml.Node, cause: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {cause}")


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
        files = sorted(_within(path)) if path.is_dir() else [path]
        if not files:
            raise TableError(f"{path} holds no .yaml or .yml file")
        found |= {file.resolve(): file for file in files}
    return list(found.values())


def _within(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != "app" and not name.startswith(".")]
        yield from (Path(parent, name) for name in files if re.fullmatch(r"[^.].*\.ya?ml", name, re.IGNORECASE))


def load(path: Path) -> ScenarioTable:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise TableError(f"{path} is over 1 MiB: split it")
        text = path.read_text("utf-8-sig")
        return _parse(text)
    except _Fault as fault:
        raise TableError(f"{path}, {fault}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise TableError(f"{path}, line {line}: {error.problem}{_hint(text, error, line)}") from None
    except RecursionError:
        raise TableError(f"{path} is nested more than {_MOST_DEPTH} deep") from None
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise TableError(f"{path}: {error}") from None


def _hint(text: str, error: yaml.MarkedYAMLError, line: int) -> str:
    """Name what an editor does not show. The parser often notices it only on a later line."""
    start = min(error.context_mark.line + 1 if error.context_mark else line, line - 1)
    for number, content in list(enumerate(text.split("\n"), 1))[max(start - 1, 0) : line]:
        for pattern, cause in _UNSEEN.items():
            if re.search(pattern, content):
                return f". Line {number} {cause}"
    return ""


def _parse(text: str) -> ScenarioTable:
    root = yaml.compose(text, yaml.SafeLoader)
    if root is None:
        raise ValueError("it is empty")
    for count, node in enumerate(_nodes(root, 0)):
        if count > _MOST_VALUES:
            raise _Fault(root, f"with its aliases written out, the table has over {_MOST_VALUES:,} values")
        _check_node(node)
    try:
        table = wire.parse(ScenarioTable, yaml.safe_load(text))
    except ValidationError as error:
        raise _likeliest(root, error) from None
    for place, cause in _senseless(table):
        raise _Fault(_find(root, place)[0], cause)
    return table


def _nodes(node: yaml.Node, depth: int) -> Iterator[yaml.Node]:
    if depth > _MOST_DEPTH:
        raise _Fault(node, f"this is nested more than {_MOST_DEPTH} deep")
    yield node
    if isinstance(node, yaml.CollectionNode):
        for item in node.value:
            for child in item if isinstance(item, tuple) else [item]:
                yield from _nodes(child, depth + 1)


def _check_node(node: yaml.Node) -> None:
    """Refuse what YAML or the generated types would change without a word."""
    if isinstance(node, yaml.ScalarNode):
        if storable(node.value) != node.value:
            raise _Fault(node, "write a NUL or half a surrogate pair in the form <U+0000>")
        if node.tag.endswith(":timestamp"):
            raise _Fault(node, f"JSON has no dates: quote {node.value}")
    if isinstance(node, yaml.MappingNode):
        seen: set[str] = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                raise _Fault(key, "each key must be plain text, and given once")
            seen.add(key.value)


def _likeliest(root: yaml.Node, error: ValidationError) -> _Fault:
    """Every member of a union complains. The one that was meant got furthest into the value."""

    def reach(fault: ErrorDetails) -> tuple[int, bool, bool]:
        unknown = fault["type"] == "extra_forbidden"
        return len(_find(root, fault["loc"])[1]) - unknown, unknown, fault["type"] != "model_type"

    fault = max(error.errors(), key=reach)
    node, keys = _find(root, fault["loc"])
    match fault["type"]:
        case "extra_forbidden":
            cause = "unknown key"
        case "missing":
            cause = f"`{fault['loc'][-1]}` is missing"
        case "string_type" if isinstance(node, yaml.ScalarNode):
            cause = f'this must be text: quote it, as "{node.value}"'
        case _:
            cause = fault["msg"].removeprefix("Value error, ")
    return _Fault(node, f"{'.'.join(keys) or 'the table'}: {cause}")


def _find(node: yaml.Node, place: Place) -> tuple[yaml.Node, list[str]]:
    """The node at `place`, and the keys that lead there. The names of union members lead nowhere, and are left out."""
    keys = []
    for key in place:
        children: dict[str | int, yaml.Node] = {}
        if isinstance(node, yaml.MappingNode):
            children = {name.value: value for name, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = dict(enumerate(node.value))
        if key in children:
            node = children[key]
            keys.append(str(key))
    return node, keys


def _senseless(table: ScenarioTable) -> Iterator[tuple[Place, str]]:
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
        if scenario.real_model and (obstacle := script.only_a_fake_can(scenario)):
            yield ["scenarios", index, "realModel"], f"only the fake model can {obstacle}"
        if scenario.outside and not any(script.OUTSIDE_URL in value for value in (table.settings or {}).values()):
            yield (
                ["scenarios", index, "outside"],
                f"the app needs {script.OUTSIDE_URL} in one of `settings`",
            )
        for place, cause in _unplayable(scenario):
            yield ["scenarios", index, *place], cause


def _is_empty(expected: object) -> bool:
    return isinstance(expected, dict) and all(map(_is_empty, expected.values()))


def _unplayable(scenario: Scenario) -> Iterator[tuple[Place, str]]:
    first, kinds = scenario.when[0], {type(action) for action in scenario.when}
    starters = (ScheduledTaskAction, EventTaskAction, DispatchAction)
    if isinstance(first, ResumeAction | DeskAction | EventAction | DaysAction | str):
        yield ["when"], "a scenario must start with an input, a Watch or a task"
    if scenario.given and scenario.given.location and scenario.given.places:
        yield ["given"], "give `location` or `places`, not both"
    if SlackAction in kinds and (entries.is_placed(scenario) or isinstance(first, starters)):
        yield ["given", "location"], "a `slack` action brings its own Location"
    if isinstance(first, ScheduledTaskAction | EventTaskAction) and not entries.is_placed(scenario):
        yield ["when", 0], "a task needs a Destination: give `places`"
    if isinstance(first, EventTaskAction) and not any(isinstance(each, EventAction) for each in scenario.when[1:2]):
        yield ["when", 0], "an `event` must come next, since the task's run is the Conversation"
    has_channel = SlackAction in kinds or entries.is_placed(scenario)
    if "turn-private" in scenario.when and not has_channel:
        yield ["when"], "`turn-private` needs a channel: give `places`, or use `slack`"
    if WatchAction in kinds and EventAction not in kinds:
        yield ["when"], "a Watch needs an `event`"
    if SendAction in kinds and kinds & {EventAction, *starters}:
        yield ["when"], "the entry point under test is the wake's: use `web`, `local` or `slack` in place of `send`"
    for index, action in enumerate(scenario.when[1:], 1):
        if isinstance(action, starters):
            yield ["when", index], "a task or a dispatch makes the Conversation, so it must come first"
        if isinstance(action, DeskAction):
            for cause in _unreviewable(action.review, has_channel):
                yield ["when", index, "review"], cause


def _unreviewable(review: ScenarioReview, has_channel: bool) -> Iterator[str]:
    if (review.action == "answer") != bool(review.values):
        yield "an `answer` needs `values`, and no other action has them"
    if review.via == "local" and review.actor:
        yield "the terminal has no Actor: leave `actor` out"
    if review.via == "slack" and not has_channel:
        yield "a card needs a channel: give `places`, or use `slack`"
