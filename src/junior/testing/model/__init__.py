"""A strict, scripted Chat Completions server.

with FakeModel() as model:
    model.script(Call("lookUp", {"id": 7}), "It shipped.")
    ...  # run Junior with `model.settings`
    model.verify()
"""

from junior.testing.model.replies import Call, Cut, Error, Hold, Reply, Say
from junior.testing.model.request import Request
from junior.testing.model.server import FakeModel

__all__ = ["Call", "Cut", "Error", "FakeModel", "Hold", "Reply", "Request", "Say"]
