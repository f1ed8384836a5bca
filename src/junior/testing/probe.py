"""Lets a test watch and hold its tools. They run inside Junior, so they reach it through the working folder."""

import asyncio
import json
from pathlib import Path

from junior import contract
from junior.agent.run import AgentRun
from junior.contract import wire

__all__ = ["hold", "record"]


def record(run: AgentRun) -> None:
    """Note that a tool ran, and in which Run."""
    with _file(Path(), run.conversation_id, "runs").open("a", encoding="utf-8") as file:
        file.write(json.dumps([wire.dumps(run), run.delivery is not None]) + "\n")


async def hold(run: AgentRun) -> None:
    """Keep the tool running until the test releases it."""
    marker = _file(Path(), run.conversation_id, "held")
    marker.touch()
    try:
        while marker.exists():  # noqa: ASYNC110  (no event reaches across processes)
            await asyncio.sleep(0.01)
    finally:
        marker.unlink(missing_ok=True)


def recorded(folder: Path, conversation_id: str) -> list[tuple[contract.AgentRun, bool]]:
    """Each Run that was recorded, and whether it had a Delivery."""
    file = _file(folder, conversation_id, "runs")
    lines = file.read_bytes().splitlines() if file.exists() else []
    return [(wire.loads(contract.AgentRun, run), delivery) for run, delivery in map(json.loads, lines)]


def held(folder: Path) -> list[str]:
    """The Conversations in which a tool is held."""
    return [file.stem.removeprefix(".probe-") for file in folder.glob(".probe-*.held")]


def release(folder: Path, conversation_id: str) -> None:
    _file(folder, conversation_id, "held").unlink(missing_ok=True)


def _file(folder: Path, conversation_id: str, kind: str) -> Path:
    return folder / f".probe-{conversation_id}.{kind}"
