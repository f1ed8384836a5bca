"""Signs and sends the App's webhooks, and keeps their log. Like GitHub, it never tries one again by itself."""

import asyncio
import hmac
import json
import uuid
from concurrent.futures import Future
from dataclasses import dataclass, field

import aiohttp

from junior.testing import waiting
from junior.testing.github import site
from junior.testing.github.app import APP_ID, WEBHOOK_SECRET
from junior.testing.github.site import Json


@dataclass(eq=False)
class Delivery:
    """One attempt to send a webhook. Attempts at the same one share a `guid`."""

    kind: str
    payload: Json = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    redelivery: bool = False
    id: int = field(default_factory=site.new_id)
    delivered_at: str = field(default_factory=site.now)
    status_code: int = 0
    """0 if nothing answered."""

    @property
    def acknowledged(self) -> bool:
        return 200 <= self.status_code < 300

    def again(self) -> "Delivery":
        return Delivery(self.kind, self.payload, self.guid, redelivery=True)

    def as_json(self) -> Json:
        failure = f"Invalid HTTP Response: {self.status_code}" if self.status_code else "failed to connect to host"
        return {
            "id": self.id,
            "guid": self.guid,
            "delivered_at": self.delivered_at,
            "redelivery": self.redelivery,
            "duration": 0.01,
            "status": "OK" if self.acknowledged else failure,
            "status_code": self.status_code,
            "event": self.kind,
            "action": self.payload.get("action"),
            "installation_id": self.payload.get("installation", {}).get("id"),
            "repository_id": self.payload.get("repository", {}).get("id"),
        }


class Webhooks:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.url: str | None = None
        self.secret = WEBHOOK_SECRET
        self.log: list[Delivery] = []
        """The attempts that have ended, oldest first."""
        self.timeout_seconds = waiting.PATIENCE / 2
        """GitHub waits for 10 seconds, which a busy machine may need."""
        self._loop = loop
        self._started: list[Future[None]] = []

    def start(self, delivery: Delivery) -> Future[None]:
        self._started.append(sending := asyncio.run_coroutine_threadsafe(self._send(delivery), self._loop))
        return sending

    def settle(self) -> None:
        for sending in list(self._started):
            sending.result(waiting.PATIENCE)

    async def _send(self, delivery: Delivery) -> None:
        body = json.dumps(delivery.payload, separators=(",", ":")).encode()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/fake",
            "X-GitHub-Event": delivery.kind,
            "X-GitHub-Delivery": delivery.guid,
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            "X-GitHub-Hook-Installation-Target-ID": str(APP_ID),
            "X-Hub-Signature-256": f"sha256={hmac.new(self.secret.encode(), body, 'sha256').hexdigest()}",
        }
        try:
            if self.url:
                timeout = aiohttp.ClientTimeout(self.timeout_seconds)
                async with aiohttp.request("POST", self.url, data=body, headers=headers, timeout=timeout) as response:
                    delivery.status_code = response.status
        except (aiohttp.ClientError, ConnectionError, TimeoutError):
            delivery.status_code = 0
        self.log.append(delivery)
