"""`python -m benchmarks`: measures Junior and its peers, and writes the tables and the chart into the manual."""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from benchmarks import cluster, contest, load, prefixes, report
from junior.testing import postgres

T = TypeVar("T")

_DOCS = Path(__file__).parents[1] / "docs/reference"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="try it at a small size, and leave the manual alone")
    parser.add_argument("--all-slack", action="store_true", help="send each Turn under load through Slack: much slower")
    options = parser.parse_args()
    quick = options.quick
    if not postgres.binaries():
        sys.exit(f"Install {postgres.INSTALL}")
    turns, shorts, longs = (20, 1, 1) if quick else (200, 3, 1)
    people, crowded, clustered = (50, 150, 50) if quick else (500, 10_000, 300)
    from_slack = crowded if options.all_slack else people if quick else 1_500
    results = report.Results(
        turns,
        _announced("The peers", lambda: contest.run(turns, shorts, longs)),
        _announced("Under load", lambda: load.run(people, from_slack, crowded)),
        _announced("Prefixes", lambda: prefixes.run(laps=2 if quick else 6)),
        _announced("PostgreSQL", lambda: cluster.run(clustered)),
    )
    sections = report.sections(results)
    print(*sections.values(), sep="\n\n")
    page, picture = report.filled((_DOCS / "benchmarks.md").read_text("utf-8"), sections), report.picture(results)
    if not quick:
        (_DOCS / "benchmarks.md").write_text(page, "utf-8")
        (_DOCS / "benchmarks.svg").write_text(picture, "utf-8")


def _announced(name: str, measure: Callable[[], T]) -> T:
    print(f"{name}... ", end="", file=sys.stderr, flush=True)
    started = time.monotonic()
    figures = measure()
    print(f"{time.monotonic() - started:.0f} s", file=sys.stderr)
    return figures


if __name__ == "__main__":
    main()
