"""The MCP server's tools, with an API token."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from importlib import resources

import pytest

from junior.testing import waiting
from junior.testing.model import Call, Error, Hold, Say
from junior_api.mcp import tools
from tests.api.dashboard.visitors import new_email
from tests.mcp_server.clients import ACCEPT, Editor, events, send, tool_call

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])

APP_TOOLS = """
import time
from pathlib import Path
from junior import tool

@tool
def deploy() -> str:
    return "Deployed."

@tool
def build() -> str:
    while not Path("built").exists():
        time.sleep(0.02)
    return "Built."
"""


def test_retries_that_race_start_one_conversation(shared, model, editor, email):
    model.script("Once.")
    with ThreadPoolExecutor(4) as threads:
        first, *others = threads.map(lambda _: editor.call("sendMessage", text="Hi", idempotencyKey="k"), range(4))

    assert others == [first] * 3
    assert editor.call("waitForReply", **first)["reply"] == "Once."
    assert editor.refusal("sendMessage", text="Bye", idempotencyKey="k").startswith("idempotency_conflict")
    assert len(editor.call("searchConversations", person=email)["items"]) == 1

    shared.client(email).http.delete(f"/api/conversations/{first['conversationId']}").raise_for_status()
    assert editor.refusal("sendMessage", text="Something new", idempotencyKey="k").startswith("idempotency_conflict")


@on_sqlite
def test_a_null_or_empty_argument_counts_as_left_out(model, editor):
    model.script("Hello.")
    sent = editor.call("sendMessage", text="Hi", conversationId="", idempotencyKey=None, visibility=None)
    assert editor.call("waitForReply", **sent, timeoutSeconds="")["reply"] == "Hello."


def test_a_wait_that_times_out_is_cancelled_or_is_dropped_leaves_the_turn_alone(shared, model, editor):
    model.script(hold := Hold("At last."))
    sent = editor.call("sendMessage", text="Take your time.")
    hold.wait()

    early = editor.call("waitForReply", **sent, timeoutSeconds=0.05)
    assert (early["status"], early["timedOut"], "again" in early["next"]) == ("running", True, True)
    with editor.waiting(sent):
        pass
    with editor.waiting(sent) as result:
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        assert editor.post(cancel).status_code == 202
        assert result()["structuredContent"]["timedOut"]
    with editor.waiting(sent) as result:
        hold.release()
        assert result()["structuredContent"]["reply"] == "At last."


@on_sqlite
def test_a_wait_tells_of_a_turn_that_is_queued_stopped_or_failed(shared, model, editor):
    model.script(hold := Hold(), Error(400))
    sam = Editor(editor.url, shared.deployment.token(new_email()))
    sent = editor.call("sendMessage", text="Go.", visibility="public")
    hold.wait()
    behind = sam.call("sendMessage", text="Me too.", conversationId=sent["conversationId"])
    assert sam.call("waitForReply", **behind, timeoutSeconds=0)["status"] == "queued"

    with editor.waiting(sent) as result:
        [turn_id] = editor.call("stopTurn", conversationId=sent["conversationId"])["turnIds"]
        assert result()["structuredContent"] == {"status": "cancelled", "timedOut": False, "turnId": turn_id}
    model.otherwise = Error(400)
    failed = sam.call("waitForReply", **behind)
    assert (failed["status"], "reply" in failed, bool(failed["error"]["detail"])) == ("failed", False, True)


def test_a_message_that_steers_neither_hides_nor_takes_the_answer_to_the_one_before(shared, model, editor):
    model.script(first := Hold("Two commits."), second := Hold("By Sam."))
    what = editor.call("sendMessage", text="What changed?")
    first.wait()
    whose = editor.call("sendMessage", text="Whose?", conversationId=what["conversationId"])
    first.release()
    second.wait()
    assert "reply" not in editor.call("waitForReply", **whose, timeoutSeconds=0)
    second.release()

    reports = [editor.call("waitForReply", **sent) for sent in (what, whose)]
    assert [(each.get("earlierReplies"), each["reply"]) for each in reports] == [
        (["Two commits."], "By Sam."),
        (None, "By Sam."),
    ]


@on_sqlite
def test_a_wait_outlasts_the_pause_for_a_child(shared, model, editor):
    model.script(Call("spawnAgent", {"task": "Count them."}), "I have asked.", "There are 7.", when="How many?")
    model.script(hold := Hold("7"), when="Count them.")
    sent = editor.call("sendMessage", text="How many?")
    waiting.until(lambda: editor.call("waitForReply", **sent, timeoutSeconds=0)["status"] == "paused", "the pause")

    with editor.waiting(sent) as result:
        hold.release()
        assert result()["structuredContent"]["reply"] == "There are 7."


def test_revoking_a_token_ends_its_wait(shared, model, editor, email):
    model.script(hold := Hold("A secret."))
    http = shared.client(email).http
    made = http.post("/api/tokens").json()
    sent = editor.call("sendMessage", text="Go.")
    with Editor(editor.url, made["token"]).waiting(sent) as result:
        http.delete(f"/api/tokens/{made['tokenId']}").raise_for_status()
        hold.release()
        assert result()["content"][0]["text"].startswith("unauthenticated")
    assert editor.call("waitForReply", **sent)["reply"] == "A secret."


@on_sqlite
def test_a_private_conversation_is_closed_to_others(shared, model, editor):
    word = uuid.uuid4().hex
    model.script(Call("addReviewItem", {"title": word}), "Noted.", "Hello.")
    sent, _ = editor.ask(word)
    here = {"conversationId": sent["conversationId"]}
    admin = Editor(editor.url, shared.deployment.token(new_email(), admin=True))

    for name, more in {
        "sendMessage": {"text": "Hi"},
        "waitForReply": sent,
        "stopTurn": {},
        "readConversation": {},
    }.items():
        assert admin.refusal(name, **here | more).startswith("forbidden: This Conversation is private")
    own, _ = admin.ask("Hi")
    assert admin.refusal("waitForReply", **own | {"messageId": sent["messageId"]}).startswith("not_found")
    for name, arguments in [("searchConversations", {"q": word}), ("searchConversations", {}), ("listReviewItems", {})]:
        assert word not in str(admin.call(name, **arguments))
    assert word in str(editor.call("searchConversations", q=word))
    assert word in str(editor.call("listReviewItems"))


@on_sqlite
def test_bad_arguments_are_tool_errors_that_store_nothing(shared, model, editor):
    public = shared.client().create("public")
    for name, arguments, cause in [
        ("sendMessage", {}, "invalid_request: text"),
        ("sendMessage", {"text": " \n"}, "invalid_request: text"),
        ("sendMessage", {"text": "Hi", "source": "slack"}, "invalid_request: source"),
        ("sendMessage", {"text": "Hi", "conversationId": "nobody"}, "not_found"),
        (
            "sendMessage",
            {"text": "Hi", "conversationId": public, "visibility": "private"},
            "invalid_request: visibility",
        ),
        ("waitForReply", {"conversationId": public, "messageId": "m_none"}, "not_found"),
        (
            "waitForReply",
            {"conversationId": public, "messageId": "m", "timeoutSeconds": 601},
            "invalid_request: timeout",
        ),
        ("readConversation", {"conversationId": public, "cursor": "x"}, "invalid_request: cursor"),
        ("searchConversations", {"since": "today"}, "invalid_request: since"),
        ("listTasks", {"cursor": "1"}, "invalid_request: cursor"),
    ]:
        assert editor.refusal(name, **arguments).startswith(cause)

    assert editor.call("readConversation", conversationId=public)["messages"] == []
    assert editor.call("searchConversations", limit=1)["items"][0]["conversationId"] == public
    assert editor.answer(tool_call("approve", {}))["error"]["code"] == -32602


@on_sqlite
def test_the_transport_refuses_what_is_not_for_it(shared, editor, visitor):
    url, ping, seen = f"{editor.url}/api/mcp", {"jsonrpc": "2.0", "id": 1, "method": "ping"}, len(shared.server.stderr)

    assert editor.post(ping, Origin="https://elsewhere.example").status_code == 403
    assert editor.post(tool_call("sendMessage", {"text": "x" * 2**20})).json()["code"] == "body_too_large"
    assert visitor.post(url, json=ping, headers=ACCEPT).status_code == 401
    assert send("GET", url, headers=editor.headers).status_code == 405
    for version in ("2025-06-18", "2026-07-28"):
        headers = editor.headers | {"Content-Type": "application/json", "MCP-Protocol-Version": version}
        for body in (b"", b"{", b"[" * 100_000, b"[]", b'{"method": "tools/call", "params": {"name": []}}'):
            assert send("POST", url, content=body, headers=headers).status_code == 400
    assert "Traceback" not in shared.server.stderr[seen:]


@on_sqlite
@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_an_earlier_version_is_spoken_with_no_session(editor, version):
    hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    response = send(
        "POST", f"{editor.url}/api/mcp", json=message, headers=ACCEPT | {"Authorization": f"Bearer {editor.token}"}
    )

    assert next(events(response))["result"]["protocolVersion"] == version
    assert "Mcp-Session-Id" not in response.headers


def test_each_listed_tool_runs_the_type_that_its_schema_describes():
    described = {each["name"]: each["inputSchema"]["properties"].keys() for each in tools.DEFINITIONS}
    assert described == {
        name: {field.alias for field in shape.model_fields.values()} for name, shape in tools.ARGUMENTS.items()
    }


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("searchConversations", "/api/conversations"),
        ("readConversation", "/api/conversations/{conversationId}/messages"),
        ("listReviewItems", "/api/review-items"),
        ("listTasks", "/api/scheduled-tasks"),
    ],
)
def test_a_tool_that_lists_takes_the_filters_and_pages_of_its_route(name, path):
    """The generator cannot refer to one field of another schema, so these are copies."""
    document = json.loads((resources.files("junior_api") / "openapi.json").read_bytes())
    [taken] = [each["inputSchema"]["properties"] for each in tools.DEFINITIONS if each["name"] == name]
    for parameter in document["paths"][path]["get"]["parameters"]:
        if reference := parameter.get("$ref"):
            parameter = document["components"]["parameters"][reference.rpartition("/")[2]]
        if parameter["name"] != "order":
            limits = {
                key: value for key, value in parameter["schema"].items() if key not in ("$ref", "default", "enum")
            }
            assert limits.items() <= taken[parameter["name"]].items()


def test_another_server_follows_a_turn_through_a_tool_and_an_approval(sqlite_deployment, model):
    junior = sqlite_deployment
    junior.write("app/tools/release.py", APP_TOOLS)
    worker, other = junior.serve(JUNIOR_TOOL_VERDICTS="deploy=ask"), junior.serve("--no-worker", JUNIOR_RATE_LIMIT="5")
    editor, far = (Editor(server.url, junior.token("pat@example.com")) for server in (worker, other))
    model.script(Call("build"), Say("I will deploy.", [Call("deploy")]), "It is out.", hold := Hold())
    sent = editor.call("sendMessage", text="Release it.")

    wait = tool_call("waitForReply", sent, _meta={"progressToken": 7})
    with junior.client(other).http.stream("POST", "/api/mcp", json=wait, headers=far.headers) as response:
        for event in events(response):
            if event.get("params", {}).get("message", "").startswith("Running build"):
                junior.write("built", "")
    paused = event["result"]["structuredContent"]
    [item] = editor.call("listReviewItems", view="mine")["items"]
    assert (paused["status"], paused["timedOut"], paused["reply"]) == ("paused", False, "I will deploy.")
    assert paused["waitingFor"] == [f"An approval: {item['title']} ({other.url}/review/{item['id']})"]

    junior.client(worker).try_review(item["id"], "answer", {"decision": "Approve"}).raise_for_status()
    assert far.call("waitForReply", **sent)["reply"] == "It is out."

    # The API's rate limit holds here too, and lets a retry and a stop pass.
    again = {"text": "Again.", "idempotencyKey": "k"}
    sent = editor.call("sendMessage", **again)
    hold.wait()
    with Editor(other.url, junior.client(worker).http.post("/api/tokens").json()["token"]).waiting(sent) as result:
        assert 429 in [far.status for _ in range(8)]
        assert junior.client(other).http.get("/api/tokens").status_code == 429
        assert far.call("sendMessage", **again) == sent
        assert far.call("stopTurn", conversationId=item["conversationId"]) == {"turnIds": []}
        other.terminate()
        assert result()["structuredContent"]["timedOut"]
    assert "Traceback" not in junior.logs
