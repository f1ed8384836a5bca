"""Loads everything that a Conversation's page shows one reader, in a fixed number of queries."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from junior.contract import (
    ConversationReport,
    Message,
    MessagePage,
    ReviewFilter,
    ReviewItem,
    SignIn,
    ToolFinished,
    ToolStarted,
    Turn,
    TurnRecord,
)
from junior.plugins.oauth import authorizations
from junior.review import desk
from junior.settings import Settings
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import conversations, mailbox, progress, stream, turns
from junior.store.db import Page, Session
from junior.store.people import grants, pending_authorizations
from junior.store.reports import views
from junior.store.retention import expiry
from junior.worker import delivery
from junior.worker.feed import Feed

_MANY = Page(limit=200)
_PAGE_CHARACTERS = 250_000


@dataclass(frozen=True)
class View:
    conversation: ConversationReport
    root: ConversationReport
    children: Sequence[ConversationReport]
    expires_at: datetime
    bot_name: str
    may_write: bool
    may_erase: bool
    is_admin: bool
    turns: Mapping[str, Turn] = field(default_factory=dict)
    """The Turns of the shown Messages, and the unfinished Turns. Without a transcript, the newest Turns."""
    messages: Sequence[Message] = ()
    """Oldest first."""
    older: str | None = None
    """The cursor of the next older page of Messages."""
    waiting: Sequence[str | None] = ()
    """For each input in the mailbox, the id of its Message."""
    items: Mapping[str, ReviewItem] = field(default_factory=dict)
    calls: Sequence[ToolStarted | ToolFinished] = ()
    """The latest event of each tool call of the running Turn."""
    status_line: str | None = None
    authorization_links: Sequence[SignIn] = ()
    """The reader's own pending links for connecting a plugin."""
    steerable: bool = False
    """Whether what the reader sends would join the running Turn."""

    @property
    def running(self) -> Turn | None:
        return next((turn for turn in self.turns.values() if turn.status == "running"), None)

    def so_far(self, feed: Feed) -> str:
        """The reply that is being written. Empty once its Message is stored, even if the feed still has it."""
        if not (turn := self.running):
            return ""
        text = feed.text_so_far(self.conversation.conversation_id, turn.turn_id)
        said = [each.text for each in self.messages if each.role == "assistant" and each.turn_id == turn.turn_id]
        return "" if said and said[-1].startswith(text.strip()) else text


def load_heading(session: Session, settings: Settings, caller: Caller, conversation_id: str) -> View:
    """Load the Conversation's heading, without its Messages or Turns."""
    root = conversations.root(session, conversations.get(session, conversation_id))
    return View(
        conversation=views.conversation(session, caller, conversation_id),
        root=views.conversation(session, caller, root.conversation_id),
        children=views.children(session, caller, conversation_id),
        expires_at=expiry.expires_at(session, root),
        bot_name=settings.junior_bot_name,
        may_write=bool(access.readable_ids(session, caller, [root])),
        may_erase=access.may(session, caller, access.Erase(root)),
        is_admin=access.may(session, caller, access.Administer()),
    )


def load_view(
    session: Session, settings: Settings, caller: Caller, conversation_id: str, cursor: str | None = None
) -> View:
    view = load_heading(session, settings, caller, conversation_id)
    if view.conversation.transcript == "available":
        return _with_transcript(session, settings, caller, view, cursor)
    newest = views.turn_page(session, caller, conversation_id, Page(limit=5, order="desc")).items
    return dataclasses.replace(view, turns={turn.turn_id: turn for turn in newest})


def _with_transcript(session: Session, settings: Settings, caller: Caller, view: View, cursor: str | None) -> View:
    conversation_id = view.conversation.conversation_id
    page = _message_page(session, caller, conversation_id, cursor)
    unfinished = turns.unfinished(session, conversation_id)
    running = next((turn for turn in unfinished if turn.status == "running"), None)
    shown = turns.with_ids(session, {message.turn_id for message in page.items if message.turn_id})
    items = desk.page(session, caller, _MANY, ReviewFilter(conversation_id=conversation_id)).items
    tree = {conversation_id, *(child.conversation_id for child in view.children)}
    announced = {message.sign_in_id for message in page.items}
    pending, _ = pending_authorizations.page(session, grants.holder(caller), _MANY)
    here = [each for each in pending if each.conversation_id in tree or each.sign_in_id in announced]
    return dataclasses.replace(
        view,
        messages=page.items[::-1],
        older=page.next_cursor,
        turns={turn.turn_id: turn for turn in turns.to_api(session, [*unfinished, *shown])},
        waiting=[entry.message_id for entry in mailbox.waiting(session, conversation_id)],
        items={item.id: item for item in items},
        calls=_calls(session, running) if running else [],
        status_line=progress.current_line(session, conversation_id) if unfinished else None,
        steerable=running is not None and _is_steerable(session, caller, running),
        authorization_links=[link for each in here if (link := authorizations.with_link(settings, each))],
    )


def _message_page(session: Session, caller: Caller, conversation_id: str, cursor: str | None) -> MessagePage:
    """A page of the newest Messages. Long Messages end the page early, since each update renders the whole page."""
    page = views.message_page(session, caller, conversation_id, Page(cursor=cursor, order="desc"))
    lengths = itertools.accumulate(len(message.text) for message in page.items)
    count = 1 + sum(length < _PAGE_CHARACTERS for length in lengths)
    if count >= len(page.items):
        return page
    return views.message_page(session, caller, conversation_id, Page(count, cursor, "desc"))


def _calls(session: Session, turn: TurnRecord) -> list[ToolStarted | ToolFinished]:
    events = (record.event for record in stream.newest(session, turn.conversation_id, turn.seq))
    calls = (event for event in events if isinstance(event, ToolStarted | ToolFinished))
    return list({call.call_id: call for call in calls if call.turn_id == turn.turn_id}.values())


def _is_steerable(session: Session, caller: Caller, turn: TurnRecord) -> bool:
    conversation = conversations.get(session, turn.conversation_id)
    return turn.actor_id == caller.person_id and delivery.location_for(turn.source, conversation) is None
