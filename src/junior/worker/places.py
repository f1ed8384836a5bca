"""Has each Destination checked by its provider."""

from junior.automations.destinations import Place
from junior.contract import Destination, GithubDestination, SlackDestination
from junior.github import client as github_client
from junior.github import destinations as github
from junior.settings import Settings
from junior.slack import destinations as slack
from junior.slack.client import Client
from junior.store.access import Caller
from junior.store.db import Database


class Places:
    """Each method raises `Invalid`, `Forbidden`, or its provider's `TransientError`."""

    def __init__(self, slack_client: Client | None, database: Database, settings: Settings) -> None:
        self.slack = slack.Places(slack_client, database)
        self.has_provider = bool(slack_client or github_client.of(settings))
        self._database, self._settings = database, settings

    async def resolve(self, caller: Caller, target: Destination | str) -> Place:
        """Check a Destination, or a place by its name, id or link, for a task or a Watch."""
        match github.parse(target) or target if isinstance(target, str) else target:
            case str() | SlackDestination() as in_slack:
                return await self.slack.resolve(caller, in_slack)
            case GithubDestination() as issue:
                return await github.resolve(self._settings, self._database, caller, issue)

    async def find(self, caller: Caller, target: Destination) -> Place:
        """`resolve` without its check of the caller, for a dispatch. It only posts, so its sender need not be there."""
        match target.provider:
            case "slack":
                return await self.slack.find(caller, target)
            case "github":
                return await github.find(self._settings, target)
