"""A private channel with a secret in it, and one person who tries every way to that secret."""

import copy
import uuid

from junior.contract import MessageRecord, TaskRecord, TurnRecord, WatchRecord
from junior.store.conversations import conversations, review_items
from junior.store.db import rows
from junior.testing.model import Call, Say
from junior.testing.slack import interactions
from tests.api.dashboard import visitors

SECRET = "zanzibar"
FAR = "0 0 29 2 *"


class World:
    """Kim begins the thread, with tasks, a Watch and calls that wait. Pat adds Watches and questions."""

    def __init__(self, junior, *, kim_takes_part=True, admin=False):
        self.junior, self.slack, self.model = junior, junior.slack, junior.model
        workspace = self.slack.workspace
        self.kim = workspace.add_user("Kim", f"kim-{uuid.uuid4().hex[:8]}@example.com")
        self.resource = f"github:acme/{uuid.uuid4().hex[:8]}"
        self.private, self.public = workspace.add_channel(f"{SECRET}-deal", kind="group"), workspace.add_channel()
        self.model.otherwise = "Noted."
        self.public_thread = self._ask(self.public, workspace.pat, Call("listWatches"))
        owner = self.kim if kim_takes_part else workspace.sam
        scheduled = Call("createScheduledTask", {"instructions": f"Report on {SECRET}.", "cron": FAR})
        on_events = Call("createEventTask", {"instructions": f"Triage {SECRET}.", "resource": "github:acme/shop"})
        file = workspace.add_file("plan.txt", SECRET.encode())
        self.thread = self._ask(self.private, owner, *[scheduled] * 3, on_events, self._watch(self.resource), file=file)
        question = Call("addReviewItem", {"title": f"Buy {SECRET}?", "question": "Well?"})
        self._ask(self.thread, workspace.pat, *[self._watch("github:acme/shop")] * 2, *[question] * 3)
        self._ask(self.thread, owner, *[Call("deploy")] * 3)
        conversation_id = junior.thread(self.thread)
        # Not through the fake model, which would give public Conversations the same title.
        junior.transact(lambda session: conversations.change(session, conversation_id, title=f"About {SECRET}"))
        self.ids = junior.transact(lambda session: self._ids(session, conversation_id))
        # As on a screen that has not caught up, their buttons can be pressed after they have gone.
        self.cards = {card.text.partition(":")[0]: copy.copy(card) for card in self.slack.cards(self.thread)}
        for card in self.cards.values():
            card.fields = copy.deepcopy(card.fields)
        self.card_ids = {
            kind: next(iter(interactions.buttons(card).values()))["value"] for kind, card in self.cards.items()
        }
        self.ids["approvals"].remove(self.card_ids["Approval"])
        self.ids["questions"].remove(self.card_ids["Question"])
        self.api = junior.deployment.client(junior.server, self.kim.email, admin=admin).http
        self.browser = visitors.logged_in(junior.deployment, junior.server, self.kim.email)

    def item(self, item_id):
        return self.junior.transact(lambda session: review_items.find(session, item_id))

    def say(self, where, *calls):
        """What the model reads when Kim mentions Junior there, or None if no Turn starts."""
        word, before = uuid.uuid4().hex, len(self.model.requests)
        if calls:
            self.model.script(Say(calls=calls), when=word)
        self.slack.mention(where, word, self.kim)
        self.junior.settle()
        return self.model.requests[-1] if self.model.requests[before:] else None

    def _watch(self, resource):
        return Call("createWatch", {"instructions": f"Follow {SECRET}.", "resource": resource})

    def _ask(self, where, user, *calls, file=None):
        self.model.script(Say(calls=calls))
        words = f"About {SECRET}." if where is not self.public else "Hello."
        asked = self.slack.mention(where, words, user, [file] if file else None)
        self.junior.settle()
        return asked

    def _ids(self, session, conversation_id):
        def every(kind, **where):
            table = rows.table(kind)
            return rows.select(session, kind, table.select().filter_by(**where).order_by(table.c.created_at))

        tasks, items = every(TaskRecord, channel_id=self.private.id), review_items.open_in(session, conversation_id)
        first = every(MessageRecord, conversation_id=conversation_id)[0]
        turns = every(TurnRecord, conversation_id=conversation_id)
        return {
            "conversationId": conversation_id,
            "messageId": first.message_id,
            "fileId": first.files[0].file_id,
            "turnId": turns[0].turn_id,
            "scheduled": [task.task_id for task in tasks if task.schedule],
            "event": [task.task_id for task in tasks if not task.schedule],
            "watches": [each.watch_id for each in every(WatchRecord, conversation_id=conversation_id)][1:],
            "questions": [item.item_id for item in items if not item.approval],
            "approvals": [item.item_id for item in items if item.approval],
        }
