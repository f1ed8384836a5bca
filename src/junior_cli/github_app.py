"""`junior github manifest`: has a browser register the App at GitHub, and writes its credentials to `.env`."""

import asyncio
import contextlib
import html
import json
import logging
import os
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path

from litestar import Litestar, MediaType, Response, get

from junior import settings
from junior.errors import SetupError
from junior.github import client, manifest, payloads
from junior.github.client import Client, GithubError, TransientError
from junior.observability import logs
from junior.settings import Settings
from junior.text import plain_files
from junior_api import server
from junior_api.bodies import AnyRequest

_ENV, _KEY_FOLDER = Path(".env"), Path(".junior")
_POLL_PAUSES = 3
_FORM = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Create the GitHub App</title>
<form method="post" action="{action}"><input type="hidden" name="manifest" value="{manifest}">
<p>GitHub shows the App next, and lets you change its name.</p><button>Continue to GitHub</button></form></html>"""


def run(url: str | None, organization: str | None, port: int, *, as_json: bool) -> None:
    configured = settings.load()
    logs.configure(logging.WARNING)
    written = manifest.write(configured.junior_bot_name, url or configured.junior_base_url)
    action = manifest.form_url(client.api_root(configured.github_api_url), organization)
    if as_json or not sys.stdout.isatty():
        print(json.dumps(written, indent=2))
        return
    if configured.github_app_id:
        raise SetupError("GITHUB_APP_ID is set, so there is an App already. `junior check` says what it lacks.")
    _append_to_env({})  # GitHub gives the credentials once, so a folder that takes no file must fail first
    try:
        asyncio.run(_create(configured, written, action, port))
    except GithubError as error:
        raise SetupError(f"{error}. What .env holds is kept: run `junior check`.") from None


async def _create(configured: Settings, written: Mapping[str, object], action: str, port: int) -> None:
    created: asyncio.Future[payloads.NewApp] = asyncio.get_running_loop().create_future()
    state = secrets.token_urlsafe(24)

    @get(f"/{state}")
    async def show_form() -> Response[str]:
        whole = json.dumps({**written, "redirect_url": f"{server.url(listener)}/{state}/created"})
        page = _FORM.format(action=html.escape(f"{action}?state={state}"), manifest=html.escape(whole))
        return Response(page, media_type=MediaType.HTML, headers={"Referrer-Policy": "no-referrer"})

    @get(f"/{state}/created")
    async def finish(request: AnyRequest) -> Response[str]:
        try:
            app = await manifest.convert(_client(configured, "", ""), request.query_params.get("code", ""))
        except GithubError as error:
            return Response(f"{error}. Reload this page to try again.", status_code=502)
        _save(configured, app)
        created.set_result(app)
        return Response("", status_code=303, headers={"Location": _install_url(configured, app)})

    with server.listen("127.0.0.1", port) as listener:
        async with server.serving(Litestar([show_form, finish], openapi_config=None, logging_config=None), listener):
            print(
                f"To create the App, open this link. Ctrl-C gives up.\n\n{server.url(listener)}/{state}\n", flush=True
            )
            app = await created
    github = _client(configured, str(app.id), app.pem)
    if secret := configured.github_webhook_secret:  # other webhooks use it, so the App must too
        async with github.writing():
            await github.write("PATCH", "app/hook/config", body={"secret": secret})
    print(
        f"The App is made, and .env has its settings. Now install it:\n\n{_install_url(configured, app)}\n", flush=True
    )
    installation = await _installed(github)
    _append_to_env({"GITHUB_INSTALLATION_ID": str(installation.id)})
    print(f"It is installed, and people mention it as @{app.slug}. Restart Junior, and run: junior check")


async def _installed(github: Client) -> payloads.Installation:
    while True:
        with contextlib.suppress(TransientError):
            for installation in await github.get(list[payloads.Installation], "app/installations"):
                return installation
        await asyncio.sleep(_POLL_PAUSES * github.retry_seconds)


def _save(configured: Settings, app: payloads.NewApp) -> None:
    key = (_KEY_FOLDER / f"github-app-{app.id}.pem").absolute()
    with open(key, "w", opener=_private) as file:
        file.write(app.pem)
    made = {"GITHUB_APP_ID": str(app.id), "GITHUB_APP_PRIVATE_KEY": str(key)}
    made |= {"GITHUB_CLIENT_ID": app.client_id, "GITHUB_CLIENT_SECRET": app.client_secret}
    _append_to_env(made | ({} if configured.github_webhook_secret else {"GITHUB_WEBHOOK_SECRET": app.webhook_secret}))


def _append_to_env(values: Mapping[str, str]) -> None:
    """The file is written whole, since it may not have been in UTF-8. Of two lines with one name, the last counts."""
    try:
        _KEY_FOLDER.mkdir(exist_ok=True)
        lines = plain_files.read(_ENV).splitlines() if _ENV.is_file() else []
        lines += [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in values.items()]
        with open(_ENV, "w", encoding="utf-8", opener=_private) as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise SetupError(f"{error.filename} cannot be written: {error.strerror}") from None


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _client(configured: Settings, app_id: str, private_key: str) -> Client:
    seconds = configured.junior_http_seconds
    return Client(configured.github_api_url, app_id, private_key, seconds, configured.junior_retry_seconds)


def _install_url(configured: Settings, app: payloads.App) -> str:
    site = client.site_of(client.api_root(configured.github_api_url))
    return f"{app.html_url or f'{site}/apps/{app.slug}'}/installations/new"
