"""`junior slack manifest` and `junior check`, as a newcomer sets Slack up."""

import json
import re
import socket
from pathlib import Path

import pytest

from junior.testing.deployment import Deployment
from junior.testing.model import Error
from junior.testing.needs import needs
from junior.testing.slack import HangUp, RateLimit, Status
from tests.testing.test_fake_slack import IN_THE_REFERENCE

REFERENCE = Path(__file__).parents[3] / "shared/data/slack-api-ref/docs.slack.dev"
WEBHOOK = "https://junior.example.com/bot/api/webhooks/slack"


def check(junior, **settings):
    """Each line by its subject. No secret may be in one, and the exit code must agree with them."""
    process = junior.run("check", **settings)
    assert process.stderr == ""
    for name, value in (junior.settings | settings).items():
        assert not (name.endswith(("TOKEN", "SECRET", "KEY")) and value and value in process.stdout)
    lines = [re.split(r"  +", line, maxsplit=2) for line in process.stdout.splitlines()]
    assert process.returncode == any(status == "FAIL" for status, _, _ in lines)
    return {subject: f"{status} {text}" for status, subject, text in lines}


def failed(lines):
    return [subject for subject, line in lines.items() if line.startswith("FAIL")]


def manifest(junior, *arguments, **settings):
    return json.loads(junior.run("slack", "manifest", *arguments, **settings).stdout)


def test_the_manifest_is_for_socket_mode_and_an_app_made_from_it_passes(sqlite_deployment, model, slack):
    made = manifest(sqlite_deployment, JUNIOR_BOT_NAME="Zoë Bot")
    assert made["settings"]["socket_mode_enabled"]
    assert "url" not in json.dumps(made)
    assert made["display_information"]["name"] == "Zoë Bot"
    assert made["features"]["bot_user"]["display_name"] == "zoe-bot"

    slack.api.scopes = set(made["oauth_config"]["scopes"]["bot"])
    sqlite_deployment.write("app/SOUL.md", "Be brief.")
    model.script("OK")
    lines = check(sqlite_deployment, **slack.socket_settings)
    assert [subject for subject, line in lines.items() if not line.startswith("ok")] == [
        "Memory",
        "GitHub",
    ]  # both are off
    assert "SOUL.md" in lines["App files"]
    assert (len(model.requests), len(model.fast_requests_with("Say OK."))) == (1, 1)
    assert [call.method for call in slack.calls()] == ["auth.test", "apps.connections.open"]
    assert not (sqlite_deployment.folder / ".junior").exists()


@pytest.mark.parametrize("url", ["https://junior.example.com/bot/", WEBHOOK])
def test_the_manifest_sends_everything_to_the_webhook(sqlite_deployment, url):
    made = manifest(sqlite_deployment, "--url", url)
    assert not made["settings"]["socket_mode_enabled"]
    assert made["settings"]["event_subscriptions"]["request_url"] == WEBHOOK
    assert made["settings"]["interactivity"]["request_url"] == WEBHOOK
    assert [(each["command"], each["url"]) for each in made["features"]["slash_commands"]] == [("/jr", WEBHOOK)]


@pytest.mark.parametrize("url", ["junior.example.com", "http://junior.example.com", "https://junior.example.com?a"])
def test_the_manifest_refuses_a_url_that_slack_cannot_use(sqlite_deployment, url):
    process = sqlite_deployment.run("slack", "manifest", "--url", url)
    assert (process.returncode, process.stdout) == (1, "")
    assert process.stderr.startswith("junior: --url: Slack needs a plain https address")


def test_the_manifest_has_the_scopes_that_slack_documents_for_each_call(sqlite_deployment):
    needs(REFERENCE.is_dir(), f"Slack's API reference in {REFERENCE}")
    scopes = set(manifest(sqlite_deployment)["oauth_config"]["scopes"]["bot"])
    documented = [json.loads((REFERENCE / f"{method}.json").read_text())["scope"] for method in IN_THE_REFERENCE]
    needed = {scope for each in documented for scope in each.get("bot", [])}
    assert needed <= scopes
    assert scopes - needed == {
        "app_mentions:read",
        "assistant:write",
        "commands",
        "files:read",
        "search:read.public",
        "usergroups:read",
    }


def test_with_nothing_set_it_warns_of_the_trial_model(tmp_path):
    with Deployment(tmp_path, {}) as junior:
        lines = check(junior)
    assert failed(lines) == []
    assert re.match("warn .*never answers Slack unless AI_MODEL names it", lines["Model"])
    assert re.match("off .*junior slack manifest", lines["Slack bot"])


