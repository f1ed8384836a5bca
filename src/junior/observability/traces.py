"""Exports OpenTelemetry spans, if the standard settings name a collector."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from importlib import metadata

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, Tracer
from opentelemetry.util.types import AttributeValue

from junior.errors import SetupError

_NO_SPAN = contextlib.nullcontext(trace.INVALID_SPAN)

_tracer: Tracer | None = None
"""Junior's own tracer. The global provider is not used, since libraries would add spans that quote errors."""


def span(
    name: str, attributes: Mapping[str, AttributeValue], kind: SpanKind = SpanKind.INTERNAL, *, root: bool = False
) -> contextlib.AbstractContextManager[Span]:
    """Start a span. It records no exception, since a message may quote content."""
    if _tracer is None:
        return _NO_SPAN
    return _tracer.start_as_current_span(
        name, Context() if root else None, kind, attributes, record_exception=False, set_status_on_exception=False
    )


def mark_failed(failed: Span, kind: str) -> None:
    failed.set_attribute("error.type", kind)
    failed.set_status(trace.StatusCode.ERROR)


@contextlib.contextmanager
def exporting() -> Iterator[None]:
    """Export spans while this is entered, and send the rest on the way out. Raises `SetupError`."""
    global _tracer
    if not _is_enabled():
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    ours = {"service.name": "junior", "service.version": metadata.version("junior")}
    try:
        provider = TracerProvider(resource=Resource.create(ours).merge(OTELResourceDetector().detect()))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    except ValueError as error:
        raise SetupError(f"An OTEL_ setting cannot be used: {error}") from None
    _tracer = provider.get_tracer("junior")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def _is_enabled() -> bool:
    exporter, endpoint = _setting("OTEL_TRACES_EXPORTER"), _otlp_setting("ENDPOINT")
    if _setting("OTEL_SDK_DISABLED") == "true" or exporter == "none" or not (exporter or endpoint):
        return False
    if exporter not in ("", "otlp"):
        raise SetupError(f"OTEL_TRACES_EXPORTER: expected otlp or none, not {exporter!r}")
    if _otlp_setting("PROTOCOL") not in ("", "http/protobuf"):
        raise SetupError("OTEL_EXPORTER_OTLP_PROTOCOL: Junior sends http/protobuf, which collectors take on port 4318")
    if endpoint and not endpoint.startswith(("http://", "https://")):
        raise SetupError("OTEL_EXPORTER_OTLP_ENDPOINT: expected a URL such as http://localhost:4318")
    return True


def _otlp_setting(name: str) -> str:
    return _setting(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or _setting(f"OTEL_EXPORTER_OTLP_{name}")


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip().lower()
