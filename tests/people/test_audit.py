"""The audit log: an entry for each act from each way in, with no content, for admins to read."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from junior.contract import AuditRecord
from junior.store import audit
from junior.store.conversations import conversations
from junior.store.db import rows
from junior.store.reports import audit_log
from junior.testing.model import Call
from tests.people.staff import acts, entries

SECRET = "zanzibar"
ADMIN = "admin@example.com"

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"])


def whole_table(junior):
    return repr(junior.transact(lambda session: session.connection.execute(rows.table(AuditRecord).select()).all()))


def test_logins_tokens_and_connections_name_who_acted(junior, member, slack):
    kim = member()
    browser = kim.log_in()
    token_id = browser.post("/api/tokens", json={"name": SECRET}).json()["tokenId"]
    browser.post(f"/settings/tokens/{token_id}/revoke")
    browser.post("/logout")
    browser.post("/logout")
    link = slack.command("login", kim.user).partition("|")[0].removeprefix("<")
    browser.use(link)
    browser.post("/settings/logout")
    kim.connect()
    slack.command("unlink tracker", kim.user)
    for _ in range(2):
        junior.deployment.run("token", "revoke", kim.client.token)

    assert acts(junior, person=kim.email.upper()) == [
        *[("token.created", None), ("login.link_created", None)],
        *[(action, kim.email) for action in ("login.started", "token.created", "token.revoked", "login.ended")],
        *[(action, kim.email) for action in ("login.link_created", "login.started", "login.ended")],
        *[("connection.added", kim.email), ("connection.removed", kim.email), ("token.revoked", None)],
    ]
    assert len(entries(junior, person=kim.person_id, plugin="Tracker")) == 2
    assert not any(word in whole_table(junior) for word in (SECRET, kim.client.token, link.partition("=")[2]))


def test_changes_to_tasks_and_watches_name_who_acted(junior, member, slack, channel):
    kim = member()
    browser, task_id = kim.log_in(), kim.schedule(channel, SECRET)
    path = f"scheduled-tasks/{task_id}"
    for _ in range(2):
        junior.call(junior.admin, "PATCH", path, {"paused": True})
    browser.post(f"/automations/tasks/{task_id}", data={"action": "resume"})
    junior.use(channel, Call("changeTask", {"id": task_id, "instructions": f"More {SECRET}."}), user=kim.user)
    for _ in range(2):
        kim.http.post(f"/api/{path}/runs", json={"idempotencyKey": "once"}).raise_for_status()
    junior.settle()
    junior.call(junior.admin, "DELETE", path, status=204)
    thread, watch = slack.say(channel, "A thread."), {"resource": f"github:acme/{SECRET}", "instructions": SECRET}
    made = junior.use(thread, *[Call("createWatch", watch)] * 2, user=kim.user)
    junior.use(thread, Call("changeWatch", {"id": made[0]["watchId"], "days": 2}), user=slack.workspace.sam)
    junior.use(thread, Call("deleteWatch", {"id": made[0]["watchId"]}))
    junior.call(junior.sam, "DELETE", f"conversations/{junior.thread(thread)}/watches/{made[1]['watchId']}", status=204)

    assert [act for act in acts(junior, person=kim.email) if act[0].startswith(("task", "watch"))] == [
        *[("task.created", kim.email), ("task.paused", ADMIN), ("task.resumed", kim.email)],
        *[("task.changed", kim.email), ("task.started", kim.email), ("task.deleted", ADMIN)],
        *[("watch.created", kim.email), ("watch.created", kim.email), ("watch.changed", "sam@example.com")],
        *[("watch.deleted", "pat@example.com"), ("watch.deleted", "sam@example.com")],
    ]
    [changed] = entries(junior, person=kim.email, action="task.changed")
    assert (changed["objectId"], changed["detail"], SECRET in whole_table(junior)) == (task_id, "instructions", False)


@pytest.mark.parametrize("ending", ["retention", "route", "command"])
def test_an_admin_reads_a_private_turns_entries_after_its_content_is_gone(junior, member, ending):
    kim = member()
    kim.ask(Call("remember", {"text": SECRET}), Call("deploy", {"what": SECRET}))
    [item] = junior.call(kim.client, "GET", "review-items?view=mine")["items"]
    kim.client.try_review(item["id"], "answer", {"decision": "Approve"}).raise_for_status()
    kim.outcome()
    [memory] = junior.call(kim.client, "GET", "memories?scope=person")["items"]
    junior.call(kim.client, "DELETE", f"memories/{memory['memoryId']}", status=204)
    junior.call(junior.admin, "GET", f"conversations/{kim.conversation}/messages", status=403)
    before = entries(junior, person=kim.email)

    if ending == "route":
        junior.call(junior.admin, "DELETE", f"conversations/{kim.conversation}", status=204)
    elif ending == "command":
        junior.deployment.run("purge", kim.conversation)
    else:
        long_ago = datetime.now(UTC) - timedelta(days=400)
        junior.transact(lambda session: conversations.change(session, kim.conversation, last_activity_at=long_ago))
        junior.deployment.run("retention")

    assert kim.client.conversation(kim.conversation).transcript == "expired"
    assert (entries(junior, person=kim.email), before[-1]["action"]) == (before, "memory.deleted")
    erasure = {"retention": [], "route": [("conversation.erased", ADMIN)], "command": [("conversation.erased", None)]}
    found = acts(junior, conversationId=kim.conversation)
    assert [act for act in found if act[0].startswith("conversation")] == erasure[ending]
    assert {("approval.requested", kim.email), ("approval.granted", kim.email)} < set(found)
    assert len(entries(junior, person=kim.email, tool="deploy", verdict="approved")) == 1
    assert SECRET not in whole_table(junior)


@pytest.mark.parametrize("table", ["junior_grants", "junior_audit_log"])
def test_an_act_and_its_entries_commit_together_or_not_at_all(junior, member, channel, table):
    """The last step of disabling fails, or else the entry for that step does."""
    kim = member()
    task_id = kim.schedule(channel)
    kim.connect()
    before = entries(junior, person=kim.email)
    when = "UPDATE ON junior_grants" if table == "junior_grants" else f"INSERT ON {table} WHEN NEW.plugin IS NOT NULL"
    trigger = f"CREATE TRIGGER broken BEFORE {when} BEGIN SELECT RAISE(ABORT, 'Broken'); END"
    junior.transact(lambda session: session.connection.execute(sa.text(trigger)))

    failed = junior.deployment.run("people", "disable", kim.email)

    junior.transact(lambda session: session.connection.execute(sa.text("DROP TRIGGER broken")))
    assert ("Broken" in failed.stderr, entries(junior, person=kim.email)) == (True, before)
    assert junior.call(kim.client, "GET", f"scheduled-tasks/{task_id}")["status"] == "active"


def test_the_id_of_a_thread_whose_channel_turned_private_is_only_for_its_readers(junior, member, slack, channel):
    kim, thread = member(), slack.say(channel, "A thread.")
    junior.use(thread, Call("createWatch", {"resource": "github:acme/shop", "instructions": "Tell."}), user=kim.user)
    conversation_id, inside = junior.thread(thread), junior.deployment.client(junior.server, kim.email, admin=True)
    assert channel.id in entries(junior, conversationId=conversation_id)[0]["conversationId"]

    channel.kind = "group"
    slack.mention(thread, "It is private now.", kim.user)
    junior.settle()

    [entry] = entries(junior, person=kim.email, action="watch.created")
    assert (entry["redacted"], entries(junior, conversationId=conversation_id)) == (True, [])
    assert not any(channel.id in junior.admin.http.get(path).text for path in ("/api/audit/export", "/audit"))
    assert len(entries(junior, inside, conversationId=conversation_id)) == 1


def test_a_conversations_entries_include_its_childrens(junior, member):
    kim = member()
    root, other = kim.client.create(), kim.client.create()

    def fill(session):
        conversations.create(session, child := f"{root}_child", parent_conversation_id=root)
        for each in (root, child, other):
            audit.add(session, "outside.write", kim.person_id, conversation_id=each)
        return child

    child = junior.transact(fill)

    found = [[each["conversationId"] for each in entries(junior, conversationId=key)] for key in (root, child)]
    assert found == [[root, child], [child]]


def test_the_route_the_download_and_the_command_give_the_same_entries(junior, member):
    kim, count = member(), audit_log.EXPORT_START.limit + 5
    began = datetime.now(UTC)

    def fill(session):
        for number in range(count):
            audit.add(session, "outside.write", kim.person_id, tool="bulk", host=f"{number}.example", verdict="deny")

    junior.transact(fill)
    download = junior.admin.http.get("/api/audit/export", params={"tool": "bulk"})
    exported = [json.loads(line) for line in download.text.splitlines()]

    assert [each["host"] for each in exported] == [f"{number}.example" for number in range(count)]
    assert (exported[0]["actor"]["email"], download.headers["Content-Type"]) == (kim.email, "application/jsonl")
    assert junior.deployment.run("audit", "--json", "--tool", "bulk", "--since", "2020-01-01").stdout == download.text
    newest = junior.call(junior.admin, "GET", "audit?tool=bulk&limit=2")
    older = junior.call(junior.admin, "GET", f"audit?tool=bulk&limit=2&cursor={newest['nextCursor']}")
    assert newest["items"] + older["items"] == exported[:-5:-1]
    assert entries(junior, tool="bulk", until=began.isoformat()) == []
    assert entries(junior, tool="bulk", since=exported[-1]["createdAt"])[-1] == exported[-1]
    table = junior.deployment.run("audit", "--verdict", "deny", "--person", kim.email, "--limit", "1")
    assert table.stdout.splitlines()[1].split()[2:] == [
        *("outside.write", kim.email, "-", "deny", "bulk", f"{count - 1}.example")
    ]
    assert "There are older entries" in table.stderr


def test_only_an_admin_reads_it_and_a_misspelt_filter_is_refused(junior):
    for path in ("audit", "audit/export"):
        junior.call(junior.pat, "GET", path, status=403)
        junior.call(junior.pat, "GET", f"{path}?person=nobody@example.com", status=403)
        for query, cause in [
            ("action=login", "action: Input should be"),
            ("actor=pat", "actor: Extra inputs"),
            ("since=monday", "since: expected an RFC 3339 time"),
            ("person=pat@example.con", "Did you mean pat@example.com?"),
        ]:
            assert cause in junior.call(junior.admin, "GET", f"{path}?{query}", status=422)["detail"]
    assert junior.deployment.run("audit", "--person", "pat@example.con").stderr.startswith("junior: --person: ")
    assert junior.deployment.run("audit", "--conversation", "a b").stderr.startswith("junior: --conversation: ")
