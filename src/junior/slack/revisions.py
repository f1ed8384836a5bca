"""Follows an edit or a deletion in Slack, into every place where Junior keeps the old words."""

import dataclasses

from junior.agent import input_edits, prompt
from junior.agent.input_edits import Edit
from junior.contract import MessageRecord, Remark, SlackPosted, SlackRevised, TextInput
from junior.slack import recording, threads
from junior.slack.client import Client, Refused
from junior.store import blanking, conversations, files, mailbox, messages, quote_backfill, rows, slack_posts, titles
from junior.store.session import Session


def apply(session: Session, event: SlackRevised, text: str | None, previous_text: str | None) -> None:
    """Both texts are readable ones, without Slack's markup. `text` is None for a deletion."""
    quote_backfill.finish(session)
    previous = [previous_text] if previous_text else []
    edit = Edit(event.channel_id, event.ts, text, previous, event.removed_files or [], bool(event.quote_removed))
    replies = _delete_reply(session, event) if text is None else []
    if thread := recording.conversation(session, event):
        conversations.lock(session, thread.conversation_id)
        _in_thread(session, thread.conversation_id, edit, replies)
    input_edits.in_results(session, edit)


async def current_text(client: Client, event: SlackPosted) -> str:
    """For a message that was edited before Junior took it in. Raises `SlackError` while Slack is down."""
    try:
        async for message in threads.read(client, event.channel_id, event.thread_ts):
            if message.ts == event.ts:
                return message.whole_text if event.by_bot else message.text or ""
    except Refused:
        pass
    return event.text


def _delete_reply(session: Session, event: SlackRevised) -> list[MessageRecord]:
    """Remove the Message behind one of Junior's own posts, if the Slack message is one."""
    posts = slack_posts.at(session, event.channel_id, [event.ts])
    replies = messages.with_ids(session, [post.message_id for post in posts])
    for reply in replies:
        mailbox.revise(session, reply, None)
        if reply.role == "assistant":
            input_edits.in_reply(session, reply)
    return replies


def _in_thread(session: Session, conversation_id: str, edit: Edit, replies: list[MessageRecord]) -> None:
    keys = [recording.key_of(edit.ts), recording.key_of(edit.ts, overheard=True)]
    found = [message for key in keys if (message := recording.message_with(session, conversation_id, key))]
    for message in found:
        _revise_message(session, message, edit)
    edit = dataclasses.replace(edit, previous_texts=[*edit.previous_texts, *(each.text for each in found + replies)])
    _revise_waiting(session, conversation_id, edit)
    input_edits.in_thread(session, conversation_id, edit, next(iter(found + replies), None))
    if any(
        message.turn_id and not blanking.words(message.text) <= blanking.words(edit.text or "") for message in found
    ):
        titles.renew(session, conversation_id)
    elif not found and mailbox.admitted(session, conversation_id, keys[0]):
        titles.clear_purged(session, conversation_id)


def _revise_message(session: Session, message: MessageRecord, edit: Edit) -> None:
    mailbox.revise(session, message, edit.text)
    if edit.text is not None and (removed := [file for file in message.files or [] if file.name in edit.removed_files]):
        rows.update(session, message, files=[file for file in message.files or [] if file not in removed] or None)
        for file in removed:
            files.remove(session, message.conversation_id, file)


def _revise_waiting(session: Session, conversation_id: str, edit: Edit) -> None:
    """Revise the remarks and files that wait in the mailbox with an input."""

    def revised(remark: Remark) -> Remark | None:
        if not (remark.message_ts == edit.ts if remark.message_ts else edit.was(remark.text)):
            return remark
        if remark.author == prompt.QUOTED and edit.text is not None:
            return None if edit.quote_removed else remark
        return None if edit.text is None else rows.changed(remark, text=edit.text)

    for entry in mailbox.waiting(session, conversation_id):
        if isinstance(entry.input, TextInput):
            context = list(filter(None, map(revised, entry.input.context or [])))
            message = rows.get(session, MessageRecord, entry.message_id) if entry.input.files else None
            given = rows.changed(entry.input, context=context or None, files=message and message.files)
            rows.update(session, entry, input=given)
