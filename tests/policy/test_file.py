"""`policy.yaml` as people save it, and as they get it wrong."""

import codecs
import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

import junior_cli
from junior.agent import app
from junior.errors import SetupError
from junior.policy import rules
from junior.policy.file import Known

CLEAN = """\
groups:
  finance: [pat@example.com, "slack:S0123"]
outsiders:
  channels: [C0042]
plugins:
  billing: {people: [finance], channels: [C0007]}
tools:
  deploy: {verdict: ask, approvers: [finance]}
channels:
  C0007: {instructions: Antworte auf Deutsch. Grüße!}
budgets:
  total: {dollars-per-day: 200}
  person: {dollars-per-day: 25, tokens-per-day: 5000000}
retention: {public-days: 90, private-days: 14}
"""
SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/policy/policy.json").read_text())
STARTER = (Path(junior_cli.__file__).parent / "starter/app/policy.yaml").read_text()


@pytest.fixture
def read(tmp_path):
    def read(content, name="policy.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        tools = ["deploy", "webFetch", "httpRequest", "searchMemories"]
        return app.policy(Known(tools, ["billing", "github", "sentry"]), tmp_path)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        f"---\n\n{CLEAN}".replace("\n", "  \n\n"),
        CLEAN.replace("pat@example.com", "Pat@Example.COM"),
        CLEAN.replace("finance]", "Finance]").replace("tools", "Tools").replace("ask", "ASK").replace("C0007", "c0007"),
        CLEAN.replace('"slack:S0123"', "Slack:s0123").replace("5000000", "5_000_000"),
    ],
    ids=["BOM", "CRLF", "blank lines", "an address's case", "other cases", "spellings"],
)
def test_the_way_a_policy_is_saved_changes_nothing(read, saved):
    clean = read(CLEAN)
    assert rules.instructions(clean, "C0007") == "Antworte auf Deutsch. Grüße!"
    assert (read(saved), rules.digest(read(saved))) == (clean, rules.digest(clean))


@pytest.mark.parametrize("saved", ["", "\ufeff\r\n", STARTER, "tools:\n  # deploy: {verdict: deny}\n"])
def test_a_policy_of_comments_sets_no_rule(read, saved):
    assert read(saved) == rules.NONE


def test_the_published_schema_and_junior_take_the_starters_examples(read):
    uncommented = re.sub(r"(?m)^# ", "", STARTER.partition("\n\n")[2])
    jsonschema.validate(yaml.safe_load(uncommented), SCHEMA)
    policy = read(uncommented)
    assert [name for name, value in policy if value is None] == []
    for scope in ("person", "task"):  # which it shows as the defaults
        assert rules.limits(policy, scope) == rules.limits(rules.NONE, scope)
    assert all(rules.retention(policy, each) == rules.retention(rules.NONE, each) for each in ("public", "private"))


