"""Has GitHub send again the comments that Junior did not acknowledge, since GitHub never does so by itself."""

import contextlib
from collections import Counter
from datetime import UTC, datetime, timedelta

import structlog

from junior.github import payloads
from junior.github.client import Client, GithubError, Gone, PermanentError
from junior.github.inbound import events

log = structlog.get_logger(__name__)

POLL_PAUSES = 300
"""Between two passes, in units of JUNIOR_RETRY_SECONDS."""

_KEPT_FOR = timedelta(days=3)
"""GitHub sends nothing older again."""
_OVERLAP = timedelta(minutes=2)
_MAX_PAGES = 100
_ATTEMPTS = 5


class CatchUp:
    """Any number of processes may run one, since a webhook that comes twice is admitted once."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._since = datetime.now(UTC) - _KEPT_FOR
        self._attempts = Counter[str]()

    async def run(self) -> None:
        began = datetime.now(UTC)
        try:
            await self._client.app()  # the webhook needs its name, and must not wait for GitHub
            for delivery in reversed(await self._missed()):
                with contextlib.suppress(
                    PermanentError
                ):  # such as for one that is too old, which must hold up no other
                    async with self._client.writing():
                        await self._client.write("POST", f"app/hook/deliveries/{delivery.id}/attempts")
                self._attempts[delivery.guid] += 1
        except Gone:
            return  # the App has no webhook
        except GithubError as error:
            log.warning("GitHub could not be asked for missed webhooks", cause=str(error))
        else:
            self._since = began - _OVERLAP

    async def _missed(self) -> list[payloads.HookDelivery]:
        """The last try of each webhook that has not got through, newest first."""
        last_tries: dict[str, payloads.HookDelivery] = {}
        arrived: set[str] = set()
        path: str | None = "app/hook/deliveries?per_page=100"
        for _ in range(_MAX_PAGES):
            if not path:
                break
            page, links = await self._client.page(list[payloads.HookDelivery], path)
            recent = [each for each in page if each.delivered_at >= self._since]
            last_tries = {each.guid: each for each in reversed(recent)} | last_tries
            arrived.update(each.guid for each in recent if each.is_acknowledged)
            path = links.get("next") if len(recent) == len(page) else None
        missed = (each for each in last_tries.values() if each.event in events.HEARD and each.guid not in arrived)
        newest_first = sorted(missed, key=lambda each: (each.delivered_at, each.id), reverse=True)
        return [each for each in newest_first if self._attempts[each.guid] < _ATTEMPTS]
