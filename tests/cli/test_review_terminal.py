"""`junior review`, `junior prompt`, and approvals in `junior chat`, with no server running."""

import json
import re

import pytest

from junior.contract import ReviewItemPage, wire
from junior.testing.model import Call, Say

TOOLS = """
from junior import tool

@tool
def save(v: str) -> str:
    with open("saved", "a") as file:
        file.write(v + ";")
    return "Saved."
"""
CHILD = "<parent-agent-task>"
FIELDS = [{"id": "choice", "label": "Choice", "options": ["Ship", "Hold"]}, {"id": "why", "label": "Why"}]


@pytest.fixture
def junior(sqlite_deployment):
    sqlite_deployment.write("app/tools/save.py", TOOLS)
    sqlite_deployment.settings["JUNIOR_TOOL_VERDICTS"] = "save=ask"
    return sqlite_deployment


def calling(name, **arguments):
    return Say(calls=[Call(name, arguments)])


def saved(junior):
    file = junior.folder / "saved"
    return file.read_text() if file.exists() else ""


def test_a_question_is_listed_and_answered_and_its_part_is_printed(junior, model):
    model.script(calling("addReviewItem", title="Roll out\x1b[2J?", fields=FIELDS), "I have asked.", "Shipping.")
    asked = junior.run("chat", "--conversation", "c", "-p", "Ask.")
    item = re.search(r"junior review answer (\S+) choice=VALUE why=VALUE", asked.stderr)[1]
    assert asked.stdout == "I have asked.\n"
    assert junior.run("review").stdout.splitlines()[:3] == [
        f"Question {item} in c (open): Roll out␛[2J?",
        "  Choice (choice): Ship | Hold",
        "  Why (why): any text",
    ]

    refusals = {
        ("answer", item, "choice=Sail", "why=x"): "values.choice: expected one of Ship, Hold",
        ("answer", item, "Ship"): "Expected FIELD=VALUE",
        ("answer", item, "why=x", "why=y"): "why is given twice",
        ("approve", item): "no approval",
        ("dismiss", "r_none"): "There is no review item 'r_none'",
    }
    for arguments, cause in refusals.items():
        refused = junior.run("review", *arguments)
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1), refused.log
        assert cause in refused.stderr

    assert junior.run("review", "take", item).returncode == 0
    answered = junior.run("review", "answer", item, "choice=Ship", "why=a=b <c>", "--json")
    result = json.loads(answered.stdout)
    assert (answered.returncode, result["status"], result["text"]) == (0, "completed", "Shipping.")
    assert "already answered" in junior.run("review", "dismiss", item).stderr
    [closed] = wire.loads(ReviewItemPage, junior.run("review", "list", "--view", "closed", "--json").stdout).items
    assert [each.value for each in closed.values] == ["Ship", "a=b <c>"]

    first, second = model.requests[-1].parts
    assert second.endswith("Why (why): a=b &lt;c&gt;\n</review-item-answer>")
    assert junior.run("prompt", "c", "--turn", result["turnId"]).stdout == f"{second}\n"
    assert re.sub(r"# Turn \S+\n\n", "", junior.run("prompt", "c").stdout) == f"{first}\n\n{second}\n"
    assert "There is no such Turn" in junior.run("prompt", "c", "--turn", "t_none").stderr


def test_a_script_is_told_how_to_approve_a_childs_call_and_gets_the_parents_reply(deployment, model):
    deployment.write("app/tools/save.py", TOOLS)
    deployment.settings["JUNIOR_TOOL_VERDICTS"] = "save=ask"
    model.script(calling("save", v="one"), "Child is done.", when=CHILD)
    model.script(calling("spawnAgent", task="Save it."), "Started.", "It waits for you.", "All saved.")
    paused = deployment.run("chat", "-p", "Save one.")
    assert (paused.returncode, paused.stdout, saved(deployment)) == (0, "It waits for you.\n", "")
    assert "The Turn is paused" in paused.stderr
    assert '"v": "one"' in paused.stderr

    approved = deployment.run("review", "approve", re.search(r"junior review approve (\w+)", paused.stderr)[1])
    assert (approved.returncode, approved.stdout, saved(deployment)) == (0, "All saved.\n", "one;")


def test_chat_asks_inline_and_takes_nothing_typed_earlier_for_an_answer(junior, model, chat):
    terminal = chat()
    model.script(calling("save", v="two"), "Child is done.", when=CHILD)
    model.script(calling("save", v="one"), "Not saved.")
    terminal.prompt()
    terminal.type("Save one.\ry\r")
    terminal.see(r'"v": "one".*Approve\?')
    model.script(calling("addReviewItem", title="Old apps can go"), calling("spawnAgent", task="Save two."))
    model.script("Started.", "It waits.", "All saved.")
    terminal.type("n\r")

    terminal.see(r'Not saved.*Notice \S+ in \S+ \(open\): Old apps can go.*"v": "two".*Approve\?')
    assert model.requests[2].parts[-1].endswith("\ny\n</current-instruction>")
    terminal.type("\r")
    terminal.prompt("It stays open")
    assert saved(junior) == ""
    terminal.type("/review\r")
    terminal.see(r'/review\n.*junior review dismiss.*"v": "two".*Approve\?')
    terminal.type("y\r")
    terminal.prompt("All saved")
    assert saved(junior) == "two;"


def test_one_turn_at_a_terminal_asks_too(junior, model, chat):
    model.script(calling("save", v="one"), "It is saved.")
    terminal = chat("-p", "Save one.")
    terminal.see(r'"v": "one".*Approve\?')
    terminal.type("Y\r")
    assert (terminal.status(), saved(junior)) == (0, "one;")
    assert terminal.text.endswith("It is saved.")
