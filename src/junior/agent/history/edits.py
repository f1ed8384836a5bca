"""Makes the Steps that hold a Slack message or a GitHub comment follow its edit or deletion."""

import html
import json
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from junior.agent.prompt import input_parts
from junior.contract import (
    MessageRecord,
    ModelResponse,
    PromptPart,
    Remark,
    StepRecord,
    TextPart,
    ToolCall,
    ToolResult,
    UserInput,
)
from junior.security import secrets
from junior.store.conversations import conversations, messages, steps
from junior.store.db import Session, rows
from junior.store.edits import blanking, lost_words, quotes, step_edits
from junior.store.people import people
from junior.store.workspaces import entries
from junior.text import tags

_DELETED_PART = step_edits.note("A message or a file stood here, and has been deleted. Do not act on it.")
_DELETED_FILE = "[This file has been deleted.]"
_INSTRUCTION, _FILE, _QUOTE = "<current-instruction", "<file ", f'<message author="{input_parts.QUOTED_AUTHOR}"'
_EVENT_TEXT = "<external-text "
_COPY = re.compile(r'\A<file [^>]* path="[^"]*/([^"/]+)"')

_StepTag = tuple[StepRecord, str]
"""A tag, with the Step that holds it."""


@dataclass(frozen=True)
class Edit:
    """What became of one message or comment."""

    channel_id: str
    ts: str
    """Its subject in the index of quotes: see `sources.subject`."""
    text: str | None
    """None if the message was deleted."""
    quoted: str
    """The forwarded messages and link previews that it still has."""
    remark: str
    """The text with those and with its files' names, as thread context shows a message. Empty if it was deleted."""
    previous_texts: Collection[str] = ()
    """Used to find the copies that have no row in the index."""
    removed_files: Collection[str] = ()
    is_of_files: bool = False
    """Whether nothing has changed but for `removed_files`."""
    is_cut: bool = False
    """Whether `remark` has been cut to its provider's own limit."""

    def is_previous_text(self, text: str) -> bool:
        """Whether a remark's text is the message's old one."""
        return input_parts.remark_text(text) in map(input_parts.remark_text, self.previous_texts)


def apply_to_thread(session: Session, conversation_id: str, edit: Edit, message: MessageRecord | None) -> None:
    """Rewrite the inputs of the thread's own Conversation. `message` is the Message as it stood before the edit."""
    stored = step_edits.load(session, conversation_id)
    links = quotes.of_inputs(session, conversation_id)
    own = {link.digest for link in links if link.subject == edit.ts}
    twins = Counter(link.digest for link in links if link.subject != edit.ts)
    if not own or (message and message.role != "user"):
        own |= _unindexed_digests(session, stored, edit, message, twins)
    if not own:
        return
    quotes.remove(session, conversation_id, [edit.ts], in_inputs=True)
    rewriter = _Rewriter(session, edit, own, twins)
    rewritten = list(map(rewriter.without_reading, list(map(rewriter.step, stored))))
    lost = rewriter.old_words - lost_words.words(edit.remark)
    step_edits.save(session, stored, rewritten, drop_summaries=edit.text is None or bool(lost))
    blanking.in_turns(session, conversation_id, rewriter.turn_ids | _turns_that_read(stored, rewriter.file_names), lost)


def remove_file_results(session: Session, conversation_id: str, heading: str) -> None:
    """Take a file out of the results of `readSlackFile`. There, `heading` comes before its path in the workspace."""
    stored = step_edits.load(session, conversation_id)
    rewriter = _Rewriter(session, Edit("", "", None, "", ""), (), Counter())

    def without_result(step: StepRecord) -> StepRecord:
        match step.payload:
            case ToolResult(name="readSlackFile", text=text) if text.startswith(heading):
                revised = step_edits.revised(step, text=_DELETED_FILE, images=None)
            case UserInput(parts=[str(text), *_]) if step.payload.released and heading in text:  # it was approved first
                revised = step_edits.revised(step, parts=[_DELETED_PART])
            case _:
                return step
        rewriter.old_words |= lost_words.words(text.partition(heading)[2].partition("\n")[2])
        rewriter.turn_ids.add(step.turn_id)
        rewriter.file_names.update(re.findall(rf"{re.escape(heading)} \S*/(\S+)\]", text))
        return revised

    rewritten = list(map(rewriter.without_reading, list(map(without_result, stored))))
    step_edits.save(session, stored, rewritten, drop_summaries=True)
    turn_ids = rewriter.turn_ids | _turns_that_read(stored, rewriter.file_names)
    blanking.in_turns(session, conversation_id, turn_ids, rewriter.old_words)


def _turns_that_read(stored: Sequence[StepRecord], file_names: Collection[str]) -> set[str]:
    """The Turns with a call that names one of those files of the workspace."""
    return {
        step.turn_id
        for step in stored
        if isinstance(step.payload, ModelResponse)
        and any(name in call.arguments for call in _calls(step.payload) for name in file_names)
    }


