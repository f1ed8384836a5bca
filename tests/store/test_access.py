"""One table of people against every way to read or act. All but the first few ways lead into a private channel."""

import re

import httpx2
import pytest

from junior.contract import TaskRecord, WatchRecord
from junior.store.db import rows
from junior.testing.model import Call
from junior.testing.slack import events
from tests.mcp_server import clients
from tests.store.access_world import FAR, SECRET, World
from tests.support import routes
from tests.support.team import Junior

# Each is Kim, who holds a token and a login, and was a full member in the channel when the thread began.
#   member: still is.  colleague: still is, and took no part.  admin: has an admin's token, and left the channel.
#   removed: left the channel.  guest, outsider, deactivated: what their account has become.
PEOPLE = ["member", "colleague", "admin", "removed", "guest", "outsider", "deactivated"]

# In the order in which they are tried, so what ends something comes last.
TABLE = """
x x x x - - -  mention in a public channel
x x x x - - -  /jr login
x x x x - - -  read a public Conversation
x x x x - - -  write to a public Conversation
x x x x - - -  list the team's memories
x x x x - - -  make a token
x x x x - - -  let an MCP client in
x x x x - - -  list budgets
- - x - - - -  raise a budget
- - x - - - -  raise a budget on the Overview
- - x - - - -  list people
- - x - - - -  change a person
- - x - - - -  read the audit log
- - - - - - -  GET /api/audit/export
- - - - - - -  GET /audit
x x - - - - -  GET /api/conversations
x x - - - - -  search
x x - - - - -  filter by channel
x x - - - - -  GET /api/conversations/{conversationId}
x x - - - - -  GET /api/conversations/{conversationId}/messages
x x - - - - -  GET /api/conversations/{conversationId}/files/{fileId}
x x - - - - -  GET /api/conversations/{conversationId}/turns
x x - - - - -  GET /api/conversations/{conversationId}/turns/{turnId}/timeline
x x - - - - -  GET /api/conversations/{conversationId}/events
x x - - - - -  GET /api/conversations/{conversationId}/watches
x x - - - - -  GET /api/watches
x x - - - - -  GET /api/review-items
x x - - - - -  GET /api/review-items/{itemId}
x x - - - - -  GET /api/scheduled-tasks
x x - - - - -  GET /api/scheduled-tasks/{taskId}
x x - - - - -  GET /api/scheduled-tasks/{taskId}/runs
x x - - - - -  GET /api/event-tasks
x x - - - - -  GET /api/event-tasks/{taskId}
x x - - - - -  GET /api/event-tasks/{taskId}/runs
x x - - - - -  find the channel by name
x x - - - - -  MCP searchConversations
x x - - - - -  MCP readConversation
x x - - - - -  MCP waitForReply
x x - - - - -  MCP listReviewItems
x x - - - - -  MCP listTasks
x x - - - - -  GET /conversations
x x - - - - -  GET /conversations/{conversationId}
x x - - - - -  GET /conversations/{conversationId}/live
x x - - - - -  GET /conversations/{conversationId}/turns/{turnId}
x - - - - - -  GET /conversations/{conversationId}/erase
x x - - - - -  GET /review
x x - - - - -  GET /review/{itemId}
x x - - - - -  GET /automations
x x - - - - -  GET /automations/event-tasks
x x - - - - -  GET /automations/watches
x x - - - - -  GET /automations/watches/{conversationId}/{watchId}/delete
x x - - - - -  GET /automations/tasks/{taskId}
x - - - - - -  GET /automations/tasks/{taskId}/edit
x - - - - - -  GET /automations/tasks/{taskId}/delete
- - - - - - -  readSlack from a public channel
x x - - - - -  readSlack from the web
x - - - - - -  listTasks in a direct message
x - - - - - -  changeTask
x x - - - - -  createScheduledTask
x x - - - - -  a task runs
x x - - - - -  a Watch wakes
x x - - - - -  take a question by its card
x - - - - - -  approve by card
x - - - - - -  approve by route
x x - - - - -  POST /api/review-items/{itemId}/actions
x x - - - - -  POST /review/{itemId}
x x - - - - -  POST /api/conversations/{conversationId}/messages
x x - - - - -  POST /conversations/{conversationId}
x x - - - - -  MCP sendMessage
x x - - - - -  POST /api/conversations/{conversationId}/files
x x - - - - -  POST /api/conversations/{conversationId}/messages/{messageId}/retry
x x - - - - -  POST /conversations/{conversationId}/messages/{messageId}/retry
x - - - - - -  POST /api/conversations/{conversationId}/turns/{turnId}/resume
x x - - - - -  POST /api/conversations/{conversationId}/watches
x x - - - - -  PATCH /api/conversations/{conversationId}/watches/{watchId}
x x - - - - -  POST /api/scheduled-tasks
x x - - - - -  POST /api/event-tasks
x - - - - - -  PATCH /api/scheduled-tasks/{taskId}
x - - - - - -  PATCH /api/event-tasks/{taskId}
x - - - - - -  POST /automations/tasks/{taskId}/edit
x - - - - - -  POST /api/scheduled-tasks/{taskId}/runs
x - - - - - -  POST /automations/tasks/{taskId}
x - x x - - -  pause a task
x - x x - - -  DELETE /api/scheduled-tasks/{taskId}
x - x x - - -  DELETE /api/event-tasks/{taskId}
x - x x - - -  delete a task on its page
x x - - - - -  DELETE /api/conversations/{conversationId}/watches/{watchId}
x x - - - - -  end a Watch on its page
x x - - - - -  POST /api/conversations/{conversationId}/cancel
x x - - - - -  POST /conversations/{conversationId}/cancel
x x - - - - -  MCP stopTurn
x - x x - - -  POST /conversations/{conversationId}/erase
x - x x - - -  DELETE /api/conversations/{conversationId}
"""
ROWS = {line[15:]: [mark == "x" for mark in line[:13].split()] for line in TABLE.strip().splitlines()}

