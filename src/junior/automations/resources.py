"""Which followers hear of an Event."""

import re
import string
from collections.abc import Sequence

from junior.contract import Event
from junior.errors import Invalid

_ANY_CASE = ("github:", "sentry:")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # `lower` can make a text longer
_GITHUB_ADDRESS = re.compile(r"https?://(www\.)?github\.com/|github:[^/#]*/[^/#]*/", re.IGNORECASE)


def normal(resource: str) -> str:
    """The spelling by which it is stored and matched."""
    return resource.translate(_LOWER) if resource.lower().startswith(_ANY_CASE) else resource


def followed(resource: str) -> str:
    """The same for a follower. A pasted address is refused, since it would wait for ever."""
    if _GITHUB_ADDRESS.match(resource):
        raise Invalid("resource: write github:OWNER/REPO, or github:OWNER/REPO#42 for an issue or a pull request")
    return normal(resource)


def covering(event: Event) -> set[str]:
    """The Event's resources, and those that hold them."""
    own = {normal(resource) for resource in [event.resource, *(event.related or [])]}
    holders = {resource.partition("#")[0] for resource in own}
    return own | holders | {holder.partition("/")[0] for holder in holders if holder.startswith("sentry:")}


def passes(event: Event, wanted: Sequence[str] | None) -> bool:
    types = {name.lower() for name in [event.type, *(event.aliases or [])]}
    names = types | {name.partition(".")[0] for name in types}
    return not wanted or any(name.lower() in names for name in wanted)
