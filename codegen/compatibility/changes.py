"""One difference between two contracts, and whom it breaks."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from enum import Flag, auto


class Party(Flag):
    """Who depends on a shape."""

    REQUEST = auto()
    RESPONSE = auto()
    STORE = auto()
    TABLE = auto()
    MANIFEST = auto()
    POLICY = auto()
    PROGRAM = auto()


NOBODY = Party(0)
EVERYONE = ~NOBODY
WRITERS = Party.REQUEST | Party.STORE | Party.TABLE | Party.MANIFEST | Party.POLICY
"""The parties whose old values must still be accepted."""
READERS = Party.RESPONSE | Party.PROGRAM
"""The parties that must not be handed a value which the old schema ruled out."""

_PARTY_NAMES = {
    Party.REQUEST: "a request",
    Party.RESPONSE: "a response's reader",
    Party.STORE: "stored rows",
    Party.TABLE: "a scenario table",
    Party.MANIFEST: "a plugin's manifest",
    Party.POLICY: "an app's policy",
    Party.PROGRAM: "a program that uses it",
}


@dataclass(frozen=True)
class Change:
    path: str
    what: str
    breaks: Party = NOBODY
    new_format: bool = False
    """A new worker may store something that an old one does not know."""
    operation_id: str | None = None
    """Set for a route that left the document, so that a changelog can name the operation."""

    def is_excused(self, announced: Set[str]) -> bool:
        """Whether this is a break that the changelog names. No upgrade step makes up for lost data."""
        return bool(self.breaks and Party.STORE not in self.breaks and {self.path, self.operation_id} & announced)

    def __str__(self) -> str:
        line = f"{'breaking' if self.breaks else 'safe':8}  {self.path}: {self.what}"
        if self.breaks:
            return f"{line}; breaks {', '.join(_PARTY_NAMES[party] for party in self.breaks)}"
        return f"{line}; a new format" if self.new_format else line


def merged(found: Iterable[Change]) -> list[Change]:
    """Each change once, with everyone it breaks. Breaks come first."""
    once: dict[tuple[str, str], Change] = {}
    for change in found:
        seen = once.get((change.path, change.what), change)
        once[change.path, change.what] = replace(
            change, breaks=seen.breaks | change.breaks, new_format=seen.new_format or change.new_format
        )
    return sorted(once.values(), key=lambda change: (not change.breaks, change.path, change.what))
