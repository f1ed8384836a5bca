"""The terminal's end of a Conversation: it sends an input, and follows events until that input's Turn is over."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable

from junior.contract import (
    ChatResult,
    InboundMessage,
    LocalSource,
    Message,
    MessageCreated,
    MessageRecord,
    StreamEvent,
    TextInput,
    TurnStatusChanged,
)
from junior.store import conversations, mailbox, messages, rows
from junior.store.database import FOREVER, Database, Unavailable
from junior.store.session import Session
from junior.worker.feed import Feed
from junior.worker.scheduling import Worker
from junior_cli.chat import outcomes

STILL_WAITING = "Your message waits behind a Turn that began elsewhere, and will still be answered."

_CHECK_SECONDS = 1


class Dialogue:
    def __init__(self, database: Database, worker: Worker, feed: Feed, conversation_id: str) -> None:
        self.conversation_id = conversation_id
        self.is_stored = False
        self.interrupted = asyncio.Event()
        self._database = database
        self._worker = worker
        self._feed = feed
        self._seen = 0
        self._sent: set[str] = set()

    @property
    def command(self) -> str:
        """What continues this Conversation."""
        return f"junior chat --conversation {self.conversation_id}"

    def interrupt(self) -> None:
        self.interrupted.set()

    async def join(self, count: int = 0) -> list[Message]:
        """Pass over what has happened so far, and return that many of its newest Messages, oldest first."""

        def read(session: Session) -> tuple[int, list[Message]]:
            seq = conversations.get(session, self.conversation_id).last_event_seq
            table = rows.table(MessageRecord)
            earlier = table.select().where(table.c.conversation_id == self.conversation_id, table.c.seq <= seq)
            newest = rows.select(session, MessageRecord, earlier.order_by(table.c.seq.desc()).limit(count))
            return seq, messages.shown(session, newest[::-1])

        try:
            self._seen, newest = await self._database.read(read)
        except conversations.NotFound:
            return []
        self.is_stored = True
        return newest

    async def events(self) -> AsyncGenerator[StreamEvent]:
        """The events that have not been seen yet, but for the inputs that were sent from here."""
        async with contextlib.aclosing(self._feed.follow(self.conversation_id, self._seen)) as events:
            async for seq, event in events:
                self._seen = seq or self._seen
                if not (isinstance(event, MessageCreated) and event.message.message_id in self._sent):
                    yield event

    async def send(self, text: str) -> str:
        """Store an input, and return its Message's id."""
        inbound = InboundMessage(source=LocalSource(kind="local"), input=TextInput(type="text", text=text))

        def admit(session: Session) -> str:
            conversations.create(session, self.conversation_id)
            return mailbox.admit(session, self.conversation_id, inbound)

        message_id = await self._worker.submit(self.conversation_id, admit)
        self._sent.add(message_id)
        self.is_stored = True
        return message_id

    async def wait(self, message_id: str, show: Callable[[StreamEvent], None] = lambda _: None) -> ChatResult | None:
        """The result of that input's Turn. `None` if an interrupt finds the input waiting behind others' work."""
        tasks = [asyncio.create_task(self._follow(message_id, show)), asyncio.create_task(self._watch(message_id))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return next(task for task in tasks if task in done).result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _follow(self, message_id: str, show: Callable[[StreamEvent], None]) -> ChatResult:
        async with contextlib.aclosing(self.events()) as events:
            while True:
                show(event := await anext(events))
                if isinstance(event, TurnStatusChanged) and event.status != "running":
                    result = await self._result(message_id)
                    if result and (result.turn_id, result.status) == (event.turn_id, event.status):
                        return result

    async def _watch(self, message_id: str) -> None:
        """Look out for what no event tells of: an interrupt, an erasure, or a Conversation that was set aside."""
        while True:
            try:
                await asyncio.wait_for(self.interrupted.wait(), _CHECK_SECONDS)
            except TimeoutError:
                with contextlib.suppress(Unavailable):
                    await self._result(message_id, patience=_CHECK_SECONDS)
                continue
            if not await self._database.write(
                lambda session: outcomes.cancel(session, self.conversation_id, message_id)
            ):
                return
            await asyncio.Future()  # the Turn's last event is on its way to `_follow`

    async def _result(self, message_id: str, patience: float = FOREVER) -> ChatResult | None:
        return await self._database.read(
            lambda session: outcomes.result(session, self.conversation_id, message_id), patience=patience
        )
