"""Runs inside Junior. It notes each commit and outside call, and stops the process at the one that the trial names.

The trial is in another process, so the two talk through files in the working folder.
"""

import collections
import contextlib
import functools
import os
import re
import signal
import threading
from pathlib import Path

import httpx2
import sqlalchemy as sa
from pydantic_ai.models.openai import OpenAIChatModel
from slack_sdk.web.async_client import AsyncWebClient
from sqlalchemy.engine.default import DefaultDialect

from junior.store.conversations import leases
from junior.store.db import Database
from junior.testing.github import app_routes, repository_routes

_seen = collections.Counter()
_counting = threading.Lock()
_thread = threading.local()
_commenting = threading.Event()
"""Set from the last check of the lease until GitHub has answered the comment. Other work goes on meanwhile."""
_GITHUB_ROUTES = {
    re.sub(r"\{\w+:?(.*?)\}", lambda found: found[1] or "[^/]+", operation.route): operation.name
    for operation in (*app_routes.OPERATIONS, *repository_routes.OPERATIONS)
}


@contextlib.contextmanager
def point(name):
    if not Path("begun").exists():
        yield
        return
    with _counting:
        _seen[name] += 1
        name = f"{name}/{_seen[name]}"
    _reach(f"{name}/before")
    yield
    _reach(f"{name}/after")


def _reach(name):
    if os.environ.get("STOP_AT") == name:
        if _commenting.is_set():
            Path("commenting").touch()
        Path("stopped").touch()
        signal.raise_signal(signal.SIGSTOP)  # to this thread, which so takes no further step
    elif "LIST_POINTS" in os.environ:
        with Path("points").open("a") as file:
            file.write(f"{name}\n")


def _around(owner, name):
    def replace(wrapper):
        setattr(owner, name, functools.partialmethod(wrapper, getattr(owner, name)))

    return replace


@_around(Database, "write")
async def _write(database, write, work, *args, **options):
    """A commit is named for the function that it commits, so that background work does not shift its number."""
    function = getattr(work, "func", work)
    words = [function.__module__.rpartition(".")[2], *function.__qualname__.split(".")]

    def named(session):
        _thread.name = ".".join(word for word in words if word.isidentifier())
        return work(session, *args)

    return await write(database, named, **options)


@_around(DefaultDialect, "do_commit")
def _commit(dialect, commit, connection):
    name = vars(_thread).pop("name", None)
    with point(f"commit:{name}") if name else contextlib.nullcontext():
        commit(dialect, connection)


@_around(AsyncWebClient, "api_call")
async def _call_slack(client, call, method, **arguments):
    with point(f"slack:{method}"):
        return await call(client, method, **arguments)


@_around(httpx2.AsyncClient, "send")
async def _call_github(client, send, request, **options):
    """A call has the name that the fake gives it."""
    line = f"{request.method} {request.url.path}"
    names = (name for route, name in _GITHUB_ROUTES.items() if "/api/v3/" in line and re.fullmatch(route, line))
    with point(f"github:{name}") if (name := next(names, None)) else contextlib.nullcontext():
        try:
            return await send(client, request, **options)
        finally:
            if name in ("create_comment", "create_reply"):
                _commenting.clear()


async def _extend(extend, *arguments):
    await extend(*arguments)
    _commenting.set()


if "GITHUB_APP_ID" in os.environ:
    leases.extend = functools.partial(_extend, leases.extend)


@_around(OpenAIChatModel, "request_stream")
@contextlib.asynccontextmanager
async def _ask_model(model, ask, *arguments, **options):
    with point(f"model:{model.model_name}"):
        async with ask(model, *arguments, **options) as stream:
            yield stream


@sa.event.listens_for(sa.Engine, "handle_error")
def _note_refusal(context):
    Path("refused").touch()
