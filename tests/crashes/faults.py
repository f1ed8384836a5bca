"""The faults, and the order in which a seed deals them."""

import hashlib
import itertools
import shutil
from typing import NamedTuple

from junior.testing.model import Cut, Error
from junior.testing.slack import DropMetadata, HangUp, RateLimit, Refuse, Status

SLACK = {
    "503": Status(503),
    "503-but-stored": Status(503, stored=True),
    "429": RateLimit(1),
    "fatal-but-stored": Refuse("fatal_error", stored=True),
    "hang-up": HangUp(stored=False),
    "hang-up-but-stored": HangUp(stored=True),
    "hang-up-and-no-metadata": DropMetadata(HangUp(stored=True)),
}
MODEL = {
    "500": Error(500),
    "429": Error(429, retry_after=0.1),
    "cut": Cut("Answer"),
    "hang-up": Cut("Answer", hang_up=True),
}
OF_THE_PROCESS = ["kill", "freeze", "stall"]
KINDS = [*OF_THE_PROCESS, "restart", *(["disk"] if shutil.which("prlimit") else []), "slack", "model"]
DATABASES = ["sqlite", "postgres"]


class Fault(NamedTuple):
    """Its name, such as `sqlite/kill/tool:deploy/1/after`, is all that a replay needs."""

    database: str
    kind: str
    place: str
    number: str
    """Which time that place is reached."""
    how: str
    """`before`, `after`, or a key of `SLACK` or `MODEL`."""

    def __str__(self):
        return "/".join(self)

    @property
    def point(self):
        return f"{self.place}/{self.number}/{self.how}"

    @classmethod
    def named(cls, name):
        fault = cls(*name.split("/"))
        ways = {"slack": SLACK, "model": MODEL}.get(fault.kind, ["before", "after"])
        if not (fault.database in DATABASES and fault.kind in KINDS and fault.number.isdecimal() and fault.how in ways):
            raise ValueError(name)
        return fault

    def excuses(self, breaches):
        """The window that docs/reference/slack.md describes: the lease was checked, and the request has not left."""
        is_late = self.kind in ("freeze", "stall") and (self.place, self.how) == ("slack:chat.postMessage", "before")
        return is_late and breaches == {"posted_once": "1 posted and deleted again"}


def deal(seed, points):
    """Faults without end, for the points of each database. Most hit the process: each point once, then each again."""
    decks = [_decks(seed, database, [point.split("/") for point in found]) for database, found in points.items()]
    for round_ in itertools.repeat([deck for row in itertools.zip_longest(*decks) for deck in row if deck]):
        yield from map(next, round_)


def _decks(seed, database, points):
    def lot(thing):
        # Unlike a shuffle, this keeps its order when a run finds one point more or fewer.
        return int.from_bytes(hashlib.sha256(f"{seed} {database} {thing}".encode()).digest())

    def deck(kind, cards):
        return itertools.cycle(Fault(database, kind, *card) for card in sorted(cards, key=lot))

    def failures(kind, ways):
        calls = [point[:2] for point in points if point[0].startswith(kind) and point[2] == "before"]
        return deck(kind, [[*call, way] for call in calls for way in ways])

    process = (
        Fault(database, OF_THE_PROCESS[(lot(point) + turn) % len(OF_THE_PROCESS)], *point)
        for turn in itertools.count()
        for point in sorted(points, key=lot)
    )
    others = [failures("slack", SLACK), failures("model", MODEL)]
    others += [deck("disk", points)] if "disk" in KINDS else []
    others += [deck("restart", points)] if database == "postgres" else []
    return [each for other in others for each in (process, other, process)] + [process]
