"""Puts a worker together from the settings and the app folder."""

import contextlib
from collections.abc import AsyncIterator

from pydantic_ai.models import Model

from junior.agent import app, clock, models, prompt
from junior.agent.loop import Agent
from junior.errors import SetupError
from junior.settings import Settings
from junior.slack.client import Client
from junior.store.database import Database
from junior.worker.drain import Drain
from junior.worker.feed import Feed
from junior.worker.scheduling import Worker
from junior.worker.titles import Titles

_TITLE_SECONDS = 2


def load_agent(settings: Settings) -> Agent:
    """Read the app folder and reach the model. For a local model, this downloads and loads it. Raises `SetupError`."""
    team = app.load()
    tools = {tool.name: tool for tool in [clock.current_time]}
    for tool in team.tools:
        if tools.setdefault(tool.name, tool) is not tool:
            raise SetupError(f"{app.FOLDER}/tools: Junior has its own tool named {tool.name}, so choose another name")
    model = models.connect(models.chosen(settings), settings)
    if models.is_local(model):
        return Agent(model, _fast_model(settings, None), prompt.minimal_system(settings.junior_bot_name, team), {})
    return Agent(model, _fast_model(settings, model), prompt.system(settings.junior_bot_name, team), tools)


@contextlib.asynccontextmanager
async def working(
    database: Database,
    settings: Settings,
    agent: Agent,
    feed: Feed,
    slack: Client | None = None,
    *,
    only: str | None = None,
) -> AsyncIterator[Worker]:
    """Run a worker in the background; with `only`, for that Conversation and its children alone."""
    titles = Titles(database, agent.fast_model)
    try:
        async with Worker(
            database, settings, Drain(database, settings, agent, feed, titles, slack), only
        ).running() as worker:
            yield worker
    finally:
        await titles.finish(_TITLE_SECONDS)


def _fast_model(settings: Settings, default: Model | None) -> Model | None:
    return models.connect(settings.ai_fast_model, settings) if settings.ai_fast_model else default
