"""A Turn's objects are freed when it ends. In a cycle they would wait for a full collection, thousands of Turns on."""

import json

from junior.testing.model import Call

TOOLS = """
import gc
from junior import tool

@tool(read_only=True)
def garbage() -> list[str]:
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    return sorted({f"{type(each).__module__}.{type(each).__name__}" for each in gc.garbage})
"""


def test_a_turn_makes_no_reference_cycle_of_its_own(sqlite_deployment, model):
    sqlite_deployment.write("app/tools/garbage.py", TOOLS)
    pat = sqlite_deployment.client(sqlite_deployment.serve())

    for _ in range(2):
        model.script(Call("garbage"), "Done.")
        pat.ask(pat.create(), "Look.")

    kinds = json.loads(model.requests[-1].results[-1])
    in_litestars_request = ["junior.contract.records.TokenRecord", "junior.store.access.callers.Caller"]
    assert [kind for kind in kinds if kind.startswith("junior")] == in_litestars_request
