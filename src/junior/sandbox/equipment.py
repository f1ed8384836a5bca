"""What all the sandboxes of one worker share. Each thing is made when a Run first needs it."""

import asyncio
import functools
import hashlib
import time
import weakref
from collections.abc import Hashable

import structlog

from junior.agent.prompt.skills import usable
from junior.agent.tool import ToolError
from junior.contract import PluginManifest, RepositoryRule
from junior.errors import Invalid, SetupError
from junior.plugins.catalogue import Catalogue
from junior.plugins.oauth.grants import Grants
from junior.sandbox import caches, plugin_layers, skill_files, threads
from junior.sandbox.containers import Container
from junior.sandbox.gate import registries, routes
from junior.sandbox.gate.registries import Registries
from junior.sandbox.gate.routes import Route
from junior.sandbox.shells import choice
from junior.sandbox.shells.choice import Choice
from junior.sandbox.workspaces import checkout
from junior.sandbox.workspaces.disk import Tree
from junior.settings import Settings

log = structlog.get_logger(__name__)

_REBUILD_SECONDS = 300


class Equipment:
    def __init__(self, settings: Settings, catalogue: Catalogue, grants: Grants) -> None:
        self.plugins, self._settings, self._grants = catalogue.plugins, settings, grants
        self.containers = weakref.WeakValueDictionary[Hashable, Container]()
        self._skills, self._skill_files = catalogue.skills, skill_files.read(catalogue.skills)
        self._shell: Choice | None = None
        self._choosing = asyncio.Lock()
        self._failures: dict[str, tuple[float, str]] = {}

    @functools.cached_property
    def registries(self) -> Registries:
        return registries.find(self._settings)

    @functools.cached_property
    def routes(self) -> list[Route]:
        return routes.gather(self.plugins, self._grants, self.registries.reachable)

    async def shell(self) -> Choice:
        async with self._choosing:
            if self._shell is None:
                self._shell = await choice.choose(self._settings)
                if cause := self._shell.fallback_cause:
                    log.info("The sandbox is bashkit, since bubblewrap does not work", cause=cause)
            return self._shell

    async def skills(self, public_rule: RepositoryRule | None = None) -> Tree:
        names = usable(self._skills, public_rule)
        files = {path: file for path, file in self._skill_files.items() if path.split("/")[2] in names}
        key = ascii([(path, self._skill_digests[path]) for path in files])
        return await caches.built(
            self._settings, key, lambda folder: threads.run(skill_files.write, files, folder.tree)
        )

    async def layer(self, plugin: PluginManifest) -> Tree:
        """Raises `ToolError`. A build that failed is not tried again at once, so that commands do not wait for it."""
        retry_at, cause = self._failures.get(plugin.name, (0, ""))
        if time.monotonic() >= retry_at:
            try:
                return await plugin_layers.build(plugin, self._settings, self.registries, self.routes)
            except (Invalid, OSError) as error:
                cause = checkout.describe(error)
            except SetupError as error:
                cause = str(error)
            log.warning("A plugin's programs could not be installed", plugin=plugin.name, cause=cause)
            self._failures[plugin.name] = time.monotonic() + _REBUILD_SECONDS, cause
        raise ToolError(f"The programs of the {plugin.name} plugin could not be installed: {cause}")

    @functools.cached_property
    def _skill_digests(self) -> dict[str, tuple[int | None, bytes]]:
        return {path: (mode, hashlib.sha256(content).digest()) for path, (mode, content) in self._skill_files.items()}
