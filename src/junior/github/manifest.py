"""The GitHub App that Junior needs, as a manifest, and the exchange by which GitHub hands over its credentials."""

import re
from urllib.parse import quote

import httpx2

from junior.automations.webhooks import github as webhooks
from junior.errors import SetupError
from junior.github import client, linking, payloads
from junior.github.inbound import events
from junior.security import addresses

WEBHOOK_PATH = "/api/webhooks/github"

NEEDED_PERMISSIONS = {"metadata": "read", "issues": "write", "pull_requests": "write"}
PERMISSIONS = NEEDED_PERMISSIONS | {"contents": "write", "checks": "read", "actions": "read"}
"""The others are for the `github` plugin, and for Events."""
EVENTS = sorted({*events.HEARD, *webhooks.ACTIONS})

_MAX_NAME = 34


def write(name: str, url: str | None) -> dict[str, object]:
    """Raises `SetupError`. `url` is Junior's public address."""
    base = _base_url(url)
    return {
        "name": name.strip()[:_MAX_NAME],
        "description": "A team's AI agent. Mention it in an issue or a pull request.",
        "url": base,
        "public": False,
        "hook_attributes": {"url": f"{base}{WEBHOOK_PATH}", "active": True},
        "callback_urls": [f"{base}{linking.CALLBACK}"],
        "default_permissions": PERMISSIONS,
        "default_events": EVENTS,
    }


def form_url(root: httpx2.URL, organization: str | None) -> str:
    """Where a browser posts the manifest."""
    if organization and not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", organization):
        raise SetupError("--organization: expected its name on GitHub, such as acme")
    return f"{client.site_of(root)}{f'/organizations/{organization}' if organization else ''}/settings/apps/new"


async def convert(github: client.Client, code: str) -> payloads.NewApp:
    """Raises `GithubError`. A code works once, within an hour."""
    url = github.root.join(f"app-manifests/{quote(code, safe='')}/conversions")
    return await github.as_is(payloads.NewApp, httpx2.Request("POST", url))


def lacking(wanted: dict[str, str], granted: dict[str, str]) -> list[str]:
    return [f"{name}: {level}" for name, level in wanted.items() if granted.get(name) not in (level, "write", "admin")]


def _base_url(url: str | None) -> str:
    advice = "Give Junior's public address, such as https://junior.example.com, with --url or JUNIOR_BASE_URL"
    try:
        parsed = httpx2.URL((url or "").strip())
    except httpx2.InvalidURL:
        raise SetupError(f"{advice}.") from None
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query or parsed.fragment:
        raise SetupError(f"{advice}.")
    if addresses.is_loopback(parsed.host):
        raise SetupError(f"GitHub cannot send webhooks to {parsed.host}. {advice}.")
    return str(parsed).rstrip("/").removesuffix(WEBHOOK_PATH)
