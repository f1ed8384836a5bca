"""A Junior in the fake Slack, with the clients of a small team and a few tools that a test can steer."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from junior.contract import ConversationRecord, OnceSchedule, TaskRecord
from junior.store.automations import tasks
from junior.store.conversations import conversations
from junior.store.db import rows
from junior.store.slack import inbox
from junior.testing import waiting
from junior.testing.model import Say
from junior.testing.slack import TEAM, Post
from tests.slack.installed import conversation_id
from tests.support import tool_calls

APP_TOOLS = """
from junior import AgentRun, Pause, tool
from junior.testing import probe

@tool
async def record(run: AgentRun) -> None:
    probe.record(run)

@tool
async def hold(run: AgentRun) -> None:
    await probe.hold(run)

@tool
def approve() -> Pause:
    return Pause("It waits for approval.")
"""


class Junior:
    """`pat` and `sam` are in the fake Slack too, and `admin` is not."""

    def __init__(self, deployment, model, slack):
        deployment.settings |= slack.settings
        deployment.write("app/tools/probes.py", APP_TOOLS)
        self.deployment, self.model, self.slack = deployment, model, slack

    def serve(self, *arguments, **settings):
        self.server = self.deployment.serve(*arguments, **settings)
        self.pat, self.sam, self.admin = (
            self.deployment.client(self.server, f"{name}@example.com", admin=name == "admin")
            for name in ("pat", "sam", "admin")
        )
        self.hear_slack()
        return self

    def hear_slack(self):
        """Again for each test, since the fake Slack is reset between them."""
        self.slack.webhook = f"{self.server.url}/api/webhooks/slack"

    def call(self, client, method, path, body=None, status=200):
        response = client.http.request(method, f"/api/{path}", json=body)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def destination(self, where):
        """Of a channel, or of the thread of a post."""
        if isinstance(where, Post):
            return self.destination(where.channel) | {"threadTs": where.root_ts}
        return {"provider": "slack", "teamId": TEAM, "channelId": where.id}

    def thread(self, post):
        return conversation_id(self.deployment, post)

    def event(self, resource, kind="issue.created", summary="It happened.", **fields):
        body = {"resource": resource, "type": kind, "summary": summary, "idempotencyKey": uuid.uuid4().hex} | fields
        return self.call(self.admin, "POST", "events", body, 202)["eventId"]

    def transact(self, work):
        return self.deployment.database.transact(work)

    def edit(self, kind, key, **changes):
        self.transact(lambda session: rows.update(session, rows.get(session, kind, key), **changes))

    def make_due(self, task, **ago):
        due = datetime.now(UTC) - timedelta(**ago)
        once = {"schedule": OnceSchedule(at=due)} if "at" in task.get("schedule", {}) else {}
        self.edit(TaskRecord, task["taskId"], next_run_at=due, **once)
        return due

    def children(self, conversation_id):
        found = self.transact(lambda session: conversations.children(session, conversation_id))
        return [child.conversation_id for child in found]

    def settle(self):
        """Wait until no event, task or Conversation has work left."""
        table = rows.table(ConversationRecord)
        busy = table.select().where(table.c.due_at.is_not(None))

        def is_idle(session):
            # In the order in which work moves, since on PostgreSQL each statement sees later commits.
            return inbox.is_empty(session) and not tasks.due(session) and not session.connection.scalar(busy)

        self.slack.settle()
        waiting.until(lambda: self.transact(is_idle), "all work to end")

    def posts(self, where):
        self.settle()
        return [post.text for post in self.slack.replies(where)]

    def use(self, where, *calls, user=None):
        """Have the model make calls for a mention in Slack, or for Pat in the Conversation with that id."""
        self.model.script(Say(calls=calls), "Done.")
        if isinstance(where, str):
            self.pat.send(where, "Please.")
        else:
            self.slack.mention(where, "Please.", user)
        self.settle()
        return self.results(len(calls))

    def results(self, count):
        """The last results that the model read, in the order of the calls, and decoded if they are JSON."""
        texts = tool_calls.results(self.model.requests[-1])[-count:]
        return [json.loads(text) if text.startswith("{") and "\n" not in text else text for text in texts]
