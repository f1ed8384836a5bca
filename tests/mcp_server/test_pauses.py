"""Turns that pause for something that no MCP client can give. They need an app, so they share a server of their own."""

import pytest

from junior.testing.deployment import Deployment
from junior.testing.oauth import FakeOauth
from tests.mcp_server.clients import Editor, send
from tests.plugins.connecting import Person, set_up


@pytest.fixture(scope="module")
def served(model_server, tmp_path_factory):
    with FakeOauth() as oauth, Deployment(tmp_path_factory.mktemp("pauses"), model_server.settings) as junior:
        set_up(junior, oauth)
        yield junior, junior.serve(), oauth
        assert "Traceback" not in junior.logs


@pytest.fixture
def pat(served, model):
    model.otherwise = "Done."
    return Person(*served, model)


def test_a_read_only_token_does_not_prove_whose_a_sign_in_is(served, pat):
    token = pat.http.post("/api/tokens", json={"scopes": ["read"]}).json()["token"]
    reader = Editor(served[1].url, token)

    page = send("GET", reader.url + pat.callback(pat.begin().json()["url"]), headers=reader.headers)

    assert (page.status_code, pat.connected()) == (202, [])  # it is asked for the confirmation code, as anyone is
