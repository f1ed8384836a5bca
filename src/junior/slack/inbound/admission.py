"""Writes a Slack message into its thread's Conversation, once, however often Slack sends it."""

from collections.abc import Sequence
from datetime import timedelta

from junior.contract import (
    ConversationRecord,
    InboundMessage,
    MessageRecord,
    Remark,
    SlackFile,
    SlackLocation,
    SlackMarkRecord,
    SlackPosted,
    SlackRevised,
    SlackSource,
    SlackUserRecord,
    TextInput,
    Visibility,
)
from junior.slack import payloads, threads
from junior.slack.files import copies, listing
from junior.slack.files.downloads import Download
from junior.slack.inbound import stopping
from junior.slack.members import membership
from junior.store import former_channel_ids
from junior.store.conversations import conversations, mailbox, messages, turns
from junior.store.db import Session, ids, rows
from junior.store.people import people
from junior.store.slack import channels, posts, revisions
from junior.store.slack import threads as slack_threads

MAX_THROUGH_APPS = 20
"""Inputs in a row in one thread, and one person's new threads in an hour in one channel.

An app that answers each of Junior's posts in a person's name would never stop.
"""
_THROUGH_APP = "slack-app:"


def find_conversation(session: Session, event: SlackPosted | SlackRevised) -> ConversationRecord | None:
    return conversations.of_thread(session, _thread_key(event))


def all_conversations(session: Session, event: SlackPosted | SlackRevised) -> list[ConversationRecord]:
    """A thread has a second Conversation if a mention named its channel's new id before the change was announced."""
    channel_ids = [event.channel_id, *former_channel_ids.of(session, event.channel_id)]
    found = (
        conversations.of_thread(session, threads.key(event.team_id, each, event.thread_ts)) for each in channel_ids
    )
    return sorted(filter(None, found), key=lambda each: each.conversation_id)  # the order of locks


def is_all_work_theirs(session: Session, conversation: ConversationRecord, user_id: str) -> bool:
    """Whether a Conversation has no work for anyone but that Slack user."""
    link, conversation_id = rows.get(session, SlackUserRecord, user_id), conversation.conversation_id
    work = [*turns.unfinished(session, conversation_id), *mailbox.new_work(session, conversation_id)]
    return link is not None and {vars(each)["actor_id"] for each in work} <= {link.person_id}


def loop_refusal(session: Session, event: SlackPosted) -> str | None:
    """Why a message that an app posted in a person's name is taken for a loop, if it is."""
    if event.typed_text is None:
        return None
    if thread := find_conversation(session, event):
        last = slack_threads.last_inputs(session, thread.conversation_id, MAX_THROUGH_APPS)
        count = sum(bool(mailbox.admitted(session, thread.conversation_id, f"{_THROUGH_APP}{ts}")) for ts in last)
        cause = f"Apps posted the last {count} requests here. Junior takes that for a loop until someone types one."
    else:
        link, since = rows.get(session, SlackUserRecord, str(event.user_id)), session.now - timedelta(hours=1)
        count = (
            slack_threads.count_opened(session, event.channel_id, link.person_id, _THROUGH_APP, since) if link else 0
        )
        cause = f"Apps began {count} threads here in your name within an hour. Junior takes that for a loop."
    return cause if count >= MAX_THROUGH_APPS else None


def is_known(session: Session, event: SlackPosted) -> bool:
    """Whether the message has been admitted already, or is one of Junior's own posts."""
    key = idempotency_key(event.ts)
    admitted = any(mailbox.admitted(session, each.conversation_id, key) for each in all_conversations(session, event))
    return admitted or bool(event.by_bot and posts.find_by_ts(session, event.channel_id, [event.ts]))


def admit(
    session: Session,
    event: SlackPosted,
    channel: payloads.Channel | None,
    person_id: str | None,
    words: TextInput,
    downloads: Sequence[Download],
) -> None:
    """Put the message in the mailbox as an input, with its files and what tasks' runs said in that thread.

    Without `channel`, its privacy and name are as stored.
    """
    if (revised := revisions.find(session, event.channel_id, event.ts)) and revised.deleted:  # during a slow download
        return
    conversation_id = _open_conversation(session, event, channel, person_id)
    if mailbox.admitted(session, conversation_id, idempotency_key(event.ts)):
        return
    if overheard := message_by_key(session, conversation_id, idempotency_key(event.ts, overheard=True)):
        messages.remove(session, overheard)  # the copy that did not show the mention came first
    attached = copies.add(session, conversation_id, downloads, event.ts)
    remarks = _remarks_from_task_posts(session, conversation_id, event) + (words.context or [])
    inbound = InboundMessage(
        source=SlackSource(kind="slack", message_ts=event.ts),
        actor=people.actor(session, person_id),
        input=rows.changed(words, context=remarks or None, files=attached or None),
    )
    message_id = mailbox.admit(session, conversation_id, inbound, key=idempotency_key(event.ts))
    if event.typed_text is not None:
        mailbox.keep_key(session, conversation_id, f"{_THROUGH_APP}{event.ts}", message_id)
    # `outbound.progress` finds this row, and puts a reaction on the message.
    rows.insert(session, SlackMarkRecord(message_id=message_id, channel_id=event.channel_id, ts=event.ts, shown=False))


