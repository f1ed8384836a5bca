"""The start-up work that every forked `junior` command would repeat. It reads no setting, and opens nothing."""

import contextlib
import gc
import importlib
import pkgutil

_PACKAGES = (
    "junior.agent",
    "junior.automations",
    "junior.plugins",
    "junior.review",
    "junior.sandbox",
    "junior.slack",
    "junior.store",
    "junior.tools",
    "junior.worker",
    "junior_api",
    "junior_cli",
)
_MODULES = (
    "alembic.command",
    "alembic.config",
    "anyio._backends._asyncio",
    "authlib.oauth2",
    "genai_prices.data",
    "httpcore2",
    "junior.runtime",
    "litestar._kwargs",
    "litestar.middleware._internal.exceptions",
    "litestar.plugins.attrs",
    "litestar.plugins.pydantic",
    "openai.resources.chat.chat",
    "openai.resources.chat.completions.completions",
    "pydantic_ai.models.openai",
    "sqlalchemy.dialects.postgresql.psycopg",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.auto",
)
_SCRIPTS = ("junior.sandbox.emulator", "junior.store.migrations.env", "junior_cli.__main__")


def _import() -> None:
    for package in map(importlib.import_module, _PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if module.name not in _SCRIPTS:
                importlib.import_module(module.name)
    for name in _MODULES:
        importlib.import_module(name)


def _build_validators() -> None:
    """Build the validators that Pydantic would build at first use, in each fork."""
    from openai.types import CompletionUsage
    from openai.types.chat import ChatCompletionChunk
    from pydantic import BaseModel

    shapes: list[type[BaseModel]] = [BaseModel]
    for shape in shapes:
        shapes += shape.__subclasses__()
        if shape.__module__.startswith("junior") or shape in (ChatCompletionChunk, CompletionUsage):
            shape.model_rebuild()


def _compile_price_patterns() -> None:
    """Compile the pattern of every provider and model, by searches that find nothing."""
    import genai_prices

    with contextlib.suppress(LookupError):
        genai_prices.calc_price(genai_prices.Usage(), "scripted", provider_api_url="http://127.0.0.1")
    with contextlib.suppress(LookupError):
        genai_prices.calc_price(genai_prices.Usage(), "scripted", provider_id="openai")


gc.disable()  # it would take a third of the time, and find next to nothing
_import()
_build_validators()
_compile_price_patterns()
gc.freeze()  # or each fork's collector would copy every page
gc.enable()
