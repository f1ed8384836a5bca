"""The part of `access.refusal` that reads the policy: who may use which tool and plugin, and where."""

from junior.contract import PluginRule, ToolRule
from junior.policy import rules
from junior.store.db import Session
from junior.store.people import groups

OPEN_TO_OUTSIDERS = frozenset(
    {"currentTime", "staySilent", "addReviewItem", "listReviewItems", "spawnAgent", "askAdvisor", "messageAgent"}
)
"""Junior's own tools that reach nothing outside the Conversation."""


def usage_refusal(
    session: Session,
    key: str,
    rule: ToolRule | PluginRule,
    person_id: str | None,
    channel_id: str | None,
    *,
    admin: bool,
    however_old: bool = False,
) -> str | None:
    """Why the rule with that key, such as `plugins.billing`, keeps that person or that place out."""
    name = key.partition(".")[2]
    if rule.channels is not None and not rules.lists_channel(rule.channels, channel_id):
        where = f"the channel {' or '.join(map(str.upper, rule.channels))}" if rule.channels else "no channel"
        return f"The rule {key}.channels keeps {name} to {where}."
    if rule.people is None or groups.includes(session, rule.people, person_id, admin=admin, however_old=however_old):
        return None
    return f"The rule {key}.people keeps {name} to {', '.join(rule.people) or 'nobody'}."


def outsider_refusal(key: str, rule: ToolRule | PluginRule, channel_id: str | None) -> str | None:
    if rules.lists_channel(rule.channels, channel_id):
        return None
    return f"An outsider may use {key.partition('.')[2]} only in a channel that the rule {key}.channels names."
