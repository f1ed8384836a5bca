"""An app's `bash` that runs nothing, and lasts until the test releases it."""

from junior.testing import probe, waiting

SOURCE = """
from junior import AgentRun, Pause, tool
from junior.testing import probe

@tool(read_only=True)
async def bash(run: AgentRun, command: str) -> str:
    await probe.hold(run)
    return "Done."

@tool(read_only=True)
def later() -> Pause:
    return Pause("Asked.")
"""


def release(deployment, conversation_id):
    waiting.until(lambda: conversation_id in probe.held(deployment.folder), "the command to start")
    probe.release(deployment.folder, conversation_id)
