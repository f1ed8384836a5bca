"""Wires a process together. `server_process`, `worker_process` and `chat_process` list what each command runs.

The command line adds what belongs to it: signals, the terminal, and the HTTP server, which the core may not import.
The agent is imported inside functions, so that `junior serve --no-worker` starts without the model libraries.
"""

import contextlib
import dataclasses
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

import structlog

from junior import periodic_jobs
from junior.agent import app
from junior.agent.prompt import skills, system_prompt
from junior.automations.tasks import runs
from junior.automations.watches import pull_requests
from junior.contract import Policy
from junior.github import client as github_client
from junior.github.inbound import catch_up as github_catch_up
from junior.github.inbound import intake as github_intake
from junior.plugins import credentials
from junior.plugins.catalogue import EMPTY, Catalogue
from junior.plugins.catalogue import load as load_plugins
from junior.plugins.oauth import authorizations, revocation
from junior.plugins.oauth.connections import Connections
from junior.plugins.oauth.grants import Grants
from junior.policy import rules
from junior.policy.file import Known
from junior.review import actions, approvals
from junior.sandbox.workspaces.upkeep import Upkeep
from junior.settings import Settings
from junior.slack import client
from junior.slack.cards import refresh
from junior.slack.cards.responses import Responder
from junior.slack.client import Client
from junior.slack.inbound import socket_mode
from junior.slack.inbound.catch_up import watermark
from junior.slack.inbound.catch_up.gaps import CatchUp
from junior.slack.inbound.commands import Commands
from junior.slack.inbound.intake import Intake
from junior.slack.inbound.reply_policy import ReplyPolicy
from junior.slack.members import sweep
from junior.slack.members.directory import Directory
from junior.slack.members.membership import Membership
from junior.slack.outbound import alerts
from junior.slack.outbound.pane_status import PaneStatuses
from junior.slack.outbound.progress import ProgressReactions
from junior.slack.outbound.status_line import StatusLines
from junior.store import audit
from junior.store.budgets import holds
from junior.store.conversations import review_items
from junior.store.db import Database
from junior.store.edits import quote_backfill
from junior.store.people import pending_authorizations
from junior.store.retention import expiry
from junior.store.search import conversation_index
from junior.tools import names
from junior.worker.feed import Feed

if TYPE_CHECKING:
    from junior.agent.definition import Agent
    from junior.worker.scheduling import Worker

log = structlog.get_logger(__name__)

_TITLE_SECONDS = 2
_SCHEDULE_SECONDS = 0.5
_REVOCATION_SECONDS = 3
_ALERT_SECONDS = 2
_INDEX_SECONDS = 2
_BUDGET_SECONDS = 5
_UPKEEP_SECONDS = 600


@contextlib.asynccontextmanager
async def server_process(
    database: Database,
    settings: Settings,
    catalogue: Catalogue,
    agent: "Agent | None",
    http: Callable[[Feed, Client | None], AbstractAsyncContextManager[object]],
) -> AsyncIterator[None]:
    """`junior serve`. `http` serves the API, the dashboard and Slack's webhook. With `--no-worker`, `agent` is None."""
    async with (
        Feed(database).relaying() as feed,
        _noting_policy(database),
        client.connected(settings) as slack,
        http(feed, slack),
        _slack_jobs(database, settings, slack) if slack else contextlib.nullcontext(),
        _github_jobs(database, settings, catches_up=bool(settings.github_webhook_secret)),
        working(database, settings, agent, feed, slack, catalogue) if agent else contextlib.nullcontext(),
        periodic_jobs.running(*_slack_receivers(database, settings, slack, catalogue)),
    ):
        yield


@contextlib.asynccontextmanager
async def worker_process(
    database: Database, settings: Settings, catalogue: Catalogue, agent: "Agent"
) -> AsyncIterator[None]:
    """`junior worker`. It receives nothing from Slack, but takes in the events that a server has stored."""
    async with (
        Feed(database).relaying() as feed,
        _noting_policy(database),
        client.connected(settings) as slack,
        _slack_jobs(database, settings, slack) if slack else contextlib.nullcontext(),
        _github_jobs(database, settings, catches_up=False),
        working(database, settings, agent, feed, slack, catalogue),
    ):
        yield


