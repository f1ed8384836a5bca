"""`python -m benchmarks.workspaces`: what a command costs in a large workspace, and what the gate adds to a clone."""

import argparse
import json
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks import report
from junior.contract import Timeline, ToolSpan
from junior.testing.client import Client
from junior.testing.deployment import Deployment
from junior.testing.model import Call, FakeModel
from tests.support.gitea import Gitea

_PAGE = Path(__file__).parents[1] / "docs/reference/benchmarks.md"
_TARGET = 1.5
_MILLION = 1_000_000


@dataclass(frozen=True)
class Times:
    commands: list[float]
    """The seconds from each call's being stored to its result's."""
    ending: float
    """From the reply to the Turn's end."""


@dataclass(frozen=True)
class Desk:
    client: Client
    model: FakeModel
    conversation_id: str

    def run(self, *commands: str) -> Times:
        self.model.script(*(Call("bash", {"command": command}) for command in commands), "Done.")
        turn = self.client.ask(self.conversation_id, "Go.")
        spans = self.client.fetch(
            Timeline, f"/api/conversations/{self.conversation_id}/turns/{turn.turn_id}/timeline"
        ).spans
        calls = [span for span in spans if isinstance(span, ToolSpan) and span.ended_at]
        assert [call.result for call in calls] == ["Done, with no output."] * len(commands), calls
        assert turn.ended_at
        assert spans[-1].ended_at
        seconds = [(call.ended_at - call.started_at).total_seconds() for call in calls if call.ended_at]
        return Times(seconds, (turn.ended_at - spans[-1].ended_at).total_seconds())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workspaces", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="try it at a small size, and leave the manual alone")
    quick = parser.parse_args().quick
    files, megabytes, rounds = (2000, 10, 2) if quick else (50_000, 200, 9)
    with TemporaryDirectory() as folder, FakeModel() as model, Gitea() as gitea:
        settings = model.settings | {"JUNIOR_SANDBOX": "bubblewrap", "FORGE_TOKEN": gitea.token}
        credentials = {"type": "oauth-bearer", "api-domains": [gitea.url], "auth-token-env": "FORGE_TOKEN"}
        with Deployment(Path(folder), settings) as junior:
            manifest = {"name": "forge", "description": "A forge", "credentials": credentials}
            junior.write("app/plugins/forge/plugin.yaml", json.dumps(manifest))
            client = junior.client(server := junior.serve())
            empty, full, cloning = (Desk(client, model, client.create()) for _ in range(3))
            # The clones come first, so that no memory which the many files have freed can hide their growth.
            rows = _clones(cloning, gitea, psutil.Process(server.pid), megabytes, rounds)
            rows = _commands(empty, full, files, rounds) + rows
    print(table := report.table(["Figure", "Measured", "Against", "Ratio", "Target", "Met"], rows))
    if not quick:
        _PAGE.write_text(report.filled(_PAGE.read_text("utf-8"), {"workspaces": table}), "utf-8")


def _commands(empty: Desk, full: Desk, files: int, rounds: int) -> list[list[str]]:
    empty.run("true")
    full.run(f"for d in $(seq {files // 100}); do mkdir $d; for f in $(seq 100); do echo $f > $d/$f; done; done")
    commands = [f"true {number}" for number in range(6)]  # each differs, or Junior would take them for a loop
    pairs = [(full.run(*commands), empty.run(*commands)) for _ in range(rounds)]

    def row(name: str, pick: Callable[[Times], float], target: float | None = _TARGET) -> list[str]:
        return _row(name, [pick(many) for many, _ in pairs], [pick(none) for _, none in pairs], target)

    return [
        row(f"`true` among {files:,} files, against none", lambda turn: statistics.median(turn.commands[1:])),
        row("The same, as a Turn's first command", lambda turn: turn.commands[0]),
        row("Looking for changes to store, after the reply", lambda turn: turn.ending, None),
    ]


def _clones(desk: Desk, gitea: Gitea, server: psutil.Process, megabytes: int, rounds: int) -> list[list[str]]:
    small, large = (_repository(gitea, size) for size in (megabytes // 10, megabytes))
    direct, gated, peaks = [], [], {}
    for url in (small, large):
        peaks[url] = _peak_memory(desk, server, url)
    for _ in range(rounds):
        with TemporaryDirectory() as folder:
            started = time.monotonic()
            _git(folder, "clone", "--quiet", large.replace("//", f"//junior:{gitea.token}@"), "shop")
            direct.append(time.monotonic() - started)
        gated.append(desk.run(f"git clone --quiet {large} shop", "rm -rf shop").commands[0])
    memory = [f"{peaks[url] / _MILLION:.0f} MB" for url in (large, small)]
    ratio = peaks[large] / peaks[small]
    name = f"Junior's peak memory in that clone, against one of {megabytes // 10} MB"
    return [
        _row(f"A {megabytes} MB clone through the gate, against a direct one", gated, direct),
        [name, *memory, f"{ratio:.2f}", "1.05 at most", "Yes" if ratio <= 1.05 else "**No**"],
    ]


def _peak_memory(desk: Desk, server: psutil.Process, url: str) -> int:
    cloning = threading.Thread(target=desk.run, args=[f"git clone --quiet {url} shop", "rm -rf shop"])
    cloning.start()
    peak = 0
    while cloning.is_alive():
        peak = max(peak, server.memory_info().rss)
        cloning.join(0.02)
    return peak


def _repository(gitea: Gitea, megabytes: int) -> str:
    """The address of a new private repository, of random files that do not compress."""
    url = f"{gitea.url}/{gitea.repository({'README': 'Shop'})}.git"
    with TemporaryDirectory() as folder:
        _git(folder, "clone", "--quiet", url.replace("//", f"//junior:{gitea.token}@"), ".")
        for number in range(megabytes):
            Path(folder, str(number)).write_bytes(os.urandom(_MILLION))
        for arguments in (["add", "."], ["commit", "--quiet", "--message=Fill"], ["push", "--quiet"]):
            _git(
                folder,
                "-c",
                "user.name=Pat",
                "-c",
                "user.email=pat@example.com",
                "-c",
                "core.compression=0",
                *arguments,
            )
    return url


def _git(folder: str, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=folder, env={"PATH": os.defpath}, check=True, capture_output=True)


def _row(name: str, measured: Sequence[float], against: Sequence[float], target: float | None = _TARGET) -> list[str]:
    ours, theirs = statistics.median(measured), statistics.median(against)
    verdict = [f"{target} at most", "Yes" if ours / theirs <= target else "**No**"] if target else ["none", ""]
    return [name, f"{ours * 1000:,.0f} ms", f"{theirs * 1000:,.0f} ms", f"{ours / theirs:.2f}", *verdict]


if __name__ == "__main__":
    main()
