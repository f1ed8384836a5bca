"""Writes the audit log. An entry joins the transaction of its act, and holds ids and Junior's own words alone."""

from datetime import UTC, datetime
from typing import Unpack

from junior.contract import AuditAction, AuditRecord
from junior.policy import rules
from junior.store.db import Session, ids, rows
from junior.store.tables import AuditFields, AuditRow


def add(session: Session, action: AuditAction, actor_id: str | None, /, **fields: Unpack[AuditFields]) -> None:
    """Record an act. `actor_id` is None for the terminal, and for what Junior does by itself."""
    created_at = datetime.now(UTC)  # so that those of one transaction keep their order
    required = AuditFields(entry_id=ids.new("a"), created_at=created_at, action=action, actor_id=actor_id)
    rows.insert(session, AuditRecord.model_validate(fields | required))


def policy_in_force(session: Session) -> str | None:
    """The digest of the policy with which a server, a worker or a chat last started."""
    newest = rows.find(session, AuditRecord, AuditRow.action == "policy.changed", order_by=[AuditRow.created_at.desc()])
    return newest.object_id if newest else None


def note_policy(session: Session) -> None:
    """Record this process's policy, if it is not the one in force."""
    if (digest := rules.digest(session.policy)) != policy_in_force(session):
        add(session, "policy.changed", None, object_id=digest, detail=rules.sections(session.policy) or "no rules")