@contextlib.asynccontextmanager
async def chat_process(
    database: Database, settings: Settings, catalogue: Catalogue, agent: "Agent", conversation_id: str
) -> AsyncIterator[tuple["Worker", Feed]]:
    """`junior chat`, and `junior review` while it follows a Turn: a worker for one Conversation and its children."""
    feed = Feed(database)
    async with (
        _noting_policy(database),
        client.connected(settings) as slack,
        working(database, settings, agent, feed, slack, catalogue, only=conversation_id) as worker,
    ):
        yield worker, feed


def load_catalogue(announce: Callable[[str], None]) -> Catalogue:
    """Read the app's plugins and skills, announce each that is left out, and have their secrets redacted."""
    catalogue = load_plugins()
    for fault in catalogue.faults:
        announce(f"Left out: {fault}")
    for plugin in catalogue.plugins.values():
        credentials.register_secrets(plugin)
    return catalogue


def load_policy(catalogue: Catalogue) -> Policy:
    """Read the app's policy, whose tools and plugins must exist. Raises `SetupError`."""
    names_tools = (written := app.policy()).tools or written.repositories
    app_tools = [tool.name for tool in app.load().tools] if names_tools else []  # importing them runs their code
    return app.policy(Known([*names.BUILT_IN, *app_tools], [*catalogue.plugins, *catalogue.left_out]))


def load_agent(settings: Settings, catalogue: Catalogue, announce: Callable[[str], None]) -> "Agent":
    """Read the app folder and reach the models. For a local one, this downloads and loads it. Raises `SetupError`."""
    from junior.agent.definition import Agent
    from junior.agent.embeddings import models as embedding_models
    from junior.agent.models import providers
    from junior.documents import speech

    if providers.is_on_trial(settings):
        announce(providers.TRIAL_BANNER)
    team = app.load()
    if settings.ai_transcription_model:
        speech.connect(settings.ai_transcription_model)
    if settings.ai_embedding_model and (embedding_model := embedding_models.chosen(settings)):
        embedding_models.check(embedding_model)
    model = providers.connect(providers.chosen(settings), settings)
    fast, advisor, guardian = (
        providers.connect(name, settings) if name else None
        for name in (settings.ai_fast_model, settings.ai_advisor_model, settings.ai_guardian_model)
    )
    name, in_public = settings.junior_bot_name, dataclasses.replace(team, world="")
    if providers.is_local(model):
        system, public = (system_prompt.minimal(name, each) for each in (team, in_public))
        return Agent(model, fast, system, {}, advisor, public_instructions=lambda _: public)
    tools = {tool.name: tool for tool in team.tools}
    system = system_prompt.full(name, team, skills.listing(catalogue.skills))

    def public_instructions(usable: skills.Skills) -> str:
        return system_prompt.full(name, in_public, skills.listing(usable))

    return Agent(model, fast or model, system, tools, advisor, guardian, catalogue.skills, public_instructions)


@contextlib.asynccontextmanager
async def working(
    database: Database,
    settings: Settings,
    agent: "Agent",
    feed: Feed,
    slack: Client | None = None,
    catalogue: Catalogue = EMPTY,
    *,
    only: str | None = None,
) -> AsyncIterator["Worker"]:
    """Run a worker and its periodic jobs. With `only`, it serves that Conversation and its children alone."""
    from junior.agent.embeddings import indexer
    from junior.agent.embeddings.embedder import Embedder
    from junior.agent.models import providers
    from junior.sandbox.equipment import Equipment
    from junior.sandbox.sandbox import Sandboxes
    from junior.tools.mcp.pool import Pool
    from junior.worker import toolbox
    from junior.worker.drain import Drain
    from junior.worker.scheduling import Worker

    grants, workspaces, mcp_pool = Grants(database, settings), Upkeep(database, settings), Pool(database, settings)
    sandboxes = Sandboxes(
        database, Equipment(settings, catalogue, grants), workspaces, functools.partial(pull_requests.watch, settings)
    )
    embedder = Embedder(database, settings)
    if not providers.is_local(agent.model):
        tools = toolbox.gather(database, settings, slack, agent, catalogue, grants, sandboxes, mcp_pool, embedder)
        agent = dataclasses.replace(agent, tools=tools)
    for name in settings.junior_tool_verdicts.keys() - {name.lower() for name in agent.tools}:
        log.warning("JUNIOR_TOOL_VERDICTS names a tool that this process does not have", tool=name)
    titles = periodic_jobs.KeyedTasks()
    worker = Worker(
        database, settings, Drain(database, settings, agent, feed, titles, slack, sandboxes, embedder), only
    )
    periodic: list[tuple[Callable[[], Awaitable[object]], float]] = [
        (functools.partial(runs.start_due, database, set()), _SCHEDULE_SECONDS),
        (functools.partial(revocation.revoke_retired, database, settings, catalogue.plugins), _REVOCATION_SECONDS),
        (functools.partial(quote_backfill.run, database), _UPKEEP_SECONDS),
        (functools.partial(expiry.run_if_due, database), _UPKEEP_SECONDS),
        (functools.partial(approvals.warn_where_nobody_can_approve, database), _ALERT_SECONDS),
        *([] if slack else [(functools.partial(alerts.drop_due, database), _ALERT_SECONDS)]),
    ]
    timed = [] if only else [periodic_jobs.repeat(job, seconds) for job, seconds in periodic]
    lapsing = periodic_jobs.expiring(database, "review item", review_items.lapsed, actions.expire)
    unused_links = periodic_jobs.expiring(database, "sign-in", pending_authorizations.lapsed, authorizations.expire)
    freeing = periodic_jobs.repeat(
        functools.partial(holds.release, database, settings.junior_timezone, only), _BUDGET_SECONDS
    )
    indexing = (
        periodic_jobs.repeat(indexer.Indexer(database, embedder).run, indexer.POLL_SECONDS),
        periodic_jobs.repeat(functools.partial(conversation_index.catch_up, database), _INDEX_SECONDS),
    )
    try:
        async with (
            workspaces.running(),
            mcp_pool.running(),
            worker.running(),
            periodic_jobs.running(*timed, lapsing, unused_links, freeing, *indexing),
        ):
            yield worker
    finally:
        await titles.aclose(_TITLE_SECONDS)  # the next Turn makes up for a title that is dropped


