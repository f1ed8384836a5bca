"""The manual's examples for the API, tools and plugins, run as they are written, but for the server's address."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from junior.contract import AuditAction, ProblemCode
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call
from junior.testing.needs import needs
from junior.testing.slack import TEAM
from tests.plugins import apis

DOCS = Path(__file__).parents[2] / "docs"
ADDRESS = re.compile(r"https?://[^/\s\"']+")
STRICT = 'set -e -o pipefail; curl() { command curl --disable --fail-with-body "$@" && echo; }\n'


def examples(page, *languages):
    """All of the page's examples, so that one in a language that nothing runs is noticed."""
    fences = [token for token in MarkdownIt().parse((DOCS / page).read_text("utf-8")) if token.type == "fence"]
    assert {fence.info for fence in fences} == set(languages)
    return [fence.content for fence in fences]


@pytest.fixture(scope="module")
def served(model_server, slack_server, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("manual"), model_server.settings | slack_server.settings) as junior:
        yield junior, junior.serve()


@pytest.fixture
def admin(served, model, slack):
    junior, server = served
    return junior.client(server, admin=True)


@pytest.fixture
def shell(served, tmp_path):
    """Runs a page's examples until they have printed `until`, since one that follows a stream never ends."""
    needs(shutil.which("curl") and shutil.which("jq"), "Install curl and jq.")
    junior, server = served
    output = tmp_path / "output"

    def run(page, until="The end.", **variables):
        script = STRICT + ADDRESS.sub(server.url, "\n".join(examples(page, "sh"))) + "echo The end."
        env = variables | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        with output.open("w") as file:
            bash = subprocess.Popen(
                ["bash", "-c", script], cwd=junior.folder, env=env, stdout=file, stderr=file, start_new_session=True
            )
        try:
            waiting.until(lambda: bash.poll() is not None or until in output.read_text(), output.read_text)
        finally:
            if bash.poll() is None:
                os.killpg(bash.pid, signal.SIGKILL)
            bash.wait()
        assert until in output.read_text()
        return output.read_text()

    return run


def test_the_api_page_gets_a_reply(shell, model):
    model.script("It is Monday.")

    printed = shell("start/build-on-the-api.md", until='"status":"completed"')

    events = [json.loads(data) for data in re.findall("^data: (.*}$)", printed, re.MULTILINE)]
    assert [event["message"]["text"] for event in events if "message" in event] == ["What day is it?", "It is Monday."]


def test_the_api_page_lists_every_error_code():
    errors = (DOCS / "reference/api.md").read_text("utf-8").partition("## Errors")[2]

    assert [code for code in typing.get_args(ProblemCode.__value__) if f"`{code}`" not in errors] == []


def test_the_events_page_sends_an_event_and_makes_a_watch(shell, admin):
    conversation_id = admin.create()

    printed = shell("how-to/events.md", TOKEN=admin.token, ID=conversation_id)

    watch, event = map(json.loads, re.findall("{.*}", printed))
    assert list(event) == ["eventId"]
    assert admin.http.get(f"/api/conversations/{conversation_id}/watches").json() == {"items": [watch]}


def test_the_automations_page_makes_a_task_that_posts(admin, model, slack):
    [example] = examples("how-to/automations.md", "json")
    channel = slack.workspace.add_channel(id=json.loads(example)["destination"]["channelId"])
    model.script("A quiet day.")

    made = admin.http.post("/api/scheduled-tasks", content=example.replace("T0123", TEAM))
    assert made.status_code == 201, made.text
    admin.http.post(f"/api/scheduled-tasks/{made.json()['taskId']}/runs")

    assert [post.text for post in slack.wait_for_replies(channel)] == ["A quiet day."]


def test_the_tools_page_answers_and_resumes(sqlite_deployment, model):
    builds, deploy, outcome = examples("how-to/tools.md", "python", "json")
    sqlite_deployment.write("app/tools/builds.py", builds)
    sqlite_deployment.write("app/tools/deploy.py", deploy)
    pat = sqlite_deployment.client(sqlite_deployment.serve(JUNIOR_TOOL_VERDICTS="deploy=allow"))
    model.script(Call("build_status", {"build": 7}), Call("deploy", {"build": 7}, id="c1"), "It is live.")

    turn = pat.ask(here := pat.create(), "Deploy build 7 if it is green.")
    pat.http.post(f"/api/conversations/{here}/turns/{turn.turn_id}/resume", content=outcome.replace("…", "c1"))

    pat.wait_for_turns(here, "completed")
    assert model.requests[1].results == ["Build 7 is green, pat@example.com."]
    assert "Build 7 is live." in model.requests[2].parts[-1]


def test_the_policy_page_prints_what_it_shows(sqlite_deployment):
    policy, command, printed, for_guests = examples("how-to/policy.md", "yaml", "sh", "text")
    shutil.copytree(apis.SHIPPED / "github", sqlite_deployment.folder / "app/plugins/github")
    sqlite_deployment.write("app/policy.yaml", policy)
    assert sqlite_deployment.run(*command.split()[1:]).stdout == printed

    sqlite_deployment.write("app/policy.yaml", for_guests)
    assert "Refused. The rule tools.webFetch.channels" in sqlite_deployment.run(*command.split()[1:4]).stdout


def test_the_people_page_prints_what_it_shows(sqlite_deployment):
    disable, printed, ahead = examples("how-to/people.md", "sh", "text")
    sqlite_deployment.token("sam@example.com")

    assert sqlite_deployment.run(*disable.split()[1:]).stdout == printed
    assert "noor@example.com is disabled" in sqlite_deployment.run(*ahead.split()[1:]).stdout


def test_the_audit_page_exports_and_lists_every_action(shell, served, admin):
    assert '"action":"token.created"' in shell("how-to/audit.md", TOKEN=admin.token)

    for name in ("pat.jsonl", "audit.jsonl"):
        assert "token.created" in {
            json.loads(line)["action"] for line in (served[0].folder / name).read_bytes().splitlines()
        }
    listed = set(re.findall(r"`(\w+\.\w+)`", (DOCS / "how-to/audit.md").read_text("utf-8")))
    assert listed == set(typing.get_args(AuditAction.__value__))


def test_the_manifests_and_the_skill_of_the_guides_load(sqlite_deployment, model):
    guides = "".join(page.read_text("utf-8") for page in DOCS.glob("how-to/*.md"))
    manifests = re.findall(r"```yaml\n(name: (\w+)\n.*?)```", guides, re.DOTALL)
    for text, name in manifests:
        sqlite_deployment.write(f"app/plugins/{name}/plugin.yaml", text)
    sqlite_deployment.write("app/skills/triage/SKILL.md", *examples("how-to/skills.md", "markdown"))
    model.otherwise = "OK"

    report = sqlite_deployment.run("check").stdout

    assert manifests
    assert "FAIL" not in report
    assert [name for name in ["triage", *dict(manifests).values()] if not re.search(rf"\b{name}\b", report)] == []
