"""The tools of tasks and of Watches, on one database and with one way to check a Destination."""

from dataclasses import dataclass

from junior.agent.tools import Tool
from junior.automations import task_tools, watch_tools
from junior.automations.places import Aim, Confirm
from junior.settings import Settings
from junior.store.database import Database


@dataclass(frozen=True)
class Tools:
    database: Database
    settings: Settings
    aim: Aim
    confirm: Confirm

    def for_watches(self) -> list[Tool]:
        return watch_tools.Tools(self.database, self.aim).every()

    def for_tasks(self) -> list[Tool]:
        return task_tools.Tools(self.database, self.settings, self.aim, self.confirm).every()
