"""Notices when a command fetches a fork's code, and says what commands may reach from then on.

A fork's author can make commands do anything, and the workspace keeps what they leave. So the mark is never taken off.
"""

import contextlib
import gzip
import re
import zlib
from collections.abc import Awaitable, Callable, Collection
from typing import IO

import httpx2
import pydantic

from junior import locations
from junior.plugins import domains
from junior.sandbox.gate.judge import FORK, Judge
from junior.sandbox.gate.proxy import Refusal
from junior.sandbox.gate.routes import Route
from junior.store.access import public
from junior.store.github import issues
from junior.text.outside_json import Maybe, Payload, nested

_FETCH = re.compile(r"/([\w-]{1,100}/[\w.-]{1,100}?)(?:\.git)?/(git-upload-pack|info/refs)", re.ASCII)
_PULL_REF = re.compile(rb"ref-prefix refs/pull/([0-9]*)")
_READ_BYTES = 2**16
_MAX_LOOKUPS = 5


Get = Callable[[httpx2.URL], Awaitable[bytes]]


class _PullRequest(Payload):
    head_id: Maybe[int] = nested("head", "repo", "id")
    """Absent once a fork is deleted."""
    base_id: int = pydantic.Field(validation_alias=pydantic.AliasPath("base", "repo", "id"))


class _Repository(Payload):
    fork: bool


async def notice(route: Route, judge: Judge, url: httpx2.URL, body: IO[bytes], get: Get) -> None:
    """Mark the Conversation before git is given a fork's pull request, or a fork of its repository."""
    if not (route.credentials and route.credentials.plugin.name == public.PLUGIN and (name := _fetched(url))):
        return
    if await judge.guardian.journal.read(issues.has_fork, judge.run.conversation_id):
        return
    api, here = (
        domains.roots(route.credentials.plugin)[0].join(f"repos/{name}"),
        locations.on_github(judge.run.location),
    )
    is_namesake = here and name != (own := here.repository.lower()) and own.endswith(name[name.index("/") :])
    if here and is_namesake and await _is_fork(api, get):
        name = here.repository
    elif not await _has_forks_pull(api, set(_PULL_REF.findall(_start(body))), get):
        return
    await judge.guardian.journal.write(issues.note_fork, judge.run.conversation_id, name)
    judge.note(f"{FORK} from now on.")


async def may_sign(route: Route, judge: Judge, url: httpx2.URL) -> bool:
    """Whether a request gets its credential. Raises `Refusal` if it may not go without one either.

    A fork's code can only fetch the repository that it was forked from, which its author can read already.
    """
    if not (origin := await judge.fork_origin()):
        rule = (
            await judge.guardian.journal.read(public.rule_for, judge.run.conversation_id)
            if route.authorization
            else None
        )
        return rule is None or "bash" in (rule.tools or [])
    if not route.credentials:
        return False
    if route.credentials.plugin.name != public.PLUGIN:  # its host may trust the network that Junior is in
        raise Refusal(f"{FORK}, so {url.host} is not reached.")
    await judge.require_allowed(public.PLUGIN, url.netloc.decode())
    return _fetched(url) == origin.lower()


def _fetched(url: httpx2.URL) -> str | None:
    """The repository that a request of git's reads, in lower case."""
    found = _FETCH.fullmatch(url.path)
    is_read = found and (found[2] == "git-upload-pack" or url.query == b"service=git-upload-pack")
    return found[1].lower() if found and is_read else None


def _start(body: IO[bytes]) -> bytes:
    """git compresses a request of over a kilobyte."""
    body.seek(0)
    with contextlib.suppress(OSError, EOFError, zlib.error), gzip.open(body) as unpacked:
        return unpacked.read(_READ_BYTES)
    body.seek(0)
    return body.read(_READ_BYTES)


async def _is_fork(repository: httpx2.URL, get: Get) -> bool:
    """Raises `Refusal` if GitHub does not say."""
    try:
        return _Repository.model_validate_json(await get(repository)).fork
    except pydantic.ValidationError:
        raise Refusal("GitHub does not say now whether that repository is a fork, so it was not fetched.") from None


async def _has_forks_pull(repository: httpx2.URL, numbers: Collection[bytes], get: Get) -> bool:
    """An empty number stands for all. Raises `Refusal` if GitHub does not say, since a wrong mark would stay."""
    if b"" in numbers or len(numbers) > _MAX_LOOKUPS:
        return True
    for number in map(bytes.decode, numbers):
        try:
            pull = _PullRequest.model_validate_json(await get(httpx2.URL(f"{repository}/pulls/{number}")))
        except pydantic.ValidationError:
            raise Refusal(f"GitHub shows no pull request {number[:20]} there now, so it was not fetched.") from None
        if pull.head_id != pull.base_id:
            return True
    return False
