"""The pytest plugin: fixtures that give a test a Junior, its databases, and a fake model, Slack and GitHub.

pytest loads this module in every project that has Junior installed, so each fixture imports what it needs itself.
"""

from __future__ import annotations

import functools
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from junior.testing.needs import needs

if TYPE_CHECKING:
    from junior.testing.deployment import Deployment, Shared
    from junior.testing.github import FakeGitHub
    from junior.testing.model import FakeModel
    from junior.testing.postgres import Postgres
    from junior.testing.slack import FakeSlack


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    """A PostgreSQL server that tests share, so do not stop it."""
    with _new_postgres() as server:
        yield server


@pytest.fixture
def own_postgres() -> Iterator[Postgres]:
    """A PostgreSQL server that this test may stop and start."""
    with _new_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_kind(request: pytest.FixtureRequest) -> str:
    """Runs a test on each database. To run on one: `@pytest.mark.parametrize("database_kind", ["sqlite"])`."""
    return str(request.param)


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A migrated database file, to copy."""
    from junior.store.db import Database

    path = tmp_path_factory.mktemp("template") / "junior.db"
    Database.open(f"sqlite:///{path}").close()
    return path


@pytest.fixture
def database_url(request: pytest.FixtureRequest, database_kind: str, tmp_path: Path) -> Iterator[str]:
    """A new database that is ready for Junior."""
    if database_kind == "sqlite":
        yield f"sqlite:///{shutil.copy(request.getfixturevalue('sqlite_template'), tmp_path)}"
        return
    server: Postgres = request.getfixturevalue("postgres")
    url = server.database()
    yield url
    server.drop(url)


@pytest.fixture(scope="session")
def model_server() -> Iterator[FakeModel]:
    """The server behind `model`, for fixtures that outlast a test."""
    from junior.testing.model import FakeModel

    with FakeModel() as server:
        yield server


@pytest.fixture
def model(model_server: FakeModel) -> Iterator[FakeModel]:
    """The fake model, with an empty script. A malformed or unscripted request fails the test."""
    model_server.reset()
    yield model_server
    _verify_and_reset(model_server)


@pytest.fixture(scope="session")
def slack_server() -> Iterator[FakeSlack]:
    """The server behind `slack`, for fixtures that outlast a test."""
    from junior.testing.slack import FakeSlack

    with FakeSlack() as server:
        yield server


@pytest.fixture
def slack(slack_server: FakeSlack) -> Iterator[FakeSlack]:
    """The fake Slack, with a new workspace. A call that breaks Slack's rules fails the test."""
    slack_server.reset()
    yield slack_server
    _verify_and_reset(slack_server)


@pytest.fixture(scope="session")
def github_server() -> Iterator[FakeGitHub]:
    """The server behind `github`, for fixtures that outlast a test."""
    from junior.testing.github import FakeGitHub

    with FakeGitHub() as server:
        yield server


@pytest.fixture
def github(github_server: FakeGitHub) -> Iterator[FakeGitHub]:
    """The fake GitHub, with no repository yet. A call that breaks GitHub's rules fails the test."""
    github_server.reset()
    yield github_server
    _verify_and_reset(github_server)


@pytest.fixture
def deployment(model: FakeModel, database_url: str, tmp_path: Path) -> Iterator[Deployment]:
    """A Junior of this test's own, on each database, with no process started yet."""
    with _new_deployment(tmp_path / "junior", model, database_url) as junior:
        yield junior
        print(junior.logs)


@pytest.fixture
def sqlite_deployment(model: FakeModel, tmp_path: Path) -> Iterator[Deployment]:
    """Like `deployment`, on the default database alone."""
    with _new_deployment(tmp_path / "junior", model, None) as junior:
        yield junior
        print(junior.logs)


@pytest.fixture(scope="module")  # an idle server still polls, which over a long run costs more than starting anew
def shared_servers(
    model_server: FakeModel, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[[Postgres | None], Shared]]:
    """Gives the `junior serve` on that PostgreSQL, or else on SQLite, started on first use."""
    from junior.testing.deployment import Shared

    with ExitStack() as stack:

        @functools.cache
        def server_on(postgres: Postgres | None) -> Shared:
            url = postgres.database() if postgres else None
            junior = stack.enter_context(_new_deployment(tmp_path_factory.mktemp("shared"), model_server, url))
            return Shared(junior, junior.serve())

        yield server_on


@pytest.fixture
def shared(
    request: pytest.FixtureRequest,
    shared_servers: Callable[[Postgres | None], Shared],
    database_kind: str,
    model: FakeModel,
) -> Iterator[Shared]:
    """A running `junior serve` that the file's other tests use too. Let your Turns end before your test does."""
    junior = shared_servers(request.getfixturevalue("postgres") if database_kind == "postgres" else None)
    seen = len(junior.server.stderr)
    yield junior
    print(junior.server.stderr[seen:])


def _new_postgres() -> Postgres:
    from junior.testing.postgres import INSTALL, Postgres, binaries

    needs(binaries(), INSTALL)
    return Postgres()


def _new_deployment(folder: Path, model: FakeModel, database_url: str | None) -> Deployment:
    from junior.testing.deployment import Deployment

    return Deployment(folder, model.settings, database_url)


def _verify_and_reset(fake: FakeModel | FakeSlack | FakeGitHub) -> None:
    try:
        fake.verify()
    finally:
        fake.reset()
