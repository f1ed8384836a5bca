"""Looks up what a policy says, and the defaults where it is silent. Its names and ids are all in lower case."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from junior.contract import (
    BudgetLimits,
    BudgetPeriod,
    BudgetRules,
    BudgetScope,
    BudgetUnit,
    PluginRule,
    Policy,
    RepositoryRule,
    RetentionRule,
    ToolRule,
    Visibility,
    wire,
)

NONE = Policy()
ADMINS, TERMINAL = "admins", "terminal"
BUILT_IN_NAMES = (ADMINS, TERMINAL)
SLACK_GROUP = "slack:"
PLUGIN_TOOLS = ("httpRequest", "searchMcpTools", "callMcpTool")
"""A call of one of these meets its plugin's rule too."""

_PUBLIC_DAYS, _PRIVATE_DAYS = 90, 14
_DEFAULT_BUDGETS = {
    "person": BudgetLimits(dollars_per_day=50, tokens_per_day=50_000_000),
    "task": BudgetLimits(dollars_per_day=25, tokens_per_day=25_000_000),
}
_MEASURES: list[tuple[BudgetUnit, BudgetPeriod]] = [
    ("dollars", "day"),
    ("tokens", "day"),
    ("dollars", "month"),
    ("tokens", "month"),
]


@dataclass(frozen=True)
class Limit:
    unit: BudgetUnit
    period: BudgetPeriod
    amount: float
    rule: str


def digest(policy: Policy) -> str | None:
    """Differs between two policies if their rules do, whatever their comments. None for a policy with no rules."""
    return hashlib.sha256(wire.dumps(policy).encode()).hexdigest() if policy != NONE else None


def sections(policy: Policy) -> str:
    """The names of the sections that it has, in words."""
    return ", ".join(name for name, value in policy if value is not None)


def for_tool(policy: Policy, name: str) -> ToolRule:
    return (policy.tools or {}).get(name.lower()) or ToolRule()


def for_plugin(policy: Policy, name: str) -> PluginRule:
    return (policy.plugins or {}).get(name.lower()) or PluginRule()


def usage(policy: Policy) -> Iterator[tuple[str, str, ToolRule | PluginRule]]:
    """The rules on plugins and tools, each after its section and its name."""
    yield from (("plugins", name, rule) for name, rule in (policy.plugins or {}).items())
    yield from (("tools", name, rule) for name, rule in (policy.tools or {}).items())


def for_repository(policy: Policy, name: str) -> RepositoryRule:
    return (policy.repositories or {}).get(name.lower()) or RepositoryRule()


def lists_channel(channel_ids: Collection[str] | None, channel_id: str | None) -> bool:
    return channel_id is not None and channel_id.lower() in (channel_ids or ())


def is_open_to_outsiders(policy: Policy, channel_id: str | None) -> bool:
    return lists_channel(policy.outsiders.channels if policy.outsiders else None, channel_id)


def instructions(policy: Policy, channel_id: str) -> str | None:
    rule = (policy.channels or {}).get(channel_id.lower())
    return rule.instructions.strip() if rule else None


def retention(policy: Policy, visibility: Visibility | None) -> timedelta:
    days = policy.retention or RetentionRule()
    return timedelta(days.public_days or _PUBLIC_DAYS if visibility == "public" else days.private_days or _PRIVATE_DAYS)


def expanded(policy: Policy, names: Iterable[str]) -> set[str]:
    """The names, with each group's members in its place."""
    return {member for name in names for member in (policy.groups or {}).get(name, [name])}


def slack_group_ids(policy: Policy, names: Iterable[str] | None = None) -> list[str]:
    """The Slack user groups that those names stand for, or else all that the policy names."""
    if names is None:
        named = (name for *_, rule in usage(policy) for name in [*(rule.people or []), *(rule.approvers or [])])
        names = [*(policy.groups or {}), *named, *((policy.budgets and policy.budgets.people) or {})]
    groups = (name for name in expanded(policy, names) if name.startswith(SLACK_GROUP))
    return sorted(name.removeprefix(SLACK_GROUP).upper() for name in groups)


def budget_exceptions(policy: Policy, scope: BudgetScope) -> dict[str, BudgetLimits]:
    budgets = policy.budgets or BudgetRules()
    return {"person": budgets.people, "channel": budgets.channels}.get(scope) or {}


def limits(policy: Policy, scope: BudgetScope, exception: str | None = None) -> list[Limit]:
    """A subject's limits. Each comes from its exception, or else from its scope's rule, or else from the default."""
    named = f"people.{exception}" if scope == "person" else f"channels.{str(exception).upper()}"
    layers = [
        (named, budget_exceptions(policy, scope).get(exception or "")),
        (scope, vars(policy.budgets)[scope] if policy.budgets else None),
        (scope, _DEFAULT_BUDGETS.get(scope)),
    ]
    found = []
    for unit, period in _MEASURES:
        amounts = ((key, vars(layer)[f"{unit}_per_{period}"]) for key, layer in layers if layer)
        key, amount = next((each for each in amounts if each[1] is not None), (scope, "unlimited"))
        if amount != "unlimited":
            found.append(Limit(unit, period, float(amount), f"budgets.{key}.{unit}-per-{period}"))
    return found
