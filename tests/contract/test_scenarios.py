"""Every scenario of scenarios/, through each entry point that can carry it, on each database."""

from pathlib import Path
from typing import get_args

import pytest
import yaml

from codegen import schemas
from junior.contract import Rule
from junior.testing import scenarios

ROOT = Path(__file__).parents[2]
TABLES = sorted(ROOT.glob("scenarios/*.yaml"))
CELLS = scenarios.cells_of(TABLES)

ROWS = {1, 2, 3, 4, 8, 10, 11, 13}
"""The rows of the matrix whose inputs have an entry point."""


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
        validator.validate(yaml.safe_load(path.read_bytes()))


def test_each_scenario_cites_a_requirement_and_each_requirement_has_a_scenario():
    assert [cell.scenario.name for cell in CELLS if not cell.scenario.covers] == []
    assert {cited for cell in CELLS for cited in cell.scenario.covers} == ROWS | set(get_args(Rule.__value__))
