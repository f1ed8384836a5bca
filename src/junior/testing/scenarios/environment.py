"""The processes that scenarios share."""

from collections.abc import Callable

from junior.store.db import rows
from junior.store.tables import GrantRow, MemoryRow, SignInRow
from junior.testing.client import Client
from junior.testing.deployment import Deployment
from junior.testing.processes import Process, Server
from junior.testing.scenarios.entries import CLI, SLACK_SOCKET, Entry
from junior.testing.slack import FakeSlack

ADMIN = "the-admin"


class Environment:
    """A deployment and its server. With the terminal under test it has no worker, so `junior chat` does the work."""

    def __init__(self, deployment: Deployment, entry: Entry, slack: FakeSlack) -> None:
        self.deployment, self.slack = deployment, slack
        self._through_socket = entry == SLACK_SOCKET
        self._server_works = entry != CLI
        self._server = self._serve()
        self._worker: Process | None = None

    def client(self, actor: str | None) -> Client:
        """A client that is logged in as that person, or for None as an admin."""
        return self.deployment.client(self._server, f"{actor or ADMIN}@example.com", admin=actor is None)

    def listen_to_slack(self) -> None:
        self.slack.webhook = None if self._through_socket else f"{self._server.url}/api/webhooks/slack"

    def forget_people(self) -> None:
        """Delete memories and connections, which outlast a Conversation and would reach the next scenario."""
        tables = (MemoryRow, GrantRow, SignInRow)
        self.deployment.database.transact(lambda session: [rows.delete_where(session, table) for table in tables])

    def check_alive(self) -> None:
        """Fail if a process has exited, so that nobody waits for work that will never be done."""
        for process in filter(None, [self._server, self._worker]):
            assert process.returncode is None, f"`{process.name}` has exited"

    def ensure_worker(self) -> None:
        """Start a worker if none runs, for work that did not come through `junior chat`, or whose chat died."""
        if not self._server_works and not self._worker:
            self._worker = self.deployment.worker()

    def stop_worker(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker = None

    def restart(self, stop: Callable[[Process], object], meanwhile: Callable[[], object]) -> None:
        if working := self._server if self._server_works else self._worker:
            stop(working)
        self._worker = None
        meanwhile()
        if self._server_works:
            self._server = self._serve()
            self.listen_to_slack()

    def _serve(self) -> Server:
        opened = self.slack.sockets.opened
        server = self.deployment.serve() if self._server_works else self.deployment.serve("--no-worker")
        if self._through_socket:
            self.slack.wait_for_socket(opened + 1)
        return server
