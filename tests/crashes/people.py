"""The story's three people, at each way in. They ask in turn, approve each call, and report what they were shown."""

import contextlib
import http.client
import re
import threading
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx2

from junior.contract import MessageRecord, MessageSent, ReplyReport, ReviewItemPage
from junior.store.db import rows
from junior.store.tables import MessageRow
from junior.testing.slack import BOT, content, events, interactions
from tests.crashes import story

_NAMES = ["pat", "sam", "lee"]
_TIMEOUT_SECONDS = 3


class Shown(NamedTuple):
    text: str
    name: str
    """Two with the same name are one reply, doubled."""


class People(threading.Thread):
    """Unless their way in has cards, Pat approves through the API."""

    def __init__(self, junior, fake):
        super().__init__(daemon=True)
        self.accepted = threading.Event()
        """Set once every input is acknowledged."""
        self._junior, self._fake, self._clients = junior, fake, {}
        self._leaving = threading.Event()

    def listen(self, server):
        self._clients = {name: self._junior.client(server, f"{name}@example.com") for name in _NAMES}
        for client in self._clients.values():
            client.http.timeout = _TIMEOUT_SECONDS

    def run(self):
        for number, name in enumerate(_NAMES, 1):
            self._ask(name, f"Ask {number}")
        self.accepted.set()
        while not self._leaving.wait(0.05):
            self._attend()

    def leave(self):
        self._leaving.set()
        self.join()

    def deleted(self):
        return []

    def left(self):
        """What they still see of unfinished work."""

    def _attend(self):
        with contextlib.suppress(httpx2.HTTPError, AssertionError):  # Junior is down, so they come back later
            for item in self._clients["pat"].fetch(ReviewItemPage, "/api/review-items?view=open").items:
                self._clients["pat"].try_review(item.id, "answer", {"decision": "Approve"})
        self._leaving.wait(0.1)

    def _persist(self, attempt):
        while not (done := attempt()) and not self._leaving.wait(0.1):
            pass
        return done


class InSlack(People):
    """They share a thread. What Junior does not acknowledge is sent again, as Slack or they would."""

    def __init__(self, junior, slack):
        super().__init__(junior, slack)
        self._channel = self._where = slack.workspace.add_channel()
        workspace = slack.workspace
        self._users = dict(
            zip(_NAMES, [workspace.pat, workspace.sam, workspace.add_user("Lee", "lee@example.com")], strict=True)
        )
        self._approved = set()

    def listen(self, server):
        self._fake.webhook = f"{server.url}/api/webhooks/slack"

    def shown(self, read):
        # A card's text changes when it is answered, and a post may have lost its metadata.
        return [
            Shown(content.shown(post.text, blocks), str(post.metadata) if is_card else post.text)
            for post in self._fake.replies(self._channel)
            for blocks in [post.fields.get("blocks", [])]
            for is_card in [blocks and not post.text.startswith("Line ")]
        ]

    def deleted(self):
        return self._fake.workspace.deleted

    def left(self):
        if any(post.reactions for post in self._channel.posts):
            return "a progress mark is shown"
        return self._fake.cards(self._channel) and "a card has buttons"

    def _ask(self, name, text):
        self._where = self._fake.workspace.add_post(self._where, f"<@{BOT.id}> {text}", self._users[name])
        for event in events.for_post(self._where):
            self._send(events.callback(event), "events_api")

    def _attend(self):
        for card in set(self._fake.cards(self._channel)) - self._approved:
            trigger = self._fake.workspace.add_trigger()
            self._send(interactions.click(card, "Approve", self._users["pat"], trigger), "interactive")
            self._approved.add(card)

    def _send(self, payload, kind):
        self._persist(lambda: self._is_acknowledged(payload, kind))

    def _is_acknowledged(self, payload, kind):
        url = urlsplit(self._fake.webhook)
        connection = http.client.HTTPConnection(url.netloc, timeout=_TIMEOUT_SECONDS)
        try:
            connection.request("POST", url.path, *events.request(payload, kind))
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()


class OnGitHub(People):
    """Pat asks in a review thread, and the others under the pull request. Only Junior can have a webhook sent again."""

    def __init__(self, junior, github):
        super().__init__(junior, github)
        github.api.webhooks.timeout_seconds = _TIMEOUT_SECONDS
        self._pull = github.site.add_pull(github.site.add_repository())
        self._thread = github.site.add_review_comment(self._pull, "Why a list?")
        for name in _NAMES:
            self._pull.repository.roles[user := github.site.add_user(name)] = "write"
            junior.link_to_github(f"{name}@example.com", user)

    def listen(self, server):
        super().listen(server)
        self._fake.webhook = f"{server.url}/api/webhooks/github"

    def shown(self, read):
        # Two approvals have the same notice, which only its hidden mark tells apart.
        return [
            Shown(text, text if story.is_from_model(text) else comment.body)
            for comment in self._fake.replies(self._pull)
            for text in [re.sub(r"\s*<!-- junior:.*", "", comment.body)]
        ]

    def deleted(self):
        return self._fake.site.deleted

    def _ask(self, name, text):
        github = self._fake
        with github.unacknowledged():
            comment = github.mention(self._thread if name == "pat" else self._pull, text, github.site.user(name))
        guid = github.announcement(comment).guid
        self._persist(lambda: any(each.acknowledged for each in github.deliveries if each.guid == guid))


class OverMcp(People):
    """Each client repeats a call that fails, under the same idempotency key, and then waits for its reply."""

    def __init__(self, junior, _):
        super().__init__(junior, None)
        self._where, self._waiting, self._replies = {"visibility": "public"}, {}, []

    def shown(self, read):
        """The transcript, but for any last reply of a Turn that its client was not given."""
        is_said = (MessageRow.conversation_id == self._where.get("conversationId")) & (MessageRow.role != "system")
        messages = read(lambda session: rows.where(session, MessageRecord, is_said, order_by=[MessageRow.seq]))
        last = {each.turn_id: each.text for each in messages}
        untold = set(last.values()) - set(self._replies)
        return [Shown(each.text, each.text) for each in messages if each.text not in untold]

    def left(self):
        return self._waiting and "a client waits for its reply"

    def _ask(self, name, text):
        asked = {"text": text, "idempotencyKey": text} | self._where
        if sent := self._persist(lambda: self._call(name, MessageSent, "sendMessage", asked)):
            self._where, self._waiting[name] = {"conversationId": sent.conversation_id}, sent.message_id

    def _attend(self):
        super()._attend()
        for name, message_id in list(self._waiting.items()):
            asked = self._where | {"messageId": message_id, "timeoutSeconds": 0.2}
            report = self._call(name, ReplyReport, "waitForReply", asked)
            if report and report.status in ("completed", "failed", "cancelled"):
                self._replies.append(report.reply)
                del self._waiting[name]

    def _call(self, name, shape, tool, arguments):
        with contextlib.suppress(httpx2.HTTPError, AssertionError):
            return self._clients[name].call_tool(shape, tool, arguments)
        return None


WAYS = {"slack": InSlack, "github": OnGitHub, "mcp": OverMcp}
