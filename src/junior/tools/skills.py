"""The tool by which the model reads a skill."""

from junior.agent.prompt.skills import render, usable
from junior.agent.run import AgentRun
from junior.agent.tool import Tool, ToolError, builtin
from junior.plugins import usual_values
from junior.plugins.catalogue import Catalogue
from junior.store.access import public
from junior.store.db import Database


def tools(database: Database, catalogue: Catalogue) -> list[Tool]:
    @builtin("loadSkill", read_only=True)
    async def load_skill(name: str, run: AgentRun) -> str:
        """Read one of the skills that <skills> lists."""
        skills = usable(catalogue.skills, await database.read(public.rule_for, run.conversation_id))
        if skill := skills.get(name.strip().removeprefix("/").lower()):
            targets = await database.read(usual_values.targets, catalogue.plugins, run.location)
            return "\n".join([*targets, render(skill)])
        raise ToolError(f"There is no skill named {name}. The skills are: {', '.join(sorted(skills))}.")

    return [load_skill] if catalogue.skills else []
