"""Parses request bodies into the generated types, and writes responses from them."""

import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar

from litestar import Request, Response
from litestar.serialization import default_serializer
from litestar.types import Serializer
from pydantic import ValidationError

from junior.contract import wire
from junior.contract.base import Contract
from junior_api.problems import Refusal

T = TypeVar("T", bound=Contract)

MAX_BYTES = 1024 * 1024

AnyRequest = Request[Any, Any, Any]


async def read(request: AnyRequest, shape: type[T], *, optional: bool = False) -> T:
    body = await request.body()
    with explained():
        return wire.loads(shape, b"{}" if optional and not body else body)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Refuse a body that cannot be decoded or checked."""
    try:
        yield
    except ValidationError as error:
        raise Refusal("invalid_request", wire.explain(error)) from None
    except RecursionError:
        raise Refusal("malformed_json", "The body is nested too deeply.") from None
    except ValueError as error:
        raise Refusal("malformed_json", f"The body is not JSON: {error}") from None


class ContractResponse(Response[object]):
    """Lets a handler return a generated type, and writes it in its wire format."""

    def render(self, content: object, media_type: str, enc_hook: Serializer = default_serializer) -> bytes:
        return super().render(wire.dumps(content) if isinstance(content, Contract) else content, media_type, enc_hook)
