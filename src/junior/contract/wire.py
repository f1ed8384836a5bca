"""Generated types to and from JSON, accepting what their schemas accept."""

import functools
import json
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from junior.contract.base import FROM_JSON, Contract

T = TypeVar("T")

_FAULTS_SHOWN = 5


@functools.cache
def adapter(shape: Any) -> TypeAdapter[Any]:  # noqa: ANN401
    return TypeAdapter(shape)


def parse(shape: type[T], value: object) -> T:
    """Check a decoded JSON value. Raises `ValidationError`."""
    parsed: T = adapter(shape).validate_python(value, by_name=False, context=FROM_JSON)  # type: ignore[arg-type]
    return parsed


def loads(shape: type[T], text: str | bytes) -> T:
    """Decode and check. The standard decoder is used because Pydantic's refuses half a surrogate pair."""
    return parse(shape, json.loads(text))


def dumps(value: Contract) -> str:
    return value.model_dump_json(exclude_none=True)


def explain(error: ValidationError) -> str:
    """Name each faulty field and its fault on one line, without quoting any value."""
    faults = [
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]))
        for fault in error.errors()[:_FAULTS_SHOWN]
    ]
    return "; ".join(faults)
