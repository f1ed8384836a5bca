"""Tries the GitHub App: its key, its permissions and events, its webhook and its installations."""

import asyncio
from collections.abc import AsyncIterator

from junior.github import client, manifest, payloads
from junior.github.client import Client, GithubError
from junior.github.inbound import events
from junior.settings import Settings
from junior_cli.check.findings import Finding

_MEND = "in the App's settings on GitHub"


def app(settings: Settings) -> list[Finding]:
    if not (github := client.of(settings)):
        if settings.github_app_id or settings.github_app_private_key:
            return [Finding("warn", "To answer comments, Junior needs both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")]
        return [Finding("off", "Junior answers no comments. To set that up, run: junior github manifest")]

    async def collect() -> list[Finding]:
        return [finding async for finding in _findings(github, settings)]

    try:
        return asyncio.run(collect())
    except GithubError as error:
        return [Finding("FAIL", f"{error}.")]


async def _findings(github: Client, settings: Settings) -> AsyncIterator[Finding]:
    found = await github.app()
    installations = await github.get(list[payloads.Installation], "app/installations?per_page=100")
    if not (working := [each for each in installations if not each.suspended_at]):
        yield Finding("FAIL", f"The App {found.slug} is not installed anywhere. Install it {_MEND}.")
        return
    yield Finding("ok", f"The App @{found.slug} is installed for {', '.join(str(each.account) for each in working)}.")
    if not settings.github_webhook_secret:  # the App may be there for the plugin alone
        yield Finding("warn", "GITHUB_WEBHOOK_SECRET is not set, so Junior hears no comments.")
        return
    for each in working:
        if lacking := manifest.lacking(manifest.NEEDED_PERMISSIONS, each.permissions):
            yield Finding("FAIL", f"Grant {', '.join(lacking)} {_MEND}, and have {each.account} accept that.")
        elif lacking := manifest.lacking(manifest.PERMISSIONS, each.permissions):
            yield Finding("warn", f"To push fixes and read checks for {each.account}, it needs {', '.join(lacking)}.")
    if unheard := [name for name in events.HEARD if name not in found.events]:
        yield Finding("warn", f"Comments or their changes are missed. Subscribe to {', '.join(unheard)} {_MEND}.")
    else:
        yield await _webhook(github, settings)
    if not (settings.github_client_id and settings.github_client_secret):
        advice = "Set GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET, or run `junior people link` for each."
        yield Finding("warn", f"People cannot link their own GitHub accounts. {advice}")


async def _webhook(github: Client, settings: Settings) -> Finding:
    url = (await github.get(payloads.HookConfig, "app/hook/config")).url
    if settings.junior_base_url and url != (own := f"{settings.junior_base_url}{manifest.WEBHOOK_PATH}"):
        return Finding("warn", f"Its webhook goes to {url or 'nowhere'}, and Junior is at {own}.")
    match await github.get(list[payloads.HookDelivery], "app/hook/deliveries?per_page=1"):
        case [last] if last.status_code == 401:
            return Finding("FAIL", f"Junior refused its last webhook. Make GITHUB_WEBHOOK_SECRET the secret {_MEND}.")
        case [last] if not last.is_acknowledged:
            return Finding("warn", f"Its last webhook did not get through to {url}. Is `junior serve` running there?")
        case [_]:
            return Finding("ok", "Its last webhook was acknowledged.")
        case _:
            return Finding("ok", f"Its webhook goes to {url}, and nothing has been sent yet.")
