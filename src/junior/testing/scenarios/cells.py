"""The grid of scenario by place by entry point by database."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from junior.contract import Scenario, ScenarioPlace, ScenarioTable
from junior.testing.scenarios import entries, tables

DatabaseKind = Literal["sqlite", "postgres"]
DATABASES: tuple[DatabaseKind, ...] = get_args(DatabaseKind)


@dataclass(frozen=True)
class Cell:
    path: Path
    table: ScenarioTable
    scenario: Scenario
    place: ScenarioPlace | None
    entry: entries.Entry
    database: DatabaseKind

    def __str__(self) -> str:
        where = ", ".join(filter(None, [self.place, self.entry.name, self.database]))
        return f"{self.path.stem}: {self.scenario.name} ({where})"

    @property
    def setup(self) -> tuple[object, ...]:
        """Cells with the same set-up can share processes."""
        app, settings = (sorted((part or {}).items()) for part in (self.table.app, self.table.settings))
        return self.database, app, settings, self.entry == entries.CLI, self.entry == entries.SLACK_SOCKET


def cells_of(paths: Iterable[Path]) -> list[Cell]:
    """Every cell that applies, with those that can share processes side by side. Raises `TableError`."""
    cells = [
        Cell(path, table, scenario, place, entry, database)
        for path in paths
        for table in [tables.load(path)]
        for scenario in table.scenarios
        for place in _places(scenario)
        for entry in entries.ENTRIES
        if entries.carries(entry, scenario)
        for database in DATABASES
        # The two ways in from Slack differ in no SQL.
        if (entry, database) != (entries.SLACK_SOCKET, "postgres")
    ]
    return sorted(cells, key=lambda cell: cell.setup)


def _places(scenario: Scenario) -> Iterable[ScenarioPlace | None]:
    return dict.fromkeys(scenario.given.places) if scenario.given and scenario.given.places else [None]
