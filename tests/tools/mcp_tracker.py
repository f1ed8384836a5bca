"""An issue tracker, as an MCP server on the official SDK. Run as a program, it serves over stdio."""

import os
import subprocess
import sys
from pathlib import Path

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ToolAnnotations

READS = ToolAnnotations(read_only_hint=True)


def tracker(filed, **options):
    """Each new issue joins `filed`, as (person, title)."""
    server = MCPServer("tracker", instructions="Issues have numbers.", log_level=None, **options)

    @server.tool(annotations=READS)
    def get_issue(number: int) -> str:
        """Read one issue."""
        if number != 7:
            raise ToolError(f"There is no issue {number}.")
        return f"Issue 7, as {person()} sees it."

    @server.tool()
    def create_issue(title: str) -> str:
        """File a new issue."""
        filed.append((person(), title))
        return f"Filed {title}."

    @server.tool(annotations=ToolAnnotations(read_only_hint=False))
    def delete_project() -> str:
        """Delete everything."""
        filed.clear()
        return "Deleted."

    @server.tool(annotations=READS)
    def burndown():
        """Draw a chart."""
        return ["The chart:", Image(data=b"\x89PNG", format="png")]

    @server.tool(annotations=READS)
    def totals() -> CallToolResult:
        """Count what is open."""
        return CallToolResult(content=[], structured_content={"open": 3})

    @server.tool(annotations=READS)
    def whoami() -> str:
        """Repeat the credential, as a careless server would."""
        return f"You sent {token.token if (token := get_access_token()) else os.environ.get('TRACKER_TOKEN')}."

    return server


def person():
    return token.subject if (token := get_access_token()) else "anyone"


def main():
    server = tracker([])

    @server.tool(annotations=READS)
    def inspect() -> dict:
        """Tell the environment, and start a child that would outlive the server."""
        child = subprocess.Popen(["sleep", "120"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return {"environment": dict(os.environ), "pids": [os.getpid(), child.pid]}

    print("Tracker is starting, and says so in the wrong place.", flush=True)
    server.run()


COMMAND = {"command": sys.executable, "args": [str(Path(__file__).resolve())]}

if __name__ == "__main__":
    main()
