"""The tools that a worker's Runs have: Junior's own, as far as they are set up, and the app's."""

import functools

from junior.agent.definition import Agent
from junior.agent.embeddings.embedder import Embedder
from junior.agent.tool import Tool
from junior.automations.children import tools as child_tools
from junior.automations.tasks import tools as task_tools
from junior.automations.watches import pull_requests
from junior.automations.watches import tools as watch_tools
from junior.documents import reading
from junior.plugins.catalogue import Catalogue
from junior.plugins.oauth.grants import Grants
from junior.review import tools as review_tools
from junior.sandbox.sandbox import Sandboxes
from junior.settings import Settings
from junior.slack import tools as slack_tools
from junior.slack.client import Client
from junior.slack.tools import audiences
from junior.store.db import Database
from junior.tools import skills
from junior.tools.files import commands
from junior.tools.files import tools as file_tools
from junior.tools.http import tools as http_tools
from junior.tools.mcp.pool import Pool
from junior.tools.memory import tools as memory_tools
from junior.tools.past import tools as past_tools
from junior.tools.turn import clock, handoff, silence
from junior.tools.web import search as web_search
from junior.tools.web import tools as web_tools
from junior.worker import file_readings
from junior.worker.places import Places


def gather(
    database: Database,
    settings: Settings,
    slack: Client | None,
    agent: Agent,
    catalogue: Catalogue,
    grants: Grants,
    sandboxes: Sandboxes,
    mcp_pool: Pool,
    embedder: Embedder,
) -> dict[str, Tool]:
    """Every tool by name. An app's tool replaces Junior's of the same name, so that a new built-in breaks no app."""
    places = Places(slack, database, settings)
    own = [
        *clock.tools(settings),
        *silence.tools(),
        *child_tools.tools(sandboxes, settings),
        *review_tools.tools(),
        *watch_tools.tools(database, places.resolve),
        *web_tools.tools(database, sandboxes, settings),
        *web_search.tools(filter(None, [agent.fast_model, agent.model]), settings),
        *memory_tools.tools(database, embedder, settings.junior_tool_verdicts),
        *past_tools.tools(
            database, settings, audiences.facts(slack, database, places.slack.membership) if slack else None
        ),
        *skills.tools(database, catalogue),
        *http_tools.tools(
            database, catalogue.plugins, grants, sandboxes, settings, functools.partial(pull_requests.watch, settings)
        ),
    ]
    if any(plugin.mcp for plugin in catalogue.plugins.values()):
        from junior.tools.mcp import tools as mcp_tools  # the SDK is slow to import
        from junior.tools.mcp.runner import Runner

        own += mcp_tools.tools(Runner(catalogue.plugins, database, mcp_pool, grants, sandboxes, settings), settings)
    own += [*commands.tools(sandboxes, settings), *file_tools.tools(sandboxes, settings)]
    if settings.ai_advisor_model:
        own += handoff.tools()
    if places.has_provider:
        own += task_tools.tools(database, settings, places.resolve, places.slack.confirm)
    if slack:
        read_stored = functools.partial(file_readings.read, database, settings, reading.PAGE_CHARACTERS, of_input=False)
        own += slack_tools.tools(slack, database, places.slack, read_stored, settings)
    return {tool.name: tool for tool in [*own, *agent.tools.values()]}
