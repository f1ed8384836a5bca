"""The processes that scenarios share."""

from collections.abc import Callable

from junior.testing.client import Client
from junior.testing.deployment import Deployment
from junior.testing.processes import Process
from junior.testing.scenarios.entries import CLI, Entry


class Stage:
    """A server. When the terminal is under test it has no worker, so that `junior chat` must do its own work."""

    def __init__(self, deployment: Deployment, entry: Entry) -> None:
        self.deployment = deployment
        self._server_works = entry != CLI
        self._server = deployment.serve() if self._server_works else deployment.serve("--no-worker")
        self._worker: Process | None = None

    def client(self, actor: str | None) -> Client:
        """Signed in as that person; for nobody, as an admin."""
        return self.deployment.client(self._server, f"{actor or 'the-admin'}@example.com", admin=actor is None)

    def need_worker(self) -> None:
        """For work that did not come through `junior chat`, or that has lost its own."""
        if not self._server_works and not self._worker:
            self._worker = self.deployment.worker()

    def dismiss_worker(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker = None

    def restart(self, stop: Callable[[Process], object], meanwhile: Callable[[], object]) -> None:
        if working := self._server if self._server_works else self._worker:
            stop(working)
        self._worker = None
        meanwhile()
        if self._server_works:
            self._server = self.deployment.serve()
