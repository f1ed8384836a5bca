"""The clients of the first release read what is new, and today's still take the names that its manual shows."""

import json
import shutil
import sys

from codegen import baselines
from junior.testing.needs import needs
from tests.clients.programs import ROOT, run

PYTHON = """
import json, sys
from junior_client import Junior, models

junior, conversation_id = Junior(sys.argv[1], sys.argv[2]), sys.argv[3]
location = junior.get_conversation(conversation_id).location
destination = junior.find_destination(channel=sys.argv[4])
schedule = models.CronSchedule(cron="0 0 1 1 *")
task = junior.create_scheduled_task(instructions="Report.", schedule=schedule, destination=destination)
assert models.Destination(team_id="T1", channel_id="C1").provider == "slack"
assert conversation_id in [each.conversation_id for each in junior.list_conversations().items]
source = junior.list_turns(conversation_id).items[0].source
print(json.dumps([location.provider, location.thread_ts, task.destination.channel_id, source.kind]))
"""
NODE = """
import { Junior } from "./typescript/dist/index.js";

const [url, token, conversationId] = process.argv.slice(2);
const junior = new Junior(url, token);
const { location } = await junior.getConversation(conversationId);
console.log(JSON.stringify([location.provider, (await junior.listTurns(conversationId)).items[0].source.kind]));
"""


def test_released_clients_read_a_conversation_on_github(office, tmp_path):
    needs(shutil.which("npm"), "Node.js and npm")
    office.ask(issue := office.issue(), "hello", "Hello.")
    run(ROOT, "git", "archive", f"--output={tmp_path}/clients.tar", f"{baselines.released(ROOT)[0]}:clients")
    run(tmp_path, "tar", "xf", "clients.tar")
    arguments = [office.server.url, office.client().token, office.id_of(issue), f"{issue.repository.full_name}#1"]

    for clients in (tmp_path, ROOT / "clients"):
        read = json.loads(run(clients / "python/src", sys.executable, "-B", "-c", PYTHON, *arguments))
        assert read == ["github", None, f"REPO_{issue.repository.id}", "github"]

    run(tmp_path / "typescript", "npm", "ci", "--prefer-offline", "--no-audit", "--no-fund")
    (tmp_path / "read.mjs").write_text(NODE)
    assert json.loads(run(tmp_path, "node", "read.mjs", *arguments)) == ["github", "github"]
