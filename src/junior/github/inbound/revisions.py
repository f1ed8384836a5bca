"""Applies an edit or a deletion on GitHub to every place where Junior keeps the old words."""

from junior import sources
from junior.agent.history import edits, revised_messages
from junior.agent.history.edits import Edit
from junior.contract import GithubInboxRecord, MessageRecord, TextInput
from junior.github import markers, payloads
from junior.github.inbound import admission, context, mentions
from junior.store.conversations import conversations, mailbox, messages
from junior.store.db import Session, rows
from junior.store.edits import lost_words, quotes, titles
from junior.store.github import issues
from junior.store.tables import MessageRow


def apply(
    session: Session,
    entry: GithubInboxRecord,
    now: payloads.Comment | None,
    app: payloads.App | None,
    *,
    is_authors: bool,
) -> None:
    """`now` is the comment as it stands, or None if it is gone. `is_authors` is whether its author wrote that text.

    Without `app` it can only delete, and cannot tell a reply of Junior's. Applying a change twice does no harm.
    """
    change, body = entry.change, (now.body or "") if now else None
    remark = context.remark_text(change.comment.comment_kind, body or "")
    for conversation_id in holders(session, entry):
        conversations.lock(session, conversation_id)
        if now is None and change.comment.comment_kind == "description":
            _remove_all(session, conversation_id)
            continue
        if change.marker and app and app.is_author(change.author_login):
            _revise_reply(session, conversation_id, markers.message_id(change.marker), change.previous_text, body)
        text = mentions.request(body, app.slug) if body and app else None
        _revise(session, conversation_id, admission.key(change.comment), text, remark, is_authors=is_authors)
        if isinstance(now, payloads.Issue):
            _revise(session, conversation_id, context.TITLE, now.title, context.title_text(now))


def is_held(session: Session, entry: GithubInboxRecord) -> bool:
    """Whether Junior may keep any of that comment's words. Other edits cost no call to GitHub."""
    change, subject = entry.change, admission.key(entry.change.comment)
    return any(
        change.marker
        or change.comment.comment_kind == "description"
        or mailbox.admitted(session, each, subject)
        or subject in context.given_subjects(session, each)
        for each in issues.all_at(session, entry.repository_id, entry.number)
    ) or bool(_hearers(session, entry))


def holders(session: Session, entry: GithubInboxRecord) -> list[str]:
    """The issue's Conversations, and those that have heard the comment as an Event. They are in the order of locks."""
    return sorted({*issues.all_at(session, entry.repository_id, entry.number), *_hearers(session, entry)})


def _hearers(session: Session, entry: GithubInboxRecord) -> list[str]:
    comment = entry.change.comment  # a description's subject is its number, which other repositories have too
    return [] if comment.comment_kind == "description" else quotes.holders(session, [admission.key(comment)])


def has_lost_words(before: str, after: str) -> bool:
    return bool(lost_words.words(before) - lost_words.words(after))


def _revise(
    session: Session, conversation_id: str, subject: str, text: str | None, remark: str, *, is_authors: bool = False
) -> None:
    asked_id = mailbox.admitted(session, conversation_id, subject)
    if asked := rows.get(session, MessageRecord, asked_id) if asked_id else None:
        if text is not None and not is_authors:
            # Whoever may write to a repository can edit anyone's comment, and must not give orders in their name.
            text = None if has_lost_words(asked.text, text) else asked.text
        revised_messages.set_input(session, asked, text)
    elif asked_id:
        titles.clear_purged(session, conversation_id)
    edit = Edit("", subject, text, "", remark if text is not None else "", is_cut=True)
    revised_messages.revise_waiting(session, conversation_id, edit)
    edits.apply_to_thread(session, conversation_id, edit, None)


def _revise_reply(session: Session, conversation_id: str, message_id: str, before: str | None, now: str | None) -> None:
    """Remove a reply of Junior's that someone has deleted, or has taken words out of."""
    reply = rows.get(session, MessageRecord, message_id)
    if reply and reply.conversation_id == conversation_id and (now is None or has_lost_words(before or "", now)):
        revised_messages.remove_reply(session, reply)


def _remove_all(session: Session, conversation_id: str) -> None:
    """The issue is deleted, and each of its comments with it."""
    said = rows.where(session, MessageRecord, MessageRow.conversation_id == conversation_id)
    inputs = [entry.input for entry in mailbox.new_work(session, conversation_id)]
    subjects = {
        *(quote.subject for quote in quotes.of_inputs(session, conversation_id)),
        *(sources.subject(each.source) for each in said if each.source),
        *(remark.subject for each in inputs if isinstance(each, TextInput) for remark in each.context or []),
    }
    for subject in sorted(filter(None, subjects)):
        _revise(session, conversation_id, subject, None, "")
    for reply in messages.with_ids(session, [each.message_id for each in said if each.delivered_at]):
        revised_messages.remove_reply(session, reply)
