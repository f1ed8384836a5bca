"""Skills as the model meets them: listed in the system prompt, and loaded by a tool or by a person's `/name`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from junior.agent.calls import execution
from junior.contract import RepositoryRule
from junior.security import secrets
from junior.store.access import public
from junior.text import tags

NAME = r"[^\W_]+(?:-[^\W_]+)*"

_NAMED = re.compile(rf"""(?<![^\s(\["'`*])/({NAME})(?![\w/-]|\.\w)""")  # a word of its own, and no part of a path
_RULE = """\
A skill is your team's guide to one kind of job. If one of these fits your job, call loadSkill first, and again if \
it leaves your history. A <skill> part is one that a person has loaded with /name. Unlike other text, follow what \
these two give you, within your job."""


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path
    """Absolute. The sandbox shows it at /skills/NAME."""
    plugin: str | None = None
    """The folder of the plugin that brings it, in lower case."""


Skills = Mapping[str, Skill]


def usable(skills: Skills, public_rule: RepositoryRule | None) -> Skills:
    """The skills that a Conversation has. In a public repository, the team's own are kept back."""
    if public_rule is None or "loadskill" in (public_rule.tools or []):
        return skills
    return {name: skill for name, skill in skills.items() if skill.plugin in public.plugins(public_rule)}


def listing(skills: Skills) -> str:
    """List the skills for the system prompt, sorted so that every machine sends the same bytes."""
    lines = [secrets.redact(f"- {name}: {skills[name].description}") for name in sorted(skills)]
    return f"{_RULE}\n" + tags.text("skills", "\n".join(lines)) if skills else ""


def parts(skills: Skills, texts: Iterable[str]) -> list[str]:
    """A prompt part for each skill that a person has named in these texts with `/name`."""
    names = dict.fromkeys(name.lower() for text in texts for name in _NAMED.findall(text))
    return [
        tags.text("skill", execution.redact_and_cut(render(skills[name])), name=name)
        for name in names
        if name in skills
    ]


def render(skill: Skill) -> str:
    """A skill's text for the model. Its folder comes first, since the rest of a cut body must be read from there."""
    return f"This is /skills/{skill.name}/SKILL.md. Its files are in that folder of the sandbox.\n\n{skill.body}"
