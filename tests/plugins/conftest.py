"""The fixtures of the tests of sign-ins."""

import pytest

from junior.testing.deployment import Deployment
from junior.testing.oauth import FakeOauth
from tests.plugins.connecting import Person, set_up


@pytest.fixture(scope="module")
def oauth_server():
    with FakeOauth() as server:
        yield server


@pytest.fixture
def oauth(oauth_server):
    oauth_server.reset()
    yield oauth_server
    oauth_server.verify()


@pytest.fixture(scope="module")
def served(model_server, slack_server, oauth_server, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("connections"), model_server.settings | slack_server.settings) as junior:
        yield set_up(junior, oauth_server), junior.serve()
        assert "Traceback" not in junior.logs


@pytest.fixture
def person(served, oauth, model, slack):
    model.otherwise = "Done."
    slack.webhook = f"{served[1].url}/api/webhooks/slack"
    yield lambda name=None: Person(*served, oauth, model, name)
    print(served[0].logs[-3000:])


@pytest.fixture
def member(person, slack):
    """Someone new in Slack, and the same person on the web."""
    web = person()
    return slack.workspace.add_user(web.name, f"{web.name}@example.com"), web