@contextlib.asynccontextmanager
async def _noting_policy(database: Database) -> AsyncIterator[None]:
    """Enter a new policy in the audit log, before anything is decided by it."""
    if await database.read(audit.policy_in_force, background=True) != rules.digest(database.policy):
        await database.write(audit.note_policy, background=True)
    yield


@contextlib.asynccontextmanager
async def _slack_jobs(database: Database, settings: Settings, slack: Client) -> AsyncIterator[None]:
    """Take stored events in, keep reactions, cards and memberships current, and catch up after an outage."""
    membership, retry_seconds = Membership(slack, database), settings.junior_retry_seconds
    policy = ReplyPolicy(slack, Directory(slack), membership, database, settings.junior_slack_follow_ups)
    confirm_members = functools.partial(sweep.run_if_due, membership, database, retry_seconds)
    confirm_groups = functools.partial(sweep.renew_groups, membership, database, retry_seconds)
    async with (
        Intake(policy, database, retry_seconds).running(),
        ProgressReactions(slack, database).running(),
        StatusLines(slack, database, settings).running(),
        PaneStatuses(slack, database, retry_seconds, is_on=bool(settings.junior_progress_seconds)).running(),
        refresh.running(slack, database),
        alerts.running(slack, database, settings),
        periodic_jobs.running(periodic_jobs.repeat(confirm_members, sweep.POLL_SECONDS)),
        periodic_jobs.running(periodic_jobs.repeat(confirm_groups, sweep.GROUP_POLL_SECONDS)),
        CatchUp(slack, database, settings.junior_lease_seconds, retry_seconds).running(),
    ):
        yield


@contextlib.asynccontextmanager
async def _github_jobs(database: Database, settings: Settings, *, catches_up: bool) -> AsyncIterator[None]:
    """Take stored comments in and, beside the webhook, ask for those that it missed."""
    async with contextlib.AsyncExitStack() as jobs:
        if github := github_client.of(settings):
            await jobs.enter_async_context(github_intake.Intake(github, database).running())
        if github and catches_up:
            seconds = github_catch_up.POLL_PAUSES * settings.junior_retry_seconds
            catching_up = periodic_jobs.repeat(github_catch_up.CatchUp(github).run, seconds)
            await jobs.enter_async_context(periodic_jobs.running(catching_up))
        yield


def _slack_receivers(
    database: Database, settings: Settings, slack: Client | None, catalogue: Catalogue
) -> list[Coroutine[None, None, None]]:
    """Socket Mode, which advances the watermark while it is connected; or, beside the webhook, the watermark alone."""
    if settings.slack_app_token:
        connections = Connections(database, settings, catalogue.plugins)
        commands = Commands(slack, database, connections, settings.junior_base_url)
        return [socket_mode.listen(settings, database, Responder(slack, database), commands)]
    return [watermark.advance(database, settings.junior_lease_seconds)] if settings.slack_signing_secret else []
