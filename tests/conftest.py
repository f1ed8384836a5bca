"""Fixtures for every test. Under xdist, each worker has its own PostgreSQL, fake model and shared servers.

Take `shared` where you can, since a Junior process is slow to start. Take `deployment` to crash one or set one up.
Both run a test on each database. To run on one: `@pytest.mark.parametrize("database_kind", ["sqlite"])`.
"""

import gc
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from junior.slack import manifest
from junior.store.db.database import Database
from junior.testing import postgres as postgresql
from junior.testing.deployment import Deployment
from junior.testing.model import FakeModel
from junior.testing.needs import needs
from junior.testing.processes import Server
from junior.testing.slack import FakeSlack
from tests.support.terminal import Terminal

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
gc.set_threshold(20_000)  # as the `junior` command does


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every library again, for half a second


@pytest.fixture(scope="session")
def postgres():
    """Shared, so do not stop it."""
    needs(postgresql.binaries(), postgresql.INSTALL)
    with postgresql.Postgres() as server:
        yield server


@pytest.fixture
def own_postgres():
    """For a test that stops and starts it."""
    needs(postgresql.binaries(), postgresql.INSTALL)
    with postgresql.Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_kind(request):
    return request.param


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "junior.db"
    Database.open(f"sqlite:///{path}").close()
    return path


@pytest.fixture
def database_url(request, database_kind, tmp_path):
    """A new database that is ready for Junior."""
    if database_kind == "sqlite":
        yield f"sqlite:///{shutil.copy(request.getfixturevalue('sqlite_template'), tmp_path)}"
        return
    server = request.getfixturevalue("postgres")
    url = server.database()
    yield url
    server.drop(url)


@pytest.fixture(scope="session")
def model_server():
    with FakeModel() as server:
        yield server


@pytest.fixture
def model(model_server):
    """The fake model, with an empty script. A malformed or unscripted request fails the test."""
    model_server.reset()
    yield model_server
    try:
        model_server.verify()
    finally:
        model_server.reset()


@pytest.fixture(scope="session")
def slack_server():
    with FakeSlack() as server:
        yield server


@pytest.fixture
def slack(slack_server):
    """The fake Slack, with a new workspace. A call that breaks Slack's rules fails the test."""
    slack_server.reset()
    yield slack_server
    try:
        slack_server.verify()
    finally:
        slack_server.reset()


@pytest.fixture
def deployment(model, database_url, tmp_path):
    """A Junior of this test's own, with no process started yet."""
    with Deployment(tmp_path / "junior", model.settings, database_url) as junior:
        yield junior
        print(junior.logs)


@pytest.fixture
def sqlite_deployment(model, tmp_path):
    """The same, on the default database alone."""
    with Deployment(tmp_path / "junior", model.settings) as junior:
        yield junior
        print(junior.logs)


@dataclass(frozen=True)
class Shared:
    deployment: Deployment
    server: Server

    def client(self, email="pat@example.com", *, admin=False):
        return self.deployment.client(self.server, email, admin=admin)


@pytest.fixture(scope="session")
def shared_servers(model_server, tmp_path_factory):
    """Gives the server of one kind of database, started on first use."""
    running = {}
    with ExitStack() as stack:

        def on(kind, postgres):
            if kind not in running:
                folder = tmp_path_factory.mktemp(f"shared-{kind}")
                junior = stack.enter_context(
                    Deployment(folder, model_server.settings, postgres and postgres.database())
                )
                running[kind] = Shared(junior, junior.serve())
            return running[kind]

        yield on


@pytest.fixture
def shared(request, shared_servers, database_kind, model):
    """A running `junior serve` that other tests use too. Let your Turns end before your test does."""
    junior = shared_servers(database_kind, request.getfixturevalue("postgres") if database_kind == "postgres" else None)
    seen = len(junior.server.stderr)
    yield junior
    print(junior.server.stderr[seen:])


@pytest.fixture
def chat(sqlite_deployment):
    opened = []

    def start(*arguments):
        opened.append(Terminal(sqlite_deployment, arguments))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.close()


@pytest.fixture
def scoped(slack):
    """The fake Slack with just the scopes of the manifest, so a call that needs another fails its test."""
    slack.api.scopes = set(manifest.SCOPES)
    yield slack
    assert slack.api.scopes != set(manifest.SCOPES) or "missing_scope" not in slack.api.errors


@pytest.fixture
def channel(slack):
    return slack.workspace.add_channel()
