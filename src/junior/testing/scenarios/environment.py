"""The processes that scenarios share."""

from collections.abc import Callable, Mapping, Sequence

from junior.store.budgets import subjects
from junior.store.conversations import conversations, turn_states
from junior.store.db import Session, rows
from junior.store.slack import inbox
from junior.store.tables import AlertRow, GrantRow, MemoryRow, SignInRow, SlackAlertPostRow, SpendRow
from junior.testing import waiting
from junior.testing.client import Client
from junior.testing.deployment import Deployment
from junior.testing.github import FakeGitHub
from junior.testing.processes import Process, Server
from junior.testing.scenarios import actors
from junior.testing.scenarios.entries import CLI, SLACK_SOCKET, Entry
from junior.testing.slack import FakeSlack, User

_DEPUTY = "the-deputy"
_OUTLASTING = (MemoryRow, GrantRow, SignInRow, SpendRow, SlackAlertPostRow, AlertRow)


class Environment:
    """A deployment and its server. With the terminal under test it has no worker, so `junior chat` does the work."""

    def __init__(self, deployment: Deployment, entry: Entry, slack: FakeSlack, github: FakeGitHub) -> None:
        self.deployment, self.slack, self.github = deployment, slack, github
        self._through_socket = entry == SLACK_SOCKET
        self._server_works = entry != CLI
        self._server = self._serve()
        self._worker: Process | None = None
        self.disabled: set[str] = set()
        self._group_ids: set[str] = set()

    def client(self, actor: str | None) -> Client:
        """A client that is logged in as that person, or for None as an admin."""
        actor = actors.name(actor or (_DEPUTY if actors.ADMIN in self.disabled else actors.ADMIN))
        return self.deployment.client(self._server, actors.address(actor), admin=actor in (actors.ADMIN, _DEPUTY))

    def disable(self, actor: str) -> None:
        self.client(actor)  # so that they exist, and have a token to try afterwards
        self.disabled.add(actors.name(actor))
        self._change_person(actor, {"disabled": True})

    def listen(self) -> None:
        """Have the fakes send their events to the server."""
        self.github.webhook = f"{self._server.url}/api/webhooks/github"
        self.slack.webhook = None if self._through_socket else f"{self._server.url}/api/webhooks/slack"

    def forget_people(self) -> None:
        """Delete what outlasts a Conversation and would reach the next scenario, such as memories and spend."""

        def forget(session: Session) -> None:
            for turn, _ in subjects.of_held(session):  # or it would go on, now that its budget has room
                conversations.lock(session, turn.conversation_id)
                turn_states.cancel(session, turn)
            for table in _OUTLASTING:
                rows.delete_where(session, table)

        self.deployment.database.transact(forget)
        for actor in self.disabled:
            self._change_person(actor, {"disabled": False})
            self.deployment.forget_tokens(actors.address(actor))
        self.disabled.clear()
        self.client(None)  # so that there is an admin to tell and to approve, whichever scenarios came before

    def set_user_groups(self, groups: Mapping[str, Sequence[User]]) -> None:
        """Tell Junior of this scenario's user groups, and that the last one's are empty, since it remembers them."""
        for group_id in sorted({*self._group_ids, *groups}):
            group = self.slack.workspace.add_group(group_id.lower(), id=group_id)
            self.slack.set_members(group, *groups.get(group_id, []))
            waiting.until(lambda: self.deployment.database.transact(inbox.is_empty), "a user group to be confirmed")
        self._group_ids = set(groups)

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
            self.listen()

    def _change_person(self, actor: str, change: dict[str, bool]) -> None:
        response = self.client(None).http.patch(f"/api/people/{actors.address(actor)}", json=change)
        assert response.is_success, f"The change to {actor} is refused: {response.text}"

    def _serve(self) -> Server:
        opened = self.slack.sockets.opened
        server = self.deployment.serve() if self._server_works else self.deployment.serve("--no-worker")
        if self._through_socket:
            self.slack.wait_for_socket(opened + 1)
        return server
