"""Checks `policy.yaml` as start-up does."""

from junior import runtime
from junior.agent import app
from junior.plugins import catalogue
from junior.policy import rules
from junior.settings import Settings
from junior.store.budgets import wording
from junior_cli.check.findings import Finding


def rules_in_force(_: Settings) -> Finding:
    policy = runtime.load_policy(catalogue.load())
    sections = rules.sections(policy)
    summary = f"Read its rules on {sections}." if sections else f"{app.FOLDER}/{app.POLICY_NAMES[0]} sets no rule."
    limits = " and ".join(
        f"{wording.amount(each.amount, each.unit)} a {each.period}" for each in rules.limits(policy, "person")
    )
    advice = "To see what someone may do: junior check --person EMAIL --channel ID"
    return Finding("ok", f"{summary} Each person may spend {limits or 'without limit'}. {advice}")
