import functools
from contextlib import ExitStack

import pytest

from tests.github import office as offices


@pytest.fixture(scope="module")
def office_on(request, model_server, github_server, tmp_path_factory):
    """A module's tests share a Junior on each database, with the module's `APP` files."""
    with ExitStack() as stack:

        @functools.cache
        def start(postgres):
            url, files = postgres.database() if postgres else None, getattr(request.module, "APP", None)
            folder = tmp_path_factory.mktemp("github")
            return stack.enter_context(offices.running(folder, model_server, github_server, url, files))

        yield start


@pytest.fixture
def database_kind():
    """A test whose SQL differs from the others' names both databases."""
    return "sqlite"


@pytest.fixture
def office(request, office_on, database_kind, model, github):
    junior = office_on(request.getfixturevalue("postgres") if database_kind == "postgres" else None).listen()
    seen = len(junior.server.stderr)
    yield junior
    print(log := junior.server.stderr[seen:])
    junior.settle()
    assert "Traceback" not in log


@pytest.fixture
def own(sqlite_deployment, model, github):
    """A Junior that is not started yet."""
    return offices.Office(sqlite_deployment, github, model)
