"""Runs a command in Junior's locked environment, and builds that environment first. It needs nothing but Python."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"Junior needs Python 3.11 or later, and this is {sys.version.split()[0]}.")

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PRIVATE_UV = ROOT / ".uv"

USAGE = "usage: python3 run.py COMMAND [ARGUMENT ...], such as `python3 run.py junior chat` or `python3 run.py nox`"


def main() -> None:
    command = sys.argv[1:]
    if not command or command[0].startswith("-"):
        sys.exit(USAGE)
    os.environ["PATH"] = os.pathsep.join([str(ENVIRONMENT / "bin"), *os.get_exec_path(), str(PRIVATE_UV / "bin")])
    os.environ["VIRTUAL_ENV"] = os.environ["UV_PROJECT_ENVIRONMENT"] = str(ENVIRONMENT)
    if not shutil.which("uv"):
        install_uv()
    # The first install shows its progress, and uses this Python so that uv need not download one.
    options = ["--quiet"] if ENVIRONMENT.exists() else ["--python", sys.executable]
    set_up("install Junior's packages", "uv", "sync", "--frozen", "--inexact", "--project", str(ROOT), *options)
    try:
        # Not `uv run`, which stays between the caller and the command, and cannot pass SIGKILL on.
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}.")


def install_uv() -> None:
    if not (importlib.util.find_spec("venv") and importlib.util.find_spec("ensurepip")):
        sys.exit("This Python cannot make virtual environments: install its venv module (python3-venv), or install uv.")
    print("Installing uv into", PRIVATE_UV, file=sys.stderr)
    set_up("make a virtual environment for uv", sys.executable, "-m", "venv", "--clear", str(PRIVATE_UV))
    pip = [str(PRIVATE_UV / "bin" / "python"), "-m", "pip", "--disable-pip-version-check"]
    set_up("install uv", *pip, "install", "--quiet", "uv==0.13.*")


def set_up(goal: str, *command: str) -> None:
    """Run one step of the set-up. Standard input and output belong to the caller's command."""
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(f"Could not {goal}: the cause is above.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