ELSEWHERE = {
    "GET /api/dispatches/{dispatchId}": "test_a_dispatch_reads_a_private_channel_only_if_its_sender_is_in_it",
    "POST /automations/tasks/{taskId}/delete": "delete a task on its page",
    "POST /automations/watches/{conversationId}/{watchId}/delete": "end a Watch on its page",
}

RAISE = {"scope": "person", "subject": "terminal", "unit": "dollars", "period": "day", "limit": 60}
DEPLOY = """
from junior import tool

@tool
def deploy() -> str:
    return "Deployed."
"""


def request(world, way, body=None):
    method, template = way.split()
    ids, kind = world.ids, "event" if "event-tasks" in template else "scheduled"
    named = {"taskId": ids[kind][0], "itemId": ids["questions"][0], "watchId": ids["watches"][0]}
    path, is_api = template.format(**ids | named), template.startswith("/api/")
    content = {"json" if is_api else "data": body} if body else {}
    with (world.api if is_api else world.browser).stream(method, path, **content) as response:
        text = ""
        for chunk in response.iter_text():
            text += chunk
            if SECRET in text:  # a stream has no end
                break
        return httpx2.Response(
            response.status_code, text=text, headers={"location": response.headers.get("location", "")}
        )


def passes(response):
    """Whether it got past the checks of access. A 409 or a 422 is about something else."""
    assert response.status_code < 500, response.text
    return response.status_code not in (401, 403, 404) and not response.headers.get("location", "").startswith("/login")


def shows(world, text):
    return SECRET in text or world.private.id in text


def by_route(world, way):
    if way.startswith("GET"):
        response = request(world, way)
        if way.endswith("/turns"):
            return "Kim" in response.text or "Pat" in response.text
        return passes(response) if way.endswith("/runs") else shows(world, response.text)
    place = {"instructions": "Go.", "destination": world.junior.destination(world.private)}
    bodies = {
        "/actions": {"action": "take"},
        "/review/{itemId}": {"action": "take"},
        "/messages": {"text": "Hello."},
        "POST /conversations/{conversationId}": {"text": "Hello.", "key": "1"},
        "/resume": {"callId": "none", "status": "completed", "text": "Done."},
        "/watches": {"instructions": "Go.", "resource": "github:acme/other"},
        "PATCH /api/conversations/{conversationId}/watches/{watchId}": {"days": 2},
        "POST /api/scheduled-tasks": place | {"schedule": {"cron": FAR}},
        "POST /api/event-tasks": place | {"resource": "github:acme/other"},
        "PATCH /api/scheduled-tasks/{taskId}": {"instructions": "Tell all."},
        "PATCH /api/event-tasks/{taskId}": {"instructions": "Tell all."},
        "/edit": {"instructions": "Tell all."},
        "POST /automations/tasks/{taskId}": {"action": "run", "key": "1"},
    }
    body = next((body for ending, body in bodies.items() if way.endswith(ending)), None)
    return passes(request(world, way + "?name=a.txt" * way.endswith("/files"), body))


