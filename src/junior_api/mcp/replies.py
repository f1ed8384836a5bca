"""Waits for the reply to a Message. It reads only what is stored, so any server can wait for any worker."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from junior.contract import MessageRecord, ReplyReport, TurnRecord, WaitForReplyArguments
from junior.store import access
from junior.store.conversations import children, messages, progress, review_items, turns
from junior.store.conversations.conversations import NotFound
from junior.store.db import Database, Session, rows
from junior.store.people import pending_authorizations
from junior.store.tables import MailboxRow
from junior.worker.feed import Feed
from junior_api.auth import addresses, callers
from junior_api.bodies import AnyRequest

_DEFAULT_SECONDS = 50
"""The official TypeScript client gives a call up after 60."""
_POLL_SECONDS = 0.5
_RECHECK_SECONDS = 5
_REPEAT_SECONDS = 10
"""How often an unchanged line is sent again, since a client may take silence for a failure."""

_CALL_AGAIN = "Junior is still at work. Call waitForReply again with the same ids."
_CALL_LATER = "Junior cannot go on without that. Tell the person, and call waitForReply again once it has come."


@dataclass(frozen=True)
class Waiter:
    """The client that waits."""

    tell: Callable[[str], Awaitable[None]]
    has_given_up: asyncio.Event


async def wait(request: AnyRequest, asked: WaitForReplyArguments, waiter: Waiter) -> ReplyReport:
    """Wait until the Turn ends or cannot go on by itself, the time is up, or the server stops. It is left alone."""
    database: Database = request.app.state.database
    feed: Feed = request.app.state.feed
    deadline = time.monotonic() + (_DEFAULT_SECONDS if asked.timeout_seconds is None else asked.timeout_seconds)
    told, told_at, checked_at = "", 0.0, time.monotonic()

    def look(session: Session) -> tuple[ReplyReport, str | None]:
        access.require_open(session, callers.token_holder(session, request), asked.conversation_id)
        return _look(session, asked, addresses.base_url(request))

    with feed.listening(asked.conversation_id) as updates:
        while True:
            report, doing = await database.read(look, background=bool(told))
            if doing is None:
                return report
            now = time.monotonic()
            if now >= deadline or waiter.has_given_up.is_set() or request.app.state.closing.is_set():
                return rows.changed(report, timed_out=True, next=_CALL_AGAIN)
            if doing != told or now >= told_at + _REPEAT_SECONDS:
                await waiter.tell(doing)
                told, told_at = doing, now
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(_POLL_SECONDS, deadline - now)):
                    while not isinstance(await updates.get(), int):  # text deltas change nothing that is stored
                        pass
            while not updates.empty():
                updates.get_nowait()
            if now >= checked_at + _RECHECK_SECONDS:
                await callers.recheck(request, eager=False, about={"conversationId": asked.conversation_id})
                checked_at = now


def _look(session: Session, asked: WaitForReplyArguments, base_url: str) -> tuple[ReplyReport, str | None]:
    """How the Message stands, and what Junior is doing about it. That is None when waiting is of no use."""
    # The mailbox first: read afterwards, it may have lost the input to a Turn that the Message does not show yet.
    here = MailboxRow.conversation_id == asked.conversation_id
    is_queued = rows.exists(session, here, MailboxRow.message_id == asked.message_id)
    message = rows.get(session, MessageRecord, asked.message_id)
    if message is None or message.conversation_id != asked.conversation_id:
        raise NotFound("Message in that Conversation")
    if not (turn := message.turn_id and turns.get(session, message.turn_id)):
        report = ReplyReport(status="queued" if is_queued else "cancelled", timed_out=False)
        return report, "Waiting for its Turn" if is_queued else None
    report = _report(session, message, turn)
    if turn.status not in ("running", "paused"):
        return report, None
    if turn.status == "paused":
        # The needs first: one that is met in between then shows as a resume.
        report = rows.changed(report, waiting_for=_needs(session, turn, base_url) or None)
        if not children.will_resume(session, turn):
            return rows.changed(report, next=_CALL_LATER), None
    doing = progress.of_turn(session, turn)
    return report, progress.line(doing, session.now) if doing else "Resuming"


def _report(session: Session, message: MessageRecord, turn: TurnRecord) -> ReplyReport:
    written = messages.of_turn(session, turn.turn_id)
    later = [each for each in written if each.seq > message.seq and each.role != "user"]
    # What the model said while a steering input still waited is no reply to it. Its mark is read with the replies.
    since = next((each.replied_at for each in written if each.message_id == message.message_id), None)
    answers = [each for each in later if each.role == "assistant" and not each.files]
    said = [each.text for each in answers if since and each.created_at >= since]
    return ReplyReport(
        status=turn.status,
        timed_out=False,
        turn_id=turn.turn_id,
        reply=said[-1] if said else None,
        earlier_replies=said[:-1] or None,
        files=[file for each in later for file in each.files or []] or None,
        error=turn.error,
    )


def _needs(session: Session, turn: TurnRecord, base_url: str) -> list[str]:
    """What a paused Turn and its children wait for. A sign-in's link is for its owner alone, so the page stands in."""
    needs = [
        f"{'An approval' if item.approval else 'An answer'}: {item.title} ({base_url}/review/{item.item_id})"
        for item in review_items.awaited_by(session, turn)
    ]
    needs += [
        f"A sign-in to {each.plugin} ({base_url}/conversations/{turn.conversation_id})"
        for each in pending_authorizations.of_turn(session, turn)
    ]
    if turn.held_at:
        needs.append(f"Room in a budget: {messages.last_reply(session, turn)}")
    if turn.waiting_on and not needs:
        needs.append(f"The outcome of a tool call, which comes through the API: {', '.join(turn.waiting_on)}")
    asked = messages.with_ids(session, turn.awaiting or [])
    for child in turns.with_ids(session, {each.turn_id for each in asked if each.turn_id}):
        if child.status == "paused":
            needs += _needs(session, child, base_url)
    return needs or (["Its child agents."] if asked else [])
