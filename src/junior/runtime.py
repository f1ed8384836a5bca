"""Puts a worker together from the settings and the app folder."""

import contextlib
import dataclasses
import functools
from collections.abc import AsyncIterator

import structlog

from junior import periodic_jobs
from junior.agent import app
from junior.agent.definition import Agent
from junior.agent.models import providers
from junior.agent.prompt import skills, system_prompt
from junior.automations.tasks import runs
from junior.plugins.catalogue import EMPTY, Catalogue
from junior.plugins.oauth import authorizations, revocation
from junior.review import approvals
from junior.settings import Settings
from junior.slack.client import Client
from junior.store.db.database import Database
from junior.store.edits import quote_backfill
from junior.store.retention import expiry
from junior.worker import toolbox
from junior.worker.drain import Drain
from junior.worker.feed import Feed
from junior.worker.scheduling import Worker
from junior.worker.titles import Titles

log = structlog.get_logger(__name__)

_TITLE_SECONDS = 2
_SCHEDULE_SECONDS = 0.5
_LAPSE_SECONDS = 1
_REVOCATION_SECONDS = 3
_RETENTION_SECONDS = 600


def load_agent(settings: Settings, catalogue: Catalogue) -> Agent:
    """Read the app folder and reach the models. For a local one, this downloads and loads it. Raises `SetupError`."""
    team = app.load()
    model = providers.connect(providers.chosen(settings), settings)
    fast, advisor, guardian = (
        providers.connect(name, settings) if name else None
        for name in (settings.ai_fast_model, settings.ai_advisor_model, settings.ai_guardian_model)
    )
    if providers.is_local(model):
        return Agent(model, fast, system_prompt.minimal(settings.junior_bot_name, team), {}, advisor)
    tools = {tool.name: tool for tool in team.tools}
    system = system_prompt.full(settings.junior_bot_name, team, skills.listing(catalogue.skills))
    return Agent(model, fast or model, system, tools, advisor, guardian, catalogue.skills)


@contextlib.asynccontextmanager
async def working(
    database: Database,
    settings: Settings,
    agent: Agent,
    feed: Feed,
    slack: Client | None = None,
    catalogue: Catalogue = EMPTY,
    *,
    only: str | None = None,
) -> AsyncIterator[Worker]:
    """Run a worker in the background; with `only`, for that Conversation and its children alone."""
    if not providers.is_local(agent.model):
        tools = toolbox.gather(database, settings, slack, agent.tools.values(), catalogue)
        agent = dataclasses.replace(agent, tools=tools)
    for name in settings.junior_tool_verdicts.keys() - {name.lower() for name in agent.tools}:
        log.warning("JUNIOR_TOOL_VERDICTS names a tool that this process does not have", tool=name)
    titles = Titles(database, agent.fast_model)
    worker = Worker(database, settings, Drain(database, settings, agent, feed, titles, slack), only)
    periodic = [
        (functools.partial(runs.start_due, database, set()), _SCHEDULE_SECONDS),
        (functools.partial(revocation.revoke_retired, database, settings, catalogue.plugins), _REVOCATION_SECONDS),
        (functools.partial(quote_backfill.run, database), _RETENTION_SECONDS),
        (functools.partial(expiry.run_if_due, database), _RETENTION_SECONDS),
    ]
    timed = [] if only else [periodic_jobs.repeat(chore, seconds) for chore, seconds in periodic]
    lapsing = periodic_jobs.repeat(functools.partial(approvals.expire, database, set()), _LAPSE_SECONDS)
    unused_links = periodic_jobs.repeat(functools.partial(authorizations.expire, database, set()), _LAPSE_SECONDS)
    try:
        async with worker.running(), periodic_jobs.running(*timed, lapsing, unused_links):
            yield worker
    finally:
        await titles.finish(_TITLE_SECONDS)
