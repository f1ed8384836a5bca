"""The benchmark's Turn: a message, a tool call, a 1 KB result and a 400-character answer, from an instant model."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic_ai.messages import ModelMessage, ModelResponse, ModelResponseStreamEvent, ToolReturnPart
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings

from junior import tool

QUESTION = "What is the state of order 7? ".ljust(100, ".")
ARGUMENTS = '{"order": 7}'
RESULT = "r" * 1024
ANSWER = "a" * 400
CONTENT_BYTES = len(QUESTION + ARGUMENTS + RESULT + ANSWER)


@tool(name="lookUp", read_only=True)
async def look_up(order: int) -> str:
    """Look up an order."""
    return RESULT


class InstantModel(Model):
    model_name = "instant"
    system = "benchmark"

    async def request(
        self, messages: list[ModelMessage], model_settings: ModelSettings | None, parameters: ModelRequestParameters
    ) -> ModelResponse:
        raise NotImplementedError("a Turn always streams")

    @contextlib.asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: object = None,
    ) -> AsyncGenerator[StreamedResponse]:
        yield _Stream(model_request_parameters, isinstance(messages[-1].parts[-1], ToolReturnPart))


@dataclass
class _Stream(StreamedResponse):
    has_result: bool = False

    model_name = "instant"
    provider_name = "benchmark"
    provider_url = None
    timestamp = datetime.now(UTC)

    async def _get_event_iterator(self) -> AsyncIterator[ModelResponseStreamEvent]:
        if self.has_result:
            for event in self._parts_manager.handle_text_delta(vendor_part_id=0, content=ANSWER):
                yield event
        else:
            yield self._parts_manager.handle_tool_call_part(vendor_part_id=0, tool_name="lookUp", args=ARGUMENTS)
