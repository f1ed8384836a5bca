"""The figures as the manual shows them."""

import os
import platform
import re
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks import chart, contest, load
from benchmarks.cluster import Cost
from benchmarks.contest import JUNIOR, Standing
from benchmarks.load import Load
from benchmarks.prefixes import Prefixes

_MILLION = 1_000_000
_PEAK = 5 * _MILLION / 86_400
_FLAT = 1.05


@dataclass(frozen=True)
class Results:
    turns: int
    standings: Mapping[str, Standing]
    load: Load
    prefixes: Prefixes
    costs: Mapping[int, Cost]


def sections(results: Results) -> dict[str, str]:
    return {
        "machine": _machine(),
        "targets": _targets(results),
        "peers": f"![The table below, as bars](benchmarks.svg)\n\n{_peers(results)}",
        "load": _load(results.load),
        "postgresql": _postgresql(results.costs),
        "million": _million(results.costs[2]),
    }


def filled(page: str, parts: Mapping[str, str]) -> str:
    """The page, with each part between its pair of comments."""
    for name, text in parts.items():
        start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
        page = f"{page[: page.index(start)]}{start}\n{text}\n\n{page[page.index(end) :]}"
    return page


def picture(results: Results) -> str:
    each = results.standings.values()
    panels = {
        ("Turns a second", "More is better"): [one.short.turns_a_second for one in each],
        (f"Turn {results.turns}, in ms", "Less is better"): [one.long.late_seconds * 1000 for one in each],
        ("Stored size against content", "Less is better"): [one.long.size_against_content for one in each],
    }
    return chart.svg(list(results.standings), panels)


def _machine() -> str:
    facts = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", facts.read_text()) if facts.exists() else None
    versions = contest.versions()
    return (
        f"Measured on {os.cpu_count()} cores of {named[1] if named else platform.machine()}, with {platform.system()}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, "
        f"LangGraph {versions['langgraph']} and Agno {versions['agno']}."
    )


def _targets(results: Results) -> str:
    ours, crowded, prefixes = results.standings[JUNIOR], results.load, results.prefixes

    def against(peer: str) -> float:
        rates = (one.short.turns_a_second for name, one in results.standings.items() if name.startswith(peer))
        return ours.short.turns_a_second / max(rates)

    langgraph, agno, size = against("LangGraph"), against("Agno"), ours.long.size_against_content
    growth, p99 = ours.long.late_seconds / ours.long.first_seconds, crowded.acknowledgement(99) * 1000
    peak, drift = max(crowded.resident_bytes) / _MILLION, crowded.resident(10) / crowded.resident(6)
    turns, extending = len(crowded.resident_bytes), f"{prefixes.extending} of {prefixes.requests}"
    rows = [
        ("Turns a second, against LangGraph's best", f"{langgraph:.2f}", "2 or more", langgraph >= 2),
        ("Turns a second, against Agno's best", f"{agno:.2f}", "over 1", agno > 1),
        (f"Turn {results.turns} against Turn 1", f"{growth:.2f}", "1.5 at most", growth <= 1.5),
        ("Stored size against content", f"{size:.2f}", "2.5 at most", size <= 2.5),
        (f"Acknowledgement, p99, with {crowded.people} Conversations", f"{p99:,.0f} ms", "under 300 ms", p99 < 300),
        ("Peak memory of that process", f"{peak:.0f} MB", "under 400 MB", peak < 400),
        (
            f"Its memory at {turns:,} Turns, against {turns * 0.6:,.0f}",
            f"{drift:.2f}",
            f"{_FLAT} at most",
            drift <= _FLAT,
        ),
        (
            f"Requests that extend the one before, in {prefixes.epochs} epochs",
            *(extending, "all", prefixes.extending == prefixes.requests),
        ),
    ]
    return table(["Figure", "Measured", "Target", "Met"], ([*row[:3], "Yes" if row[3] else "**No**"] for row in rows))


def _peers(results: Results) -> str:
    head = ["", "Turns a second (range)", "Turn 1", f"Turn {results.turns}", "Ratio", "Size against content"]
    rows = (
        [
            name,
            f"{one.short.turns_a_second:.0f} ({one.slowest:.0f} to {one.fastest:.0f})",
            _ms(one.long.first_seconds),
            _ms(one.long.late_seconds),
            f"{one.long.late_seconds / one.long.first_seconds:.2f}",
            f"{one.long.size_against_content:.1f}",
            f"{one.short.commits:.1f}",
            _kb(one.short.written_bytes),
        ]
        for name, one in results.standings.items()
    )
    return table([*head, "Commits a Turn", "Logged a Turn"], rows)


def _load(crowded: Load) -> str:
    waits = [crowded.acknowledgement(50), crowded.acknowledgement(99), max(crowded.acknowledgements)]
    tenths = ", ".join(f"{crowded.resident(tenth) / _MILLION:.0f}" for tenth in range(1, 11))
    rows = [
        [f"Turns a second from Slack, on a {load.MODEL_SECONDS}-second model", f"{crowded.turns_a_second:.0f}"],
        [f"{len(crowded.acknowledgements):,} acknowledgements: median, p99, slowest", ", ".join(map(_ms, waits))],
        ["Resident memory in each tenth of the Turns", f"{tenths} MB"],
    ]
    return table(["Figure", "Measured"], rows)


def _postgresql(costs: Mapping[int, Cost]) -> str:
    head = ["Workers", "Turns a second", "Commits a Turn", "Logged", "Stored", "CPU: server", "workers", "PostgreSQL"]
    rows = (
        [
            *(str(workers), f"{1 / cost.seconds:.0f}", f"{cost.commits:.1f}"),
            *map(_kb, [cost.logged_bytes, cost.stored_bytes]),
            *map(_ms, [cost.server_cpu, cost.workers_cpu, cost.postgres_cpu]),
        ]
        for workers, cost in costs.items()
    )
    return table(head, rows)


def _million(cost: Cost) -> str:
    def cores(name: str, seconds: float) -> list[str]:
        return [f"Cores for {name}", f"{_PEAK:.0f} a second, at {_ms(seconds)}", f"{_PEAK * seconds:.1f}"]

    commits, logged, stored = cost.commits, cost.logged_bytes / 1000, cost.stored_bytes / 1000
    rows = [
        cores("servers", cost.server_cpu),
        cores("workers", cost.workers_cpu),
        cores("PostgreSQL", cost.postgres_cpu),
        ["Commits", f"{_PEAK:.0f} a second, at {commits:.1f}", f"{_PEAK * commits:,.0f} a second"],
        ["Write-ahead log", f"a million, at {logged:.1f} kB", f"{logged:.0f} GB a day"],
        ["Disk, if all are private", f"14 million, at {stored:.1f} kB", f"{14 * stored:,.0f} GB"],
        ["Disk, if all are public", f"90 million, at {stored:.1f} kB", f"{90 * stored:,.0f} GB"],
    ]
    return table(["What", "Turns, and the cost of each", "Needed"], rows)


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    top, *lines = (f"| {' | '.join(row)} |" for row in [head, *rows])
    return "\n".join([top, "|---" * len(head) + "|", *lines])


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def _kb(size: float) -> str:
    return f"{size / 1000:.1f} kB"