def test_it_goes_on_after_each_fault_and_says_how_to_mend_it(sqlite_deployment, model, slack):
    sqlite_deployment.write("app/tools/broken.py", "import os\nraise ValueError(os.environ['SLACK_BOT_TOKEN'])")
    model.script(Error(401))
    model.fast_reply = Error(404, "No such model")
    slack.api.scopes -= {"chat:write", "users:read.email"}
    wrong = {"JUNIOR_LEASE_SECONDS": "soon", "SLACK_APP_TOKEN": "xapp-not-this-one"}
    lines = check(sqlite_deployment, DATABASE_URL="sqlite:///app/tools/broken.py/db", **slack.settings | wrong)
    assert failed(lines) == [
        subject for subject in lines if subject not in ("Policy", "Sign-ins", "Guardian", "Memory", "Sandbox", "GitHub")
    ]
    assert "JUNIOR_LEASE_SECONDS" in lines["Settings"]
    assert "broken.py, line 2" in lines["App files"]
    assert "Change DATABASE_URL" in lines["Database"]
    assert "Check OPENAI_API_KEY" in lines["Model"]
    assert re.search("No such model.*Check AI_FAST_MODEL", lines["Fast model"])
    assert re.fullmatch("ok .* answered. Its price is unknown, so JUNIOR_TURN_TOKENS .*", lines["Guardian"])
    assert re.search("chat:write, .*users:read.email.*reinstall", lines["Slack bot"])
    assert re.search("invalid_auth.*SLACK_APP_TOKEN.*connections:write", lines["Slack events"])


def test_nothing_is_tried_on_a_dotenv_that_cannot_be_read(sqlite_deployment, model):
    sqlite_deployment.write(".env", "SLACK_BOT_TOKEN xoxb-left-unread")
    lines = check(sqlite_deployment)
    assert lines.pop("Settings").startswith("FAIL .env, line 1: expected NAME=value.")
    assert set(lines.values()) == {"off Not tried: mend the settings first."}
    assert model.requests == []


def test_a_database_passes_once_it_is_upgraded(postgres, tmp_path):
    with Deployment(tmp_path, {}, postgres.empty_database()) as junior:
        assert re.match("FAIL .*`junior upgrade`", check(junior)["Database"])
        junior.run("upgrade")
        assert check(junior)["Database"] == "ok PostgreSQL is up to date."


def test_slack_settings_that_are_swapped_or_missing_are_named(tmp_path, slack):
    bot, app = (slack.socket_settings[name] for name in ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"))
    with Deployment(tmp_path, {"SLACK_API_URL": slack.settings["SLACK_API_URL"]}) as junior:
        swapped = check(junior, SLACK_BOT_TOKEN=app, SLACK_APP_TOKEN=bot)
        assert re.match("FAIL .*not_allowed_token_type.*xoxb-", swapped["Slack bot"])
        assert re.match("FAIL .*not_allowed_token_type.*xapp-", swapped["Slack events"])
        deaf = check(junior, SLACK_BOT_TOKEN=bot)
        assert re.match("FAIL .*SLACK_APP_TOKEN.*SLACK_SIGNING_SECRET", deaf["Slack events"])
        mute = check(junior, SLACK_SIGNING_SECRET="a-signing-secret", JUNIOR_BASE_URL="https://junior.example.com/bot/")
        assert re.match("FAIL .*Set SLACK_BOT_TOKEN", mute["Slack bot"])
        assert mute["Slack events"].startswith(f"ok The webhook at {WEBHOOK} ")


@pytest.mark.parametrize("mishap", [RateLimit(), Status(502), HangUp(stored=False)], ids=repr)
def test_an_outage_is_not_blamed_on_the_token(tmp_path, slack, mishap):
    slack.script("auth.test", mishap)
    with Deployment(tmp_path, slack.settings) as junior:
        assert re.match("FAIL Slack could not be asked.*try again", check(junior)["Slack bot"])


def test_a_slack_that_cannot_be_reached_is_named(tmp_path, slack):
    with socket.socket() as closed, Deployment(tmp_path, slack.settings) as junior:
        closed.bind(("127.0.0.1", 0))
        lines = check(junior, SLACK_API_URL=f"http://127.0.0.1:{closed.getsockname()[1]}/api/")
    assert re.match("FAIL Slack could not be asked.*SLACK_API_URL", lines["Slack bot"])
