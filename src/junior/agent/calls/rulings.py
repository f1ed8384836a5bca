"""What the operator has fixed for a call, in `policy.yaml` and JUNIOR_TOOL_VERDICTS, before Guardian is asked."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

from junior.agent.tool import Use
from junior.contract import AuditVerdict, Policy, PolicyVerdict, TurnRecord
from junior.policy import rules
from junior.store import access, audit
from junior.store.conversations import askers, children, conversations
from junior.store.db import Session


@dataclass(frozen=True)
class Ruling:
    verdict: PolicyVerdict
    reason: str = ""
    by: Literal["Guardian", "The policy", "A budget"] = "Guardian"
    approvers: list[str] | None = None
    """With `ask`, whose approval it needs in place of the asker's."""


ALLOW = Ruling("allow")
NOTICE = "The policy has refused a call."
_FOR_OUTSIDER = "An outsider has asked for this, and the policy does not open the tool to them."


def on_call(session: Session, turn: TurnRecord, use: Use) -> Ruling | None:
    """What the policy says of any call of that tool by that Turn, be it a read or a write."""
    channel_id = conversations.get(session, children.root_turn(session, turn).conversation_id).channel_id
    try:
        callers = [access.asker(session, each) for each in askers.of_turn(session, turn)] or [access.NOBODY]
    except access.NotMember as error:
        return Ruling("deny", str(error), "The policy")
    actions: list[access.Action] = [
        access.Ask(channel_id),
        *([access.UsePlugin(use.plugin, channel_id)] if use.plugin else []),
        access.UseTool(use.tool, channel_id, has_other_guard=use.from_app or use.plugin is not None),
    ]
    if cause := next(filter(None, (access.refusal(session, each, act) for each in callers for act in actions)), None):
        return Ruling("deny", cause, "The policy")
    rule = rules.for_tool(session.policy, use.tool)
    own = _from_rule(f"tools.{use.tool}", "verdict", rule.verdict, rule.approvers)
    if use.from_app and any(each.outsider for each in callers) and not rules.lists_channel(rule.channels, channel_id):
        return strictest(own, Ruling("ask", _FOR_OUTSIDER, "The policy", [rules.ADMINS]))
    return own


def on_write(policy: Policy, plugin: str) -> Ruling | None:
    rule = rules.for_plugin(policy, plugin)
    return _from_rule(f"plugins.{plugin}", "writes", rule.writes, rule.approvers)


def strictest(*rulings: Ruling | None) -> Ruling | None:
    """The order is `deny`, approvers, `ask` and `allow`. Of two that are equal, it is the first."""
    found = filter(None, rulings)
    return max(
        found, key=lambda each: (["allow", "ask", "deny"].index(each.verdict), bool(each.approvers)), default=None
    )


def with_risk(fixed: Ruling | None, reason_for_person: str | None) -> Ruling | None:
    """Some writes need a person whatever is fixed, unless that is a denial. Approvers are given both reasons."""
    if reason_for_person is None or (fixed and fixed.verdict == "deny"):
        return fixed
    if fixed and fixed.approvers:
        return dataclasses.replace(fixed, reason=f"{reason_for_person} {fixed.reason}")
    return Ruling("ask", reason_for_person)


def record(session: Session, turn: TurnRecord, use: Use, verdict: AuditVerdict, refusal: str | None = None) -> None:
    """Enter a write in the audit log or, with `refusal`, any call that the policy has refused."""
    audit.add(
        session,
        "policy.refused" if refusal else "outside.write",
        askers.first_person(session, turn),
        conversation_id=turn.conversation_id,
        turn_id=turn.turn_id,
        tool=use.tool,
        plugin=use.plugin,
        host=use.host,
        verdict=verdict,
        detail=refusal,
    )


def _from_rule(rule: str, key: str, verdict: PolicyVerdict | None, approvers: list[str] | None) -> Ruling | None:
    if approvers:
        return Ruling(
            "ask", f"The rule {rule}.approvers has {' or '.join(approvers)} approve it.", "The policy", approvers
        )
    return Ruling(verdict, f"The rule {rule}.{key} is {verdict}.", "The policy") if verdict else None
