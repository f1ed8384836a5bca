"""Every scenario of scenarios/, through each entry point that can carry it, on each database."""

from pathlib import Path
from typing import get_args

import pytest
import yaml

from codegen import schemas
from junior.contract import Rule, Source
from junior.testing import scenarios
from junior.testing.scenarios import entries, tables, ways
from junior.testing.scenarios.cells import DATABASES
from tests.contract import planted_faults

ROOT = Path(__file__).parents[2]
TABLES = sorted(tables.find([ROOT / "scenarios"]))
ROWS = set(range(1, 16))
GRID = scenarios.cells_of(TABLES)
SQUARES = {(cell.path, cell.name, cell.entry.name) for cell in GRID}
SAME_SQL = {
    "slack-socket": "slack-webhook",
    "cli": "http",
    "dashboard": "http",
    "mcp": "http",
    "github-webhook": "events-api",
    "sentry-webhook": "events-api",
}
"""Entry points that store an input as another does, so that the Turn which follows runs the same statements."""


def adds_sql(cell):
    """Whether a cell is worth running on PostgreSQL too. Of the policy's tables, a Watch's Turn needs the most SQL."""
    if cell.path.parent.name == "policy":
        return cell.variant == "watch"
    if cell.entry == entries.CLI and ROWS.intersection(cell.scenario.covers):  # its Source is a kind of its own
        return True
    if cell.entry == entries.GITHUB_COMMENT and cell.place == "pull-request":  # stored as an issue is
        return False
    return (cell.path, cell.name, SAME_SQL.get(cell.entry.name)) not in SQUARES


CELLS = [cell for cell in GRID if cell.database == "sqlite" or adds_sql(cell)]

KINDS = {get_args(source.model_fields["kind"].annotation)[0] for source in get_args(get_args(Source.__value__)[0])}


@pytest.fixture(scope="module")
def runner(request):
    with scenarios.Runner(lambda: request.getfixturevalue("postgres")) as runner:
        yield runner


@pytest.mark.parametrize("cell", CELLS, ids=str)
def test_scenario(runner, cell):
    runner.run(cell)


def test_the_tables_fit_their_schema():
    validator = schemas.validator(schemas.load(ROOT / "schemas"), "ScenarioTable")
    for path in TABLES:
        validator.validate(yaml.load(path.read_bytes(), yaml.CSafeLoader))


def test_each_scenario_cites_a_requirement_and_each_requirement_has_a_scenario():
    assert [cell.scenario.name for cell in CELLS if not cell.scenario.covers] == []
    assert {cited for cell in CELLS for cited in cell.scenario.covers} == ROWS | set(get_args(Rule.__value__))


def runs_of(cell):
    """Each list of Runs that a cell expects, as their kinds of Source."""
    then = cell.scenario.then
    for runs in filter(None, [then.runs, then.child and then.child.runs]):
        yield [(cell.way or cell.entry).source if run.source == "entry" else run.source for run in runs]


def test_each_source_kind_and_each_entry_point_has_a_scenario():
    assert {kind for cell in CELLS for kinds in runs_of(cell) for kind in kinds} == KINDS
    assert {cell.entry for cell in CELLS} >= set(entries.ENTRIES)


@pytest.mark.parametrize("rule", ["policy", "approval", "budget", "audit", "retention", "prompt-parts"])
def test_each_rule_of_the_policy_is_held_on_every_way_in(rule):
    assert {cell.way for cell in CELLS if cell.way and rule in cell.scenario.covers} == set(ways.WAYS)


def test_each_fault_can_still_be_planted_and_its_scenario_is_there():
    for fault in planted_faults.FAULTS:
        compile(planted_faults.planted(fault), fault.module, "exec")
        assert (fault.scenario, fault.entry) in {(cell.name, cell.entry.name) for cell in CELLS}


@pytest.mark.parametrize("database", DATABASES)
def test_the_grid_has_no_hole(database):
    cells = [cell for cell in CELLS if cell.database == database]

    def covering(*cited):
        return [cell for cell in cells if set(cited) <= set(cell.scenario.covers)]

    assert [row for row in ROWS if not covering(row)] == []
    for interruption in ("pause", "crash"):
        resumed = {kind for cell in covering(10, interruption) for kinds in runs_of(cell) for kind in kinds[1:]}
        assert resumed == KINDS
    for row, wakes in {5: {"resource_event"}, 6: {"scheduled_task", "event_task", "plugin_dispatch"}}.items():
        for place in ("thread", "channel"):
            there = [cell for cell in covering(row, 9) if cell.place == place]
            assert wakes <= {kind for cell in there for kinds in runs_of(cell) for kind in kinds}
    assert {cell.place for cell in covering(14)} >= {None, "thread", "issue"}
    assert {cell.github_place for cell in covering(15)} >= {"issue", "review-thread"}
    assert [cited for cited in [(4,), (5,), (7,), (10, "pause"), (10, "crash")] if not covering(15, *cited)] == []
