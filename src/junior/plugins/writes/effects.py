"""Tells a read from a write, by what a request does."""

import dataclasses
import hashlib
import re
from typing import IO

import httpx2

from junior.plugins.writes import forges, graphql, pushes
from junior.plugins.writes.write import MERGES, UNREADABLE, Write

READ_METHODS = {"GET", "HEAD", "OPTIONS"}

_PARSED_BYTES = 16 * 2**20
_SHOWN_BYTES = 20_000
_BOUNDARY = re.compile(r'^multipart/.*\bboundary="?([\w-]{16,})')
_INCIDENTAL_HEADERS = re.compile(
    r"accept.*|baggage|content-length|date|host|idempotency-key|sentry-trace|time-zone|trace(parent|state)|user-agent"
    r"|x-(.+-)?(request|invocation)-id"
)
"""These differ each time that a program sends the same request."""


async def classify(request: httpx2.Request, body: IO[bytes]) -> Write | None:
    """None for a read. `body` stands for the request's own, and is left at any position."""
    url = request.url
    path = re.sub(r"/+", "/", re.sub(r";[^/]*", "", url.path).replace("\\", "/")).rstrip("/")  # as a server may read it
    # On many servers `X-HTTP-Method-Override` or `_method` replaces the method.
    names = [*httpx2.QueryParams(url.query.replace(b";", b"&")), *request.headers]
    method = None if any("method" in name.lower() for name in names) else request.method
    service, is_graphql = path.rpartition("/")[2].lower(), graphql.is_endpoint(path.lower())
    is_git = (
        method == "POST" and not url.query and request.headers.get("content-type") == f"application/x-{service}-request"
    )
    body.seek(0)
    if is_git and service == "git-upload-pack" and re.match(rb"[0-9a-f]{4}|\x1f\x8b", body.read(4)):  # or gzip
        return None
    body.seek(0)
    try:
        if is_git and url.raw_path.endswith(b"/git-receive-pack") and "content-encoding" not in request.headers:
            return await pushes.read(url, body)
        start = body.read(_PARSED_BYTES)
        mutations = graphql.mutations(request, start) if is_graphql else None
    except (ValueError, RecursionError):
        return dataclasses.replace(_plain(request, body), risk=UNREADABLE)
    is_query = is_graphql and method == "POST"
    if mutations is None and (is_query or (method in READ_METHODS and not start)):
        return None
    plain = _plain(request, body)
    if mutations is not None:
        return _mutation(plain, mutations)
    if service == "git-receive-pack" or {".", ".."} & {*path.split("/")}:
        return dataclasses.replace(plain, risk=UNREADABLE)
    return forges.refine(plain, request, path, method, start)


def _plain(request: httpx2.Request, body: IO[bytes]) -> Write:
    headers = sorted(each for each in request.headers.multi_items() if not _INCIDENTAL_HEADERS.fullmatch(each[0]))
    head = "\n".join([f"{request.method} {request.url}", *(f"{name}: {value}" for name, value in headers)])
    body.seek(0)
    # A form's boundary differs each time, so its parts are what counts.
    boundary = _BOUNDARY.search(request.headers.get("content-type", ""))
    start = f"{head}\n\n".encode() + body.read(_PARSED_BYTES)
    digest = hashlib.sha256()
    for part in start.split(boundary[1].encode()) if boundary else [start]:
        digest.update(b"%d:%b" % (len(part), part))
    while chunk := body.read(2**20):
        digest.update(chunk)
    left_out = f"\n[And {more:,} more bytes.]" if (more := body.tell() - _SHOWN_BYTES) > 0 else ""
    body.seek(0)
    details = f"{head}\n\n{body.read(_SHOWN_BYTES).decode(errors='replace')}{left_out}".strip()
    return Write(f"{request.method} {request.url.raw_path.decode().partition('?')[0]}", details, digest.hexdigest())


def _mutation(plain: Write, names: list[str]) -> Write:
    risk = MERGES if graphql.MERGING & {*names} else UNREADABLE if graphql.MOVING_REFS & {*names} else None
    summary = f"GraphQL mutation {', '.join(dict.fromkeys(names))}"
    return dataclasses.replace(plain, summary=summary, risk=risk, opens_pull_request="createPullRequest" in names)
