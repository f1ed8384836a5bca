"""The tool by which the model reads a skill."""

from junior.agent.prompt.skills import Skills, render
from junior.agent.tool import Tool, ToolError, builtin


def tools(skills: Skills) -> list[Tool]:
    @builtin("loadSkill", read_only=True)
    async def load_skill(name: str) -> str:
        """Read one of the skills that <skills> lists."""
        if skill := skills.get(name.strip().removeprefix("/").lower()):
            return render(skill)
        raise ToolError(f"There is no skill named {name}. The skills are: {', '.join(sorted(skills))}.")

    return [load_skill] if skills else []
