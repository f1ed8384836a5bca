"""`junior check --person`, which says what someone may do."""

import re

import pytest

from junior.contract import PersonRecord
from junior.store.db import rows
from tests.plugins import apis

POLICY = """
groups: {finance: [pat@example.com, "slack:S0123"], leads: [sam@example.com]}
outsiders: {channels: [C0042]}
plugins:
  billing: {people: [finance], channels: [C0007], approvers: [leads]}
tools:
  deploy: {verdict: ask}
  bash: {people: [leads]}
channels:
  C0007: {instructions: Answer in German.}
budgets:
  person: {dollars-per-day: 25, tokens-per-day: unlimited}
"""
TOOL = "from junior import tool\n\n@tool\ndef deploy() -> str:\n    return 'Done.'\n"


@pytest.fixture
def explain(sqlite_deployment):
    credentials = {"type": "oauth-bearer", "api-domains": ["billing.example"], "auth-token-env": "BILLING_TOKEN"}
    apis.install(sqlite_deployment, "billing", credentials=credentials)
    sqlite_deployment.write("app/tools/deploy.py", TOOL)
    sqlite_deployment.write("app/policy.yaml", POLICY)

    def explain(*arguments):
        process = sqlite_deployment.run("check", "--person", *arguments)
        assert process.returncode == 0, process.log
        return dict(re.split(r" {2,}", line) for line in process.stdout.splitlines())

    return explain


def test_it_names_each_rule_and_stores_nobody(explain, sqlite_deployment):
    assert explain("Pat@Example.com", "--channel", "c0007") == {
        "Person": "pat@example.com is a member, and may ask in C0007.",
        "Groups": "finance",
        "Plugin billing (API)": "Reads: Allowed. Writes: Needs approval. "
        "The rule plugins.billing.approvers has leads approve it.",
        "Tool deploy": "Needs approval. The rule tools.deploy.verdict is ask.",
        "Tool bash": "Refused. The rule tools.bash.people keeps bash to leads.",
        "Other tools": "Allowed. Guardian judges the calls that are risky.",
        "Instructions": "Answer in German.",
        "Budget": "$0.00 spent of $25.00 a day (budgets.person.dollars-per-day).",
    }
    sam = explain("sam@example.com")
    assert (
        sam["Plugin billing (API)"] == "Refused. The rule plugins.billing.channels keeps billing to the channel C0007."
    )
    assert (sam["Approves"], "Tool bash" in sam) == ("Other people's calls under plugins.billing.", False)
    assert sqlite_deployment.database.transact(lambda session: rows.where(session, PersonRecord)) == []


def test_it_asks_slack_about_guests_user_groups_and_a_channels_name(explain, sqlite_deployment, scoped):
    sqlite_deployment.settings |= scoped.settings
    workspace = scoped.workspace
    workspace.add_channel("billing", id="C0007")
    workspace.add_group("finance", workspace.add_user("kim", "kim@example.com"), id="S0123")
    workspace.add_user("gil", "gil@example.com", guest=True)

    kim = explain("kim@example.com", "--channel", "#billing")
    assert (kim["Person"], kim["Groups"]) == ("kim@example.com is a member, and may ask in C0007.", "finance")
    assert explain("gil@example.com", "--channel", "C0007") == {
        "Person": "gil@example.com is an outsider, and may not ask in C0007. "
        "The rule outsiders.channels does not name this channel."
    }
    gil = explain("gil@example.com", "--channel", "C0042")
    assert gil["Tool webFetch"].startswith("Refused. An outsider may use webFetch only in a channel that the rule")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--person pat", "'pat' is not an email address"),
        ("--channel C0007", "--channel needs --person"),
        ("--person pat@example.com --channel general", "give its id"),
    ],
)
def test_a_bad_question_is_refused(sqlite_deployment, arguments, cause):
    process = sqlite_deployment.run("check", *arguments.split())
    assert (process.returncode > 0, cause in process.stderr) == (True, True)
