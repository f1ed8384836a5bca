"""Takes one request from a sandbox: finds its route, adds the credential, has a write judged, and sends it on."""

import asyncio
import contextlib
import io
import json
import tempfile
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import IO

import httpx2

from junior.plugins import request_headers
from junior.plugins.writes import effects
from junior.plugins.writes.write import Write
from junior.sandbox.gate import forks, routes, signing, upstream
from junior.sandbox.gate.judge import Judge
from junior.sandbox.gate.proxy import Connection, Refusal
from junior.sandbox.gate.routes import Route
from junior.sandbox.gate.signing import Credential
from junior.sandbox.gate.upstream import Upstream
from junior.security import http_clients, secrets
from junior.settings import Settings

_METHODS = {*effects.READ_METHODS, "POST", "PUT", "PATCH", "DELETE"}
_BYTES_IN_MEMORY = 2**20
_INSPECTED_BYTES = 2**18
_BODIES_AT_ONCE = 4
_KEPT_REFUSALS = 3


class Gate:
    def __init__(self, known: Sequence[Route], settings: Settings, judge: Judge | None, spool: Path) -> None:
        """Without a judge, `known` holds only routes that need no Actor. Large bodies wait in the folder `spool`."""
        self._routes, self._judge, self._spool = list(known), judge, spool
        self.refusals: set[str] = set()
        """Some of what it has refused, if there is no judge to tell."""
        self._upstream = Upstream(settings)
        self._bodies = asyncio.Semaphore(_BODIES_AT_ONCE)

    async def aclose(self) -> None:
        await self._upstream.aclose()

    async def answer(self, request: httpx2.Request, connection: Connection) -> None:
        try:
            if request.method != "CONNECT":
                await self._pass(request, connection)
            elif not routes.has_host(self._routes, request.url):
                raise _no_route(request.url)
        except Refusal as refusal:
            text = secrets.redact(f"Junior's gate: {refusal}")
            if self._judge:
                self._judge.note(text)
            elif len(self.refusals) < _KEPT_REFUSALS:
                self.refusals.add(text)
            if request.method == "CONNECT" or signing.is_git(request.url):
                raise Refusal(text, refusal.status) from None
            await connection.respond_with(refusal.status, json.dumps({"message": text}), "application/json")

    async def _pass(self, request: httpx2.Request, connection: Connection) -> None:
        has_body = "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > 0
        async with self._bodies if has_body else contextlib.nullcontext():
            with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=str(self._spool)) as body:
                await connection.read_body(body)  # first, since a client that is still sending reads no refusal
                if not (route := routes.find(self._routes, request.url)):
                    raise _no_route(request.url)
                has_secret = bool(route.credentials or route.authorization)
                request.headers = request_headers.without_reserved(request.headers, has_secret=has_secret)
                write = await effects.classify(request, body)
                if request.method not in _METHODS:
                    raise Refusal(f"The method {request.method[:20]} never passes.")
                if not route.credentials and (write or request.method == "POST"):
                    raise Refusal(f"{request.url.host} is open only to reads, so this {request.method} was not sent.")
                credential = await signing.credential_for(route, self._judge, request.url)
                if write:
                    await self._write(route, request, body, credential, write, connection)
                    return
                if self._judge:
                    await forks.notice(route, self._judge, request.url, body, self._read_api)
                with _explained(request.url):
                    response, credential = await self._send(route, request, body, credential)
        async with contextlib.aclosing(response):
            if download := routes.of_download(response, request.url):
                self._routes.append(download)
            if self._judge and self._judge.attended:
                self._judge.attended.reads[request.url.netloc.decode()] += 1
            await connection.respond(response.status_code, *upstream.masked(response, credential.hidden))

    async def _read_api(self, url: httpx2.URL) -> bytes:
        """The start of an answer that the gate needs for itself. Empty if there is none."""
        with contextlib.suppress(httpx2.HTTPError):
            if route := routes.find(self._routes, url):
                credential = await signing.credential_for(route, self._judge, url)
                asking = httpx2.Request("GET", url, headers={"User-Agent": "Junior"})  # GitHub demands one
                response, _ = await self._send(route, asking, io.BytesIO(), credential)
                return await upstream.read_start(response, _INSPECTED_BYTES)
        return b""

    async def _write(
        self,
        route: Route,
        request: httpx2.Request,
        body: IO[bytes],
        credential: Credential,
        write: Write,
        connection: Connection,
    ) -> None:
        assert route.credentials, "only a plugin's route takes writes"
        assert self._judge
        start = bytearray()

        async def inspected(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
            async for chunk in chunks:
                start.extend(chunk[: _INSPECTED_BYTES - len(start)])
                yield chunk

        async with self._judge.admitting(
            route.credentials.plugin.name, request.url.netloc.decode(), write, self._read_api
        ) as sending:
            with _explained(request.url):
                try:
                    response, used = await self._send(route, request, body, credential)
                except (httpx2.ConnectError, httpx2.ConnectTimeout, http_clients.PrivateAddressError, Refusal):
                    await self._judge.withdraw(sending)
                    raise
            async with contextlib.aclosing(response):
                headers, chunks = upstream.masked(response, used.hidden)
                answer, was_heard = inspected(chunks), False
                with contextlib.suppress(OSError):
                    was_waiting = connection.is_waiting
                    await connection.respond(response.status_code, headers, answer)
                    was_heard = was_waiting
                async for _ in answer:  # the command has gone, but the answer still counts
                    if len(start) >= _INSPECTED_BYTES:
                        break
            await self._judge.conclude(sending, write, response.status_code, bytes(start), was_heard=was_heard)

    async def _send(
        self, route: Route, request: httpx2.Request, body: IO[bytes], credential: Credential
    ) -> tuple[httpx2.Response, Credential]:
        response = await self._upstream.send(route, request, credential.headers, body)
        if response.status_code != httpx2.codes.UNAUTHORIZED or not credential.renewable:
            return response, credential
        await response.aclose()  # a 401 has changed nothing, so it is safe to try again with a new token
        renewed = await signing.credential_for(route, self._judge, request.url, rejected=credential.renewable)
        return await self._upstream.send(route, request, renewed.headers, body), renewed


@contextlib.contextmanager
def _explained(url: httpx2.URL) -> Iterator[None]:
    try:
        yield
    except http_clients.PrivateAddressError:
        raise Refusal(f"{url.host} has no address that may be reached. See JUNIOR_WEB_ALLOWED_NETWORKS.") from None
    except httpx2.HTTPError as error:
        cause = f"{type(error).__name__}: {error}".strip(": .")
        raise Refusal(f"The request to {url.host} failed ({cause}).", 502) from None


def _no_route(url: httpx2.URL) -> Refusal:
    place = f"{url.netloc.decode()}{url.path[:100].rstrip('/')}"
    return Refusal(
        f"{place} is not allowed. An operator can add {url.netloc.decode()} to the `domains` of a plugin's plugin.yaml "
        "or, for reads alone, to JUNIOR_SANDBOX_REGISTRIES."
    )
