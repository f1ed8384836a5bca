"""Runs another project's server on a loopback port, for no longer than the tests run."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# The pipe closes however this process ends, even by SIGKILL. The watcher then kills the server's process group.
_WATCHED = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null'


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def listening(
    command: Sequence[str], port: int, folder: Path, environment: Mapping[str, str], account: Mapping[str, Any]
) -> Iterator[None]:
    """Enter once the program accepts connections. `account` holds Popen's `user` and `group`, or nothing."""
    log = folder / "output"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **account,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 60
            while not _accepts(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start: {log.read_text()[-2000:]}")
                time.sleep(0.02)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
