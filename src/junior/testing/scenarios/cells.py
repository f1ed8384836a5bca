"""The grid of scenario by entry point by database."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from junior.contract import Scenario, ScenarioTable
from junior.testing.scenarios import entries, tables

DatabaseKind = Literal["sqlite", "postgres"]
DATABASES: tuple[DatabaseKind, ...] = get_args(DatabaseKind)


@dataclass(frozen=True)
class Cell:
    path: Path
    table: ScenarioTable
    scenario: Scenario
    entry: entries.Entry
    database: DatabaseKind

    def __str__(self) -> str:
        return f"{self.path.stem}: {self.scenario.name} ({self.entry.name}, {self.database})"

    @property
    def setup(self) -> tuple[object, ...]:
        """Cells with the same set-up can share processes."""
        app, settings = (sorted((part or {}).items()) for part in (self.table.app, self.table.settings))
        return self.database, app, settings, self.entry.name


def cells_of(paths: Iterable[Path]) -> list[Cell]:
    """Every cell that applies, with those that can share processes side by side. Raises `TableError`."""
    cells = [
        Cell(path, table, scenario, entry, database)
        for path in paths
        for table in [tables.load(path)]
        for scenario in table.scenarios
        for entry in entries.ENTRIES
        if entries.carries(entry, scenario)
        for database in DATABASES
        # The two ways in from Slack differ in no SQL.
        if (entry, database) != (entries.SLACK_SOCKET, "postgres")
    ]
    return sorted(cells, key=lambda cell: cell.setup)
