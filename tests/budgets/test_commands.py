"""`junior budgets`, and `junior chat` when the terminal's budget is used up."""

import json
import os
import shlex

from junior.store.budgets.subjects import TERMINAL, Subject
from junior.testing.deployment import Deployment
from tests.budgets.company import using
from tests.contract.test_doc_examples import examples


def test_an_admin_finds_and_raises_a_budget_by_the_names_that_people_use(junior, model, slack, channel):
    model.otherwise = using(100)
    slack.mention(channel, "Hello")
    task = junior.task(channel)["taskId"]
    junior.settle()
    conversation, pat = junior.hold_pat(), junior.person("pat")

    def budgets(*arguments):
        return junior.deployment.run("budgets", *arguments)

    listed = budgets("list", "--limit", "1")
    assert listed.stdout.splitlines()[1].split()[:7] == [
        pat.id,
        "Pat",
        "tokens-per-day",
        "20,100",
        "20,000",
        "100%",
        "1",
    ]
    assert "less used are not shown" in listed.stderr
    names = {
        "#General": channel.id,
        channel.id.lower(): channel.id,
        task: task,
        "TOTAL": "total",
        "terminal": "terminal",
    }
    for typed, subject in names.items():
        assert {each["subject"] for each in json.loads(budgets("list", typed, "--json").stdout)["items"]} == {subject}

    raised = budgets("raise", " Pat@Example.com", "tokens-per-day", "25,000").stdout

    assert raised.startswith("The budget for Pat is 25,000 tokens until ")
    assert raised.endswith("Turns that go on: 1.\n")
    junior.pat.wait_for_turns(conversation, "completed")
    budgets("raise", "#general", "dollars-per-month", "$3000.50")
    assert junior.budget(Subject("channel", channel.id), "dollars", "month")["limit"] == 3000.5
    assert [entry.actor_id for entry in junior.audit("budget.raised")] == [None, None]


def test_a_raise_that_is_mistyped_says_what_to_type(junior, slack, model):
    model.otherwise = using(100)
    slack.mention(slack.workspace.add_channel("merger", kind="group"), "Hello")
    junior.settle()
    for arguments, cause in [
        (("nobody@example.com", "dollars-per-day", "900"), "Junior has met no 'nobody@example.com'"),
        (("#merger", "dollars-per-day", "900"), "a public channel's #name"),
        (("total", "euros", "900"), "expected dollars-per-day, "),
        (("total", "dollars-per-day", "900,50"), "expected a number"),
        (("total", "dollars-per-day", "50"), "more than the present $400.00 a day"),
    ]:
        refused = junior.deployment.run("budgets", "raise", *arguments)
        assert (refused.returncode, cause in refused.stderr, refused.stdout) == (1, True, ""), refused.log


def test_the_manuals_examples_run(sqlite_deployment):
    policy, *scripts = examples("how-to/budgets.md", "yaml", "sh")
    sqlite_deployment.write("app/policy.yaml", policy)
    sqlite_deployment.token("pat@example.com")

    commands = [shlex.split(line, comments=True)[1:] for line in "".join(scripts).splitlines()]
    everyone, pat, raised = (sqlite_deployment.run(*command).stdout for command in commands)

    assert ("$3,000.00" in everyone, "$100.00" in pat, "tokens" in pat) == (True, True, False)
    assert raised.startswith("The budget for pat@example.com is $150.00 until")


def test_a_held_prompt_says_when_the_budget_resets_and_exits(junior, model):
    junior.spend(TERMINAL, dollars=200)

    plain = junior.deployment.run("chat", "-p", "Hello", "--conversation", "held")
    result = junior.deployment.chat("Hello?", "held")

    assert (plain.returncode, plain.stdout) == (os.EX_TEMPFAIL, "")
    assert "the terminal is used up: $200.00 a day (budgets.person.dollars-per-day). It resets at" in plain.stderr
    assert (result.status, bool(result.held_at), result.text in plain.stderr) == ("paused", True, True)
    assert "It resets at" in result.text


def test_a_folder_without_the_policy_gets_no_way_round_a_budget(sqlite_deployment, model, tmp_path):
    sqlite_deployment.write("app/policy.yaml", "budgets: {total: {tokens-per-day: 0}}")
    assert sqlite_deployment.chat("Hello").held_at

    with Deployment(tmp_path / "elsewhere", model.settings, sqlite_deployment.database_url) as elsewhere:
        for command in (["chat", "-p", "Hello"], ["budgets", "list"], ["review", "approve", "r_1"]):
            refused = elsewhere.run(*command)
            assert (refused.returncode, "this folder has none" in refused.stderr) == (1, True), refused.log

    (sqlite_deployment.folder / "app/policy.yaml").unlink()
    model.script("Here I am.")
    assert sqlite_deployment.chat("Hello").text == "Here I am."


def test_an_open_chat_goes_on_after_a_raise(sqlite_deployment, chat, model):
    sqlite_deployment.write("app/policy.yaml", "budgets: {person: {tokens-per-day: 0}}")
    terminal = chat()
    terminal.prompt()
    terminal.type("Hello\r")
    terminal.prompt(r"used up.*resets.*admin\s+raises\s+it")
    model.script("Here I am.")

    sqlite_deployment.run("budgets", "raise", "terminal", "tokens-per-day", "1000")

    terminal.prompt("Here I am.")
    assert "paused" not in terminal.text
