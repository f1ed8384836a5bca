"""Runs an app's tools away from Junior's event loop and threads, so that no tool can starve Junior."""

import asyncio
import collections
import contextlib
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

import structlog

from junior.agent.calls.event_loops import LoopBlocked, ToolLoop
from junior.agent.calls.threads import MAX_THREADS, ToolThreads
from junior.agent.run import AgentRun
from junior.agent.tool import Tool, ToolError
from junior.contract import AssistantMessage, ToolCall

T = TypeVar("T")

log = structlog.get_logger(__name__)

_MIN_VALIDATION_SECONDS = 5

_shared_loop = ToolLoop()
"""All app tools run on one loop, since a client, a lock or a pool that they share works on one loop only."""
_spare_loops: dict[str, ToolLoop] = collections.defaultdict(ToolLoop)
"""A loop for each tool, used while the shared loop is blocked, so that the culprit can block only its own."""
_threads: dict[str, ToolThreads] = collections.defaultdict(ToolThreads)


class NotRun(ToolError):
    """The call was refused before the tool's function started."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The call was not run: {cause}.")


async def bind(tool: Tool, call: ToolCall, run: AgentRun) -> dict[str, object]:
    """Run `tool.bind` in one of the tool's threads, since validators are the app's code too. Raises `NotRun`."""
    threads, run = _threads[tool.name], _usable_from_any_loop(run)
    if threads.hung >= MAX_THREADS:
        log.warning("A tool is refused until its hung calls end", tool=tool.name)
        raise NotRun(f"{tool.name} still has {MAX_THREADS} hung calls, and takes no more until some of them end")
    seconds = max(tool.timeout, _MIN_VALIDATION_SECONDS)
    try:
        async with asyncio.timeout(seconds):
            return await threads.run(lambda: tool.bind(call, run))
    except TimeoutError:
        raise NotRun(f"its arguments could not be checked in {seconds:g} seconds") from None


async def call(tool: Tool, arguments: Mapping[str, object], convert: Callable[[object], T]) -> T:
    """Call the tool's function. `convert` gets its value in the same thread, since a generator runs as it is read."""
    if inspect.iscoroutinefunction(tool.function):
        return await _on_loop(tool, lambda: tool.function(**arguments), convert)

    def work() -> T | Awaitable[object]:
        value = tool.function(**arguments)
        return value if inspect.isawaitable(value) else convert(value)

    value = await _threads[tool.name].run(work)
    return await _on_loop(tool, lambda: value, convert) if isinstance(value, Awaitable) else value


async def _on_loop(tool: Tool, start: Callable[[], Awaitable[object]], convert: Callable[[object], T]) -> T:
    async def work() -> T:
        return convert(await start())

    with contextlib.suppress(LoopBlocked):
        return await _shared_loop.run(work, _threads[tool.name])
    log.warning("An async tool blocks the tools' event loop, so this call gets a spare one", waiting=tool.name)
    try:
        return await _spare_loops[tool.name].run(work, _threads[tool.name])
    except LoopBlocked:
        raise NotRun(f"an earlier call of {tool.name} still blocks its event loop") from None


def _usable_from_any_loop(run: AgentRun) -> AgentRun:
    """Make the Run's Delivery execute on Junior's loop, which owns its connections, wherever a tool awaits it."""
    if not (delivery := run.delivery):
        return run
    loop = asyncio.get_running_loop()

    async def deliver_here(message: AssistantMessage) -> None:
        await delivery(message)

    async def deliver(message: AssistantMessage) -> None:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(deliver_here(message), loop))

    return run.model_copy(update={"delivery": deliver})
