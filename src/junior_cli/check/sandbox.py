"""Checks which sandbox commands run in, by running one."""

import asyncio

from junior.sandbox import shells
from junior.settings import Settings
from junior_cli.check.findings import Finding


def shell(settings: Settings) -> Finding:
    chosen = asyncio.run(shells.choose(settings))
    if chosen.name == "bubblewrap":
        return Finding("ok", "bubblewrap: commands have this system's programs, and no network.")
    asyncio.run(shells.self_test(chosen, settings))
    why = f" bubblewrap would give them this system's, but: {chosen.fallback_cause}" if chosen.fallback_cause else ""
    return Finding("ok", f"bashkit: commands have only its built-in programs, and no network.{why}")
