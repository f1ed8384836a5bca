"""The entry points, and which scenarios each can carry."""

from dataclasses import dataclass
from typing import Literal, assert_never

from junior.contract import LocalAction, ResumeAction, Scenario, SendAction, WebAction


@dataclass(frozen=True)
class Entry:
    name: Literal["cli", "http"]
    source: str
    """The kind of Source that its inputs have."""
    actor: str | None
    """Whom its inputs speak for, unless they say. None if they cannot have an Actor."""


CLI = Entry("cli", source="local", actor=None)
HTTP = Entry("http", source="web", actor="pat")
ENTRIES = (CLI, HTTP)


@dataclass(frozen=True)
class Sending:
    """One input of a scenario, with its way in decided."""

    entry: Entry
    actor: str | None
    text: str


def sending(action: SendAction | WebAction | LocalAction, under_test: Entry) -> Sending:
    match action:
        case SendAction(send=words):
            return Sending(under_test, words.actor or under_test.actor, words.text)
        case WebAction(web=words):
            return Sending(HTTP, words.actor or HTTP.actor, words.text)
        case LocalAction():
            return Sending(CLI, None, action.local.text)
        case _:
            assert_never(action)


def sendings(scenario: Scenario, under_test: Entry) -> list[Sending]:
    return [sending(action, under_test) for action in scenario.when if not isinstance(action, ResumeAction | str)]


def carries(entry: Entry, scenario: Scenario) -> bool:
    """A scenario with no `send` belongs to the entry point of its first input."""
    inputs = sendings(scenario, entry)
    if any(isinstance(action, SendAction) for action in scenario.when):
        return all(each.entry.actor or not each.actor for each in inputs)
    return inputs[0].entry == entry
