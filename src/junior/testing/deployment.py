"""One Junior: a working folder, a database, settings, and the processes that run on them."""

import functools
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from junior.contract import ChatResult, wire
from junior.store.db import Database, Session
from junior.store.github import accounts
from junior.store.people import people, tokens
from junior.testing.client import Client
from junior.testing.github import User
from junior.testing.processes import Process, Server

__all__ = ["Deployment", "Process", "Server", "Shared"]

P = TypeVar("P", bound=Process)

_TEST_SETTINGS = {
    "JUNIOR_RETRY_SECONDS": "0.01",
    "JUNIOR_RATE_LIMIT": "0",
    "JUNIOR_SLACK_TIER_SHARE": "1000",
    "JUNIOR_PROGRESS_SECONDS": "3600",
}
"""The last keeps a slow machine from adding a status line to the posts that a test expects."""


class Deployment:
    """Starts `junior` commands, and kills them on exit. A keyword argument in capitals is one process's setting."""

    def __init__(self, folder: Path, settings: Mapping[str, str], database_url: str | None = None) -> None:
        """Without `database_url`, Junior's default holds: a SQLite file in `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.database_url = database_url or f"sqlite:///{folder / '.junior/junior.db'}"
        self.settings = _TEST_SETTINGS | dict(settings) | ({"DATABASE_URL": database_url} if database_url else {})
        self.processes: list[Process] = []
        self.connect: Callable[[str, str], Client] = Client
        self._tokens: dict[tuple[str, bool], str] = {}
        self._clients: dict[tuple[str, str], Client] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def logs(self) -> str:
        return "\n".join(process.log for process in self.processes)

    @functools.cached_property
    def database(self) -> Database:
        """Junior's store, for what no entry point can set up or show: `database.transact(lambda session: ...)`."""
        return self._stack.enter_context(Database.open(self.database_url))

    def write(self, path: str, text: str) -> None:
        """Write a file of the working folder, such as `app/tools/clock.py`."""
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", newline="")

    def start(self, *arguments: str, stdin: str | bytes = b"", **settings: str) -> Process:
        """Start a `junior` command."""
        return self._track(Process(arguments, self.folder, self.settings | settings, stdin))

    def run(self, *arguments: str, stdin: str | bytes = b"", **settings: str) -> Process:
        """Run a `junior` command to its end, whatever its exit code."""
        return self.start(*arguments, stdin=stdin, **settings).wait()

    def serve(self, *arguments: str, **settings: str) -> Server:
        """Start `junior serve` on a free port, and wait until it listens."""
        server = self._track(Server(["serve", "--port", "0", *arguments], self.folder, self.settings | settings))
        server.wait_for_log("Junior is listening on")
        return server

    def worker(self, **settings: str) -> Process:
        """Start `junior worker`, and wait until it runs."""
        worker = self.start("worker", stdin=b"", **settings)
        worker.wait_for_log("Junior's worker is running")
        return worker

    def chat(self, text: str, conversation_id: str | None = None, **settings: str) -> ChatResult:
        """Run one Turn in the terminal."""
        continuing = ["--conversation", conversation_id] if conversation_id else []
        chat = self.run("chat", "--json", "-p", "-", *continuing, stdin=text, **settings)
        if not chat.stdout:
            raise AssertionError(chat.log)
        return wire.loads(ChatResult, chat.stdout)

    def token(self, email: str, *, admin: bool = False) -> str:
        """That person's API token, made on first use."""
        if (email, admin) not in self._tokens:
            self._tokens[email, admin] = self.database.transact(
                lambda session: tokens.create(session, email, admin=admin)
            )
        return self._tokens[email, admin]

    def link_to_github(self, email: str, user: User) -> None:
        """Link that person to an account of the fake GitHub, as `junior people link` does."""

        def link(session: Session) -> None:
            accounts.link(session, people.with_email(session, email).person_id, user.id, user.login, None)

        self.database.transact(link)

    def forget_tokens(self, email: str) -> None:
        """Have `token` make new ones, for a person whose tokens Junior has revoked."""
        self._tokens = {key: token for key, token in self._tokens.items() if key[0] != email}

    def client(self, server: Server, email: str = "pat@example.com", *, admin: bool = False) -> Client:
        """A client of `server`, logged in as that person."""
        key = (server.url, self.token(email, admin=admin))
        if key not in self._clients:
            self._clients[key] = self.connect(*key)
            self._stack.callback(self._clients[key].close)
        return self._clients[key]

    def _track(self, process: P) -> P:
        self.processes.append(process)
        self._stack.callback(process.kill)
        return process


@dataclass(frozen=True)
class Shared:
    """A deployment with a running server, which several tests use in turn."""

    deployment: Deployment
    server: Server

    def client(self, email: str = "pat@example.com", *, admin: bool = False) -> Client:
        return self.deployment.client(self.server, email, admin=admin)