@pytest.mark.parametrize(
    ("broken", "fault"),
    [
        ("tool: {deploy: {verdict: ask}}", "1: tool: unknown key"),
        ("tools:\ndeploy: {verdict: deny}", "2: deploy: unknown key"),
        ("tools:\n  deploy:\n    aprovers: [a@b.c]", "3: tools.deploy.aprovers: unknown key"),
        ("tools:\n  deploy: {verdict: no}", "2: tools.deploy.verdict: Input should be 'allow', 'ask' or 'deny'"),
        ("tools:\n  depoy: {verdict: deny}", "2: tools.depoy: the app has no such tool. Did you mean deploy?"),
        ("plugins:\n  biling: {people: []}", "2: plugins.biling: the app has no such plugin. Did you mean billing?"),
        ("tools:\n  deploy:", "2: tools.deploy: this must hold keys with their values"),
        ("tools:\n  deploy: {people: }", "2: tools.deploy: 'people' is null"),
        ("tools:\n  deploy: {people: pat@example.com}", "2: tools.deploy.people: Input should be a valid list"),
        ("tools:\n  deploy: {verdict: deny}\n  Deploy: {verdict: allow}", "3: each key must be plain text, and given"),
        ("tools: {}\n---\ntools: {deploy: {verdict: deny}}", "2: expected a single document in the stream, but found"),
        ("tools:\n\tdeploy: {}", "Line 2 is indented with a tab"),
        ("groups: {finance: [a@b.c]}\ntools: {deploy: {people: [finanse]}}", "Did you mean finance?"),
        ("groups: {finance: [a@b.c b@b.c]}", "1: groups.finance: 'a@b.c b@b.c' is no email address"),
        ("groups: {finance: ['*@b.c']}", "1: groups.finance: '*@b.c' is no email address"),
        ("groups:\n  a: [a@b.c]\n  b: [a]", "3: groups.b: a group cannot hold a group"),
        ("groups:\n  admins: [a@b.c]", "2: groups.admins: give it a name"),
        ("groups: {leads: []}\ntools:\n  deploy: {approvers: [leads]}", "3: tools.deploy.approvers: these groups are"),
        ("tools:\n  deploy: {verdict: allow, approvers: [admins]}", "2: tools.deploy.approvers: with allow, nobody"),
        (
            "plugins: {billing: {approvers: [a@b.c]}}\ntools: {httpRequest: {approvers: [admins]}}",
            "1: plugins.billing.approvers: tools.httpRequest.approvers names others for the same calls",
        ),
        ("channels:\n  general: {instructions: Hi.}", "2: channels.general: 'general' is no channel's id"),
        ("tools:\n  deploy:\n    channels:\n      - #ops", "4: tools.deploy.channels.0: this is empty"),
        ("budgets:\n  total: {dollars-per-day: $200}", "2: budgets.total.dollars-per-day: Input should be a valid"),
        ("budgets:\n  total: {dollars-per-day: 0100}", "2: budgets.total.dollars-per-day: Input should be a valid"),
        ("budgets:\n  total:\n    dollars-per-day: 1:30", "3: budgets.total.dollars-per-day: Input should be a valid"),
        ("budgets:\n  total: {dollars-per-day: .nan}", "2: budgets.total.dollars-per-day: Input should be a finite"),
        ("retention: {public-days: 0}", "1: retention.public-days: Input should be greater than or equal to 1"),
    ],
)
def test_a_broken_policy_is_refused_with_its_line_and_cause(read, broken, fault):
    with pytest.raises(SetupError, match=r"policy\.yaml, line \d") as refused:
        read(broken)
    assert fault in str(refused.value)


@pytest.mark.parametrize("name", ["Policy.YAML", "policy.yml"])
def test_the_file_may_be_named_in_another_usual_way(read, name):
    assert rules.for_tool(read(CLEAN, name), "deploy").verdict == "ask"


@pytest.mark.parametrize("name", ["polcy.yaml", "policies.yaml", "policy.yaml.txt", "policy.json", "policy"])
def test_a_misnamed_file_is_refused_and_not_passed_over(read, name):
    with pytest.raises(SetupError, match=f"{name} is not read: rename it to policy.yaml"):
        read(CLEAN, name)


def test_a_link_to_a_policy_that_is_gone_is_refused(tmp_path):
    (tmp_path / "policy.yaml").symlink_to(tmp_path / "unmounted/policy.yaml")
    with pytest.raises(SetupError, match=r"policy\.yaml"):
        app.policy(folder=tmp_path)


@pytest.mark.parametrize("command", ["serve --port 0", "worker", "chat -p Hi.", "retention", "check"])
def test_no_command_starts_on_a_broken_policy(sqlite_deployment, model, command):
    sqlite_deployment.write("app/policy.yaml", "tools:\n  bash: {verdict: denied}\n")
    model.script("OK.")  # for `check`, which goes on to its other checks
    process = sqlite_deployment.run(*command.split())
    assert (process.returncode > 0, any(request.tools for request in model.requests)) == (True, False)
    assert "app/policy.yaml, line 2: tools.bash.verdict: Input should be" in process.stdout + process.stderr
    assert "Traceback" not in process.stderr
