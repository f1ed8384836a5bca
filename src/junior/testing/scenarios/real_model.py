"""Which scenarios mean something with a real model, and what they expect of it."""

import dataclasses

from junior.contract import ScenarioExpectation, WholeReply
from junior.testing.scenarios import script
from junior.testing.scenarios.cells import Cell


def applies(cell: Cell) -> bool:
    """Whether a real model can run a cell. `realModel` vouches that the inputs lead it to the scripted calls."""
    scenario = cell.scenario
    if scenario.real_model is not None:
        return scenario.real_model
    calls = any(isinstance(reply, WholeReply) and reply.calls for reply in scenario.model or [])
    return not calls and not script.what_needs_the_fake(scenario)


def adapted(cell: Cell) -> Cell:
    """The cell without its script. A reply that is expected just as it was scripted may now be any text."""
    replies = [*(cell.scenario.model or []), *(cell.scenario.child_model or [])]
    said = {reply.say for reply in replies if isinstance(reply, WholeReply) and reply.say}

    def loosen(value: object) -> object:
        if isinstance(value, list):
            return [loosen(item) for item in value]
        if not isinstance(value, dict):
            return value
        loose = {key: inner if key == "arguments" else loosen(inner) for key, inner in value.items()}
        return loose | {"text": "..."} if value.get("text") in said and value.get("role") != "user" else loose

    then = ScenarioExpectation.model_validate(loosen(cell.scenario.then.model_dump(mode="json", exclude_none=True)))
    scenario = cell.scenario.model_copy(update={"model": None, "child_model": None, "then": then})
    return dataclasses.replace(cell, scenario=scenario)
