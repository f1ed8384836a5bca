"""The entry points, and which scenarios each can carry."""

from collections.abc import Sequence
from dataclasses import dataclass

from junior.contract import (
    DeskAction,
    DispatchAction,
    EventAction,
    GithubAction,
    LocalAction,
    McpAction,
    Scenario,
    ScenarioFile,
    ScenarioReview,
    ScheduledTaskAction,
    SendAction,
    SlackAction,
    WebAction,
)


@dataclass(frozen=True)
class Entry:
    name: str
    source: str | None = None
    """The kind of Source that its inputs have. None if that depends on who follows its Events."""
    actor: str | None = None
    """Whom its inputs speak for, unless they say. None if they cannot have an Actor."""


CLI = Entry("cli", source="local", actor=None)
HTTP = Entry("http", source="web", actor="pat")
DASHBOARD = Entry("dashboard", source="web", actor="pat")
MCP = Entry("mcp", source="mcp", actor="pat")
GITHUB_COMMENT = Entry("github-comment", source="github", actor="pat")
SLACK_WEBHOOK = Entry("slack-webhook", source="slack", actor="pat")
SLACK_SOCKET = Entry("slack-socket", source="slack", actor="pat")
EVENTS_API, GITHUB_WEBHOOK, SENTRY_WEBHOOK = Entry("events-api"), Entry("github-webhook"), Entry("sentry-webhook")
SCHEDULER = Entry("scheduler", source="scheduled_task", actor="pat")
DISPATCHES_API = Entry("dispatches-api", source="plugin_dispatch")

FOR_EVENTS = (EVENTS_API, GITHUB_WEBHOOK, SENTRY_WEBHOOK)
FOR_PEOPLE = (CLI, HTTP, DASHBOARD, MCP, SLACK_WEBHOOK, SLACK_SOCKET, GITHUB_COMMENT)
ENTRIES = (*FOR_PEOPLE, *FOR_EVENTS, SCHEDULER, DISPATCHES_API)

GITHUB_PLACES = ("issue", "pull-request", "review-thread")

_WEB_ROWS = {3, 4}
_SOURCE_ROWS = {10, 11}
"""The rows on how a Turn keeps its Source, which each kind of Source must hold to."""

InputAction = SendAction | WebAction | LocalAction | SlackAction | GithubAction | McpAction


@dataclass(frozen=True)
class Input:
    """A person's input, with its entry point decided."""

    entry: Entry
    actor: str | None
    text: str
    files: Sequence[ScenarioFile]
    mention: bool = True


def to_input(action: InputAction, under_test: Entry) -> Input:
    match action:
        case SendAction(send=words):
            return Input(under_test, words.actor or under_test.actor, words.text or "", words.files or [])
        case WebAction(web=words):
            entry = under_test if under_test.source == "web" else HTTP
            return Input(entry, words.actor or entry.actor, words.text or "", words.files or [])
        case LocalAction():
            return Input(CLI, None, action.local.text or "", action.local.files or [])
        case SlackAction(slack=said):
            entry = under_test if under_test.source == "slack" else SLACK_WEBHOOK
            return Input(entry, said.actor or entry.actor, said.text or "", said.files or [], said.mention is not False)
        case GithubAction(github=comment):
            return Input(GITHUB_COMMENT, comment.actor or "pat", comment.text, [], comment.mention is not False)
        case McpAction():
            return Input(MCP, action.mcp.actor or "pat", action.mcp.text, [])


def inputs_of(scenario: Scenario, under_test: Entry) -> list[Input]:
    return [to_input(action, under_test) for action in scenario.when if isinstance(action, InputAction)]


def for_review(review: ScenarioReview, under_test: Entry) -> Entry:
    """The entry point for a review: the one under test, if it can review and the action names no other."""
    usual = {entry.source: entry for entry in (CLI, HTTP, SLACK_WEBHOOK)}
    if under_test.source in usual and review.via in (None, under_test.source):
        return under_test
    return usual[review.via or "web"]


def is_placed(scenario: Scenario) -> bool:
    return bool(scenario.given and (scenario.given.location or scenario.given.places))


def carries(entry: Entry, scenario: Scenario) -> bool:
    """Whether a scenario applies to an entry point. One with a wake applies only to that wake's entry points."""
    if any(isinstance(action, EventAction) for action in scenario.when):
        via = scenario.given.events_via if scenario.given else None
        return entry in FOR_EVENTS and via in (None, entry.name)
    if isinstance(scenario.when[0], ScheduledTaskAction):
        return entry == SCHEDULER
    if isinstance(scenario.when[0], DispatchAction):
        return entry == DISPATCHES_API
    for kind, own in ((McpAction, MCP), (GithubAction, GITHUB_COMMENT)):
        if any(isinstance(action, kind) for action in scenario.when):
            return entry == own
    if entry in (MCP, GITHUB_COMMENT):
        return not _SOURCE_ROWS.isdisjoint(scenario.covers or []) and _carries_sends(entry, scenario)
    if entry == DASHBOARD:
        # Past its form it runs the API's code, so the matrix's web rows are enough, with those that have files.
        is_web = carries(HTTP, scenario) or any(isinstance(action, WebAction) for action in scenario.when)
        has_files = any(each.files for each in inputs_of(scenario, entry))
        return is_web and (has_files or not _WEB_ROWS.isdisjoint(scenario.covers or []))
    return entry in (CLI, HTTP, SLACK_WEBHOOK, SLACK_SOCKET) and _carries_inputs(entry, scenario)


def _carries_sends(entry: Entry, scenario: Scenario) -> bool:
    """`carries`, for MCP and GitHub, which take no files. A comment brings its own Location, so it must come first."""
    inputs, given = inputs_of(scenario, entry), scenario.given
    if any(each.files or each.entry.source == "slack" for each in inputs):
        return False
    if entry == MCP:
        return any(each.entry == entry for each in inputs)
    is_public = bool(given and given.visibility == "public")  # a public repository's Turn has few tools
    return inputs[0].entry == entry and not (is_placed(scenario) or is_public)


def _carries_inputs(entry: Entry, scenario: Scenario) -> bool:
    """`carries`, for people's inputs. Without `send` or `slack`, the first input picks the entry point."""
    inputs = inputs_of(scenario, entry)
    if entry.source == "slack":
        # A Slack message brings its own Location.
        return any(each.entry == entry for each in inputs) and not is_placed(scenario)
    if any(each.entry.source == "slack" for each in inputs):
        return False
    reviews = [action.review for action in scenario.when if isinstance(action, DeskAction)]
    if any(review.actor and for_review(review, entry) == CLI for review in reviews):
        return False
    if any(isinstance(action, SendAction) for action in scenario.when):
        return all(each.entry.actor or not each.actor for each in inputs)
    return inputs[0].entry == entry
