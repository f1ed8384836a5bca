"""Offers the model each repository's `AGENTS.md`, as data, until it is in the model's history."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from junior.agent.tool import ToolError
from junior.contract import StepRecord, ToolResult
from junior.contract.base import storable
from junior.sandbox.paths import Paths
from junior.security import secrets
from junior.store.workspaces.entries import ROOT
from junior.text import tags

_NAME = "AGENTS.md"
_MAX_CHARACTERS = 6000
_MAX_FOLDERS = 50


class AgentsFiles:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._listed_at = 0
        self._top_folders: list[str] = []

    def next_offer(self, history: Sequence[StepRecord], touched: str | None) -> str | None:
        """One that the model has not read: at the top of a repository, or above the file that it touched. It blocks."""
        above = [str(each) for each in PurePosixPath(touched or ROOT).parents if each.is_relative_to(ROOT)]
        results = [step.payload.text for step in history if isinstance(step.payload, ToolResult)]
        offers = self._offers([ROOT, *self._folders(), *reversed(above)], touched)
        return next((offer for offer in offers if not any(offer in result for result in results)), None)

    def _folders(self) -> list[str]:
        """Listed again only after a change, since that takes time for each file."""
        if (found := self._paths.stat(ROOT)) and found.st_mtime_ns != self._listed_at:
            self._listed_at, self._top_folders = (
                found.st_mtime_ns,
                self._paths.workspace.folders_in(ROOT)[:_MAX_FOLDERS],
            )
        return self._top_folders

    def _offers(self, folders: Iterable[str], touched: str | None) -> Iterable[str]:
        for folder in dict.fromkeys(folders):
            with contextlib.suppress(ToolError, OSError):
                resolved, _ = self._paths.require_file(path := f"{folder}/{_NAME}")
                with self._paths.tree(resolved).open(resolved) as file:
                    text = secrets.redact(file.read(4 * _MAX_CHARACTERS + 1000).decode("utf-8-sig", "replace"))
                if len(text := storable(text).replace("\r\n", "\n").strip()) > _MAX_CHARACTERS:
                    text = f"{text[:_MAX_CHARACTERS]}\n[Cut: read the rest with readFile.]"
                if text and resolved != touched:
                    yield tags.untrusted("external-text", "The repository's authors", text, source=storable(path))
