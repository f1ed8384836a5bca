"""Plugins' `config-keys` and `target`: what a channel usually means, such as which repository."""

from collections.abc import Mapping

from junior import locations
from junior.contract import Location, PluginManifest
from junior.store import channel_config
from junior.store.db import Session


def keys(plugins: Mapping[str, PluginManifest]) -> list[str]:
    return [_qualified(plugin, key) for plugin in plugins.values() for key in plugin.config_keys or []]


def targets(session: Session, plugins: Mapping[str, PluginManifest], location: Location | None) -> list[str]:
    """A sentence for the model on each target that the channel has set."""
    aimed = [(plugin, plugin.target) for plugin in plugins.values() if plugin.target]
    values = channel_config.of_channel(session, locations.channel_id(location)) if aimed and location else {}
    return [
        f"This channel's usual {target.type} for {plugin.name} is {value!r}"
        + (f": give it with {target.command_flags[0]}." if target.command_flags else ".")
        for plugin, target in aimed
        if (value := values.get(_qualified(plugin, target.config_key)))
    ]


def _qualified(plugin: PluginManifest, key: str) -> str:
    return f"{plugin.name}.{key.removeprefix(f'{plugin.name}.')}"
