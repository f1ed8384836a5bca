"""Today's release as the old one, beside a real later release: a copy with one more migration and wider schemas."""

import asyncio
import contextlib
import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import junior
from junior.store.db import NewerRecord
from junior.store.retention import expiry
from junior.testing import processes, waiting
from junior.testing.model import Call, Hold
from junior.testing.slack import TEAM
from tests.store.test_retention import plant, with_content
from tests.worker.test_workers import replies, sql


@contextlib.contextmanager
def later_worker(deployment, folder):
    """In its release, some stored objects have gained the field `mood`."""
    shutil.copytree(Path(junior.__file__).parent, folder / "junior")
    contract = folder / "junior/contract/core.py"
    grown = r"(?m)^class (WebSource|TextInput|UserInput|SlackPosted|OnceSchedule|CronSchedule)\(Contract\):\n"
    contract.write_text(re.sub(grown, r"\g<0>    mood: str | None = None\n", contract.read_text("utf-8")), "utf-8")
    (folder / "junior/store/migrations/versions/9999_mood.py").touch()
    environment = processes.environment(deployment.settings | {"PYTHONPATH": str(folder)})
    with subprocess.Popen([*processes.COMMAND, "worker"], cwd=deployment.folder, env=environment) as worker:
        try:
            yield
        finally:
            worker.kill()


def pretend_upgraded(deployment):
    """What a later release's `junior upgrade` records."""
    row = "SELECT '9999_mood.py', checksum, applied_at FROM junior_migrations LIMIT 1"
    sql(deployment, f"INSERT INTO junior_migrations {row}")


def add_mood(deployment, table, column, where="true"):
    sql(deployment, f"""UPDATE {table} SET {column} = '{{"mood": "calm", ' || substr({column}, 2) WHERE {where}""")


def left(deployment):
    return {
        each for (each,) in sql(deployment, "SELECT conversation_id FROM junior_conversations WHERE needs_format > 0")
    }


@pytest.mark.parametrize("database_kind", ["postgres"])
def test_an_old_worker_leaves_each_newer_record_and_a_later_worker_finds_it(deployment, model, slack, tmp_path):
    deployment.settings |= {"JUNIOR_TURN_ATTEMPTS": "1"}
    model.script(held := Hold(), when="turn")
    model.otherwise = "Done."
    server = deployment.serve("--no-worker", SLACK_SIGNING_SECRET=slack.settings["SLACK_SIGNING_SECRET"])
    slack.webhook = f"{server.url}/api/webhooks/slack"
    pat, first = deployment.client(server), deployment.worker(**slack.settings)
    made = {name: pat.create() for name in ("input", "turn", "step", "bad", "plain")}
    pat.ask(made["step"], "Earlier")
    pat.ask(made["bad"], "Earlier")
    pat.send(made["turn"], "turn")
    held.wait()
    first.terminate()
    for name in ("input", "step", "bad", "plain"):
        pat.send(made[name], name)
    post = slack.mention(channel := slack.workspace.add_channel(), "Hi")
    pretend_upgraded(deployment)
    add_mood(deployment, "junior_slack_inbox", "event")
    admin = deployment.client(taking := deployment.serve("--no-worker", **slack.settings), admin=True)
    destination = {"provider": "slack", "teamId": TEAM, "channelId": channel.id}
    body = {"instructions": "Report", "schedule": {"cron": "0 0 1 1 *"}, "destination": destination}
    admin.http.post("/api/scheduled-tasks", json=body).raise_for_status()
    add_mood(deployment, "junior_tasks", "schedule")
    sql(deployment, "UPDATE junior_tasks SET schedule = replace(schedule, '0 0 1 1', '0 * * *'), next_run_at = now()")
    add_mood(deployment, "junior_mailbox", "input", f"conversation_id = '{made['input']}'")
    add_mood(deployment, "junior_turns", "source", f"conversation_id = '{made['turn']}'")
    add_mood(deployment, "junior_agent_steps", "payload", f"conversation_id = '{made['step']}' AND seq = 1")
    sql(deployment, f"UPDATE junior_agent_steps SET payload = '{{}}' WHERE conversation_id = '{made['bad']}'")

    old = deployment.worker(**slack.settings)
    pat.wait_for_turns(made["plain"], "completed")
    waiting.until(lambda: left(deployment) == set(made.values()) - {made["plain"]}, "the Conversations to be left")
    old.wait_for_log("A task is left for a newer worker")
    taking.wait_for_log("An event from Slack is left for a newer process")
    pat.send(made["input"], "Behind it")
    assert pat.ask(made["plain"], "Still served").status == "completed"
    assert slack.replies(channel) == []

    deployment.settings |= slack.settings
    with later_worker(deployment, tmp_path / "later"):
        slack.wait_for_replies(post)
        slack.wait_for_replies(channel, 2)
        for name, count in {"input": 1, "turn": 1, "step": 2}.items():
            waiting.until(lambda: len(replies(pat, made[name])) == count, f"the reply in {name}")  # noqa: B023
        assert pat.wait_for_turns(made["bad"], "completed", "failed")[1].error.code == "bad_record"
    assert {reply for name in ("input", "turn", "step") for reply in replies(pat, made[name])} == {"Done."}
    tries = Counter(
        json.loads(line)["conversation_id"] for line in old.stderr.splitlines() if "Conversation is left" in line
    )
    assert (len(tries), old.stderr.count("task is left")) == (4, 1)
    assert max(tries.values()) <= 2  # a wake and the sweep may bring it at once
    assert left(deployment) == set()
    assert "Traceback" not in deployment.logs


