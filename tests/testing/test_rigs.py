"""The fake GitHub refuses what GitHub refuses, so a test that passes against it proves something."""

import ssl

import httpx2
import pytest

from tests.support.github import GitHub


@pytest.fixture
def github():
    with GitHub() as fake:
        yield fake


@pytest.fixture
def client(github):
    trust = ssl.create_default_context(cafile=github.settings["SSL_CERT_FILE"])
    with httpx2.Client(proxy=github.settings["HTTPS_PROXY"], verify=trust, trust_env=False) as proxied:
        yield proxied


def test_github_takes_only_a_valid_token_in_the_form_of_each_host(github, client):
    name = github.repository({"README.md": "A shop"})
    api, git = (
        f"https://api.github.com/repos/{name}",
        f"https://github.com/{name}.git/info/refs?service=git-upload-pack",
    )
    bearer = {"Authorization": f"Bearer {github.token}"}

    assert client.get(api, headers=bearer).status_code == 200
    assert client.get(api, headers={"Authorization": "Bearer placeholder"}).status_code == 401
    assert client.get(git, auth=("x-access-token", github.token)).status_code == 200
    assert client.get(git, auth=("x-access-token", "placeholder")).status_code == 401
    assert client.get(git, headers=bearer).status_code == 401


def test_github_refuses_an_unknown_graphql_field(github, client):
    def ask(query):
        bearer = {"Authorization": f"Bearer {github.token}"}
        return client.post("https://api.github.com/graphql", json={"query": query}, headers=bearer).json()

    assert ask("{ viewer { login } }") == {"data": {"viewer": {"login": "pat"}}}
    assert ask("{ viewer { login shoeSize } }").keys() == {"errors"}
    with pytest.raises(AssertionError, match="shoeSize"):
        github.verify()
