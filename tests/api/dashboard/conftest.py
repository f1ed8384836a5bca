"""The browser's fixtures. Most tests of a page need only HTTP, which is far quicker.

page = browser.open(f"{shared.server.url}/review", shared.client().token)
accessible(page)
"""

import asyncio
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from junior.testing.needs import needs
from tests.api.dashboard import browsing

AXE = "axe-core@4.14.1"
# No name resolves, so neither a page nor Chromium itself can leave this machine.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="session")
def chromium():
    """One for each worker, with the event loop that drives it."""
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium")
    needs(program, "Chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=[LOOPBACK_ONLY])
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)  # fixtures that are set up before `browser` may need `asyncio.run`
        yield launched, loop
        asyncio._set_running_loop(loop)
        launched.close()


@pytest.fixture
def browser(chromium):
    """A console error, or a request to another origin, fails the test."""
    launched, loop = chromium
    asyncio._set_running_loop(loop)
    watched = browsing.Browsing(launched)
    with ThreadPoolExecutor(1) as aside, pytest.MonkeyPatch.context() as patch:
        # Playwright's loop holds this thread, and `Database.transact` starts one of its own.
        patch.setattr(asyncio, "run", lambda main, run=asyncio.run: aside.submit(run, main).result())
        yield watched
    try:
        watched.close()
    finally:
        # Playwright leaves its loop marked as running, and `asyncio.run` would refuse to work in later tests.
        asyncio._set_running_loop(None)
    watched.verify()


@pytest.fixture(scope="session")
def accessible(tmp_path_factory):
    """`accessible(page)` fails on anything that axe-core calls serious, in light or dark."""
    needs(shutil.which("npm"), "Node.js and npm")
    folder = tmp_path_factory.mktemp("axe")
    quietly = ["--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", "--prefix", folder, *quietly, AXE], check=True)
    source = (folder / "node_modules/axe-core/axe.min.js").read_text("utf-8")
    return lambda page: browsing.audit(page, source)
