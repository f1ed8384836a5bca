"""Matches an Event's resource and type against what Watches and Event tasks follow."""

import re
import string
from collections.abc import Sequence

from junior.contract import Event
from junior.errors import Invalid

_CASE_INSENSITIVE = ("github:", "sentry:")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # `lower` can make a text longer
_GITHUB_ADDRESS = re.compile(r"https?://(www\.)?github\.com/|github:[^/#]*/[^/#]*/", re.IGNORECASE)


def normalize(resource: str) -> str:
    """The spelling by which a resource is stored and matched."""
    return resource.translate(_LOWER) if resource.lower().startswith(_CASE_INSENSITIVE) else resource


def normalize_followed(resource: str) -> str:
    """Normalize a resource that someone wants to follow. A pasted URL is refused, since no Event would match it."""
    if _GITHUB_ADDRESS.match(resource):
        raise Invalid("resource: write github:OWNER/REPO, or github:OWNER/REPO#42 for an issue or a pull request")
    return normalize(resource)


def covering(event: Event) -> set[str]:
    """The Event's resources and their parents, such as a pull request's repository."""
    own = {normalize(resource) for resource in [event.resource, *(event.related or [])]}
    parents = {resource.partition("#")[0] for resource in own}
    return own | parents | {parent.partition("/")[0] for parent in parents if parent.startswith("sentry:")}


def matches_types(event: Event, wanted: Sequence[str] | None) -> bool:
    types = {name.lower() for name in [event.type, *(event.aliases or [])]}
    names = types | {name.partition(".")[0] for name in types}
    return not wanted or any(name.lower() in names for name in wanted)
