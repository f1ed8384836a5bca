"""The entry points, and which scenarios each can carry."""

from dataclasses import dataclass
from typing import Literal, assert_never

from junior.contract import LocalAction, ResumeAction, Scenario, SendAction, SlackAction, WebAction


@dataclass(frozen=True)
class Entry:
    name: Literal["cli", "http", "slack-webhook", "slack-socket"]
    source: str
    """The kind of Source that its inputs have."""
    actor: str | None
    """Whom its inputs speak for, unless they say. None if they cannot have an Actor."""


CLI = Entry("cli", source="local", actor=None)
HTTP = Entry("http", source="web", actor="pat")
SLACK_WEBHOOK = Entry("slack-webhook", source="slack", actor="pat")
SLACK_SOCKET = Entry("slack-socket", source="slack", actor="pat")
ENTRIES = (CLI, HTTP, SLACK_WEBHOOK, SLACK_SOCKET)


@dataclass(frozen=True)
class Sending:
    """One input of a scenario, with its way in decided."""

    entry: Entry
    actor: str | None
    text: str
    mention: bool = True


def sending(action: SendAction | WebAction | LocalAction | SlackAction, under_test: Entry) -> Sending:
    match action:
        case SendAction(send=words):
            return Sending(under_test, words.actor or under_test.actor, words.text)
        case WebAction(web=words):
            return Sending(HTTP, words.actor or HTTP.actor, words.text)
        case LocalAction():
            return Sending(CLI, None, action.local.text)
        case SlackAction(slack=said):
            entry = under_test if under_test.source == "slack" else SLACK_WEBHOOK
            return Sending(entry, said.actor or entry.actor, said.text, said.mention is not False)
        case _:
            assert_never(action)


def sendings(scenario: Scenario, under_test: Entry) -> list[Sending]:
    return [sending(action, under_test) for action in scenario.when if not isinstance(action, ResumeAction | str)]


def carries(entry: Entry, scenario: Scenario) -> bool:
    """A scenario with neither `send` nor `slack` belongs to the entry point of its first input."""
    inputs = sendings(scenario, entry)
    if entry.source == "slack":
        # A Slack message brings its own Location.
        return any(each.entry == entry for each in inputs) and not (scenario.given and scenario.given.location)
    if any(each.entry.source == "slack" for each in inputs):
        return False
    if any(isinstance(action, SendAction) for action in scenario.when):
        return all(each.entry.actor or not each.actor for each in inputs)
    return inputs[0].entry == entry
