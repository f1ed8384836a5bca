"""The TypeScript client as its users get it, and `connect`, which runs a test on each client."""

import functools
import shutil
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from junior.testing.needs import needs
from tests.clients import drivers
from tests.clients.programs import ROOT, run


@pytest.fixture
def database_kind():
    """A client cannot tell the databases apart."""
    return "sqlite"


@pytest.fixture(scope="session")
def npm_package(tmp_path_factory):
    """A copy of the package, built."""
    needs(shutil.which("npm"), "Node.js and npm")
    package = tmp_path_factory.mktemp("npm") / "package"
    shutil.copytree(ROOT / "clients/typescript", package, ignore=shutil.ignore_patterns("node_modules", "dist"))
    run(package, "npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
    run(package, "npm", "pack")
    return package


@pytest.fixture(scope="session")
def npm_project(npm_package, tmp_path_factory):
    """A project that has installed the packed client, and nothing else."""
    project = tmp_path_factory.mktemp("npm-project")
    (project / "package.json").write_text('{"type": "module"}')
    run(project, "npm", "install", "--offline", "--no-audit", "--no-fund", *npm_package.glob("*.tgz"))
    return project


@pytest.fixture(scope="session")
def node(npm_project):
    bridge = shutil.copy(Path(__file__).with_name("bridge.mjs"), npm_project)
    with subprocess.Popen(["node", bridge], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        yield process
        process.kill()


@pytest.fixture(scope="session")
def driver_of(request):
    def driver(kind):
        if kind == "typescript":
            return functools.partial(drivers.TypeScript, request.getfixturevalue("node"))
        return {"python": drivers.Sync, "python-async": drivers.Async}[kind]

    return driver


@pytest.fixture(params=["python", "python-async", "typescript"])
def connect(request, driver_of):
    """`connect(url, token)` gives a function that calls the client's methods by name."""
    with ExitStack() as stack:
        yield lambda url, token: stack.enter_context(closing(driver_of(request.param)(url, token)))
