"""Runs many cells at once, each lane with a runner of its own."""

import collections
import itertools
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass

from junior.testing.scenarios.cells import Cell, setup
from junior.testing.scenarios.remote import Remote
from junior.testing.scenarios.runner import Runner


@dataclass(frozen=True)
class Result:
    cell: Cell
    seconds: float
    failure: str | None


def run(
    cells: Sequence[Cell],
    make_runner: Callable[[], AbstractContextManager[Runner | Remote]],
    lanes: int,
    on_result: Callable[[Result], object],
) -> list[Result]:
    """Run the cells, and give results in their order. Threads will do, since the work is in Junior's processes."""
    queue = _Queue(cells)
    results: dict[int, Result] = {}

    def work() -> None:
        with make_runner() as runner:
            cell = None
            while cell := queue.take(cell):
                results[id(cell)] = result = _attempt(runner, cell)
                on_result(result)

    with ThreadPoolExecutor(lanes) as pool:
        try:
            for lane in [pool.submit(work) for _ in range(min(lanes, len(cells)))]:
                lane.result()
        finally:
            queue.clear()  # after Ctrl-C, each lane ends its cell and stops its processes
    return [results[id(cell)] for cell in cells]


def _attempt(runner: Runner | Remote, cell: Cell) -> Result:
    start, failure = time.monotonic(), None
    try:
        runner.run(cell)
    except AssertionError as error:
        failure = str(error) or traceback.format_exc()
    except Exception:  # such as a connection that a dying server dropped: the other cells still count
        failure = traceback.format_exc()
    return Result(cell, time.monotonic() - start, failure)


class _Queue:
    """Deals cells to lanes. A lane keeps its set-up while it can, then takes a new one, then joins the longest."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._lock = threading.Lock()
        groups = itertools.groupby(cells, key=setup)
        self._untouched = sorted((collections.deque(group) for _, group in groups), key=len)
        self._begun: list[collections.deque[Cell]] = []

    def take(self, last: Cell | None) -> Cell | None:
        with self._lock:
            for group in self._begun:
                if group and last and setup(group[0]) == setup(last):
                    return group.popleft()
            if self._untouched:
                self._begun.append(self._untouched.pop())
                return self._begun[-1].popleft()
            longest = max(self._begun, key=len, default=None)
            return longest.popleft() if longest else None

    def clear(self) -> None:
        with self._lock:
            self._untouched, self._begun = [], []
