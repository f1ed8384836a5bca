import contextlib

import pytest

from tests.api.dashboard import visitors
from tests.mcp_server.clients import Editor


@pytest.fixture
def email():
    return visitors.new_email()


@pytest.fixture
def visitor(shared, email):
    """That person's browser, logged in."""
    with contextlib.closing(visitors.logged_in(shared.deployment, shared.server, email)) as browser:
        yield browser


@pytest.fixture
def editor(shared, email):
    """That person's MCP client, with an API token."""
    return Editor(shared.server.url, shared.deployment.token(email))
