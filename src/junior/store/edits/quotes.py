"""An index of the Steps that quote Slack messages, memories and other Conversations, for deletions to find them by.

A quote's subject is a `sources.subject`, a memory's id, or `of_conversation`. The tags of a memory and of a past
Conversation, and a line of a `readSlack` result, name their subject. The tags of an input do not, so the index stores a
digest of each. A Step that is copied into a new epoch has the same digest, and needs no new row.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from junior.contract import ConversationRecord, QuoteRecord, StepPayload, StepRecord, ToolResult, UserInput
from junior.store.db import Session, rows
from junior.store.tables import QuoteRow

DELETED = "[This message has been deleted.]"
EDITED = "[This message has been edited. Read it again for its text.]"

MEMORY_TAG = re.compile(r'<memory id="(?P<subject>[^"]+)"[^>]*>\n[^<]*(?:</memory>\n?)?')
"""The closing tag is optional, since a compaction may have cut it off."""
MEMORY_ID = re.compile(r'^\{"id": "(?P<subject>y_\w+)"(?:, "note": ".*")?\}$', re.MULTILINE)
"""What the `remember` tool answers."""
SLACK_LINE = re.compile(r"(?m)^(?P<head>\[[^\s,]+, ts (?P<subject>[\d.]+)[^\]\n]*\] (?:[^:\n]*: )?).*(?:\n  .*)*")
REMARK_TAG = re.compile(r"<message [^>]*>\n[^<]*</message>")
EVENT_TEXT_TAG = re.compile(r"<external-text [^>]*>\n[^<]*</external-text>")
_CITATION = r'(?s){0}past-conversation id="(?P<id>[\w:-]+)".*?(?:{0}/past-conversation{1}|(?=\n</tool-outcome>)|\Z)'
CITATION, ESCAPED_CITATION = re.compile(_CITATION.format("<", ">")), re.compile(_CITATION.format("&lt;", "&gt;"))
"""What `searchConversations` gives of one Conversation: in its result, and in the outcome of a call that waited."""

SEARCH_TOOL = "searchConversations"
SLACK_READERS = ("readSlack", "searchSlack")
_IN_RESULT_OF = {**dict.fromkeys(SLACK_READERS, SLACK_LINE), "searchMemories": MEMORY_TAG, "remember": MEMORY_ID}


def digest(turn_id: str, tag: str) -> str:
    return hashlib.sha256(f"{turn_id}\n{tag}".encode()).hexdigest()[:32]


def of_conversation(conversation_id: str) -> str:
    return f"conversation {conversation_id}"


def is_labelled(result: ToolResult) -> bool:
    """Whether that tool's results name the subjects that they quote."""
    return result.name in (*_IN_RESULT_OF, SEARCH_TOOL)


def subjects(payload: StepPayload) -> set[str]:
    """The Slack messages, memories and Conversations that a Step names."""
    cited: list[str] = []
    match payload:
        case ToolResult(name=name, text=text) if name == SEARCH_TOOL:
            return set(map(of_conversation, CITATION.findall(text)))
        case ToolResult(name=name, text=text) if name in _IN_RESULT_OF:
            pattern, texts = _IN_RESULT_OF[name], [text]
        case UserInput(parts=parts, released=released):
            pattern, opening = (MEMORY_ID, "<tool-outcome ") if released else (MEMORY_TAG, "<memories ")
            texts = [part for part in parts if isinstance(part, str) and part.startswith(opening)]
            cited = [of_conversation(each) for text in texts if released for each in ESCAPED_CITATION.findall(text)]
        case _:
            return set()
    return {found["subject"] for text in texts for found in pattern.finditer(text)}.union(cited)


def with_lines(result: ToolResult, texts: Mapping[str, str]) -> ToolResult:
    """A copy of a `readSlack` result, with new texts for the messages whose `ts` are in `texts`."""

    def line(found: re.Match[str]) -> str:
        text = texts.get(found["subject"])
        return found[0] if text is None else found["head"] + "\n  ".join(text.splitlines())

    return rows.changed(result, text=SLACK_LINE.sub(line, result.text)) if result.name in SLACK_READERS else result


def index(session: Session, step: StepRecord) -> bool:
    """Add the rows for the subjects that a Step names. False if it names none."""
    named = subjects(step.payload)
    for subject in named:
        _add(session, step, subject, "")
    return bool(named)


def index_input_tags(session: Session, step: StepRecord, tags: Iterable[tuple[str, str]]) -> None:
    """Record which Slack message each tag of an input came from. `tags` are pairs of a `ts` and a tag."""
    for ts, tag in tags:
        _add(session, step, ts, digest(step.turn_id, tag))


def index_waiting(session: Session, conversation: ConversationRecord, subject: str) -> None:
    """Record that an input in the mailbox holds a comment's words, so that a deletion finds it before any Step does."""
    quote = QuoteRecord(
        conversation_id=conversation.conversation_id, subject=subject, digest="", epoch=conversation.epoch
    )
    rows.insert_if_new(session, quote)


def _add(session: Session, step: StepRecord, subject: str, tag_digest: str) -> None:
    quote = QuoteRecord(conversation_id=step.conversation_id, subject=subject, digest=tag_digest, epoch=step.epoch)
    rows.insert_if_new(session, quote)


def holders(session: Session, wanted_subjects: Collection[str]) -> list[str]:
    """The Conversations that quote any of those subjects. They are sorted, so that two deletions cannot deadlock."""
    statement = sa.select(QuoteRow.conversation_id).where(QuoteRow.subject.in_(wanted_subjects)).distinct()
    return sorted(session.connection.scalars(statement))


def of_inputs(session: Session, conversation_id: str) -> list[QuoteRecord]:
    """The quotes in a Conversation's inputs, which are the rows that have a digest."""
    return rows.where(session, QuoteRecord, QuoteRow.conversation_id == conversation_id, QuoteRow.digest != "")


def remove(session: Session, conversation_id: str, gone: Collection[str], *, in_inputs: bool = False) -> None:
    """Delete the quotes of those subjects: those in tool results and memories or, with `in_inputs`, those in inputs."""
    of_kind = QuoteRow.digest != "" if in_inputs else QuoteRow.digest == ""
    here = QuoteRow.conversation_id == conversation_id
    rows.delete_where(session, QuoteRow, here, QuoteRow.subject.in_(gone), of_kind)
