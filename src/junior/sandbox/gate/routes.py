"""Where the gate lets requests go: to the plugins' domains and, for reads, to package registries."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import httpx2

from junior.agent.tool import ToolError
from junior.contract import GithubAppCredentials, PluginManifest
from junior.plugins import domains
from junior.plugins.credentials import Credentials
from junior.plugins.oauth.grants import Grants
from junior.sandbox.gate.registries import Registry

_GIT_PATH = re.compile(r"(/[\w.-]+){2}/(info/refs|git-upload-pack|git-receive-pack)")
_GITHUB_DOWNLOADS = (".codeload.github.com", ".githubusercontent.com", ".blob.core.windows.net")


@dataclass(frozen=True)
class Route:
    root: httpx2.URL
    credentials: Credentials | None = None
    """Those of the plugin that it belongs to. Without a plugin, only reads pass."""
    authorization: str | None = field(default=None, repr=False)
    is_git_only: bool = False
    is_named: bool = True
    """Whether an operator has named the host, which may then have a private address."""


def gather(plugins: Mapping[str, PluginManifest], grants: Grants, registries: Iterable[Registry]) -> list[Route]:
    """Every route, the most specific first."""
    found = [Route(each.root, authorization=each.authorization) for each in registries]
    for plugin in plugins.values():
        with contextlib.suppress(ToolError):  # `junior check` says what it lacks
            found += _of_plugin(Credentials(plugin, grants))
    return sorted(found, key=lambda route: (-len(route.root.raw_path), route.credentials is None, route.is_git_only))


def find(routes: Sequence[Route], url: httpx2.URL) -> Route | None:
    is_git = _GIT_PATH.fullmatch(url.path) is not None
    return next(
        (each for each in routes if domains.covers([each.root], url) and (is_git or not each.is_git_only)), None
    )


def has_host(routes: Sequence[Route], url: httpx2.URL) -> bool:
    return any(domains.origin(route.root) == domains.origin(url) for route in routes)


def of_download(response: httpx2.Response, asked: httpx2.URL) -> Route | None:
    """The one file to which GitHub's API has redirected, such as an archive or the log of a check."""
    with contextlib.suppress(httpx2.InvalidURL):
        url = httpx2.URL(response.headers.get("location", ""))
        if asked.host == "api.github.com" and url.scheme == "https" and f".{url.host}".endswith(_GITHUB_DOWNLOADS):
            return Route(url.copy_with(raw_path=url.raw_path.partition(b"?")[0] + b"/"), is_named=False)
    return None


def github_site(plugin: PluginManifest, root: httpx2.URL) -> httpx2.URL | None:
    """Where the repositories are, if that root is the API of GitHub or of a GitHub Enterprise Server."""
    if root == "https://api.github.com/":
        return httpx2.URL("https://github.com/")
    is_server = isinstance(plugin.credentials, GithubAppCredentials) and root.path.startswith("/api/")
    return root.copy_with(path="/") if is_server else None


def _of_plugin(credentials: Credentials) -> Iterator[Route]:
    """Manifests name only GitHub's API, but git and `gh` need its site and its GraphQL endpoint too."""
    for root in domains.roots(credentials.plugin):
        yield Route(root, credentials)
        if site := github_site(credentials.plugin, root):
            yield Route(site, credentials, is_git_only=True)
            if site.host != "github.com":
                yield Route(site.join("api/graphql/"), credentials)
