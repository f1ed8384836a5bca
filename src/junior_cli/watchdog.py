"""Ends the process within its grace time after a signal to stop, whatever hangs.

Python's signal handlers wait for the main thread and for the GIL, so neither they nor a thread can be relied on. But
`faulthandler` writes to a file from its handler in C. That file is a pipe to a shell, which keeps the time.
"""

import asyncio
import contextlib
import faulthandler
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable

# Shares of the grace time: when threads are not waited for any more, and when the shell warns of the kill.
_THREADS_SHARE, _WARNING_SHARE = 2 / 3, 4 / 5

# The pipe closes when Junior ends, and the shell then ends its own timers.
_SCRIPT = """
trap '' HUP INT TERM
read _ || exit
(sleep "$1" && kill -s KILL $PPID) &
(sleep "$2" && echo "$3" >&2) &
while read _; do :; done
kill -s KILL 0
"""


class Watchdog:
    def __init__(self, grace_seconds: float) -> None:
        self._grace_seconds = grace_seconds
        self._signalled_at: float | None = None
        self._signals: list[signal.Signals] = []
        self._shell, self._pipe = self._start_shell()
        self._is_in_fork = False
        os.register_at_fork(after_in_child=self._leave_fork)

    def on_stop(self, number: signal.Signals, stop: Callable[[], object]) -> None:
        """Make a signal call `stop` on the running event loop, and start the grace time."""

        def handle() -> None:
            self._signalled_at = self._signalled_at or time.monotonic()
            with contextlib.suppress(OSError):
                os.write(self._pipe, b"\n")  # faulthandler writes nothing from a thread that is not Python's
            stop()

        self._handle(number, handle)

    def on_interrupt(self, number: signal.Signals, interrupt: Callable[[], object]) -> None:
        """Make a signal call `interrupt`. The process is killed only if the loop misses the grace time for that."""

        def handle() -> None:
            if self._signalled_at is None:
                old_shell, (self._shell, pipe) = self._shell, self._start_shell()
                # Before its pipe closes and it ends by itself, since macOS refuses to signal a group of zombies.
                os.killpg(old_shell.pid, signal.SIGKILL)
                os.dup2(pipe, self._pipe, inheritable=False)
                os.close(pipe)
                old_shell.wait()
            interrupt()

        self._handle(number, handle)

    def exit_despite_threads(self, status: int) -> None:
        """Exit soon, once Junior's own work has ended. Python would wait for ever for a thread that a tool left."""

        def leave() -> None:
            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
            os._exit(status)

        if self._signalled_at is not None:
            deadline = self._signalled_at + self._grace_seconds * _THREADS_SHARE
            timer = threading.Timer(max(deadline - time.monotonic(), 0.5), leave)
            timer.daemon = True
            timer.start()

    def _handle(self, number: signal.Signals, handler: Callable[[], None]) -> None:
        asyncio.get_running_loop().add_signal_handler(number, handler)
        faulthandler.register(number, self._pipe, all_threads=False, chain=True)
        self._signals.append(number)

    def _start_shell(self) -> tuple[subprocess.Popen[bytes], int]:
        warning = f"Junior has not stopped yet, and will be killed {self._grace_seconds:g} seconds after the signal"
        line = warning if sys.stderr.isatty() else json.dumps({"level": "error", "event": warning})
        times = [f"{self._grace_seconds * share:.3f}" for share in (1, _WARNING_SHARE)]
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "junior-watchdog", *times, line],
            stdin=reading,
            stdout=subprocess.DEVNULL,
            env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
            start_new_session=True,
        )
        os.close(reading)
        return shell, writing

    def _leave_fork(self) -> None:
        """Detach the watchdog in a child that a tool has forked, so that a signal to the child stays with the child.

        A child that held the pipe open would make the shell outlive Junior, and kill whatever had taken its pid.
        """
        if self._is_in_fork:
            return
        self._is_in_fork = True
        signal.set_wakeup_fd(-1)
        for number in self._signals:
            faulthandler.unregister(number)
            signal.signal(number, signal.SIG_DFL)
        os.close(self._pipe)
