"""The writes that always need a person: to a default branch, over another's branch, and merges."""

from collections.abc import Awaitable, Callable, Collection

import httpx2

from junior.plugins.writes import forges, pushes
from junior.plugins.writes.write import RefChange, Repository, Write

Get = Callable[[httpx2.URL], Awaitable[bytes]]
"""Reads the start of an address with the write's own credential. Empty if that fails."""


async def reason_for_person(write: Write, get: Get, created_refs: Collection[str]) -> str | None:
    """None if Guardian may decide. `created_refs` are those that this Conversation has made."""
    if write.risk or not (write.changes and (repository := write.repository)):
        return write.risk
    description = await get(repository.description_url)
    default = pushes.default_ref(description) or forges.default_ref(description)
    if default is None:
        return "Junior could not learn which branch is the default, so this needs a person."
    for change in write.changes:
        if change.ref.casefold() in (default.casefold(), "refs/heads/head"):
            return "Writing the default branch always needs a person."
        if change.kind in ("rewrite", "delete") and _key(repository, change) not in created_refs:
            return f"This Conversation did not make {change.ref}, so to {change.kind} it always needs a person."
    return None


def created(write: Write, status: int, answer: bytes) -> list[str]:
    """The refs that a write has made, by the forge's own word. Asking to create one that exists does not count."""
    return [
        _key(write.repository, change)
        for change in write.changes
        if write.repository and change.kind == "create"
        if status == httpx2.codes.CREATED or pushes.was_accepted(change, answer)
    ]


def _key(repository: Repository, change: RefChange) -> str:
    return f"{repository.name} {change.ref}"
