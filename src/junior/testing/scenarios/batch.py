"""Runs many cells at once, each lane with a runner of its own."""

import collections
import itertools
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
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
    groups = sorted((collections.deque(group) for _, group in itertools.groupby(cells, key=setup)), key=len)
    untouched, lock = list(groups), threading.Lock()
    results: dict[int, Result] = {}

    def deal() -> Iterator[Cell]:
        """One lane's cells. It keeps its set-up while it can, then takes a new one, then joins the longest."""
        group = None
        while True:
            with lock:
                group = group or (untouched.pop() if untouched else max(groups, key=len))
                if not group:
                    return
                cell = group.popleft()
            yield cell

    def work() -> None:
        with make_runner() as runner:
            for cell in deal():
                results[id(cell)] = result = _attempt(runner, cell)
                on_result(result)

    with ThreadPoolExecutor(lanes) as pool:
        try:
            for lane in [pool.submit(work) for _ in range(min(lanes, len(cells)))]:
                lane.result()
        finally:
            with lock:  # after Ctrl-C, each lane ends its cell and stops its processes
                for group in groups:
                    group.clear()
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