def test_a_newer_source_kind_costs_the_running_turn_nothing_and_an_old_server_says_so(deployment, model):
    model.script(held := Hold("Kept."))
    pat = deployment.client(deployment.serve())
    pat.send(conversation := pat.create(), "One")
    held.wait()
    pretend_upgraded(deployment)
    pat.send(conversation, "Two")
    sql(deployment, """UPDATE junior_mailbox SET source = '{"kind": "pigeon"}'""")
    held.release()
    waiting.until(lambda: left(deployment), "the Conversation to be left")
    assert replies(pat, conversation) == ["Kept."]
    pat.send(conversation, "Three")

    sql(deployment, """UPDATE junior_conversation_messages SET source = '{"kind": "pigeon"}' WHERE text = 'Two'""")
    refused = pat.http.get(f"/api/conversations/{conversation}/messages")
    assert (refused.status_code, refused.json()["code"]) == (503, "newer_record")
    assert "junior_conversation_messages (message_id=m_" in refused.json()["detail"]
    assert pat.http.delete(f"/api/conversations/{conversation}").json()["code"] == "newer_record"
    page, command = pat.http.post(f"/conversations/{conversation}/erase"), deployment.run("purge", conversation)
    assert (page.status_code, command.returncode, command.stderr.count("\n")) == (503, 1, 1)
    assert all("cannot purge or erase anything: only the later release can" in s for s in (page.text, command.stderr))
    assert "reload it later to send the form again" in page.text
    logged = [json.loads(line) for line in deployment.processes[0].stderr.splitlines() if "newer server" in line]
    assert [(line["route"].rpartition("/")[2], line["conversation_id"]) for line in logged] == [
        (route, conversation) for route in ("messages", "{conversationId}", "erase")
    ]
    sql(deployment, "DELETE FROM junior_migrations WHERE name = '9999_mood.py'")
    assert pat.http.delete(f"/api/conversations/{conversation}").status_code == 204
    assert left(deployment) == set()


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_run_that_meets_a_newer_record_midway_gets_its_attempt_back(deployment, model):
    raised = Call("addReviewItem", {"title": "Ship?", "question": "Ship?", "fields": [{"id": "why", "label": "Why"}]})
    model.script(raised, held := Hold(Call("listReviewItems")))
    pat = deployment.client(deployment.serve())
    pat.send(conversation := pat.create(), "Ask, then list")
    held.wait()
    pretend_upgraded(deployment)
    sql(deployment, "UPDATE junior_review_items SET status = 'snoozed'")
    held.release()
    waiting.until(lambda: left(deployment) == {conversation}, "the Conversation to be left")
    assert sql(deployment, "SELECT status, attempts FROM junior_turns") == [("running", 0)]


def test_an_old_release_purges_nothing_and_leaves_the_pass_due(deployment):
    """Its stamp would keep every later pass from what it had missed in a table that it does not know."""
    plant(deployment, {"expired": 15})
    pretend_upgraded(deployment)
    for run in (expiry.run_if_due, expiry.run):
        with pytest.raises(NewerRecord, match="cannot purge"):
            asyncio.run(run(deployment.database))
    assert with_content(deployment) == {"expired"}

    sql(deployment, "DELETE FROM junior_migrations WHERE name = '9999_mood.py'")
    asyncio.run(expiry.run_if_due(deployment.database))
    assert with_content(deployment) == set()


def test_an_old_server_refuses_an_event_for_a_watch_that_it_cannot_read(deployment):
    pat = deployment.client(deployment.serve("--no-worker"), admin=True)
    watch = {"resource": "github:acme/shop", "instructions": "Tell me."}
    pat.http.post(f"/api/conversations/{pat.create()}/watches", json=watch).raise_for_status()
    pretend_upgraded(deployment)
    sql(deployment, """UPDATE junior_watches SET events = '[{"mood": "calm"}]'""")
    event = {"resource": "github:acme/shop", "type": "push", "summary": "Pushed.", "idempotencyKey": "once"}

    refused = pat.http.post("/api/events", json=event)

    assert (refused.status_code, refused.json()["code"]) == (503, "newer_record")
    assert sql(deployment, "SELECT key FROM junior_events") == []
