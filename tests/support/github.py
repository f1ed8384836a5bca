"""A strict fake of github.com and api.github.com, for the real git and gh. A client reaches it as its HTTPS proxy.

The other `github_*` files hold its data and its two APIs. Every repository is private, and every token may do anything.
"""

import asyncio
import base64
import secrets
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from yarl import URL

from junior.testing import loopback
from tests.plugins.fake_github import APP_ID, INSTALLATION_ID, PERSONAL_TOKEN
from tests.plugins.rest_api import Refusal
from tests.support import github_graphql
from tests.support.github_repository import GIT_ENVIRONMENT, OWNER, Repository
from tests.support.github_rest import Rest
from tests.support.tls_proxy import TlsProxy

SITE, API = "github.com", "api.github.com"
# Without these, gh also asks for new releases, and reports its use.
QUIET_GH = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"}


@dataclass(frozen=True)
class Request:
    method: str
    host: str
    path: str
    authorization: str | None
    body: bytes


class GitHub(loopback.Fake):
    """`violations` has what departs from GitHub's reference, or from the part of it that is here. A 401 is not one."""

    name, token = "GitHub", PERSONAL_TOKEN

    def __init__(self):
        self.requests, self._repositories = [], {}
        self._rest = Rest(self._repositories)
        self.violations = self._rest.faults
        self.installation_tokens = self._rest.tokens
        """Those that the App was given. Remove one, and it has expired."""

    def __enter__(self):
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="junior-github-")))
            self._proxy = TlsProxy([SITE, API], self._folder)
            self._port = URL(stack.enter_context(loopback.serving(self._app()))).port
            self.url, self.refused = self._proxy.url, self._proxy.refused
            self._stack = stack.pop_all()
        return self

    @property
    def settings(self):
        return {
            "HTTPS_PROXY": self.url,
            "SSL_CERT_FILE": str(self._proxy.authority),
            "GITHUB_APP_ID": APP_ID,
            "GITHUB_APP_PRIVATE_KEY": self._rest.private_key,
            "GITHUB_INSTALLATION_ID": INSTALLATION_ID,
        }

    def repository(self, files, name=None):
        """The "owner/name" of a new repository, with `files` on `main`. No files leave it empty."""
        name = f"{OWNER}/{name or f'shop-{secrets.token_hex(4)}'}"
        self._repositories[name] = Repository(name, self._folder / f"{name}.git")
        if files:
            self.commit(name, "main", files)
        return name

    def commit(self, name, branch, files):
        """Add or replace files on a branch, which starts from `main` if it is new. Return the commit's hash."""
        return self._repositories[name].commit(branch, files)

    def add_issue(self, name, title, body="", labels=()):
        return self._repositories[name].open_issue(title, body, labels)

    def add_pull(self, name, title, head, draft=False):
        return self._repositories[name].open_pull(title, head, "main", draft=draft)

    def branches(self, name):
        return self._repositories[name].branches()

    def issues(self, name):
        return self._repositories[name].issues

    def pulls(self, name):
        return self._repositories[name].pulls

    def _app(self):
        site, api = web.Application(), web.Application()
        site.router.add_get("/{owner}/{repo}/{service:info/refs}", self._git)
        site.router.add_post("/{owner}/{repo}/{service:git-(upload|receive)-pack}", self._git)
        api.add_routes([web.post("/graphql", self._graphql), *self._rest.routes()])
        app = web.Application(middlewares=[self._record], client_max_size=1 << 28)
        app.add_domain(SITE, site)
        app.add_domain(API, api)
        app.cleanup_ctx.append(self._proxying)
        return app

    async def _proxying(self, _):
        async with self._proxy.serving(lambda: self._port):
            yield

    @web.middleware
    async def _record(self, request, handler):
        authorization = request.headers.get("Authorization")
        self.requests.append(Request(request.method, request.host, request.path, authorization, await request.read()))
        return await handler(request)

    async def _graphql(self, request):
        try:
            self._rest.admit(request)
            body = await request.json()
        except Refusal as refusal:
            return web.json_response({"message": refusal.message}, status=refusal.status)
        except ValueError:
            self.violations.append("A GraphQL request is not JSON")
            return web.json_response({"message": "Problems parsing JSON"}, status=400)
        return web.json_response(github_graphql.answer(self._repositories, body, self.violations))

    async def _git(self, request):
        if not self._rest.is_valid(basic_password(request)):
            challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'}
            return web.Response(status=401, text="Invalid username or token.", headers=challenge)
        name = "{owner}/{repo}".format_map(request.match_info).lower().removesuffix(".git")
        if name not in self._repositories:
            return web.Response(status=404, text="Repository not found.")
        if request.method == "GET" and "service" not in request.query:
            return web.Response(status=403, text="Please upgrade your git client.")
        return await answer_git(request, self._folder, name, request.match_info["service"])


async def answer_git(request, folder, name, service):
    """Serve one request of git's from the bare repository `name` in that folder."""
    # aiohttp has undone any chunking and gzip.
    body = await request.read()
    variables = GIT_ENVIRONMENT | {
        "GIT_PROJECT_ROOT": str(folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "REMOTE_USER": "git",
        "REQUEST_METHOD": request.method,
        "PATH_INFO": f"/{name}.git/{service}",
        "QUERY_STRING": request.query_string,
        "CONTENT_TYPE": request.content_type,
        "CONTENT_LENGTH": str(len(body)),
    }
    done = await asyncio.to_thread(
        subprocess.run, ["git", "http-backend"], env=variables, input=body, capture_output=True
    )
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)


def basic_password(request):
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    try:
        return scheme.lower() == "basic" and base64.b64decode(encoded, validate=True).decode().partition(":")[2]
    except ValueError:
        return None
