"""`junior scenarios`. It runs in this process where it can, since that one is ready to fork Junior."""

import os
import re
import socket
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from junior.contract import ConversationPage
from junior.errors import SetupError
from junior.testing.model import Call, Say
from junior_cli.commands import app

ROOT = Path(__file__).parents[2]
DOCS = (ROOT / "docs/how-to/scenarios.md").read_text("utf-8")

MIXED = """\
scenarios:
  - name: Holds
    when: [web: {text: Hello}]
    model: [say: Hi]
    then: {turns: [{status: completed}]}
  - name: Does <not> hold
    when: [web: {text: Hello}]
    model: [say: Hi]
    then: {turns: [{status: paused}]}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = dict(os.environ)
    yield tmp_path
    os.environ.clear()  # --model reads .env into it
    os.environ.update(saved)


def scenarios(*arguments):
    return CliRunner().invoke(app, ["scenarios", *arguments], catch_exceptions=False)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def documented(path):
    """Write the example of the docs that opens with this path."""
    write(path, re.search(rf"```\w+\n(# {re.escape(path)}\n.*?)```", DOCS, re.DOTALL)[1])


def test_the_grid_and_the_report_tell_a_pass_a_failure_and_a_cell_that_does_not_apply_apart(folder):
    write("mixed.yaml", MIXED)
    write(".env", "DATABASE_URL=sqlite:///mine.db\nAI_MODEL=broken\n")
    os.environ["DATABASE_URL"] = f"sqlite:///{folder}/mine.db"
    databases = ["--database", "sqlite", "--database", "postgres"]
    done = scenarios("mixed.yaml", "--entry", "cli", "--entry", "http", *databases, "--junit", "out/report.xml")
    assert done.exit_code == 1
    assert "-- status: paused\n+- status: completed\n" in done.stdout
    grids = [
        f"cli  http  mixed.yaml, on {database}\n-    ok    Holds\n-    FAIL  Does <not> hold\n\n"
        for database in ("sqlite", "postgres")
    ]
    assert done.stdout.endswith("".join(grids) + "2 passed, 2 failed. Cells that do not apply (-): 4.\n")
    cases = ElementTree.parse("out/report.xml").findall("testsuite/testcase")
    assert [(case.get("name"), [child.tag for child in case]) for case in cases[:4]] == [
        ("Holds [cli, sqlite]", ["skipped"]),
        ("Holds [http, sqlite]", []),
        ("Does <not> hold [cli, sqlite]", ["skipped"]),
        ("Does <not> hold [http, sqlite]", ["failure"]),
    ]
    assert sorted(path.name for path in folder.iterdir()) == [".env", "mixed.yaml", "out"]


def test_an_author_runs_tables_on_their_app_and_outside_requests_are_held_to_the_script():
    documented("app/tools/builds.py")
    documented("scenarios/builds.yaml")
    sound = Path("scenarios/builds.yaml").read_text("utf-8")
    wrong = {
        "path": ("GET /builds/7", "GET /builds/8"),
        "header": ("Bearer test-key}", "Bearer other}"),
        "body": ("        reply:", "        body: {build: 7}\n        reply:"),
    }
    for name, edit in wrong.items():
        write(f"scenarios/wrong-{name}.yaml", sound.replace(*edit))
    done = scenarios("scenarios", "--entry", "http", "--jobs", "1")
    assert re.search(r"builds.yaml, on sqlite\nok ", done.stdout)
    assert "1 passed, 3 failed." in done.stdout
    assert re.findall(r"^The outside request GET (.*)\.$", done.stdout, re.MULTILINE) == [
        """/builds/7 carries '', not {"build": 7}""",
        "/builds/7 was never made",
        "/builds/7 lacks the header Authorization: Bearer other",
        "/builds/7 was never made",
        "/builds/7 is unscripted",
        "/builds/8 was never made",
    ]


def test_a_named_model_answers_in_place_of_the_script(model):
    documented("app/tools/builds.py")
    documented("scenarios/builds.yaml")
    write("scenarios/scripted.yaml", MIXED.replace("[say: Hi]", "[error: 401]"))
    keys = {name: value for name, value in model.settings.items() if name.startswith("OPENAI_")}
    write(".env", "".join(f"{name}={value}\n" for name, value in keys.items()))
    for name in keys:
        os.environ.pop(name, None)
    model.script(Say("", [Call("status", {"build": 7})]))
    model.otherwise = "Other words."
    done = scenarios("scenarios", "--entry", "http", "--model", "openai-chat:other")
    assert done.stdout.endswith("1 passed, 0 failed. Cells that do not apply (-): 2.\n")
    assert {request.model for request in model.requests} == {"other"}
    assert model.requests[1].results == ["Build 7 is green."]


def test_an_author_runs_tables_on_their_own_policy():
    documented("app/policy.yaml")
    documented("scenarios/commands.yaml")
    flags = ["scenarios", "--entry", "slack-webhook", "--jobs", "1"]
    assert "3 passed, 0 failed." in scenarios(*flags).stdout
    write("app/policy.yaml", "tools: {bash: {people: [engineres]}}")
    assert "policy.yaml, line 1: tools.bash.people: 'engineres' is no email" in scenarios(*flags, "-k", "kim").stdout


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_deployment_runs_what_http_can_show_and_keeps_none_of_it(shared, model):
    model.otherwise = "Other words."
    client = shared.client("operator@acme.test")
    flags = ["--url", shared.server.url, "--token", client.token]
    write("mixed.yaml", MIXED)
    done = scenarios(str(ROOT / "scenarios"), "mixed.yaml", *flags, "--entry", "http", "--jobs", "4")
    assert re.findall(r"^(ok|FAIL) {2,}(\w+)", done.stdout, re.MULTILINE) == [
        ("ok", "Each"),
        ("ok", "Web"),
        ("ok", "Holds"),
        ("FAIL", "Does"),
    ]
    listed = client.fetch(ConversationPage, "/api/conversations?limit=4").items
    assert [conversation.transcript for conversation in listed] == ["expired"] * 4
    with pytest.raises(SetupError, match="--token is refused"):
        scenarios(*flags[:3], "wrong")


def test_a_deployment_that_is_down_is_one_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(SetupError, match="--url cannot be reached"):
            scenarios("--url", f"http://127.0.0.1:{closed.getsockname()[1]}", "--token", "any")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("mixed.yaml -k nothing", "-k: no scenario has 'nothing' in its name"),
        ("mixed.yaml --entry scheduler", "none of these scenarios can go through scheduler"),
        ("mixed.yaml --entry slack", "--entry: expected one of cli, http, dashboard, mcp, .*, not 'slack'"),
        ("mixed.yaml --database sqlite:///mine.db", "--database: expected one of sqlite, postgres, not a URL"),
        ("mixed.yaml --app missing", "no app folder at missing"),
        ("mixed.yaml --junit empty", "--junit: .*directory"),
        ("mixed.yaml --model plain", "--model: expected provider:name"),
        ("mixed.yaml --url junior --token any", "--url: expected an address"),
        ("--token any", "--url and --token go together"),
        ("missing.yaml", "missing.yaml: there is no such file"),
        ("empty", "empty holds no .yaml"),
    ],
)
def test_bad_flags_are_refused(arguments, cause):
    write("mixed.yaml", MIXED)
    Path("empty").mkdir()
    with pytest.raises(SetupError, match=cause):
        scenarios(*arguments.split())


def test_the_pytest_example_runs(capsys):
    documented("app/tools/builds.py")
    documented("scenarios/builds.yaml")
    documented("test_scenarios.py")
    assert pytest.main(["-k", "http", "--import-mode=importlib", "test_scenarios.py"]) == 0
    assert "1 passed, 3 deselected" in capsys.readouterr().out
