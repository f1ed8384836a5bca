"""The grid of scenario by place by entry point by database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from junior.contract import Scenario, ScenarioPlace, ScenarioTable
from junior.testing.scenarios import entries, tables, ways

DatabaseKind = Literal["sqlite", "postgres", "deployment"]
DATABASES: tuple[DatabaseKind, ...] = ("sqlite", "postgres")
"""The scratch databases. With `--url`, the deployment has its own."""


@dataclass(frozen=True)
class Row:
    """One scenario, at one place, on one database."""

    path: Path
    table: ScenarioTable
    scenario: Scenario
    place: ScenarioPlace | None
    variant: ways.Variant | None
    database: DatabaseKind

    @property
    def name(self) -> str:
        return f"{self.scenario.name} ({label})" if (label := self.place or self.variant) else self.scenario.name


@dataclass(frozen=True)
class Cell(Row):
    """A row, through one entry point."""

    entry: entries.Entry
    way: ways.Way | None = None
    """With `through`, the way for which `scenario` has been rewritten."""
    asker: str | None = None
    """With `through`, whom the work is for."""

    @property
    def github_place(self) -> ScenarioPlace | None:
        """Where it is on GitHub, if it is there."""
        if self.place in entries.GITHUB_PLACES:
            return self.place
        inputs = entries.inputs_of(self.scenario, self.entry)
        return "issue" if any(each.entry == entries.GITHUB_COMMENT for each in inputs) else None

    def __str__(self) -> str:
        where = ", ".join(filter(None, [self.place, self.variant, self.entry.name, self.database]))
        return f"{self.path.stem}: {self.scenario.name} ({where})"


def key(row: Row, entry: entries.Entry) -> tuple[object, ...]:
    """Names one square of the grid."""
    return row.path, row.name, row.database, entry


def setup(cell: Cell) -> tuple[object, ...]:
    """A cell's set-up, as a key. Cells with the same one can share processes."""
    app, settings = (sorted((part or {}).items()) for part in (cell.table.app, cell.table.settings))
    way_in = cell.entry == entries.CLI, cell.entry == entries.SLACK_SOCKET, bool(cell.github_place)
    return cell.database, str(cell.path.parent) if cell.table.app is None else "", app, settings, *way_in


def rows_of(paths: Iterable[Path | str], databases: Sequence[DatabaseKind] = DATABASES) -> list[Row]:
    """Read the rows of these tables, or folders of tables. Raises `TableError`."""
    return [
        Row(path, table, scenario, place, variant, database)
        for path in tables.find(map(Path, paths))
        for table in [tables.load(path)]
        for database in databases
        for scenario in table.scenarios
        for place in _places(scenario)
        for variant in dict.fromkeys(way.variant for way in ways.of(scenario)) or [None]
    ]


def across(rows: Iterable[Row], through: Sequence[entries.Entry] = entries.ENTRIES) -> list[Cell]:
    """Every cell that applies, with those that can share processes side by side."""
    return sorted(filter(None, (_cell(row, entry) for row in rows for entry in through)), key=setup)


def cells_of(paths: Iterable[Path | str], databases: Sequence[DatabaseKind] = DATABASES) -> list[Cell]:
    return across(rows_of(paths, databases))


def _cell(row: Row, entry: entries.Entry) -> Cell | None:
    if not row.scenario.through:
        return Cell(**vars(row), entry=entry) if entries.carries(entry, row.scenario) else None
    for way in ways.of(row.scenario):
        if (way.variant, way.entry) == (row.variant, entry):
            own = replace(row, scenario=ways.rewritten(row.scenario, way))
            return Cell(**vars(own), entry=entry, way=way, asker=ways.asker(row.scenario, way))
    return None


def _places(scenario: Scenario) -> Iterable[ScenarioPlace | None]:
    return dict.fromkeys(scenario.given.places) if scenario.given and scenario.given.places else [None]
