"""Junior, a team's AI agent. These names are the public API for an app's tools."""

from typing import TYPE_CHECKING

__all__ = ["AgentRun", "Pause", "Tool", "ToolCall", "ToolError", "tool"]

if TYPE_CHECKING:
    from junior.agent.run import AgentRun
    from junior.agent.tool import Pause, Tool, ToolError, tool
    from junior.contract import ToolCall
else:

    def __getattr__(name: str) -> object:
        """Import on first use, since pytest loads this package, for its plugin, wherever Junior is installed."""
        if name not in __all__:
            raise AttributeError(f"module 'junior' has no attribute {name!r}")
        from junior import contract
        from junior.agent import run, tool

        return next(getattr(module, name) for module in (run, tool, contract) if hasattr(module, name))