def overhear(session: Session, event: SlackPosted, text: str, person_id: str | None, *, unread: bool = True) -> bool:
    """Store a Message that starts no Turn. False if it is stored already, or there is no Conversation for it."""
    update_channel(session, event.channel_id, None, event.private)
    if not (thread := find_conversation(session, event)):
        return False
    conversation_id, key = thread.conversation_id, idempotency_key(event.ts, overheard=True)
    conversations.lock(session, conversation_id)
    if any(mailbox.admitted(session, conversation_id, each) for each in (key, idempotency_key(event.ts))):
        return False
    source = SlackSource(kind="slack", message_ts=event.ts)
    message = messages.add(
        session, conversation_id, "user", text, source=source, actor_id=person_id, unread=unread or None
    )
    mailbox.keep_key(session, conversation_id, key, message.message_id)
    return True


def remark_text(text: str, quoted: str, files: Sequence[SlackFile]) -> str:
    """The text of a message that starts no Turn, with what it forwards and the names of its files."""
    return listing.labelled(f"{text} [quoted: {quoted}]" if quoted else text, files)


def stop(session: Session, event: SlackPosted, text: str, person_id: str | None) -> None:
    """Store a `stop` and cancel the thread's work. Outside a thread in a direct message, it cancels all work there."""
    others = []
    if opens_direct_message(event):
        stopping.pass_to_waiting_threads(session, event)  # first, so that one which is admitted meanwhile is found next
        others = turns.at_work_in(session, event.channel_id)
        _open_conversation(session, event, None, person_id)
    if overhear(session, event, text, person_id, unread=False):
        for conversation_id in [*(each.conversation_id for each in all_conversations(session, event)), *others]:
            stopping.cancel_earlier_work(session, conversation_id, event.ts, person_id)


def opens_direct_message(event: SlackPosted) -> bool:
    return event.ts == event.thread_ts and event.channel_id.startswith("D")


def update_channel(session: Session, channel_id: str, channel: payloads.Channel | None, private: bool) -> None:
    """Copy a channel's privacy and name to its Conversations, as far as they are known."""
    if channel or private:
        name = channel.name if channel else None
        membership.record_privacy(session, channel_id, _visibility(channel, private), name)
    if channel:
        membership.record_topic(session, channel)


def _open_conversation(
    session: Session, event: SlackPosted, channel: payloads.Channel | None, creator_id: str | None
) -> str:
    update_channel(session, event.channel_id, channel, event.private)
    key = _thread_key(event)
    stored, name = (channel.visibility, channel.name) if channel else channels.as_stored(session, event.channel_id)
    visibility: Visibility = "public" if stored == "public" and not event.private else "private"
    location = SlackLocation(
        provider="slack", team_id=event.team_id, channel_id=event.channel_id, thread_ts=event.thread_ts
    )
    # Everyone sees the id of a private Conversation, so that must not name its channel.
    new_id = key if visibility == "public" else f"slack:{ids.new('c')}"
    thread = find_conversation(session, event) or conversations.create(
        session, new_id, creator_id=creator_id, location=location, visibility=visibility, thread_key=key
    )
    conversation_id = conversations.lock(session, thread.conversation_id).conversation_id
    if name:
        conversations.change(session, conversation_id, channel_name=name)
    return conversation_id


def _remarks_from_task_posts(session: Session, conversation_id: str, event: SlackPosted) -> list[Remark]:
    """The input and reply of each task's run that has posted in a Conversation's thread. Each is given once."""
    others = posts.by_other_conversations(session, conversation_id, event.channel_id, event.thread_ts)
    message_ids = [post.message_id for post in others]
    remarks = []
    for posted in sorted(messages.with_ids(session, message_ids), key=lambda each: each.created_at):
        key = f"run:{posted.turn_id}"
        if posted.turn_id and not mailbox.admitted(session, conversation_id, key):
            mailbox.keep_key(session, conversation_id, key, posted.message_id)
            remarks += [
                Remark(author="the task that you ran" if said.role == "user" else "you", text=said.text)
                for said in messages.of_turn(session, posted.turn_id)
            ]
    return remarks


def _visibility(channel: payloads.Channel | None, private: bool) -> Visibility:
    return channel.visibility if channel and not private else "private"


def message_by_key(session: Session, conversation_id: str, key: str) -> MessageRecord | None:
    message_id = mailbox.admitted(session, conversation_id, key)
    return rows.get(session, MessageRecord, message_id) if message_id else None


def _thread_key(event: SlackPosted | SlackRevised) -> str:
    return threads.key(event.team_id, event.channel_id, event.thread_ts)


def idempotency_key(ts: str, *, overheard: bool = False) -> str:
    """A message's key within its Conversation. An overheard copy has its own, so that it cannot hide a mention."""
    return f"slack-overheard:{ts}" if overheard else f"slack:{ts}"
