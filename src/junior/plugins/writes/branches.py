"""The writes that always need a person: to a default branch, over another's branch, and merges."""

from collections.abc import Awaitable, Callable, Collection

import httpx2

from junior.plugins.writes import forges, pushes
from junior.plugins.writes.write import DEFAULT_BRANCH, RefChange, Repository, Write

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
            return DEFAULT_BRANCH
        if change.kind in ("create", "advance"):
            continue
        effect = "This deletes it" if change.kind == "delete" else "Junior cannot tell that this only moves it forward"
        if (key := _key(repository, change)) not in created_refs:
            return f"This Conversation did not make {change.ref}. {effect}, so it needs a person."
        if change.old and f"{key} {change.old}" not in created_refs:
            return f"{change.ref} has commits that this Conversation did not push. {effect}, so it needs a person."
    return None


def made(write: Write, status: int, answer: bytes, created_refs: Collection[str]) -> list[str]:
    """The refs that a write has made, and those with the commits that it has pushed, by the forge's own word."""
    found = []
    for change in write.changes:
        assert write.repository
        key = _key(write.repository, change)
        is_on_own = change.kind == "create" or f"{key} {change.old}" in created_refs  # or it holds another's commit
        if change.new and is_on_own and pushes.was_accepted(change, answer):
            found += [f"{key} {change.new}", *([key] if change.kind == "create" else [])]
        elif change.kind == "create" and not change.new and status == httpx2.codes.CREATED:
            found.append(key)
    return found


def deleted(write: Write) -> list[str]:
    return [_key(write.repository, change) for change in write.changes if write.repository and change.kind == "delete"]


def _key(repository: Repository, change: RefChange) -> str:
    return f"{repository.name} {change.ref}"
