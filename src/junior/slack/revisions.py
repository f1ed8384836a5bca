"""Follows an edit or a deletion in Slack."""

from junior.contract import MessageRecord, SlackRevised
from junior.slack import recording
from junior.store import conversations, ids, mailbox, messages, slack_inbox, slack_posts
from junior.store.session import Session


def messages_of(session: Session, event: SlackRevised) -> list[MessageRecord]:
    """Those that were made from the Slack message."""
    keys = [recording.key_of(event.ts), recording.key_of(event.ts, overheard=True)]
    return [
        message
        for key in keys
        if (message := recording.message_with(session, recording.conversation_id_of(event), key))
    ]


def edit(session: Session, event: SlackRevised, text: str, position: float) -> None:
    for message in messages_of(session, event):
        if slack_inbox.note_edit(session, message, position):
            mailbox.revise(session, message, text)


def delete(session: Session, event: SlackRevised) -> None:
    """The Slack message may be one of Junior's own posts."""
    _bar_late_copies(session, event)
    ours = [post.message_id for post in slack_posts.at(session, event.channel_id, [event.ts])]
    for message in messages_of(session, event) + messages.with_ids(session, ours):
        mailbox.revise(session, message, None)


def _bar_late_copies(session: Session, event: SlackRevised) -> None:
    """Slack's retry of a message can come minutes after its deletion."""
    if found := recording.conversation(session, event):
        conversations.lock(session, found.conversation_id)
        if not mailbox.admitted(session, found.conversation_id, recording.key_of(event.ts)):
            mailbox.keep_key(session, found.conversation_id, recording.key_of(event.ts), ids.new("m"))
