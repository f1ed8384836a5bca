"""Makes Messages, titles and waiting inputs follow an edit or a deletion at a provider. `edits` does so for Steps."""

from collections.abc import Collection

from junior.agent.history import edits
from junior.agent.history.edits import Edit
from junior.agent.prompt import input_parts
from junior.contract import MessageRecord, Remark, TaskInput, TextInput
from junior.store.conversations import files, mailbox
from junior.store.db import Session, rows
from junior.store.edits import blanking, citations, lost_words, titles
from junior.store.search import conversation_index


def set_text(session: Session, message: MessageRecord, text: str | None) -> None:
    """Change a Message's text or, with None, remove the Message."""
    if text != message.text:  # each catch-up reports a deleted file again, which must not put off expiry
        mailbox.revise(session, message, text)
        said = conversation_index.text_of(message) if text is None else message.text
        if (lost := lost_words.words(said) - lost_words.words(text or "")) or text is None:
            blanking.in_citations(session, message.conversation_id, citations.REVISED, lost)


def set_input(session: Session, message: MessageRecord, text: str | None, removed_files: Collection[str] = ()) -> None:
    """`set_text` for an input, whose words the title may hold. `removed_files` are the names of those that it lost."""
    lost = lost_words.words(message.text) - lost_words.words(text or "")
    is_in_title = titles.is_made_from(session, message, lost)
    set_text(session, message, text)
    if text is not None and (removed := [file for file in message.files or [] if file.name in removed_files]):
        rows.update(session, message, files=[file for file in message.files or [] if file not in removed] or None)
        for file in removed:
            files.remove(session, message.conversation_id, file)
            blanking.in_citations(session, message.conversation_id, citations.REVISED, lost_words.words(file.name))
    if is_in_title:
        titles.renew(session, message.conversation_id)


def remove_reply(session: Session, reply: MessageRecord) -> None:
    """Remove the Message behind one of Junior's own posts."""
    set_text(session, reply, None)
    if reply.role == "assistant":
        edits.remove_reply(session, reply)


def revise_waiting(session: Session, conversation_id: str, edit: Edit) -> None:
    """Revise the remarks, files and Events that wait in the mailbox with an input."""

    def revised(remark: Remark) -> Remark | None:
        subject = remark.subject or remark.message_ts
        if not (subject == edit.ts if subject else edit.is_previous_text(remark.text)):
            return remark
        text = edit.quoted if remark.author == input_parts.QUOTED_AUTHOR else edit.remark
        return rows.changed(remark, text=text) if text else None

    for entry in mailbox.waiting(session, conversation_id):
        if isinstance(entry.input, TextInput):
            context = list(filter(None, map(revised, entry.input.context or [])))
            message = rows.get(session, MessageRecord, entry.message_id) if entry.input.files else None
            revised_input = rows.changed(entry.input, context=context or None, files=message and message.files)
            rows.update(session, entry, input=revised_input)
        elif isinstance(entry.input, TaskInput) and (events := entry.input.events):
            heard = [
                rows.changed(each, text=edit.remark or None) if each.subject == edit.ts else each for each in events
            ]
            rows.update(session, entry, input=rows.changed(entry.input, events=heard))
