"""The browser's checks can fail."""

import pytest
from aiohttp import web

from junior.testing import loopback
from tests.api.dashboard.browsing import Browsing

PAGE = '<html lang="en"><title>Bad</title><link rel="icon" href="data:,"><input><img alt="" src="{elsewhere}/pixel">'


def test_a_bad_page_fails_each_check(browser, chromium, accessible):
    with loopback.serving(web.Application()) as elsewhere:

        async def bad(_):
            policy = {"Content-Security-Policy": "default-src 'none'; img-src * data:"}
            return web.Response(text=PAGE.format(elsewhere=elsewhere), content_type="text/html", headers=policy)

        app = web.Application()
        app.add_routes([web.get("/", bad)])
        with loopback.serving(app) as url:
            watched = Browsing(chromium[0])
            with pytest.raises(AssertionError, match="label: <input>"):
                accessible(watched.open(url))
            watched.close()

    with pytest.raises(AssertionError, match="The console has errors"):
        watched.verify()
    watched.excuse("Failed to load resource")
    with pytest.raises(AssertionError, match="another origin"):
        watched.verify()
