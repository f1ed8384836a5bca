"""The faults, and the order in which a seed deals them."""

import hashlib
import itertools
import shutil
from typing import NamedTuple

from junior.testing.github import PrimaryLimit, SecondaryLimit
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
GITHUB = {
    "502": Status(502),
    "502-but-stored": Status(502, stored=True),
    "primary-limit": PrimaryLimit(1),
    "secondary-limit": SecondaryLimit(1, 429),
    "hang-up": HangUp(stored=False),
    "hang-up-but-stored": HangUp(stored=True),
}
MODEL = {
    "500": Error(500),
    "429": Error(429, retry_after=0.1),
    "cut": Cut("Answer"),
    "hang-up": Cut("Answer", hang_up=True),
}
OF_A_CALL = {"slack": SLACK, "github": GITHUB, "model": MODEL}
OF_THE_PROCESS = ["kill", "freeze", "stall"]
KINDS = [*OF_THE_PROCESS, "restart", *(["disk"] if shutil.which("prlimit") else []), *OF_A_CALL]
DATABASES = ["sqlite", "postgres"]
WAYS = ["slack", "github", "mcp"]


class Fault(NamedTuple):
    """Its name, such as `slack/sqlite/kill/tool:deploy/1/after`, is all that a replay needs."""

    way: str
    database: str
    kind: str
    place: str
    number: str
    """Which time that place is reached."""
    how: str
    """`before`, `after`, or a key of one of `OF_A_CALL`."""

    def __str__(self):
        return "/".join(self)

    @property
    def point(self):
        return f"{self.place}/{self.number}/{self.how}"

    @classmethod
    def named(cls, name):
        fault = cls(*name.split("/"))
        is_known = fault.way in WAYS and fault.database in DATABASES and fault.kind in KINDS
        if not (is_known and fault.number.isdecimal() and fault.how in OF_A_CALL.get(fault.kind, ["before", "after"])):
            raise ValueError(name)
        return fault

    def excuses(self, outcome):
        """The window that docs/reference/slack.md describes: the lease was checked, and the request has not left."""
        is_before_post = (self.place, self.how) == ("slack:chat.postMessage", "before")
        is_late = self.kind in ("freeze", "stall") and (is_before_post or outcome.was_commenting)
        return is_late and outcome.breaches == {"posted_once": "1 posted and deleted again"}


def deal(seed, points):
    """Faults without end, for each way's and database's points. Most hit the process: each point once, then again."""
    decks = [_decks(seed, *setting, [point.split("/") for point in found]) for setting, found in points.items()]
    for round_ in itertools.repeat([deck for row in itertools.zip_longest(*decks) for deck in row if deck]):
        yield from map(next, round_)


def _decks(seed, way, database, points):
    def lot(thing):
        # Unlike a shuffle, this keeps its order when a run finds one point more or fewer.
        return int.from_bytes(hashlib.sha256(f"{seed} {database} {thing}".encode()).digest())

    def deck(kind, cards):
        return itertools.cycle(Fault(way, database, kind, *card) for card in sorted(cards, key=lot))

    def failures(kind):
        calls = [point[:2] for point in points if point[0].startswith(kind) and point[2] == "before"]
        return deck(kind, [[*call, how] for call in calls for how in OF_A_CALL[kind]])

    process = (
        Fault(way, database, OF_THE_PROCESS[(lot(point) + turn) % len(OF_THE_PROCESS)], *point)
        for turn in itertools.count()
        for point in sorted(points, key=lot)
    )
    others = [failures(kind) for kind in OF_A_CALL if kind in (way, "model")]
    others += [deck("disk", points)] if "disk" in KINDS else []
    others += [deck("restart", points)] if database == "postgres" else []
    return [each for other in others for each in (process, other, process)] + [process]
