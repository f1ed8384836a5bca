"""People in Slack who each ask again as soon as they are answered, through signed webhooks."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import aiohttp

from benchmarks import workload
from junior.slack.payloads import STATUS_LINE_PREFIX
from junior.testing import waiting
from junior.testing.slack import BOT, Channel, FakeSlack, Post, events

_ARRIVALS_A_SECOND = 50
_GLANCE_SECONDS = 0.02


@dataclass
class Crowd:
    slack: FakeSlack
    on_answer: Callable[[int], None] = lambda count: None
    answered: int = 0
    acknowledgements: list[float] = field(default_factory=list)
    """The seconds that each event took, from before its connection was opened."""
    _waiting: dict[Channel, asyncio.Future[Post]] = field(default_factory=dict)

    async def ask(self, people: int, orders: range) -> None:
        """Each person has a channel, and starts a new thread there after every few Turns."""
        numbers = iter(orders)
        connector = aiohttp.TCPConnector(limit=0, force_close=True)
        async with aiohttp.ClientSession(connector=connector) as http, asyncio.TaskGroup() as group:
            watching = group.create_task(self._watch())
            await asyncio.wait([group.create_task(self._person(http, seat, numbers)) for seat in range(people)])
            watching.cancel()

    async def _person(self, http: aiohttp.ClientSession, seat: int, numbers: Iterator[int]) -> None:
        await asyncio.sleep(seat / _ARRIVALS_A_SECOND)
        person = self.slack.workspace.add_user(f"Person {seat}", f"person{seat}@example.com")
        channel = self.slack.workspace.add_channel(f"orders-{seat}", members=[BOT.id, person.id])
        where: Channel | Post = channel
        for count, number in enumerate(numbers, 1):
            order = workload.order(number)
            post = self.slack.workspace.add_post(where, f"<@{BOT.id}> {order.question}", person)
            reply = self._waiting[channel] = asyncio.get_running_loop().create_future()
            for event in events.for_post(post):
                await self._send(http, *events.request(events.callback(event)))
            answer = await asyncio.wait_for(reply, 2 * waiting.PATIENCE)
            assert (answer.thread_ts, answer.text) == (post.root_ts, order.answer), answer.text
            self.answered += 1
            self.on_answer(self.answered)
            where = post if count % workload.TURNS_A_CONVERSATION else channel

    async def _send(self, http: aiohttp.ClientSession, body: bytes, headers: dict[str, str]) -> None:
        """One that is refused is sent again, as Slack would, and its time runs on."""
        assert self.slack.webhook
        started = time.perf_counter()
        while True:
            async with http.post(self.slack.webhook, data=body, headers=headers) as response:
                if response.status != 503:
                    response.raise_for_status()
                    break
        self.acknowledgements.append(time.perf_counter() - started)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_GLANCE_SECONDS)
            for channel in list(self._waiting):
                if (newest := _newest(channel)).user is BOT:
                    self._waiting.pop(channel).set_result(newest)


def _newest(channel: Channel) -> Post:
    """Status lines are passed over. A Turn that waits long gets one, and it is no answer."""
    return next(post for post in channel.posts[::-1] if STATUS_LINE_PREFIX not in str(post.fields.get("blocks")))
