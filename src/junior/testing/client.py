"""A small typed client of Junior's API, which can wait for Turns."""

import json
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

import httpx2

from junior.contract import (
    ConversationReport,
    CreateConversation,
    File,
    Message,
    MessageAccepted,
    MessagePage,
    OutcomeStatus,
    ReviewItem,
    SendToolOutcome,
    StreamEvent,
    Turn,
    TurnPage,
    TurnsCancelled,
    TurnStatus,
    Visibility,
    wire,
)
from junior.contract.base import Contract
from junior.testing import waiting

__all__ = ["Client"]

T = TypeVar("T")
Page = TypeVar("Page", MessagePage, TurnPage)

_JSON = {"Content-Type": "application/json"}
_MCP = _JSON | {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}


class Client:
    """One person's view of a server. A refusal fails the test: to look at one, use `http`."""

    def __init__(self, url: str, token: str | None) -> None:
        self.token = token
        self.http = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=waiting.PATIENCE,
            trust_env=False,
            # Loading the trusted certificates takes longer than most tests do.
            verify=url.startswith("https:") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def close(self) -> None:
        self.http.close()

    def create(self, visibility: Visibility | None = None) -> str:
        """Start a Conversation, and give its id."""
        body = CreateConversation(visibility=visibility)
        return self.submit(ConversationReport, "/api/conversations", body).conversation_id

    def conversation(self, conversation_id: str) -> ConversationReport:
        return self.fetch(ConversationReport, f"/api/conversations/{conversation_id}")

    def send(self, conversation_id: str, text: str, idempotency_key: str | None = None) -> str:
        """Send an input, and give its Message's id."""
        # Not through SendMessage, which would mend unstorable text before Junior saw it.
        body = json.dumps({"text": text} | ({"idempotencyKey": idempotency_key} if idempotency_key else {}))
        return self.submit(MessageAccepted, f"/api/conversations/{conversation_id}/messages", body).message_id

    def upload(self, conversation_id: str, name: str, content: bytes) -> File:
        path = f"/api/conversations/{conversation_id}/files"
        return _read(File, self.http.post(path, params={"name": name}, content=content))

    def send_files(self, conversation_id: str, text: str, files: Mapping[str, bytes]) -> str:
        """Upload those files, send them as one input with a text that may be empty, and give its Message's id."""
        file_ids = [self.upload(conversation_id, name, content).file_id for name, content in files.items()]
        body = json.dumps({"text": text, "fileIds": file_ids})
        return self.submit(MessageAccepted, f"/api/conversations/{conversation_id}/messages", body).message_id

    def ask(self, conversation_id: str, text: str) -> Turn:
        """Send an input, and wait until the Turn that takes it stops running."""
        return self.wait_for_answer(conversation_id, self.send(conversation_id, text))

    def cancel(self, conversation_id: str) -> list[str]:
        return _read(TurnsCancelled, self.http.post(f"/api/conversations/{conversation_id}/cancel")).turn_ids

    def resume(
        self, conversation_id: str, turn_id: str, call_id: str, text: str, status: OutcomeStatus = "completed"
    ) -> Turn:
        body = SendToolOutcome(call_id=call_id, status=status, text=text)
        return self.submit(Turn, f"/api/conversations/{conversation_id}/turns/{turn_id}/resume", body)

    def review_item(self, item_id: str) -> ReviewItem:
        return self.fetch(ReviewItem, f"/api/review-items/{item_id}")

    def try_review(self, item_id: str, action: str, values: Mapping[str, str] | None = None) -> httpx2.Response:
        """Take, answer or dismiss an item. A refusal is given back too."""
        body = json.dumps({"action": action} | ({"values": dict(values)} if values else {}))
        return self.http.post(f"/api/review-items/{item_id}/actions", content=body, headers=_JSON)

    def messages(self, conversation_id: str) -> list[Message]:
        pages = self._pages(MessagePage, f"/api/conversations/{conversation_id}/messages")
        return [message for page in pages for message in page.items]

    def turns(self, conversation_id: str) -> list[Turn]:
        pages = self._pages(TurnPage, f"/api/conversations/{conversation_id}/turns")
        return [turn for page in pages for turn in page.items]

    @contextmanager
    def events(
        self, conversation_id: str, after: str | None = None
    ) -> Iterator[Iterator[tuple[str | None, StreamEvent]]]:
        """Open the event stream. Each event comes with its id, if it has one."""
        headers = {} if after is None else {"Last-Event-ID": after}
        with self.http.stream("GET", f"/api/conversations/{conversation_id}/events", headers=headers) as response:
            _check(response)
            yield _events(response)

    def wait_for_turns(self, conversation_id: str, *statuses: TurnStatus) -> list[Turn]:
        """Wait until the Conversation's Turns have just these statuses, oldest first."""

        def look() -> list[Turn] | None:
            turns = self.turns(conversation_id)
            return turns if tuple(turn.status for turn in turns) == statuses else None

        return waiting.until(look, lambda: f"Turns that are {statuses}: {self.turns(conversation_id)}")

    def wait_for_answer(self, conversation_id: str, message_id: str) -> Turn:
        """Wait until a Turn has taken that input and stopped running."""

        def look() -> Turn | None:
            taken = {message.turn_id for message in self.messages(conversation_id) if message.message_id == message_id}
            stopped = (turn for turn in self.turns(conversation_id) if turn.status != "running")
            return next((turn for turn in stopped if turn.turn_id in taken), None)

        return waiting.until(look, lambda: f"an answer to {message_id}: {self.turns(conversation_id)}")

    def try_tool(self, name: str, arguments: Mapping[str, object]) -> httpx2.Response:
        """Call a tool of `/api/mcp`, which keeps no session. A refusal is given back too."""
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        return self.http.post("/api/mcp", content=json.dumps(call), headers=_MCP)

    def call_tool(self, shape: type[T], name: str, arguments: Mapping[str, object]) -> T:
        _check(response := self.try_tool(name, arguments))
        events = [line[5:] for line in response.content.splitlines() if line.startswith(b"data:")]
        answer = json.loads(events[-1] if events else response.content)
        assert "structuredContent" in answer.get("result", {}), f"{name} failed: {answer}"
        return wire.parse(shape, answer["result"]["structuredContent"])

    def submit(self, shape: type[T], path: str, body: Contract | str) -> T:
        """POST to any route. A string is sent as it is."""
        content = body if isinstance(body, str) else wire.dumps(body)
        return _read(shape, self.http.post(path, content=content, headers=_JSON))

    def fetch(self, shape: type[T], path: str) -> T:
        return _read(shape, self.http.get(path))

    def _pages(self, shape: type[Page], path: str) -> Iterator[Page]:
        query = {"limit": "200"}
        while True:
            page = _read(shape, self.http.get(path, params=query))
            yield page
            if not page.next_cursor:
                return
            query["cursor"] = page.next_cursor


def _check(response: httpx2.Response) -> None:
    if not response.is_success:
        request = response.request
        raise AssertionError(f"{request.method} {request.url.path}: {response.status_code} {response.read()!r}")


def _read(shape: type[T], response: httpx2.Response) -> T:
    _check(response)
    return wire.loads(shape, response.content)


def _events(response: httpx2.Response) -> Iterator[tuple[str | None, StreamEvent]]:
    fields: dict[bytes, bytes] = {}
    rest = b""
    # Not `iter_lines`, which also breaks at the Unicode line separators that an event's text may hold.
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.strip():
                name, _, value = line.partition(b":")
                fields[name] = value.strip()
                continue
            if b"data" in fields:
                event = wire.adapter(StreamEvent).validate_json(fields[b"data"])
                yield fields.get(b"id", b"").decode() or None, event
            fields = {}