def apply_to_results(session: Session, edit: Edit) -> None:
    """Rewrite the `readSlack` and `searchSlack` results of every Conversation.

    Only the message's own channel is given new text, since the readers of another may no longer be allowed to see it.
    """
    for conversation_id in quotes.holders(session, [edit.ts]):
        stored = step_edits.load(session, conversation_id)
        is_here = conversations.root(session, conversations.get(session, conversation_id)).channel_id == edit.channel_id
        text = (
            quotes.DELETED if edit.text is None else input_parts.remark_text(edit.remark) if is_here else quotes.EDITED
        )
        rewritten = [
            rows.changed(step, payload=quotes.with_lines(step.payload, {edit.ts: text}))
            if isinstance(step.payload, ToolResult)
            else step
            for step in stored
        ]
        changed = [(old, new) for old, new in zip(stored, rewritten, strict=True) if old != new]
        lost = {word for old, new in changed for word in _result_words(old) - _result_words(new)}
        step_edits.save(session, stored, rewritten, drop_summaries=edit.text is None or not is_here or bool(lost))
        lost -= lost_words.words(edit.remark)
        blanking.in_turns(session, conversation_id, {old.turn_id for old, _ in changed}, lost)
        if edit.text is None or not is_here:
            quotes.remove(session, conversation_id, [edit.ts])


def _result_words(step: StepRecord) -> set[str]:
    return lost_words.words(step.payload.text) if isinstance(step.payload, ToolResult) else set()


def remove_reply(session: Session, reply: MessageRecord) -> None:
    """Take a deleted post of Junior's out of the response that made it."""
    stored = step_edits.load(session, reply.conversation_id)
    said = {
        step.seq: step.payload
        for step in stored
        if step.turn_id == reply.turn_id and isinstance(step.payload, ModelResponse)
    }
    # The Message may end with a footnote. A compaction may have cut a copy's text, but keeps its calls.
    whole = [each for each in said.values() if f"{reply.text}\n\n".startswith(f"{steps.words(each).strip()}\n\n")]
    call_ids = {call.call_id for response in whole for call in _calls(response)}

    def without_text(step: StepRecord) -> StepRecord:
        response = said.get(step.seq)
        if not (response and (response in whole or any(call.call_id in call_ids for call in _calls(response)))):
            return step
        calls = [rows.changed(call, state=None) for call in _calls(response)]
        return step_edits.revised(step, parts=[TextPart(type="text", text=quotes.DELETED), *calls])

    step_edits.save(session, stored, list(map(without_text, stored)), drop_summaries=True)


def _calls(response: ModelResponse) -> list[ToolCall]:
    return [part for part in response.parts if isinstance(part, ToolCall)]


def _file_read(call: ToolCall) -> str | None:
    """The name of the file at the top of the workspace that a call reads."""
    path = json.loads(call.arguments).get("path") if call.name == "readFile" else None
    return posixpath.relpath(posixpath.join(entries.ROOT, path), entries.ROOT) if isinstance(path, str) else None


@dataclass
class _Rewriter:
    """Goes through a Conversation's Steps in order, and notes what it takes out."""

    session: Session
    edit: Edit
    digests: Collection[str]
    twins: Counter[str]
    """How many other messages made the very same tag. That many copies stay in each epoch."""
    old_words: set[str] = field(default_factory=set)
    turn_ids: set[str] = field(default_factory=set)
    file_names: set[str] = field(default_factory=set)
    """What the removed files were called in the workspace."""
    _reading_ids: set[str] = field(default_factory=set)
    _seen: Counter[tuple[int, str]] = field(default_factory=Counter)

    def step(self, step: StepRecord) -> StepRecord:
        if not isinstance(step.payload, UserInput):
            return step
        parts: list[PromptPart] = []
        for part in step.payload.parts:
            if not isinstance(part, str):
                parts += [] if parts[-1:] == [_DELETED_PART] else [part]  # an image goes with the tag before it
            elif part.startswith("<thread-context"):
                parts.append(quotes.REMARK_TAG.sub(lambda found: self._tag(step, found[0]), part))
            elif part.startswith("<task"):
                parts.append(quotes.EVENT_TEXT_TAG.sub(lambda found: self._tag(step, found[0]), part))
            else:
                parts.append(self._tag(step, part))
        return step_edits.revised(step, parts=parts)

    def without_reading(self, step: StepRecord) -> StepRecord:
        """Take out what `readFile` gave of a removed file. Call it for each Step in order, after `step`."""
        if isinstance(step.payload, ModelResponse):
            self._reading_ids.update(
                call.call_id for call in _calls(step.payload) if _file_read(call) in self.file_names
            )
        elif isinstance(step.payload, ToolResult) and step.payload.call_id in self._reading_ids:
            self.old_words |= lost_words.words(step.payload.text)
            return step_edits.revised(step, text=_DELETED_FILE, images=None)
        return step

    def _tag(self, step: StepRecord, tag: str) -> str:
        digest = quotes.digest(step.turn_id, tag)
        if digest not in self.digests:
            return tag
        self._seen[step.epoch, digest] += 1
        if self._seen[step.epoch, digest] <= self.twins[digest]:
            return tag
        if (new := _edited(tag, self.edit)) is not None:
            quotes.index_input_tags(self.session, step, [(self.edit.ts, new)])
        if new != tag:
            self.old_words |= lost_words.words(_body(tag))
            self.turn_ids.add(step.turn_id)
            self.file_names.update(_COPY.findall(tag))
        return new or (_with_body(tag, quotes.DELETED) if tag.startswith(("<message ", _EVENT_TEXT)) else _DELETED_PART)


