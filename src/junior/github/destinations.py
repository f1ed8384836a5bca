"""Finds the issue that someone names for a task, a dispatch or a Watch, and checks that they may write there."""

import contextlib
import re
from collections.abc import Iterator

from junior import locations
from junior.automations.destinations import Place
from junior.contract import GithubDestination
from junior.errors import Invalid
from junior.github import client
from junior.github.client import PermanentError
from junior.github.repositories import Repository
from junior.settings import Settings
from junior.store.access import TERMINAL, Caller, Forbidden
from junior.store.db import Database
from junior.store.github import accounts

_NAME = r"(?P<repository>[A-Za-z0-9_-]{1,100}/[A-Za-z0-9_.-]{1,100})"
_NUMBER = r"(?P<number>[1-9][0-9]{0,8})"
_SHORT = re.compile(rf"(?:github:)?{_NAME}#{_NUMBER}", re.IGNORECASE | re.ASCII)
_LINK = re.compile(
    rf"(?P<site>https?://[A-Za-z0-9.:-]{{1,200}})/{_NAME}/(?:issues|pull)/{_NUMBER}(?:[/?#]\S*)?",
    re.IGNORECASE | re.ASCII,
)
_REFUSED = "To aim a task or a Watch there, you need a linked GitHub account with write access, and Junior's App too."


def parse(text: str) -> GithubDestination | None:
    """The issue that a text such as `acme/shop#42`, or a link, names. None if it is no such text."""
    if not (found := _SHORT.fullmatch(text.strip()) or _LINK.fullmatch(text.strip())):
        return None
    site = found.groupdict().get("site")
    return GithubDestination(
        provider="github", repository=found["repository"], number=int(found["number"]), site=site and site.lower()
    )


async def resolve(settings: Settings, database: Database, caller: Caller, target: GithubDestination) -> Place:
    """`find`, for a caller who may write there. Nobody else learns whether a private repository exists."""
    if caller != TERMINAL:
        account = await database.read(accounts.of_person, caller.person_id)
        with _explained():
            github = client.require(settings)
        try:
            access = await (await Repository.open(github, target.repository)).access(account) if account else "none"
        except PermanentError:
            access = "none"
        if access != "write":
            raise Forbidden(_REFUSED)
    return await find(settings, target)


async def find(settings: Settings, target: GithubDestination) -> Place:
    """Raises `Invalid`, or `TransientError` while GitHub does not answer."""
    with _explained():
        github = client.require(settings)
        if target.site not in (None, own := github.enterprise_site or locations.GITHUB):
            raise Invalid(f"destination: Junior's GitHub is at {own}, not {target.site}")
        repository = await Repository.open(github, target.repository)
        await repository.issue(target.number)
    return Place(locations.as_destination(repository.location(target.number)), repository.facts.visibility, None)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except PermanentError as error:
        raise Invalid(f"destination: Junior cannot reach that issue: {error}") from None
