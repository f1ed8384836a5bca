"""The official Python and TypeScript clients sign in through the consent page, and hold a Conversation."""

import asyncio
import json
import subprocess
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from junior.testing.model import Call, Hold
from tests.mcp_server.clients import allow, send
from tests.support import real_mcp_servers

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"])


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_python_client(shared, model, visitor, email, mode, version):
    hold, progress, browsing = Hold("Two commits."), [], []
    model.script(Call("addReviewItem", {"title": "Ship it?"}), hold, "By Sam.")

    def consent(url):
        send("GET", allow(visitor, send("GET", url).headers["Location"])).raise_for_status()

    async def open_url(url):
        browsing.append(asyncio.create_task(asyncio.to_thread(consent, url)))

    async def on_progress(count, _, message):
        progress.append((count, message))
        if message.startswith("Thinking"):
            hold.release()

    async def talk():
        auth = BrowserAuth("Python", open_url=open_url)
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{shared.server.url}/api/mcp", http_client=http), mode=mode) as client,
        ):

            async def call(name, **arguments):
                """The client checks the result against the tool's schema."""
                result = await client.call_tool(name, arguments, progress_callback=on_progress)
                assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content

            assert client.protocol_version == version
            sent = await call("sendMessage", text="What changed?")
            here = {"conversationId": sent["conversationId"]}
            assert (await call("waitForReply", **sent))["reply"] == "Two commits."
            assert [count for count, _ in progress] == list(range(1, len(progress) + 1))
            assert (await call("waitForReply", **await call("sendMessage", text="Whose?", **here)))[
                "reply"
            ] == "By Sam."
            assert [item["title"] for item in (await call("listReviewItems", **here))["items"]] == ["Ship it?"]
            [found] = (await call("searchConversations", person=email))["items"]
            assert found["conversationId"] == sent["conversationId"]
            assert (await call("listTasks")).keys() == {"scheduled", "event"}
            assert await call("stopTurn", **here) == {"turnIds": []}
            await asyncio.gather(*browsing)
            return (await call("readConversation", **here))["messages"]

    asked = [each for each in asyncio.run(talk()) if each["role"] == "user"]
    assert [(each["source"], each["actor"]["email"]) for each in asked] == [({"kind": "mcp"}, email)] * 2


def test_the_manual_s_example(shared, model, editor, monkeypatch, capsys):
    model.script("Two commits.")
    monkeypatch.setenv("TOKEN", editor.token)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    page = (Path(__file__).parents[2] / "docs/how-to/mcp-server.md").read_text("utf-8")
    exec(page.split("```")[1].removeprefix("python").replace("http://127.0.0.1:3000", editor.url), {})
    assert capsys.readouterr().out == "completed Two commits.\n"


def test_the_typescript_client(shared, model, visitor):
    model.script(hold := Hold("Two commits."))
    node, program, _ = real_mcp_servers.everything()  # which brings the SDK
    command = [node, Path(__file__).with_name("client.mjs"), Path(program).parents[2], f"{shared.server.url}/api/mcp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        for step in map(json.loads, client.stdout):
            if "page" in step:
                print(allow(visitor, step["page"]), file=client.stdin, flush=True)
            elif step.get("progress", "").startswith("Thinking"):
                hold.release()

    assert client.returncode == 0
    assert (step["tools"], step["reply"], step["hasRefreshed"]) == (7, "Two commits.", True)
    assert [each["text"] for each in step["messages"]] == ["What changed?", "Two commits."]
