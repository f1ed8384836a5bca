"""Serves the app over HTTP."""

import asyncio
import contextlib
import socket
import time
from collections.abc import AsyncIterator, Iterator

import uvicorn
from litestar import Litestar
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from junior.errors import SetupError
from junior.observability import metrics

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
# A request is lost if it is sent just as the server closes an idle connection, so the other end must close first.
# httpx does so after 5 seconds, and Google Cloud's load balancer after 600.
_IDLE_SECONDS = 620


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the caller, since a worker in this process must hear them too."""
        yield


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SetupError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port") from None
    # asyncio leaves Nagle's algorithm on for such a socket, and a body would wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextlib.asynccontextmanager
async def serving(app: Litestar, listener: socket.socket) -> AsyncIterator[None]:
    """Serve in the background. On exit, requests that have begun are still answered."""
    config = uvicorn.Config(
        _with_metrics(app),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=6,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await running


def _with_metrics(app: ASGIApp) -> ASGIApp:
    """Time every request. Litestar's own middleware would miss the requests that match no route."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def send_and_observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope.get("method") if scope.get("method") in _METHODS else "other"
                route = scope.get("path_template") or "none"
                metrics.HTTP_SECONDS.labels(method, route, message["status"]).observe(time.monotonic() - began)
            await send(message)

        await app(scope, receive, send_and_observe)

    return serve
