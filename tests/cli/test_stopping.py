"""A signal to stop ends Junior within its grace time, whatever hangs, and `/ready` tells when it cannot work."""

import signal

import psutil
import pytest

from junior.contract import ConversationRecord
from junior.store.db import rows
from junior.testing import waiting
from junior.testing.model import Call
from tests.support import tool_calls
from tests.support.processes import has_ended
from tests.support.terminal import Terminal

TOOLS = """
import asyncio, ctypes, gc, multiprocessing, operator, threading, time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from junior import tool

def juniors_loop():
    \"""No tool is given it. It stands here for a fault in Junior or in one of its libraries.\"""
    loops = [each for each in gc.get_objects() if issubclass(type(each), asyncio.BaseEventLoop)]
    return next(loop for loop in loops if loop._thread_id == threading.main_thread().ident)

def spin():
    while True:
        pass

@tool(read_only=True, timeout=600)
async def hang_every_way() -> None:
    threading.Thread(target=time.sleep, args=[600], daemon=False).start()
    ThreadPoolExecutor().submit(time.sleep, 600)
    asyncio.get_running_loop().run_in_executor(None, spin)
    Path("hung").touch()
    while True:
        try:
            await asyncio.sleep(600)
        except asyncio.CancelledError:
            pass

@tool(read_only=True, timeout=600)
def hold_the_gil() -> None:
    libc = ctypes.PyDLL(None)  # no bytecode runs between these two calls, so the GIL is held from the first
    list(map(operator.call, [partial(libc.creat, b"hung", 0o644), partial(libc.sleep, 600)]))

@tool(read_only=True, timeout=600)
def block_juniors_loop() -> None:
    juniors_loop().call_soon_threadsafe(lambda: (Path("hung").touch(), time.sleep(600)))

@tool(read_only=True)
def fill_juniors_threads() -> None:
    loop = juniors_loop()
    for _ in range(40):
        loop.call_soon_threadsafe(loop.run_in_executor, None, time.sleep, 600)

@tool(read_only=True, timeout=600)
async def wait() -> None:
    Path("hung").touch()
    await asyncio.sleep(600)

@tool(read_only=True)
def terminate_a_fork() -> int:
    forks = multiprocessing.get_context("fork")
    started = forks.Event()
    child = forks.Process(target=lambda: (started.set(), time.sleep(600)))
    child.start()
    started.wait()
    child.terminate()
    child.join()
    return child.exitcode
"""

FORK_ON_IMPORT = """
import os, time
from pathlib import Path

Path("forked").touch()
if os.fork() == 0:
    while Path("forked").exists():
        time.sleep(0.05)
    os._exit(0)
"""


@pytest.fixture
def junior(sqlite_deployment):
    sqlite_deployment.write("app/tools/hanging.py", TOOLS)
    return sqlite_deployment


def wait_until_hung(junior):
    waiting.until((junior.folder / "hung").exists, "the tool to hang")


def start_hung(junior, model, command, tool, **settings):
    model.script(Call(tool))
    if command == "chat":
        process, conversation = junior.start("chat", "-p", "Hang.", "--conversation", "ours", **settings), "ours"
    else:
        server = junior.serve(*(["--no-worker"] if command == "worker" else []), **settings)
        process = junior.worker(**settings) if command == "worker" else server
        pat = junior.client(server)
        pat.send(conversation := pat.create(), "Hang.")
    wait_until_hung(junior)
    return process, conversation


def is_counting_down(pid):
    return any(child.children() for child in psutil.Process(pid).children())


@pytest.mark.parametrize(("command", "status"), [("serve", 0), ("chat", 143)])
def test_hung_tools_delay_neither_the_hand_back_nor_the_exit(junior, model, command, status):
    process, conversation = start_hung(junior, model, command, "hang_every_way")
    assert process.terminate().returncode == status
    assert (
        junior.database.transact(lambda session: rows.get(session, ConversationRecord, conversation)).lease_token
        is None
    )


@pytest.mark.parametrize(
    ("command", "tool", "number"),
    [
        ("serve", "hold_the_gil", signal.SIGTERM),
        ("worker", "block_juniors_loop", signal.SIGINT),
        ("chat", "hold_the_gil", signal.SIGINT),
    ],
)
def test_a_frozen_process_is_killed_after_its_grace_time(junior, model, command, tool, number):
    """The PATH has no `sleep`, as that of a service may not."""
    process, _ = start_hung(junior, model, command, tool, JUNIOR_STOP_SECONDS="4", PATH=str(junior.folder))
    process.send_signal(number)
    assert process.wait().returncode == -signal.SIGKILL
    assert "will be killed 4 seconds after the signal" in process.stderr


def test_ctrl_c_ends_an_interactive_chat_only_if_it_is_frozen(junior, model):
    junior.settings["JUNIOR_STOP_SECONDS"] = "4"
    model.script(Call("wait"), Call("hold_the_gil"))
    terminal = Terminal(junior, [])
    try:
        terminal.prompt()
        terminal.type("Wait.\r")
        wait_until_hung(junior)
        terminal.type("\x03")
        terminal.prompt("cancelled")
        assert not is_counting_down(terminal.child.pid)
        (junior.folder / "hung").unlink()
        terminal.type("Freeze.\r")
        wait_until_hung(junior)
        terminal.type("\x03")
        assert terminal.status() == -signal.SIGKILL
    finally:
        terminal.close()


def test_a_signal_to_a_tools_fork_does_not_stop_junior(junior, model):
    pat = junior.client(server := junior.serve())
    assert tool_calls.make(pat, model, Call("terminate_a_fork")) == [str(-signal.SIGTERM)]
    assert not is_counting_down(server.pid)


def test_the_watchdog_ends_with_junior_though_a_fork_of_it_lives_on(junior):
    """A watchdog that stayed would kill whichever process had taken Junior's pid."""
    junior.write("app/tools/forking.py", FORK_ON_IMPORT)
    server = junior.serve(JUNIOR_STOP_SECONDS="600")
    [watchdog] = [child for child in psutil.Process(server.pid).children() if "junior-watchdog" in child.cmdline()]
    try:
        server.send_signal(signal.SIGTERM)
        waiting.until(lambda: has_ended(watchdog), "the watchdog to end")
    finally:
        (junior.folder / "forked").unlink()


def test_junior_is_not_ready_while_its_own_threads_are_all_taken(junior, model):
    pat = junior.client(junior.serve())
    model.script(Call("fill_juniors_threads"))
    model.otherwise = "Done."
    pat.send(pat.create(), "Fill them.")
    waiting.until(lambda: pat.http.get("/ready").json().get("code") == "overloaded", "/ready to refuse")
