"""Runs trials, several at once, each on a database of its own."""

import contextlib
import queue
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from junior.testing.deployment import Deployment
from junior.testing.postgres import Postgres
from tests.crashes import trials
from tests.crashes.faults import DATABASES


class Suite(contextlib.ExitStack):
    def __init__(self, folder, postgres):
        """`postgres` is never stopped: a trial that harms its server has one to itself."""
        super().__init__()
        self._folder, self._postgres = folder, postgres
        self._spares = queue.SimpleQueue()
        self._template = folder / "template.db"
        with Deployment(folder, {}, f"sqlite:///{self._template}") as junior:
            assert junior.run("upgrade").returncode == 0, junior.logs

    def points(self):
        """Those of a clean run, on each database."""
        with ThreadPoolExecutor() as pool:
            outcomes = dict(zip(DATABASES, pool.map(self.play, DATABASES), strict=True))
        for outcome in outcomes.values():
            assert not outcome.breaches, f"With no fault: {outcome.breaches}\n{outcome.logs}"
            kinds = {point.partition(":")[0] for point in outcome.points}
            assert kinds == {"commit", "model", "slack", "tool"}, f"app/tools/points.py sees only {kinds}"
        return {database: outcome.points for database, outcome in outcomes.items()}

    def run(self, faults, count, lanes, report):
        """Go on until `count` faults have struck, or there are no more. `report` is given each with its outcome."""
        lock, places = threading.Lock(), threading.Semaphore(count)

        def lane():
            while places.acquire(blocking=False):
                with lock:
                    fault = next(faults, None)
                if fault is None:
                    return
                outcome = self.play(fault.database, fault)
                with lock:
                    report(fault, outcome)
                if not outcome.struck:
                    places.release()

        with ThreadPoolExecutor(lanes) as pool:
            running = [pool.submit(lane) for _ in range(lanes)]
            try:
                for each in running:
                    each.result()
            finally:
                while places.acquire(blocking=False):  # so that Ctrl-C starts no more
                    pass

    def play(self, database, fault=None, planted=""):
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self._folder)))
            if database == "sqlite":
                url = f"sqlite:///{shutil.copy(self._template, folder / 'junior.db')}"
                return trials.play(folder, url, fault, planted=planted)
            server = (
                stack.enter_context(self._spare()) if fault and fault.kind in ("restart", "disk") else self._postgres
            )
            stack.callback(server.drop, url := server.database())
            return trials.play(folder, url, fault, server, planted)

    @contextlib.contextmanager
    def _spare(self):
        try:
            server = self._spares.get_nowait()
        except queue.Empty:
            server = self.enter_context(Postgres())
        yield server
        self._spares.put(server)
