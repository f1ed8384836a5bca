"""Reads the app folder: a team's voice, facts, tools and policy."""

import dataclasses
import difflib
import importlib
import importlib.machinery
import importlib.util
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

from junior.agent.tool import Tool
from junior.contract import Policy
from junior.errors import SetupError
from junior.policy import file as policy_file
from junior.policy import rules
from junior.security import secrets
from junior.text import plain_files

FOLDER = Path("app")

POLICY_NAMES = ("policy.yaml", "policy.yml")
_PACKAGE = "junior_app_tools"


@dataclass(frozen=True)
class App:
    soul: str = ""
    world: str = ""
    tools: tuple[Tool, ...] = ()


def load(folder: Path = FOLDER) -> App:
    """Read the folder, in which every part is optional. Raises `SetupError`, naming the file."""
    return App(_prose(folder, "SOUL.md"), _prose(folder, "WORLD.md"), _tools(find(folder, "tools")))


def policy(known: policy_file.Known | None = None, folder: Path = FOLDER) -> Policy:
    """Read `policy.yaml`, if there is one. With `known`, each tool and plugin must exist. Raises `SetupError`."""
    found = list(filter(None, (find(folder, name) for name in POLICY_NAMES)))
    if len(found) > 1:
        raise SetupError(f"{found[0]} and {found[1]} are two policies: keep one")
    if not found:
        _refuse_misnamed_policy(folder)
        return rules.NONE
    try:
        return policy_file.read(found[0], known)
    except plain_files.FileError as fault:
        raise SetupError(fault.describe(found[0])) from None


def _refuse_misnamed_policy(folder: Path) -> None:
    """Without this, `polcy.yaml` or `policy.yaml.txt` would leave Junior running with no rules."""
    for path in sorted(folder.glob("*")):
        stem, *endings = path.name.lower().split(".")
        is_near = difflib.get_close_matches(stem, ["policy", "policies"], cutoff=0.8)
        if is_near and path.is_file() and "".join(endings[-1:]) in ("", "yaml", "yml", "yam", "txt", "json", "toml"):
            raise SetupError(f"{path} is not read: rename it to {POLICY_NAMES[0]}, or move it out of {folder}/")


def find(folder: Path, name: str) -> Path | None:
    """The entry of that name, in any letter case."""
    found = sorted(path for path in folder.glob("*") if path.name.lower() == name.lower())
    if len(found) > 1:
        raise SetupError(f"{found[0]} and {found[1]} differ only in letter case: keep one")
    return found[0] if found else None


def _prose(folder: Path, name: str) -> str:
    path = find(folder, name)
    if path is None:
        return ""
    try:
        return plain_files.read(path).strip()
    except plain_files.FileError as fault:
        raise SetupError(fault.describe(path)) from None


def _tools(folder: Path | None) -> tuple[Tool, ...]:
    if folder is None:
        return ()
    # As a package, so that one file can import another with `from . import`.
    package = importlib.machinery.ModuleSpec(_PACKAGE, None, is_package=True)
    package.submodule_search_locations = [str(folder.resolve())]
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(package)
    found: dict[str, Tool] = {}
    for path in sorted(folder.glob("[!_.]*.[pP][yY]")):
        for tool in _tools_in(path):
            if found.setdefault(tool.name, tool) is not tool:
                raise SetupError(f"{path}: another tool is already named {tool.name}")
    return tuple(dataclasses.replace(tool, from_app=True) for tool in found.values())


def _tools_in(path: Path) -> list[Tool]:
    if path.suffixes != [".py"]:
        raise SetupError(f"{path}: Python cannot import that name: rename it to {path.stem.replace('.', '_')}.py")
    try:
        module = importlib.import_module(f"{_PACKAGE}.{path.stem}")
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if Path(frame.filename).name == path.name]
        cause = secrets.redact(f"{type(error).__name__}: {error}").partition("\n")[0]
        raise SetupError(f"{path}{lines[0] if lines else ''}: {cause}") from None
    return [value for value in vars(module).values() if isinstance(value, Tool)]
