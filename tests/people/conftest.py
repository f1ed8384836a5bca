"""One Junior for each module, in the fake Slack and with plugins to connect. Each test brings its own people."""

import functools
from contextlib import ExitStack

import pytest

from junior.testing.deployment import Deployment
from junior.testing.oauth import FakeOauth
from tests.people.staff import DEPLOY, SETTINGS, Member
from tests.plugins.connecting import set_up
from tests.support.team import Junior


@pytest.fixture(scope="session")
def oauth_server():
    with FakeOauth() as server:
        yield server


@pytest.fixture(scope="module")
def servers(model_server, slack_server, oauth_server, tmp_path_factory):
    """Gives the Junior on that PostgreSQL, or with None the one on SQLite."""

    @functools.cache
    def serve(postgres):
        url = postgres and postgres.empty_database()
        deployment = stack.enter_context(
            Deployment(tmp_path_factory.mktemp("people"), model_server.settings | SETTINGS, url)
        )
        set_up(deployment, oauth_server).write("app/tools/deploy.py", DEPLOY)
        if url:
            deployment.run("upgrade")
        return Junior(deployment, model_server, slack_server).serve()

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def oauth(oauth_server):
    oauth_server.reset()
    yield oauth_server
    oauth_server.verify()


@pytest.fixture
def junior(request, servers, database_kind, model, slack):
    served = servers(request.getfixturevalue("postgres") if database_kind == "postgres" else None)
    model.otherwise = "Done."
    served.hear_slack()
    yield served
    served.settle()
    assert "Traceback" not in served.server.log


@pytest.fixture
def member(junior, oauth, channel):
    """Gives someone new, who is in `channel`."""
    return lambda: Member(junior, oauth, channel)