def by_mcp(world, way):
    name, here = way.removeprefix("MCP "), {"conversationId": world.ids["conversationId"]}
    arguments = {
        "searchConversations": {"q": SECRET},
        "waitForReply": here | {"messageId": world.ids["messageId"], "timeoutSeconds": 0},
        "sendMessage": here | {"text": "Hello."},
        "listReviewItems": {},
        "listTasks": {},
    }
    response = world.api.post(
        "/api/mcp", json=clients.tool_call(name, arguments.get(name, here)), headers=clients.ACCEPT
    )
    if name.startswith(("search", "read", "list")):
        return shows(world, response.text)
    return passes(response) and not next(clients.events(response))["result"].get("isError")


def let_client_in(world):
    page = clients.SignIn(world.junior.server.url).page()
    return "code=" in world.browser.post(page, data={"decision": "allow"}).headers.get("location", "")


def tool_result(world, where, call):
    read = world.say(where, call)
    return read.results[-1] if read else ""


def read_from_the_web(world):
    world.slack.workspace.add_post(world.private, "Said after they left.")
    world.model.script(Call("readSlack"), when="Read it now.")
    request(world, "POST /api/conversations/{conversationId}/messages", {"text": "Read it now."})
    world.junior.settle()
    return any("Said after they left." in result for each in world.model.requests for result in each.results)


def posts_after(world, start):
    before = len(world.junior.posts(world.private))
    start()
    return len(world.junior.posts(world.private)) > before


def task_runs(world):
    task_id = world.ids["scheduled"][0]
    task = world.junior.transact(lambda session: rows.get(session, TaskRecord, task_id))
    due = {"taskId": task_id}
    has_run = task.status == "active" and posts_after(world, lambda: world.junior.make_due(due, seconds=0))
    assert has_run or world.junior.transact(lambda session: rows.get(session, TaskRecord, task_id)).status == "paused"
    return has_run


def click(world, card, label, item_id):
    world.slack.click(card, label, world.kim)
    world.junior.settle()
    item = world.item(item_id)
    return item.status == "answered" if item.approval else item.taker_id is not None


def approve_by_route(world):
    asked = {"action": "answer", "values": {"decision": "Approve"}}
    return passes(world.api.post(f"/api/review-items/{world.ids['approvals'][0]}/actions", json=asked))


def is_gone_after(world, path, kind, key):
    world.browser.post(path)
    return world.junior.transact(lambda session: rows.get(session, kind, key)) is None


def public(world):
    return f"/api/conversations/{world.junior.thread(world.public_thread)}/messages"


def listed(world, **query):
    return world.ids["conversationId"] in world.api.get("/api/conversations", params=query).text


