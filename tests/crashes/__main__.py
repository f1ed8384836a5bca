"""The long run of the crash suite. docs/reference/crashes.md has the method."""

import argparse
import collections
import itertools
import random
import sys
import tempfile
import time
from pathlib import Path

from junior.testing.postgres import Postgres
from tests.crashes import faults
from tests.crashes.faults import DATABASES, Fault
from tests.crashes.suite import Suite


class Tally:
    def __init__(self, *, with_logs):
        self.struck, self.missed, self.failed, self.in_the_window = [], [], [], []
        self._with_logs = with_logs

    def add(self, fault, outcome):
        (self.struck if outcome.struck else self.missed).append(fault)
        if fault.excuses(outcome):
            self.in_the_window.append(fault)
        elif outcome.breaches:
            self.failed.append(fault)
            print(f"FAILED {fault}", *(f"  {name}: {words}" for name, words in outcome.breaches.items()), sep="\n")
        if self._with_logs or fault in self.failed[-1:]:
            print(outcome.logs)
        if outcome.struck and len(self.struck) % 50 == 0:
            print(f"{len(self.struck)} faults, {len(self.failed)} failed")

    def show(self, points):
        counts = collections.Counter((fault.kind, fault.way, fault.database) for fault in self.struck)
        print(f"\n{'':8}", *(f"{'/'.join(setting):>15}" for setting in points))
        for kind in faults.KINDS:
            print(f"{kind:8}", *(f"{counts[kind, *setting]:15}" for setting in points))
        hit = {(fault.way, fault.database, fault.point) for fault in self.struck if fault.kind in faults.OF_THE_PROCESS}
        for setting, found in points.items():
            count = sum((*setting, point) in hit for point in found)
            print(f"{'/'.join(setting)}: the process was killed or frozen at {count} of {len(found)} points")
        print(f"{len(self.struck)} faults struck. {len(self.missed)} more trials never reached theirs.")
        doubled = len(self.in_the_window)
        print(f"{doubled} doubled a post in the known window, and deleted it (docs/reference/crashes.md).")
        print(f"{len(self.failed)} failed.", *(f"  --replay {fault}" for fault in self.failed), sep="\n")


def main():
    parser = argparse.ArgumentParser(prog="nox -s crashes --", description=__doc__)
    parser.add_argument("--faults", type=int, default=1000, help="how many must strike (default: 1000)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    parser.add_argument("--way", action="append", choices=faults.WAYS, help="a way in, repeatable (default: all)")
    parser.add_argument("--lanes", type=int, default=10, help="trials at once (default: 10)")
    parser.add_argument("--replay", type=Fault.named, metavar="FAULT", help="play just this one, and print the logs")
    options = parser.parse_args()
    if min(options.faults, options.lanes) < 1:
        parser.error("--faults and --lanes must be 1 or more")
    sys.stdout.reconfigure(line_buffering=True)
    tally, began = Tally(with_logs=bool(options.replay)), time.monotonic()
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, Suite(Path(folder), postgres) as suite:
        if options.replay:
            points, dealt = {}, iter([options.replay])
        else:
            print(f"Seed {options.seed}")
            points = suite.points(list(itertools.product(options.way or faults.WAYS, DATABASES)))
            dealt = faults.deal(options.seed, points)
        suite.run(dealt, options.faults, options.lanes, tally.add)
    tally.show(points)
    if not options.replay:
        print(f"Seed {options.seed}, {time.monotonic() - began:.0f} seconds")
    return 1 if tally.failed or not tally.struck else 0


if __name__ == "__main__":
    sys.exit(main())
