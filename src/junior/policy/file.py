"""Reads `policy.yaml`. Whatever is in doubt is an error, since a rule that binds nothing would allow more."""

import difflib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from junior.contract import PluginRule, Policy, ToolRule
from junior.policy import rules
from junior.text import plain_files, yaml_files
from junior.text.yaml_files import Document, KeyPath

_EMAIL = re.compile(r"[^@\s,;<>:*]+@[^@\s,;<>*]+")
_GROUP = re.compile(r"[\w-]+")
_REPOSITORY = re.compile(r"[\w-]+/[\w.-]+", re.ASCII)
_SLACK_GROUP = re.compile(rf"{rules.SLACK_GROUP}s[a-z0-9_]{{1,63}}")
CHANNEL_ID = re.compile(r"[cdg](?=.*[0-9])[a-z0-9_]{1,63}", re.ASCII | re.IGNORECASE)
"""Without a digit it is a name, such as `general`, and would match no channel."""


@dataclass(frozen=True)
class Known:
    """The names that the rules may be about."""

    tools: Collection[str]
    plugins: Collection[str]


def read(path: Path, known: Known | None = None) -> Policy:
    """The policy, in lower case but for its instructions. Raises `FileError`."""
    text = plain_files.read(path)
    if all(line.strip() in ("", "---") or line.lstrip().startswith("#") for line in text.splitlines()):
        return rules.NONE
    document = yaml_files.read_caseless(text, except_under="instructions")
    if isinstance(document.value, dict):  # a section whose lines are all comments
        document = Document({key: each for key, each in document.value.items() if each is not None}, document.root)
    policy = document.parse(Policy, "the policy")
    for place, cause in _faults(policy, known):
        raise document.error_at(place, f"{'.'.join(key for key in place if isinstance(key, str))}: {cause}")
    return policy


def _faults(policy: Policy, known: Known | None) -> Iterator[tuple[KeyPath, str]]:
    for group, members in (policy.groups or {}).items():
        if group in rules.BUILT_IN_NAMES or not _GROUP.fullmatch(group):
            yield ["groups", group], "give it a name of letters, digits and `-`, other than admins and terminal"
        for index, name in enumerate(members):
            if cause := "a group cannot hold a group" if name in (policy.groups or {}) else _name_fault(name, ()):
                yield ["groups", group, index], cause
    for place, name in _names(policy):
        if cause := _name_fault(name, policy.groups or {}):
            yield place, cause
    for place, channel_id in channel_ids(policy):
        if not CHANNEL_ID.fullmatch(channel_id):
            yield (
                place,
                f"{channel_id!a} is no channel's id, such as C0123ABCD: Slack shows it in the channel's details",
            )
    for section, name, rule in rules.usage(policy):
        verdict = rule.verdict if isinstance(rule, ToolRule) else rule.writes
        if rule.approvers and verdict not in (None, "ask"):
            yield [section, name, "approvers"], f"with {verdict}, nobody is asked: write ask, or leave these out"
        if rule.approvers and not rules.expanded(policy, rule.approvers):
            yield [section, name, "approvers"], "these groups are empty, so nobody could approve"
        for tool in rules.PLUGIN_TOOLS if isinstance(rule, PluginRule) and rule.approvers else ():
            if rules.for_tool(policy, tool).approvers not in (None, rule.approvers):
                yield [section, name, "approvers"], f"tools.{tool}.approvers names others for the same calls: keep one"
        if known and (cause := _unknown(known, section, name)):
            yield [section, name], cause
    yield from _repository_faults(policy, known)


def _repository_faults(policy: Policy, known: Known | None) -> Iterator[tuple[KeyPath, str]]:
    for repository, rule in (policy.repositories or {}).items():
        if not _REPOSITORY.fullmatch(repository):
            yield ["repositories", repository], f"{repository!a} is no repository's name, such as acme/shop"
        for section, names in (("plugins", rule.plugins), ("tools", rule.tools)):
            for index, name in enumerate(names or []):
                if known and (cause := _unknown(known, section, name)):
                    yield ["repositories", repository, section, index], cause


def _unknown(known: Known, section: str, name: str) -> str | None:
    there = [each.lower() for each in vars(known)[section]]
    return None if name in there else f"the app has no such {section.removesuffix('s')}{_suggestion(name, there)}"


def _name_fault(name: str, groups: Collection[str]) -> str | None:
    if name in groups or name in rules.BUILT_IN_NAMES or _EMAIL.fullmatch(name) or _SLACK_GROUP.fullmatch(name):
        return None
    suggestion = _suggestion(name, [*groups, *rules.BUILT_IN_NAMES])
    return f"{name!a} is no email address, no group, and no Slack user group such as slack:S0123{suggestion}"


def _suggestion(name: str, candidates: Collection[str]) -> str:
    return "".join(f". Did you mean {near}?" for near in difflib.get_close_matches(name, candidates, 1))


def _names(policy: Policy) -> Iterator[tuple[KeyPath, str]]:
    for section, name, rule in rules.usage(policy):
        for key, names in (("people", rule.people), ("approvers", rule.approvers)):
            for index, each in enumerate(names or []):
                yield [section, name, key, index], each
    yield from ((["budgets", "people", each], each) for each in (policy.budgets and policy.budgets.people) or {})


def channel_ids(policy: Policy) -> Iterator[tuple[KeyPath, str]]:
    lists: list[tuple[KeyPath, list[str] | None]] = [
        (["outsiders", "channels"], policy.outsiders.channels if policy.outsiders else None),
        *(([section, name, "channels"], rule.channels) for section, name, rule in rules.usage(policy)),
    ]
    for place, listed in lists:
        for index, each in enumerate(listed or []):
            yield [*place, index], each
    yield from ((["channels", each], each) for each in policy.channels or {})
    yield from ((["budgets", "channels", each], each) for each in (policy.budgets and policy.budgets.channels) or {})
