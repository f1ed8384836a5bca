"""What an agent is made of: its models, its system prompt and its tools."""

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from pydantic_ai.models import Model
from pydantic_ai.tools import ToolDefinition

from junior.agent.models import tokens
from junior.agent.prompt.skills import Skills, usable
from junior.agent.tool import Tool
from junior.contract import RepositoryRule, TurnRecord
from junior.settings import Settings
from junior.store.access import public

_DEFAULT_WINDOW = 128_000
_TOOL_OVERHEAD = 24


@dataclass(frozen=True)
class Agent:
    model: Model
    fast_model: Model | None
    """For titles and summaries. A local model has none, since it answers one request at a time."""
    instructions: str
    tools: Mapping[str, Tool]
    advisor_model: Model | None = None
    """For advisors, and for Turns after a handoff. None stands for `model`."""
    guardian_model: Model | None = None
    """For judging tool calls. None stands for `model`."""
    skills: Skills = field(default_factory=dict)
    public_instructions: Callable[[Skills], str] | None = None
    """Writes `instructions` with only those skills, and without the team's facts."""

    def where(self, public_rule: RepositoryRule | None) -> "Agent":
        """The agent for a Conversation. In a public repository, it is told nothing of what it may not use."""
        if public_rule is None or self.public_instructions is None:
            return self
        tools = filter(None, (_in_public(tool, public_rule) for tool in self.tools.values()))
        instructions = self.public_instructions(usable(self.skills, public_rule))
        return replace(self, instructions=instructions, tools={tool.name: tool for tool in tools})

    def model_for(self, turn: TurnRecord) -> Model:
        return self.advisor_model if turn.on_advisor and self.advisor_model else self.model

    @functools.cached_property
    def definitions(self) -> list[ToolDefinition]:
        return [
            ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.schema)
            for tool in self.tools.values()
        ]

    @functools.cached_property
    def overhead(self) -> int:
        """The tokens that each request spends before its history."""
        described = [json.dumps([tool.name, tool.description, tool.schema]) for tool in self.tools.values()]
        return tokens.of_text(self.instructions) + sum(len(each) // 4 + _TOOL_OVERHEAD for each in described)

    def window(self, model: Model, settings: Settings) -> int:
        """A model's context window. `AI_CONTEXT_TOKENS` overrules the main model's, and is the others' fallback."""
        stated = settings.ai_context_tokens
        return (stated if model is self.model else None) or model.context_window or stated or _DEFAULT_WINDOW


def _in_public(tool: Tool, rule: RepositoryRule) -> Tool | None:
    if tool.listing:
        return tool.only_for(public.plugins(rule))
    serves_plugin = tool.target is not None and bool(rule.plugins)
    return tool if serves_plugin or public.opens_tool(rule, tool.name, from_app=tool.from_app) else None
