"""The base of the generated types, which puts up with whatever a later release of Junior adds."""

from collections.abc import Collection
from typing import final

from pydantic import BaseModel, ConfigDict, Discriminator
from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import core_schema


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="allow",
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        protected_namespaces=(),
        defer_build=True,
    )


@final
class Unrecognized(str):
    """A status, kind, type or code that a later release of Junior has added. It is that string, as it came."""

    __slots__ = ()

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())


def by_tag(field: str, known: Collection[str]) -> Discriminator:
    """Pick a union's member. A known tag never falls back, so a malformed member is still an error."""
    attribute = to_snake(field)

    def tag(value: object) -> str:
        found = value.get(field) if isinstance(value, dict) else getattr(value, attribute, None)
        return str(found) if found in known else ""

    return Discriminator(tag)
