"""Tools: typed Python functions that the model can call."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, overload

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from junior.agent.run import AgentRun
from junior.contract import ToolCall, ToolResult
from junior.store.db import Session

STAY_SILENT = "staySilent"

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_SUPPLIED = (AgentRun, ToolCall)

Function = Callable[..., Any]
RiskCheck = Callable[..., Awaitable[bool | str]]
"""Says, from a call's arguments, whether the call goes to Guardian, or why it needs a person. It must not raise."""


Target = Callable[..., tuple[str | None, str | None, str | None]]
"""Gives, from a call's arguments, the plugin, the host and the MCP tool that it reaches. It must not raise."""


class _UntitledFields(GenerateJsonSchema):
    """Leaves out titles, which only repeat the names and would cost tokens in every request."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@dataclass(frozen=True)
class Pause:
    """Returned by a tool whose outcome will come later. The Turn pauses until it does."""

    text: str
    """Tells the model what the call waits for."""


@dataclass(frozen=True)
class Commit:
    """A built-in tool's database work. `write` runs in the transaction that stores its result, so it happens once."""

    write: Callable[[Session], object]


@dataclass(frozen=True)
class Use:
    """What a call uses, as the policy and the audit log name it."""

    tool: str
    plugin: str | None = None
    host: str | None = None
    mcp_tool: str | None = None
    """Only a name that the server has listed, since any other is the model's own words."""
    from_app: bool = False


class ToolError(Exception):
    """Raised by a tool to tell the model, in these words, why the call did not work."""


class OutcomeUnknown(ToolError):
    """The call failed in a way that does not show whether it took effect."""


Listing = Callable[[Collection[str] | None], str]
"""Names those of a tool's plugins that are given or, with None, all of them."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    """The JSON Schema of its arguments."""
    read_only: bool
    timeout: float
    function: Function
    _arguments: type[pydantic.BaseModel]
    _supplied: Mapping[str, type]
    atomic: bool = False
    """An interrupted call can run again: the tool changes things only in its `Commit`, or to the same end each time."""
    guarded: bool | RiskCheck | None = None
    """Whether a call goes to Guardian first. With None, it does unless the tool is `read_only`."""
    ordered: bool | Callable[[ToolCall], bool] = False
    """Within one response, ordered calls run one by one, and each sees what the earlier ones committed."""
    from_app: bool = False
    """An app's tool runs in threads and on a loop apart from Junior's. Junior's own must never block."""

    target: Target | None = None
    listing: Listing | None = None
    """For a tool that serves plugins: names them, at the end of its description."""

    def only_for(self, plugins: Collection[str]) -> "Tool | None":
        """A tool that serves plugins, with no word of any but those. None if it serves none of them."""
        assert self.listing
        if not (listed := self.listing(plugins)):
            return None
        return dataclasses.replace(self, description=self.description.removesuffix(self.listing(None)) + listed)

    def use(self, call: ToolCall, run: AgentRun) -> Use:
        return (
            Use(self.name, *self.target(**self.bind(call, run)))
            if self.target
            else Use(self.name, from_app=self.from_app)
        )

    @property
    def repeatable(self) -> bool:
        return self.read_only or self.atomic

    def is_ordered(self, call: ToolCall) -> bool:
        return self.ordered(call) if callable(self.ordered) else self.ordered

    async def is_guarded(self, call: ToolCall, run: AgentRun) -> bool | str:
        if callable(self.guarded):
            return await self.guarded(**self.bind(call, run))
        return not self.read_only if self.guarded is None else self.guarded

    def __call__(self, *args: object, **kwargs: object) -> Any:  # noqa: ANN401
        return self.function(*args, **kwargs)

    def bind(self, call: ToolCall, run: AgentRun) -> dict[str, object]:
        """The function's arguments for one call. Raises `pydantic.ValidationError`."""
        parsed = self._arguments.model_validate_json(call.arguments)
        supplied = {name: run if kind is AgentRun else call for name, kind in self._supplied.items()}
        return {field.removeprefix("of_"): value for field, value in parsed} | supplied


@overload
def tool(function: Function, /) -> Tool: ...
@overload
def tool(*, name: str | None = None, read_only: bool = False, timeout: float = 60) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None, /, *, name: str | None = None, read_only: bool = False, timeout: float = 60
) -> Tool | Callable[[Function], Tool]:
    """Make a typed function, plain or async, into a tool. Its docstring tells the model what it does.

    A `read_only` tool changes nothing, so it skips Guardian, and a call that a crash interrupted is run again.
    `timeout` is in seconds.
    Junior fills in any parameter that is annotated `AgentRun` or `ToolCall`; the model gives the others.
    """

    def make(function: Function) -> Tool:
        tool_name = name or function.__name__
        if not _NAME.fullmatch(tool_name):
            raise ValueError(f"{tool_name!r} is no name for a tool: use up to 64 ASCII letters, digits, `_` and `-`")
        if not timeout > 0:
            raise ValueError(f"the timeout of {tool_name} must be above 0")
        hints = typing.get_type_hints(function, include_extras=True)
        supplied = {parameter: hint for parameter, hint in hints.items() if hint in _SUPPLIED and parameter != "return"}
        arguments = _arguments_model(function, hints)
        schema = arguments.model_json_schema(schema_generator=_UntitledFields)
        del schema["title"]
        description = inspect.getdoc(function) or ""
        return Tool(tool_name, description, schema, read_only, timeout, function, arguments, supplied)

    return make(function) if function else make


def builtin(
    name: str,
    *,
    read_only: bool = False,
    atomic: bool = False,
    guarded: bool | RiskCheck | None = None,
    ordered: bool | Callable[[ToolCall], bool] = False,
    target: Target | None = None,
    timeout: float = 60,
    listing: Listing | None = None,
) -> Callable[[Function], Tool]:
    """Declare one of Junior's own tools, with the fields of `Tool` that an app cannot set."""

    def make(function: Function) -> Tool:
        made = tool(name=name, read_only=read_only, timeout=timeout)(function)
        description = f"{made.description}\n{listing(None)}" if listing else made.description
        return dataclasses.replace(
            made,
            description=description,
            atomic=atomic,
            guarded=guarded,
            ordered=ordered,
            target=target,
            listing=listing,
        )

    return make


def is_silence(result: ToolResult) -> bool:
    """Whether this result ends its Turn with no reply."""
    return result.name == STAY_SILENT and result.status == "ok"


def _arguments_model(function: Function, hints: Mapping[str, Any]) -> type[pydantic.BaseModel]:
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in hints or parameter.kind not in {parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY}:
            raise TypeError(f"{function.__name__}: `{parameter}` must be a named parameter with a type annotation")
        if hints[name] not in _SUPPLIED:
            # The prefix frees names that Pydantic keeps for itself, such as `json` and `schema`.
            fields[f"of_{name}"] = (hints[name], ... if parameter.default is parameter.empty else parameter.default)
    config = pydantic.ConfigDict(extra="forbid", alias_generator=lambda field: field.removeprefix("of_"))
    return pydantic.create_model(function.__name__, __config__=config, **fields)
