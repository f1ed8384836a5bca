"""Applies an edit or a deletion in Slack to every place where Junior keeps the old words."""

import dataclasses
from collections import Counter

import structlog

from junior.agent.history import edits, revised_messages
from junior.agent.history.edits import Edit
from junior.contract import MessageRecord, SlackFileDeleted, SlackPosted, SlackRevised
from junior.slack import threads
from junior.slack.client import Client, PermanentError
from junior.slack.files import copies
from junior.slack.inbound import admission, events
from junior.store.conversations import conversations, files, mailbox, messages
from junior.store.db import Session
from junior.store.edits import quote_backfill, titles
from junior.store.slack import files as slack_files
from junior.store.slack import posts as slack_posts

log = structlog.get_logger(__name__)


def apply(session: Session, event: SlackRevised, text: str | None, quoted: str, previous_text: str) -> None:
    """Apply a revision. The texts are without Slack's markup, and `text` is None for a deletion."""
    quote_backfill.finish(session)
    previous = [previous_text] if previous_text else []
    remark = "" if text is None else admission.remark_text(text, quoted, event.files or [])
    edit = Edit(event.channel_id, event.ts, text, quoted, remark, previous)
    remaining = [file.id for file in event.files or [] if file.id]
    for copy in slack_files.copies_through(session, event.channel_id, event.ts, but_for=remaining):
        copies.remove(session, copy)
    replies = _delete_reply(session, event) if text is None else []
    for thread in admission.all_conversations(session, event):
        conversations.lock(session, thread.conversation_id)
        _revise_thread(session, thread.conversation_id, event, edit, replies)
    edits.apply_to_results(session, edit)


def delete_file(session: Session, event: SlackFileDeleted) -> None:
    for copy in slack_files.copies_of(session, event.file_id):
        copies.remove(session, copy)


async def current(client: Client, event: SlackPosted) -> SlackPosted | None:
    """Fetch a message that was edited before Junior took it in. Raises `SlackError` while Slack is down.

    None if it has since been deleted, or cannot be read, since the event's own words may have been taken back.
    """
    try:
        async for message in threads.read(
            client, event.channel_id, event.thread_ts, oldest=f"{float(event.ts) - 1:.6f}"
        ):
            if message.ts == event.ts and message.subtype != "tombstone":
                return events.as_now(event, message)
    except PermanentError as error:
        if str(error) != "thread_not_found":
            log.warning("An edited message cannot be read", channel_id=event.channel_id, ts=event.ts, cause=str(error))
    return None


def _delete_reply(session: Session, event: SlackRevised) -> list[MessageRecord]:
    """Remove the Message behind one of Junior's own posts, if the Slack message is one."""
    posts = slack_posts.find_by_ts(session, event.channel_id, [event.ts])
    replies = messages.with_ids(session, [post.message_id for post in posts])
    for reply in replies:
        revised_messages.remove_reply(session, reply)
    return replies


def _revise_thread(
    session: Session, conversation_id: str, event: SlackRevised, edit: Edit, replies: list[MessageRecord]
) -> None:
    key = admission.idempotency_key(edit.ts)
    asked = admission.message_by_key(session, conversation_id, key)
    overheard = admission.message_by_key(session, conversation_id, admission.idempotency_key(edit.ts, overheard=True))
    found = [each for each in (asked, overheard, *replies) if each]
    edit = dataclasses.replace(edit, previous_texts=[*edit.previous_texts, *(each.text for each in found)])
    if asked:
        if event.file_removed:
            edit = dataclasses.replace(edit, removed_files=_missing_files(session, asked, event.file_names or []))
        revised_messages.set_input(session, asked, edit.text, edit.removed_files)
    elif overheard:
        revised_messages.set_text(session, overheard, None if edit.text is None else edit.remark)
    elif mailbox.admitted(session, conversation_id, key):
        titles.clear_purged(session, conversation_id)
    revised_messages.revise_waiting(session, conversation_id, edit)
    edits.apply_to_thread(session, conversation_id, edit, next(iter(found), None))


def _missing_files(session: Session, message: MessageRecord, remaining: list[str]) -> set[str]:
    """The names of a Message's files that are gone from Slack, of those that format 1 stored without Slack's id."""
    with_id = {copy.file_id for copy in slack_files.copies_in(session, message.conversation_id)}
    names = Counter(file.name for file in message.files or [] if file.file_id not in with_id)
    return set(names - Counter(map(files.stored_name, remaining)))
