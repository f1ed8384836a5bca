"""Starts a shell on a Run's workspace, with the skills, the plugins' programs and a gate that acts for its Actor."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import httpx2

from junior.agent.tool import ToolError
from junior.plugins import usual_values
from junior.sandbox import containers, environment, plugin_layers, runner, skill_files, threads
from junior.sandbox.equipment import Equipment
from junior.sandbox.gate import config_command
from junior.sandbox.gate.gate import Gate
from junior.sandbox.gate.judge import Judge
from junior.sandbox.gate.proxy import Connection
from junior.sandbox.paths import Paths
from junior.sandbox.runner import Runner
from junior.sandbox.shells.view import View
from junior.sandbox.workspaces.checkout import Checkout
from junior.store.access import public
from junior.store.workspaces.entries import HOME, ROOT, TMP


@contextlib.asynccontextmanager
async def started(equipment: Equipment, workspace: Checkout, paths: Paths, judge: Judge) -> AsyncIterator[Runner]:
    """Raises `SetupError`."""
    run, settings, plugins = judge.run, judge.guardian.settings, equipment.plugins
    writable = {path: paths.workspace.folder(path) for path in (ROOT, HOME, TMP)}
    read_only = {skill_files.ROOT: paths.skills.folder(skill_files.ROOT)}
    if (await equipment.shell()).name == "bashkit":
        async with runner.in_bashkit(View(writable, read_only), settings, workspace.quota) as shell:
            yield shell
        return
    read_only |= await _layers(equipment, paths, judge)
    author = await judge.guardian.journal.read(public.actor, run.conversation_id, run.actor)
    identity = environment.git_identity(author, settings.junior_bot_name)
    view = environment.view(writable, read_only, equipment.registries, plugins.values(), identity)
    for note in await judge.guardian.journal.read(usual_values.targets, plugins, run.location):
        judge.note(note)

    async def answer(request: httpx2.Request, connection: Connection) -> None:
        if request.url.host == config_command.HOST and request.method == "POST":
            await config_command.answer(usual_values.keys(plugins), judge, connection)
        else:
            await gate.answer(request, connection)

    key = run.conversation_id, run.actor and run.actor.person_id
    async with (
        containers.entering(equipment.containers, key, view, settings, equipment.routes) as container,
        contextlib.aclosing(Gate(equipment.routes, settings, judge, workspace.folder.path)) as gate,
        runner.in_bubblewrap(container, workspace.quota, answer) as shell,
    ):
        yield shell


async def _layers(equipment: Equipment, paths: Paths, judge: Judge) -> dict[str, Path]:
    """The plugins' layers, by their paths in the sandbox. The model is told of one that cannot be built."""
    layers = {}
    for plugin in filter(plugin_layers.script, equipment.plugins.values()):
        try:
            layer = await equipment.layer(plugin)
        except ToolError as error:
            judge.note(str(error))
        else:
            layers[plugin_layers.path(plugin)] = layer.folder(plugin_layers.LAYER)
            await threads.run(plugin_layers.link_home, plugin, layer, paths.workspace)
    return layers
