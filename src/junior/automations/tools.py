"""The tools of tasks and of Watches, on one database and with one way to check a Destination."""

from dataclasses import dataclass

from junior.agent.tool import Tool
from junior.automations.destinations import ConfirmMembers, ResolveDestination
from junior.automations.tasks import tools
from junior.automations.watches import tools as watch_tools
from junior.settings import Settings
from junior.store.db.database import Database


@dataclass(frozen=True)
class Tools:
    database: Database
    settings: Settings
    aim: ResolveDestination
    confirm: ConfirmMembers

    def for_watches(self) -> list[Tool]:
        return watch_tools.Tools(self.database, self.aim).every()

    def for_tasks(self) -> list[Tool]:
        return tools.Tools(self.database, self.settings, self.aim, self.confirm).every()
