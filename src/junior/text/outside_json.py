"""Reads the little that Junior needs of another service's JSON, and ignores the rest."""

from typing import Annotated, Any, TypeVar

from pydantic import (
    AliasPath,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

T = TypeVar("T")


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)


def nested(key: str, *path: str | int) -> Any:  # noqa: ANN401
    """The default of a `Maybe` field whose value lies deeper in the JSON, as in `nested("user", "login")`."""
    return Field(None, validation_alias=AliasPath(key, *path))


def _or_none(value: object, check: ValidatorFunctionWrapHandler) -> object:
    try:
        return check(value)
    except ValidationError:
        return None


Maybe = Annotated[T | None, WrapValidator(_or_none)]
"""An optional field that counts as absent if it has another shape, so one odd field does not cost a whole message."""
