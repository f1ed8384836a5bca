"""The server against its OpenAPI document: by Schemathesis, and on the page that is made from it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from junior.store.people import tokens
from junior.testing.deployment import Deployment
from junior.testing.slack import TEAM

FILE = Path(__file__).parents[2] / "src/junior_api/openapi.json"
DOCUMENT = json.loads(FILE.read_bytes())
OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
API = set(OPERATIONS)
SECRET = "a-webhook-secret"
CONFIG = """
hooks = "{hooks}"
max-redirects = 0

[generation]
max-examples = {examples}
database = "none"
no-shrink = true

[phases.stateful.generation]
max-examples = {scenarios}

[auth.openapi]
token.bearer = "{token}"
cronSecret.bearer = "{secret}"
slackSignature.api_key = "{secret}"
githubSignature.api_key = "{secret}"
sentrySignature.api_key = "{secret}"

[[operations]]
include-path-regex = "^/api/oauth/callback/"
checks.positive_data_acceptance.expected-statuses = ["400", "404"]  # no schema can make a state that Junior knows

[[operations]]
include-path-regex = "^/api/(mcp|oauth/(register|token|revoke))$"
checks.positive_data_acceptance.expected-statuses = ["2xx", "400"]  # the bodies are those of other standards

[[operations]]
include-path = "/api/budgets/raise"
checks.positive_data_acceptance.expected-statuses = ["200", "422"]  # nor a subject, nor a limit above the present one
"""
PLUGIN = """
name: linear
description: The plugin of the document's examples. No link to it is followed.
oauth:
  client-id-env: CRON_SECRET
  client-secret-env: CRON_SECRET
  authorize-endpoint: https://example.invalid/authorize
  token-endpoint: https://example.invalid/token
"""

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


def test_schemathesis_finds_no_fault(model, slack, tmp_path):
    """For a longer search, set `FUZZ_SEED` and `FUZZ_EXAMPLES`."""
    seed, examples = os.environ.get("FUZZ_SEED", "1"), int(os.environ.get("FUZZ_EXAMPLES", "10"))
    model.otherwise = "Done."
    post = slack.workspace.add_post(slack.workspace.add_channel(), "Reply here.", None, None)
    destination = {"provider": "slack", "teamId": TEAM, "channelId": post.channel.id, "threadTs": post.root_ts}
    secrets = dict.fromkeys(
        ["SLACK_SIGNING_SECRET", "GITHUB_WEBHOOK_SECRET", "SENTRY_WEBHOOK_SECRET", "CRON_SECRET"], SECRET
    )

    with Deployment(tmp_path / "junior", model.settings | slack.settings | secrets) as junior:
        junior.write("app/plugins/linear/plugin.yaml", PLUGIN)
        url = junior.serve().url
        (tmp_path / "schemathesis.toml").write_text(
            CONFIG.format(
                hooks=Path(__file__).with_name("schemathesis_hooks.py"),
                token=junior.token("pat@example.com", admin=True),
                secret=SECRET,
                examples=examples,
                scenarios=8 * examples,
            )
        )
        [own] = junior.database.transact(tokens.list_all)
        options = ["--checks", "all", "--seed", seed]
        run = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", "run", FILE, "--url", url, *options],
            cwd=tmp_path,
            env={"WEBHOOK_SECRET": SECRET, "DESTINATION": json.dumps(destination), "TOKEN_ID": own.token_id},
            capture_output=True,
            text=True,
        )

    print(run.stdout, run.stderr)
    assert "Traceback" not in junior.logs
    assert run.returncode == 0
    calls = [json.loads(line) for line in (tmp_path / "calls.jsonl").read_text().splitlines()]
    assert {phase for phase, _, _ in calls} == {"examples", "coverage", "fuzzing", "stateful"}
    assert {name for phase, name, _ in calls if phase == "fuzzing"} == API
    # A run that was only ever refused would pass too. A few operations need a state that it seldom reaches.
    refused = API - {name for _, name, status in calls if status < 400}
    refused = {name for name in refused if "/api/oauth/callback/" not in name}  # it has no provider to come back from
    refused -= {"POST /api/oauth/token", "POST /api/oauth/revoke"}  # nor a consent
    print("Never accepted:", refused)
    assert len(refused) < len(API) / 5


@on_sqlite
def test_the_page_shows_every_operation_and_type_and_needs_nothing_else(shared):
    response = httpx2.get(f"{shared.server.url}/docs", trust_env=False)

    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
    anchors = set(re.findall(r' id="([^"]+)"', response.text))
    assert anchors >= {operation["operationId"] for operation in OPERATIONS.values()}
    assert anchors >= {f"type-{name}" for name in DOCUMENT["components"]["schemas"]}
    targets = set(re.findall(r' (?:href|src)="([^"]+)"', response.text))
    others = targets - {f"#{anchor}" for anchor in anchors}
    assert {target for target in others if not target.startswith("/static/")} == {"openapi.json", "/"}


@on_sqlite
@pytest.mark.parametrize(
    ("schedule", "detail"),
    [
        ({"cron": 5}, "schedule.cron: Input should be a valid string"),
        ({"cron": "0 9 * * *", "zone": "UTC"}, "schedule.zone: Extra inputs are not permitted"),
        ({"at": "noon"}, "schedule.at: expected an RFC 3339 time with an offset, such as 2026-03-02T09:30:00Z"),
        ({"at": None}, "schedule: 'at' is null: give it a value, or leave it out"),
        ({"timezone": "UTC"}, "schedule: expected `at` or `cron`"),
        ("daily", "schedule: expected an object"),
    ],
)
def test_a_malformed_schedule_is_refused_with_its_one_cause(shared, schedule, detail):
    response = shared.client().http.patch("/api/scheduled-tasks/any", json={"schedule": schedule})

    assert (response.status_code, response.json()["detail"]) == (422, detail)
