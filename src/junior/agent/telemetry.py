"""Measures Runs, model requests and tool calls: as metrics, and as spans by OpenTelemetry's GenAI conventions."""

import contextlib
import time
from collections.abc import Awaitable, Callable, Container, Iterator

from opentelemetry.trace import Span, SpanKind
from pydantic_ai import exceptions
from pydantic_ai import messages as ai
from pydantic_ai.models import Model

from junior.agent.journal import Journal
from junior.agent.models import providers
from junior.agent.tool import Commit
from junior.contract import ToolCall, ToolResult
from junior.observability import metrics, traces

_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "google": "gcp.gemini",
    "google-cloud": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
"""Where the conventions' name differs from Pydantic AI's."""


@contextlib.contextmanager
def run(journal: Journal, model: Model, agent_name: str) -> Iterator[None]:
    turn, began = journal.turn, time.monotonic()
    attributes = _model_attributes(model, "invoke_agent") | {
        "gen_ai.agent.name": agent_name,
        "gen_ai.conversation.id": turn.conversation_id,
        "junior.turn.id": turn.turn_id,
        "junior.source": turn.source.kind,
    }
    metrics.RUNS_ACTIVE.inc()
    with traces.span(f"invoke_agent {agent_name}", attributes, root=True) as span:
        try:
            yield
        finally:
            outcome = "interrupted" if journal.turn.status == "running" else journal.turn.status
            metrics.RUNS_ACTIVE.dec()
            metrics.RUN_SECONDS.labels(turn.source.kind, outcome).observe(time.monotonic() - began)
            span.set_attribute("junior.outcome", outcome)
            if journal.turn.error:
                traces.mark_failed(span, journal.turn.error.code)


@contextlib.contextmanager
def model_request(model: Model) -> Iterator[Callable[[ai.ModelResponse], None]]:
    """Measure one try at a model request. Yields the function to call with its response."""
    began, outcome = time.monotonic(), "ok"
    kind = SpanKind.INTERNAL if providers.is_local(model) else SpanKind.CLIENT
    with traces.span(f"chat {model.model_name}", _model_attributes(model, "chat"), kind) as span:
        try:
            yield lambda response: _record_response(span, model, response)
        except BaseException as error:
            outcome = "error" if isinstance(error, Exception) else "interrupted"
            traces.mark_failed(span, error_type(error))
            raise
        finally:
            metrics.MODEL_SECONDS.labels(model.model_name, outcome).observe(time.monotonic() - began)


async def tool_call(
    call: ToolCall, known: Container[str], execution: Awaitable[ToolResult | Commit]
) -> ToolResult | Commit:
    name = call.name if call.name in known else "unknown"  # a name that the model made up is content
    began, outcome = time.monotonic(), "interrupted"
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call.call_id,
        "gen_ai.tool.type": "function",
    }
    with traces.span(f"execute_tool {name}", attributes) as span:
        try:
            result = await execution
            outcome = "write" if isinstance(result, Commit) else result.status
            return result
        finally:
            metrics.TOOL_SECONDS.labels(name, outcome).observe(time.monotonic() - began)
            span.set_attribute("junior.outcome", outcome)
            if outcome in ("error", "unknown", "interrupted"):
                traces.mark_failed(span, outcome)


def error_type(error: BaseException) -> str:
    """Name an error for logs and spans without the provider's words, which may quote the request."""
    return str(error.status_code) if isinstance(error, exceptions.ModelHTTPError) else type(error).__name__


def _model_attributes(model: Model, operation: str) -> dict[str, str]:
    return {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": _PROVIDERS.get(model.system, model.system),
        "gen_ai.request.model": model.model_name,
    }


def _record_response(span: Span, model: Model, response: ai.ModelResponse) -> None:
    used = response.usage
    for kind, count in (
        ("input", used.input_tokens),
        ("output", used.output_tokens),
        ("cached", used.cache_read_tokens),
    ):
        if count > 0:
            metrics.MODEL_TOKENS.labels(model.model_name, kind).inc(count)
    if span.is_recording():
        facts = {
            "gen_ai.request.stream": True,
            "gen_ai.response.id": response.provider_response_id,
            "gen_ai.response.model": response.model_name,
            "gen_ai.response.finish_reasons": response.finish_reason and (response.finish_reason,),
            "gen_ai.usage.input_tokens": used.input_tokens,
            "gen_ai.usage.output_tokens": used.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": used.cache_read_tokens,
            "gen_ai.usage.cache_creation.input_tokens": used.cache_write_tokens,
        }
        span.set_attributes({name: value for name, value in facts.items() if value is not None})
