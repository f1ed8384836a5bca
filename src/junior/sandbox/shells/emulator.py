"""Runs the command on standard input in bashkit. It runs as a script, and imports nothing of Junior's, to start fast.

bashkit refuses a path that leaves its mount, so a link cannot lead it to the host's other files.
"""

import os
import sys
import threading
import time

import bashkit

_UNLIMITED = 10**12
_ENVIRONMENT = {"HOME": "/home", "LANG": "C.UTF-8", "BASHKIT_ALLOW_INPROCESS_PYTHON": "1"}


def main(seconds: str, *mounts: str) -> int:
    threading.Thread(target=_end_with_worker, args=[os.getppid()], daemon=True).start()
    shell = bashkit.Bash(
        cwd="/workspace",
        env=_ENVIRONMENT,
        hostname="sandbox",
        python=True,
        sqlite=True,
        profile=bashkit.ExecutionProfile.Interactive,
        max_commands=_UNLIMITED,
        max_loop_iterations=_UNLIMITED,
        timeout_seconds=float(seconds),
    )
    for access, path, folder in (mount.split(":", 2) for mount in mounts):
        shell.mount(path, bashkit.FileSystem.real(folder, writable=access == "w"), read_only=access != "w")
    result = shell.execute_sync(sys.stdin.buffer.read().decode(), on_output=lambda out, errors: _print(out + errors))
    if result.error:
        _print(f"bash: {result.error}\n")
    if result.stdout_truncated or result.stderr_truncated:
        _print("\n[Cut: the rest is left out.]\n")
    return result.exit_code


def _end_with_worker(worker: int) -> None:
    """Or it would go on changing a folder that another worker has locked."""
    while os.getppid() == worker:
        time.sleep(0.1)
    os._exit(1)


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
