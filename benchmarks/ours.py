"""Junior as a contender: its whole worker, system prompt and tools, with an instant model in the process."""

import contextlib
import functools
import logging
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic_ai import messages as ai
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings

from benchmarks import workload
from benchmarks.trial import Sent, Turn
from junior import runtime, tool
from junior.agent.app import App
from junior.agent.definition import Agent
from junior.agent.prompt import system_prompt
from junior.contract import InboundMessage, LocalSource, TextInput
from junior.observability import logs
from junior.settings import Settings
from junior.store.conversations import conversations, mailbox
from junior.store.db import Database, Session
from junior.worker.feed import Feed

_WINDOW = 1_000_000  # so that nothing is compacted, and the model gets the same history as the peers' does


@contextlib.asynccontextmanager
async def junior(path: Path) -> AsyncIterator[Turn]:
    """A Turn lasts from admission to the release of the lease."""
    logs.configure(logging.WARNING)
    model = _Instant()
    agent = Agent(model, None, system_prompt.full("Junior", App()), {look_up.name: look_up})

    async def turn(conversation_id: str, question: str) -> tuple[str, Sent]:
        def admit(session: Session) -> None:
            words = TextInput(type="text", text=question)
            conversations.create(session, conversation_id)
            mailbox.admit(session, conversation_id, InboundMessage(source=LocalSource(kind="local"), input=words))

        await database.write(admit)
        await worker.idle()
        return model.answer, functools.partial(_texts, model.sent)

    with Database.open(f"sqlite:///{path}") as database:
        async with runtime.working(database, Settings(ai_context_tokens=_WINDOW), agent, Feed(database)) as worker:
            yield turn
        with database.engine.connect() as connection:
            outcomes = connection.exec_driver_sql("SELECT DISTINCT status, tool_calls FROM junior_turns").all()
    assert list(map(tuple, outcomes)) == [("completed", 1)], outcomes


@tool(name=workload.TOOL, read_only=True)
async def look_up(order: int) -> str:
    """Look up an order."""
    return workload.order(order).result


def _texts(messages: list[ai.ModelMessage]) -> list[str]:
    worded = (ai.UserPromptPart, ai.ToolReturnPart, ai.TextPart)
    return [str(part.content) for message in messages for part in message.parts if isinstance(part, worded)]


class _Instant(Model):
    model_name = "instant"
    system = "benchmark"

    sent: list[ai.ModelMessage]
    answer = ""
    _number = 0

    async def request(
        self, messages: list[ai.ModelMessage], model_settings: ModelSettings | None, parameters: ModelRequestParameters
    ) -> ai.ModelResponse:
        raise NotImplementedError("a Turn always streams")

    @contextlib.asynccontextmanager
    async def request_stream(
        self,
        messages: list[ai.ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: object = None,
    ) -> AsyncGenerator[StreamedResponse]:
        self.sent = list(messages)
        if isinstance(newest := messages[-1].parts[-1], ai.UserPromptPart):
            self._number, self.answer = workload.number_in(str(newest.content)), ""
        else:
            self.answer = workload.order(self._number).answer
        yield _Stream(model_request_parameters, self._number, self.answer)


@dataclass
class _Stream(StreamedResponse):
    number: int = 0
    answer: str = ""

    model_name = "instant"
    provider_name = "benchmark"
    provider_url = None
    timestamp = datetime.now(UTC)

    async def _get_event_iterator(self) -> AsyncIterator[ai.ModelResponseStreamEvent]:
        if self.answer:
            for event in self._parts_manager.handle_text_delta(vendor_part_id=0, content=self.answer):
                yield event
        else:
            yield self._parts_manager.handle_tool_call_part(
                vendor_part_id=0,
                tool_name=workload.TOOL,
                args=workload.order(self.number).arguments,
                tool_call_id=workload.call_id(self.number),
            )
