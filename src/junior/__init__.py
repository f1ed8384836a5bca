"""Junior, a team's AI agent. These names are the public API for an app's tools."""

from junior.agent.run import AgentRun
from junior.agent.tool import Pause, Tool, ToolError, tool
from junior.contract import ToolCall

__all__ = ["AgentRun", "Pause", "Tool", "ToolCall", "ToolError", "tool"]
