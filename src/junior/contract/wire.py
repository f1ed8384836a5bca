"""Generated types to and from JSON, accepting what their schemas accept."""

import functools
import itertools
import json
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from junior import contract
from junior.contract.base import FROM_JSON, Contract, encodable

T = TypeVar("T")

_FAULTS_SHOWN = 5


@functools.cache
def adapter(shape: Any) -> TypeAdapter[Any]:  # noqa: ANN401
    return TypeAdapter(shape)


def parse(shape: type[T], value: object) -> T:
    """Check a decoded JSON value. Raises `ValidationError`."""
    value = encodable(value) if isinstance(value, str) else value
    parsed: T = adapter(shape).validate_python(value, by_name=False, context=FROM_JSON)  # type: ignore[arg-type]
    return parsed


def loads(shape: type[T], text: str | bytes) -> T:
    """Decode and check. The standard decoder is used because Pydantic's refuses half a surrogate pair."""
    return parse(shape, json.loads(text))


def dumps(value: Contract) -> str:
    return value.model_dump_json(exclude_none=True)


def on_one_line(value: Contract) -> str:
    """`dumps`, with the Unicode line separators escaped. JSON allows them bare, but many readers break lines there."""
    return dumps(value).replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def explain(error: ValidationError) -> str:
    """Name each faulty field and its fault on one line, without quoting any value."""
    faults = [
        _Fault(fault["loc"], fault["type"], fault["msg"].removeprefix("Value error, ")) for fault in error.errors()
    ]
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault.place)), fault.text]))
        for fault in _causes(faults)[:_FAULTS_SHOWN]
    )


class _Fault(NamedTuple):
    place: tuple[int | str, ...]
    kind: str
    text: str


def _causes(faults: list[_Fault]) -> list[_Fault]:
    """A union with no discriminator reports each member's faults, under its name. Keep those of the one meant."""
    causes: list[_Fault] = []
    for union, group in itertools.groupby(faults, _union):
        if union is None:
            causes += group
            continue
        members: dict[int | str, list[_Fault]] = {}
        for fault in group:
            members.setdefault(fault.place[len(union)], []).append(fault._replace(place=fault.place[len(union) + 1 :]))
        lacking = {
            name: [str(fault.place[0]) for fault in own if fault.kind == "missing" and len(fault.place) == 1]
            for name, own in members.items()
        }
        meant = min((own for name, own in members.items() if not lacking[name]), key=len, default=None)
        if meant is None:
            causes.append(_Fault(union, "missing", "expected " + " or ".join(f"`{n[0]}`" for n in lacking.values())))
        elif meant[0].kind == "model_type" and not meant[0].place:
            causes.append(_Fault(union, "model_type", "expected an object"))
        else:
            causes += [fault._replace(place=union + fault.place) for fault in meant]
    return causes


def _union(fault: _Fault) -> tuple[int | str, ...] | None:
    """The place of the union whose member has this fault. An unknown field may be named like a type."""
    steps = fault.place[:-1] if fault.kind == "extra_forbidden" else fault.place
    return next((steps[:index] for index, step in enumerate(steps) if step in contract.__all__), None)
