"""The tools that a worker's Runs have: Junior's own, as far as they are set up, and the app's."""

from collections.abc import Iterable

from junior.agent.prompt import skills
from junior.agent.tool import Tool
from junior.automations import tools as automation_tools
from junior.automations.children import tools
from junior.plugins import credentials
from junior.plugins.catalogue import EMPTY, Catalogue
from junior.plugins.oauth.grants import Grants
from junior.review import tools as review_tools
from junior.settings import Settings
from junior.slack import tools as slack_tools
from junior.slack.client import Client
from junior.slack.destinations import Places
from junior.slack.members.directory import Directory
from junior.store.db.database import Database
from junior.tools.files import tools as sandbox_tools
from junior.tools.http import tools as http_request
from junior.tools.memory import tools as memory_tools
from junior.tools.turn import clock, handoff, silence
from junior.tools.web import tools as web


def gather(
    database: Database, settings: Settings, slack: Client | None, apps: Iterable[Tool], catalogue: Catalogue = EMPTY
) -> dict[str, Tool]:
    """An app's tool replaces Junior's of the same name, so that a release which adds one breaks no app."""
    places = Places(slack, database)
    grants = Grants(database, settings)
    automations = automation_tools.Tools(database, settings, places.aim, places.confirm)
    own = [*clock.tools(settings), silence.stay_silent, *tools.TOOLS, *review_tools.TOOLS, *automations.for_watches()]
    own += [*web.tools(database, settings), *memory_tools.Tools(database).every()]
    own += skills.tools(catalogue.skills)
    own += http_request.tools(catalogue.plugins, grants, settings)
    for plugin in catalogue.plugins.values():
        credentials.register_secrets(plugin)
    if any(plugin.mcp for plugin in catalogue.plugins.values()):
        from junior.tools.mcp import tools as mcp_tools  # the SDK is slow to import

        own += mcp_tools.Tools(catalogue.plugins, grants, settings).every()
    own += sandbox_tools.Tools(database, settings, catalogue.skills).every()
    if settings.ai_advisor_model:
        own.append(handoff.hand_off)
    if slack:
        own += [*automations.for_tasks(), *slack_tools.Tools(slack, places, Directory(slack)).every()]
    return {tool.name: tool for tool in [*own, *apps]}
