"""Which followers hear of an Event."""

from collections.abc import Sequence

from junior.contract import Event

_ANY_CASE = ("github:", "sentry:")


def normal(resource: str) -> str:
    """The spelling by which it is stored and matched."""
    return resource.lower() if resource.lower().startswith(_ANY_CASE) else resource


def covering(event: Event) -> set[str]:
    """The Event's resources, and those that hold them."""
    own = {normal(resource) for resource in [event.resource, *(event.related or [])]}
    holders = {resource.partition("#")[0] for resource in own}
    return own | holders | {holder.partition("/")[0] for holder in holders if holder.startswith("sentry:")}


def passes(event: Event, wanted: Sequence[str] | None) -> bool:
    types = {name.lower() for name in [event.type, *(event.aliases or [])]}
    names = types | {name.partition(".")[0] for name in types}
    return not wanted or any(name.lower() in names for name in wanted)
