"""Checks the skills and plugins, without contacting their servers."""

import contextlib

from junior.agent.tool import ToolError
from junior.contract import PluginManifest
from junior.plugins import catalogue, command_env, credentials, domains, manifests
from junior.settings import Settings
from junior_cli.check.findings import Finding


def files(_: Settings) -> list[Finding]:
    found = catalogue.load()
    return [
        *([Finding("ok", f"Read the skills {', '.join(found.skills)}.")] if found.skills else []),
        *map(_settings, found.plugins.values()),
        *(Finding("warn", note) for note in found.notes),
        *(finding for plugin in found.plugins.values() for finding in _refused_variables(plugin)),
        *(Finding("FAIL", f"Left out: {fault}") for fault in found.faults),
    ]


def _refused_variables(plugin: PluginManifest) -> list[Finding]:
    credentials.register_secrets(plugin)
    causes = command_env.variables(plugin)[1]
    return [Finding("warn", f"Left out of the `command-env` of {plugin.name}: {cause}.") for cause in causes]


def _settings(plugin: PluginManifest) -> Finding:
    try:
        with contextlib.suppress(manifests.MissingSettingError):
            domains.roots(plugin)
    except ToolError as error:
        return Finding("FAIL", str(error))
    if missing := manifests.missing_settings(plugin):
        return Finding("warn", f"Read the plugin {plugin.name}. For its tools to work, set {missing}.")
    return Finding("ok", f"Read the plugin {plugin.name}, which lacks no setting.")
