"""What a scenario keeps waiting: model requests, and tools that call `probe.hold`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from junior.testing import probe, waiting
from junior.testing.model import Hold, Reply


class Holds:
    def __init__(self, folder: Path, replies: Iterable[Reply]) -> None:
        self._folder = folder
        self._scripted = [reply for reply in replies if isinstance(reply, Hold)]

    def count(self) -> int:
        return len(self._requests()) + len(probe.held(self._folder))

    def release(self) -> None:
        requests = self._requests()
        for conversation_id in probe.held(self._folder):
            probe.release(self._folder, conversation_id)
        for hold in requests:
            hold.release()

    @contextmanager
    def dropped(self) -> Iterator[None]:
        """Demand that the block makes Junior give up all that is held now."""
        requests = self._requests()
        yield
        waiting.until(lambda: all(hold.abandoned.is_set() for hold in requests), "the model request to be dropped")
        waiting.until(lambda: not probe.held(self._folder), "the tool to be stopped")

    def _requests(self) -> list[Hold]:
        reached = (hold for hold in self._scripted if hold.reached.is_set())
        return [hold for hold in reached if not hold.released.done() and not hold.abandoned.is_set()]
