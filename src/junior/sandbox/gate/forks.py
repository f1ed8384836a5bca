"""What commands may reach in a pull request from a fork, whose author can make them do anything."""

import httpx2

from junior import locations
from junior.sandbox.gate.judge import FORK, Judge
from junior.sandbox.gate.proxy import Refusal
from junior.sandbox.gate.routes import Route
from junior.store.access import public


async def needs_token(route: Route, judge: Judge, url: httpx2.URL) -> bool:
    """Whether a request fetches the private repository itself, which whoever forked it can read already.

    Any other request goes without a credential. Raises `Refusal` for another plugin, whose host may trust its network.
    """
    if not route.credentials:
        return False
    plugin, place = route.credentials.plugin.name, locations.on_github(judge.run.location)
    if plugin != public.PLUGIN or place is None:
        raise Refusal(f"{FORK}, so {url.host} is not reached.")
    await judge.require_allowed(plugin, url.netloc.decode())
    path, own = url.path.lower(), [f"/{place.repository.lower()}{suffix}" for suffix in ("", ".git")]
    asks_for_refs = url.params.get_list("service") == ["git-upload-pack"]
    is_fetch = any(path == f"{each}/git-upload-pack" or (asks_for_refs and path == f"{each}/info/refs") for each in own)
    return is_fetch and await judge.guardian.journal.read(public.rule_for, judge.run.conversation_id) is None
