"""A request that changes something, as those who judge it see it."""

from dataclasses import dataclass
from typing import Literal

import httpx2

DEFAULT_BRANCH = "Writing the default branch always needs a person."
MERGES = "Merging always needs a person."
UNREADABLE = "Junior cannot tell what this does to branches, so it needs a person."


@dataclass(frozen=True)
class RefChange:
    kind: Literal["create", "advance", "rewrite", "move", "delete"]
    """`move` is to a commit that the forge already has, which may or may not be forward."""
    ref: str
    old: str | None = None
    new: str | None = None
    """The commits, which only a push names."""


@dataclass(frozen=True)
class Repository:
    name: str
    """HOST/OWNER/REPO, spelled alike whether git or the API reaches it."""
    description_url: httpx2.URL
    """A GET of this tells its default branch."""


@dataclass(frozen=True)
class Write:
    summary: str
    """One line, with no query and no body."""
    details: str
    digest: str
    """The same for two requests only if they do the same."""
    repository: Repository | None = None
    changes: tuple[RefChange, ...] = ()
    risk: str | None = None
    """Why it needs a person, whichever branches there are."""
    opens_pull_request: bool = False


def repository(url: httpx2.URL, path: str, description_url: httpx2.URL) -> Repository:
    host = url.netloc.decode().removeprefix("api.")
    return Repository(f"{host}/{path.strip('/').lower().removesuffix('.git')}", description_url)
