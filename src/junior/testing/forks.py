"""Starts the `junior` command by forking a process that has its imports done, which saves seconds each time."""

import multiprocessing
import os
import runpy
import sys
import threading
from collections.abc import Mapping, Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["junior.testing.preload"])

# An exit code can be read only once, and starting a process reads those of all the others.
_READING = threading.Lock()


def start(arguments: Sequence[str], folder: Path, environment: Mapping[str, str], files: Path) -> BaseProcess:
    """Start a command. Its streams are `stdin`, `stdout` and `stderr` in `files`, or a terminal they link to."""
    child = _FORKS.Process(target=_become_junior, args=(list(arguments), folder, dict(environment), files))
    with _READING:
        child.start()
    return child


def exit_code(child: BaseProcess) -> int | None:
    with _READING:
        return child.exitcode


def _become_junior(arguments: list[str], folder: Path, environment: dict[str, str], files: Path) -> None:
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        os.dup2(os.open(files / name, os.O_RDWR), number)
    sys.stdin = os.fdopen(0)
    if os.isatty(0):
        os.login_tty(os.dup(0))
        sys.stdout = os.fdopen(1, "w", closefd=False)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["junior", *arguments]
    runpy.run_module("junior_cli", run_name="__main__")
