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


class Suite(contextlib.ExitStack):
    def __init__(self, folder, postgres):
        """`postgres` is never stopped: a trial that harms its server has one to itself."""
        super().__init__()
        self._folder, self._postgres = folder, postgres
        self._spares = queue.SimpleQueue()
        self._template = folder / "template.db"
        with Deployment(folder, {}, f"sqlite:///{self._template}") as junior:
            assert junior.run("upgrade").returncode == 0, junior.logs

    def points(self, settings):
        """Those of a clean run, for each pair of a way in and a database."""
        with ThreadPoolExecutor() as pool:
            outcomes = dict(zip(settings, pool.map(lambda setting: self.play(*setting), settings), strict=True))
        for (way, _), outcome in outcomes.items():
            assert not outcome.breaches, f"With no fault: {outcome.breaches}\n{outcome.logs}"
            kinds = {point.partition(":")[0] for point in outcome.points}
            assert kinds == {"commit", "model", "tool", way} - {"mcp"}, f"app/tools/points.py sees only {kinds}"
        return {setting: outcome.points for setting, outcome in outcomes.items()}

    def run(self, faults, count, lanes, report):
        """Go on until `count` faults have struck, or there are no more. `report` is given each with its outcome."""
        lock, places = threading.Lock(), threading.Semaphore(count)

        def lane():
            while places.acquire(blocking=False):
                with lock:
                    fault = next(faults, None)
                if fault is None:
                    return
                outcome = self.play(fault.way, fault.database, fault)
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

    def play(self, way, database, fault=None, planted=""):
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self._folder)))
            if database == "sqlite":
                url = f"sqlite:///{shutil.copy(self._template, folder / 'junior.db')}"
                return trials.play(folder, way, url, fault, planted=planted)
            server = (
                stack.enter_context(self._spare()) if fault and fault.kind in ("restart", "disk") else self._postgres
            )
            stack.callback(server.drop, url := server.database())
            return trials.play(folder, way, url, fault, server, planted)

    @contextlib.contextmanager
    def _spare(self):
        try:
            server = self._spares.get_nowait()
        except queue.Empty:
            server = self.enter_context(Postgres())
        yield server
        self._spares.put(server)