def _edited(tag: str, edit: Edit) -> str | None:
    """The tag after the edit, or None if what it held is gone."""
    if edit.text is None:
        return None
    if tag.startswith(_FILE):
        return None if _is_file_of(tag, edit.removed_files) else tag
    if edit.is_of_files:
        return tag
    if tag.startswith(_EVENT_TEXT):
        return _with_body(
            tag, _body(tag).partition("\n")[0] + f"\n{edit.remark}"
        )  # its first line says that it is data
    if tag.startswith(_QUOTE):
        return _with_body(tag, input_parts.remark_text(edit.quoted)) if edit.quoted else None
    if tag.startswith(_INSTRUCTION):
        return _with_body(tag, secrets.redact(edit.text))
    return _with_body(tag, edit.remark if edit.is_cut else input_parts.remark_text(edit.remark))


def _unindexed_digests(
    session: Session, stored: Sequence[StepRecord], edit: Edit, message: MessageRecord | None, linked: Collection[str]
) -> set[str]:
    """The digests of a message's copies that the index lacks. It lacks every copy that format 1 stored."""
    found = [(step, tag) for step in stored for tag in _tags(step) if quotes.digest(step.turn_id, tag) not in linked]
    if message and message.role == "user" and message.turn_id:
        found = _tags_of_input(session, found, message)
    elif message and message.role == "user":
        found = [] if message.unread else _tags_of_overheard(session, found, edit, message)
    else:
        found = [
            (step, tag) for step, tag in found if tag.startswith("<message ") and edit.is_previous_text(_body(tag))
        ]
    return {quotes.digest(step.turn_id, tag) for step, tag in found}


def _tags_of_input(session: Session, found: Sequence[_StepTag], message: MessageRecord) -> list[_StepTag]:
    of_turn = [(step, tag) for step, tag in found if step.turn_id == message.turn_id]
    asked = [(step, tag) for step, tag in of_turn if tag.startswith(_INSTRUCTION)]
    standing = {secrets.redact(each.text) for each in messages.of_turn(session, message.turn_id or "")}
    # Format 1 gave an edit to the Message alone. Its tag is then one that matches none of the Turn's Messages.
    own = [(step, tag) for step, tag in asked if _body(tag) == secrets.redact(message.text)] or [
        (step, tag) for step, tag in asked if _body(tag) not in standing
    ]
    seqs, names = {step.seq for step, _ in own}, [file.name for file in message.files or []]
    return own + [
        (step, tag) for step, tag in of_turn if step.seq in seqs and (tag.startswith(_QUOTE) or _is_file_of(tag, names))
    ]


def _tags_of_overheard(
    session: Session, found: Sequence[_StepTag], edit: Edit, message: MessageRecord
) -> list[_StepTag]:
    actor = people.actor(session, message.actor_id)
    opening = input_parts.remark_tag(Remark(author=people.name(actor) if actor else "a bot", text=""))
    remarks = [(step, tag) for step, tag in found if tag.startswith("<message ")]
    theirs = [(step, tag) for step, tag in remarks if tag.startswith(opening.partition(">")[0])]
    later = [(step, tag) for step, tag in theirs if step.created_at >= message.created_at and not step.carried]
    for candidates in (later, remarks):
        if same := [(step, tag) for step, tag in candidates if edit.is_previous_text(_body(tag))]:
            return same[:1]
    # Format 1 gave an edit to the Message alone. Its tag is then one of that author's that matches no Message.
    standing = set(map(input_parts.remark_text, blanking.written(session, message.conversation_id)))
    return [(step, tag) for step, tag in later if step is later[0][0] and _body(tag) not in standing]


def _tags(step: StepRecord) -> Iterator[str]:
    for part in step.payload.parts if isinstance(step.payload, UserInput) else []:
        if isinstance(part, str):
            yield from quotes.REMARK_TAG.findall(part) if part.startswith("<thread-context") else [part]


def _is_file_of(tag: str, names: Collection[str]) -> bool:
    named = re.match('<file name="([^"]*)"', tag)
    return named is not None and html.unescape(named[1]) in names


def _body(tag: str) -> str:
    return html.unescape(tag.partition("\n")[2].rpartition("\n")[0])


def _with_body(tag: str, text: str) -> str:
    opening, closing = tag.partition("\n")[0], tag.rpartition("\n")[2]
    return f"{opening}\n{tags.escape(text)}\n{closing}"
