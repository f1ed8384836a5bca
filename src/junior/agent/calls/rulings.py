"""What the operator has fixed for a call, in `policy.yaml` and JUNIOR_TOOL_VERDICTS, before Guardian is asked."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from junior.agent.tool import Use
from junior.contract import AuditVerdict, ConversationRecord, PolicyVerdict, TurnRecord
from junior.policy import rules
from junior.store import access, audit
from junior.store.conversations import askers, children, conversations
from junior.store.db import Session
from junior.store.people import groups


@dataclass(frozen=True)
class Ruling:
    verdict: PolicyVerdict
    reason: str = ""
    by: Literal["Guardian", "The policy", "A budget"] = "Guardian"
    approvers: list[str] | None = None
    """With `ask`, whose approval it needs in place of the asker's."""
    rule: str | None = None
    """The rule that names those approvers."""


ALLOW = Ruling("allow")
NOTICE = "The policy has refused a call."
_FOR_OUTSIDER = "An outsider has asked for this, and the policy does not open the tool to them."

Verdicts = Mapping[str, PolicyVerdict]
"""JUNIOR_TOOL_VERDICTS."""


def for_turn(session: Session, verdicts: Verdicts, turn: TurnRecord, use: Use, is_write: bool) -> Ruling | None:
    root = conversations.get(session, children.root_turn(session, turn).conversation_id)
    return for_root(session, verdicts, askers.of_turn(session, turn), root, use, is_write=is_write)


def for_root(
    session: Session,
    verdicts: Verdicts,
    asker_ids: Sequence[str],
    root: ConversationRecord,
    use: Use,
    *,
    is_write: bool,
) -> Ruling | None:
    """`for_askers`, in that Conversation."""
    here = access.UseHere(root.location, root.visibility, use.tool, use.plugin, use.from_app)
    if cause := access.refusal(session, access.NOBODY, here):
        return Ruling("deny", cause, "The policy")
    return for_askers(session, verdicts, asker_ids, root.channel_id, use, is_write=is_write)


def policy_allows(session: Session, turn: TurnRecord, tool_name: str, verdicts: Verdicts | None = None) -> bool:
    """Whether the policy would let a Turn call one of Junior's own tools, with nobody's approval."""
    return (for_turn(session, verdicts or {}, turn, Use(tool_name), False) or ALLOW).verdict == "allow"


def for_askers(
    session: Session, verdicts: Verdicts, asker_ids: Sequence[str], channel_id: str | None, use: Use, *, is_write: bool
) -> Ruling | None:
    """What is fixed for a call that is made for those people. Each of them must be allowed it."""
    try:
        callers = [access.asker(session, each) for each in asker_ids] or [access.NOBODY]
    except access.NotMember as error:
        return Ruling("deny", str(error), "The policy")
    actions: list[access.Action] = [
        access.Ask(channel_id),
        *([access.UsePlugin(use.plugin, channel_id)] if use.plugin else []),
        access.UseTool(use.tool, channel_id, has_other_guard=use.from_app or use.plugin is not None),
    ]
    if cause := next(filter(None, (access.refusal(session, each, act) for each in callers for act in actions)), None):
        return Ruling("deny", cause, "The policy")
    tool, plugin = rules.for_tool(session.policy, use.tool), rules.for_plugin(session.policy, use.plugin or "")
    by_setting = verdicts.get(use.tool.lower())
    is_for_outsider = any(each.outsider for each in callers) and not rules.lists_channel(tool.channels, channel_id)
    ruling = _strictest(
        _from_rule(f"plugins.{use.plugin}", "writes", plugin.writes, plugin.approvers) if is_write else None,
        _from_rule(f"tools.{use.tool}", "verdict", tool.verdict, tool.approvers),
        Ruling("ask", _FOR_OUTSIDER, "The policy", [rules.ADMINS]) if use.from_app and is_for_outsider else None,
        Ruling(by_setting, "JUNIOR_TOOL_VERDICTS says so.") if by_setting else None,
    )
    return _unless_undecidable(session, ruling, asker_ids) if ruling else None


def _unless_undecidable(session: Session, ruling: Ruling, asker_ids: Sequence[str]) -> Ruling:
    """Refuse at once a call that would only wait until it expired, since nobody could approve it."""
    if not ruling.approvers:
        return ruling
    named = groups.resolve(session, ruling.approvers)
    everyone = {*named.person_ids, *named.unmet, *([rules.TERMINAL] if named.has_terminal else [])}
    if everyone.difference(asker_ids):
        return ruling
    cause = "the only one there is the person who asked" if everyone else "no active member of the team is there"
    return Ruling("deny", f"{ruling.reason} Nobody can, since {cause}.", "The policy")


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
        detail=refusal or use.mcp_tool,
    )


def _from_rule(rule: str, key: str, verdict: PolicyVerdict | None, approvers: list[str] | None) -> Ruling | None:
    if approvers:
        reason = f"The rule {rule}.approvers has {' or '.join(approvers)} approve it."
        return Ruling("ask", reason, "The policy", approvers, f"{rule}.approvers")
    return Ruling(verdict, f"The rule {rule}.{key} is {verdict}.", "The policy") if verdict else None


def _strictest(*rulings: Ruling | None) -> Ruling | None:
    """The order is `deny`, approvers, `ask` and `allow`. Of two that are equal, it is the first."""
    found = filter(None, rulings)
    return max(
        found, key=lambda each: (["allow", "ask", "deny"].index(each.verdict), bool(each.approvers)), default=None
    )
