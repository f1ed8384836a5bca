"""Where a fake keeps a request waiting, until the test lets it go on."""

import asyncio
import threading
from concurrent.futures import Future

from junior.testing import waiting


class Gate:
    def __init__(self) -> None:
        self.reached = threading.Event()
        self.abandoned = threading.Event()
        """Set if the client hangs up while it waits."""
        self.released: Future[None] = Future()

    def wait(self) -> None:
        """Wait until a request is being held."""
        waiting.until(self.reached.is_set, "the request that is to be held")

    def release(self) -> None:
        if not self.released.done():
            self.released.set_result(None)


async def wait_at(gate: Gate) -> None:
    gate.reached.set()
    try:
        await asyncio.shield(asyncio.wrap_future(gate.released))
    except asyncio.CancelledError:
        gate.abandoned.set()
        raise
