"""Runs slow work on disk in threads of its own, so that a large workspace holds up no other Conversation."""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Args = TypeVarTuple("Args")

_pool = ThreadPoolExecutor(64, "junior-disk")


async def run(work: Callable[[*Args], T], *args: *Args) -> T:
    """Call `work`. Cancelling waits for it, since the caller goes on to unlock the folder that it works in."""
    outcome = asyncio.get_running_loop().run_in_executor(_pool, work, *args)
    try:
        return await asyncio.shield(outcome)
    except asyncio.CancelledError:
        with contextlib.suppress(Exception):
            await asyncio.shield(outcome)
        raise