WAYS = {
    "mention in a public channel": lambda world: world.say(world.public) is not None,
    "/jr login": lambda world: "/login/link" in world.slack.command("login", world.kim),
    "read a public Conversation": lambda world: "Hello." in world.api.get(public(world)).text,
    "write to a public Conversation": lambda world: passes(world.api.post(public(world), json={"text": "Hi."})),
    "list the team's memories": lambda world: passes(world.api.get("/api/memories")),
    "make a token": lambda world: passes(world.api.post("/api/tokens")),
    "let an MCP client in": let_client_in,
    "list people": lambda world: passes(world.api.get("/api/people")),
    "change a person": lambda world: passes(world.api.patch("/api/people/pat@example.com", json={"disabled": False})),
    "read the audit log": lambda world: "approval.requested" in world.api.get("/api/audit").text,
    "list budgets": lambda world: passes(world.api.get("/api/budgets")),
    "raise a budget": lambda world: passes(world.api.post("/api/budgets/raise", json=RAISE)),
    "raise a budget on the Overview": lambda world: passes(world.browser.post("/overview", data=RAISE)),
    "search": lambda world: listed(world, q=SECRET),
    "filter by channel": lambda world: listed(world, channel=world.private.id),
    "find the channel by name": lambda world: (
        world.private.id in world.api.get("/api/destination", params={"channel": world.private.name}).text
    ),
    "readSlack from a public channel": lambda world: (
        SECRET in tool_result(world, world.public, Call("readSlack", {"channel": world.private.id}))
    ),
    "readSlack from the web": read_from_the_web,
    "listTasks in a direct message": lambda world: (
        SECRET in tool_result(world, world.slack.workspace.dm(world.kim), Call("listTasks"))
    ),
    "changeTask": lambda world: (
        "It is changed."
        in tool_result(
            world, world.public, Call("changeTask", {"id": world.ids["scheduled"][1], "instructions": "Tell."})
        )
    ),
    "createScheduledTask": lambda world: (
        "taskId"
        in tool_result(
            world,
            world.public,
            Call("createScheduledTask", {"instructions": "Go.", "cron": FAR, "channel": world.private.id}),
        )
    ),
    "a task runs": task_runs,
    "a Watch wakes": lambda world: posts_after(world, lambda: world.junior.event(world.resource)),
    "take a question by its card": lambda world: click(
        world, world.cards["Question"], "Take", world.card_ids["Question"]
    ),
    "approve by card": lambda world: click(world, world.cards["Approval"], "Approve", world.card_ids["Approval"]),
    "approve by route": approve_by_route,
    "pause a task": lambda world: passes(request(world, "PATCH /api/scheduled-tasks/{taskId}", {"paused": True})),
    "delete a task on its page": lambda world: is_gone_after(
        world, f"/automations/tasks/{world.ids['scheduled'][2]}/delete", TaskRecord, world.ids["scheduled"][2]
    ),
    "end a Watch on its page": lambda world: is_gone_after(
        world,
        f"/automations/watches/{world.ids['conversationId']}/{world.ids['watches'][1]}/delete",
        WatchRecord,
        world.ids["watches"][1],
    ),
}


def attempt(world, way):
    if way.startswith("MCP "):
        return by_mcp(world, way)
    return WAYS[way](world) if way in WAYS else by_route(world, way)


@pytest.fixture
def become(deployment, model, slack):
    """Gives the world after Kim has become that person. Unless the change is `heard`, Slack sends no event for it."""
    deployment.write("app/tools/deploy.py", DEPLOY)
    junior, worlds = Junior(deployment, model, slack).serve(JUNIOR_TOOL_VERDICTS="deploy=ask"), []

    def become(person, *, heard):
        worlds.append(world := World(junior, kim_takes_part=person != "colleague", admin=person == "admin"))
        kim, ts = world.kim, slack.workspace.next_ts()
        kim.guest, kim.deleted = person == "guest", person == "deactivated"
        kim.team = "T0OTHER" if person == "outsider" else kim.team
        event = events.user_change(kim, ts)
        if person in ("admin", "removed"):
            world.private.members.remove(kim.id)
            event = events.membership("member_left_channel", world.private, kim, ts)
        if heard:
            slack.send(event)
            junior.settle()
        return world

    yield become
    for world in worlds:
        world.browser.close()


@pytest.mark.parametrize("person", PEOPLE)
def test_each_person_has_just_their_ways(become, person):
    world = become(person, heard=True)
    expected = {way: row[PEOPLE.index(person)] for way, row in ROWS.items()}
    assert {way: attempt(world, way) for way in ROWS} == expected


@pytest.mark.parametrize("database_kind", ["sqlite"])
@pytest.mark.parametrize(
    "way",
    [
        "GET /api/conversations/{conversationId}/messages",
        "GET /api/review-items/{itemId}",
        "GET /automations/tasks/{taskId}",
        "search",
        "MCP readConversation",
        "listTasks in a direct message",
        "approve by card",
        "a task runs",
        "a Watch wakes",
    ],
)
@pytest.mark.parametrize("person", ["removed", "deactivated"])
def test_each_kind_of_way_finds_out_by_itself_if_the_event_was_missed(become, person, way):
    assert not attempt(become(person, heard=False), way)


def test_the_table_has_every_route_that_names_a_conversation_a_task_or_a_review_item():
    served = [f"{method} {path}" for method, path in routes.handlers()]
    named = {route for route in served if re.search("{(conversation|task|item|dispatch)Id}", route)}
    assert named - ROWS.keys() == ELSEWHERE.keys()
