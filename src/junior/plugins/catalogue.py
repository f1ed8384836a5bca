"""Finds the skills and plugins of the app folder. One that is broken is left out, and the rest still load."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from junior.agent import app
from junior.agent.prompt.skills import Skill
from junior.contract import PluginManifest
from junior.errors import SetupError
from junior.plugins import manifests, mcp_json, skills
from junior.security import secrets
from junior.text.plain_files import FileError

T = TypeVar("T", Skill, PluginManifest)


@dataclass(frozen=True)
class Catalogue:
    skills: Mapping[str, Skill] = field(default_factory=dict)
    plugins: Mapping[str, PluginManifest] = field(default_factory=dict)
    """The manifests as they are written: `manifests.fill` puts the settings in."""
    faults: tuple[str, ...] = ()
    """Why each broken skill or plugin was left out."""
    notes: tuple[str, ...] = ()
    """Warnings about the skills and plugins that did load."""
    left_out: tuple[str, ...] = ()
    """The plugins that are broken or turned off. A policy may still name them."""


EMPTY = Catalogue()


def load(folder: Path = app.FOLDER) -> Catalogue:
    faults: list[str] = []
    notes: list[str] = []
    plugin_folders = _folders(folder, "plugins", faults)
    skill_folders = [each for root in (folder, *plugin_folders) for each in _folders(root, "skills", faults)]
    plugins = _read_each(plugin_folders, ["plugin.yaml", "plugin.yml"], manifests.read, faults, notes)
    left_out = [each.name for each in plugin_folders] if faults else []
    for name in mcp_json.FILE_NAMES:
        left_out += _add_mcp_servers(folder, name, plugins, faults, notes)
    found = _read_each(skill_folders, ["SKILL.md"], skills.read, faults, notes)
    owners = {each.resolve(): root.name.lower() for root in plugin_folders for each in _folders(root, "skills", [])}
    found = {name: replace(skill, plugin=owners.get(skill.folder.resolve())) for name, skill in found.items()}
    faults, notes = ([*map(secrets.redact, each)] for each in (faults, notes))
    return Catalogue(found, dict(sorted(plugins.items())), tuple(faults), tuple(notes), tuple(left_out))


def _add_mcp_servers(
    folder: Path, file_name: str, plugins: dict[str, PluginManifest], faults: list[str], notes: list[str]
) -> list[str]:
    """Add a plugin for each server of an `mcpServers` file. Returns the names of those that are left out."""
    try:
        path = app.find(folder, file_name)
        servers = mcp_json.servers(path) if path else {}
    except (FileError, SetupError) as error:
        faults.append(error.describe(folder / file_name) if isinstance(error, FileError) else str(error))
        return []
    for name, written in servers.items():
        place = f"{path}, server {json.dumps(name, ensure_ascii=not name.isprintable())}"
        try:
            plugin, warnings = mcp_json.plugin(name, written, folder)
            if plugin and plugins.setdefault(plugin.name, plugin) is not plugin:
                raise FileError(f"another plugin has the name {plugin.name}")
        except FileError as error:
            faults.append(f"{place}: {error}")
        else:
            notes += [f"{place}: {warning}" for warning in warnings]
    return [name for name in map(mcp_json.plugin_name, servers) if name not in plugins]


def _folders(root: Path, name: str, faults: list[str]) -> list[Path]:
    """The subfolders of `root/name`. A link that leads nowhere counts, so that it is reported."""
    try:
        parent = app.find(root, name)
        entries = sorted(parent.iterdir()) if parent else []
        if stray := next((path for path in entries if path.name.lower() in {"skill.md", "plugin.yaml"}), None):
            faults.append(f"{stray}: it needs a folder of its own: move it to {stray.parent / 'NAME' / stray.name}")
        return [path for path in entries if not path.name.startswith((".", "_")) and not path.is_file()]
    except (SetupError, OSError) as error:
        faults.append(str(error))
        return []


def _read_each(
    folders: Sequence[Path],
    file_names: Sequence[str],
    read: Callable[[Path], tuple[T, list[FileError]]],
    faults: list[str],
    notes: list[str],
) -> dict[str, T]:
    """Read each folder's skill or manifest. Of two with one name, the first is kept."""
    kept: dict[str, tuple[Path, T]] = {}
    for folder in folders:
        path = folder / file_names[0]
        try:
            path = next(filter(None, (app.find(folder, name) for name in file_names)), path)
            item, warnings = read(path)
            if item.name in kept:
                raise FileError(f"the name {item.name} is taken by {kept[item.name][0]}")
        except FileError as error:
            faults.append(error.describe(path))
        except (SetupError, OSError) as error:
            faults.append(str(error))
        else:
            kept[item.name] = path, item
            notes += [warning.describe(path) for warning in warnings]
    return {name: kept[name][1] for name in sorted(kept)}
