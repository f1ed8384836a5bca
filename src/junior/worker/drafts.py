"""The replies that are being written, here or in another process, and the notes that carry them between the two."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from junior.contract import DraftNote, TextDelta, TextReset
from junior.store.db import ids

_NOTE_CHARACTERS = 1000
"""JSON spends up to six bytes on a character, and a note has 8,000."""


@dataclass(frozen=True)
class LiveEvent:
    """An event that is never stored, with its draft's `since`."""

    event: TextDelta | TextReset
    since: int


@dataclass
class Draft:
    """One try at one reply."""

    conversation_id: str
    turn_id: str
    since: int
    """The `seq` of the last event before this draft. A reply that is stored after that event replaces the draft."""
    draft_id: str = field(default_factory=lambda: ids.new("d"))
    text: str = ""

    def append(self, text: str) -> LiveEvent:
        self.text += text
        return LiveEvent(TextDelta(type="text.delta", turn_id=self.turn_id, text=text), self.since)

    def reset_event(self) -> LiveEvent:
        return LiveEvent(TextReset(type="text.reset", turn_id=self.turn_id), self.since)

    def start_over(self, since: int) -> None:
        self.since, self.draft_id, self.text = since, ids.new("d"), ""


def notes(draft: Draft, start: int, *, again: bool = False) -> Iterator[DraftNote]:
    """Split a draft's text from `start` on into notes. An empty draft makes one, which ends the previous draft."""
    for offset in range(start, len(draft.text) or 1, _NOTE_CHARACTERS):
        yield DraftNote(
            type="draft",
            conversation_id=draft.conversation_id,
            turn_id=draft.turn_id,
            draft_id=draft.draft_id,
            since=draft.since,
            offset=offset,
            text=draft.text[offset : offset + _NOTE_CHARACTERS],
            again=again,
        )


def apply_note(copies: dict[str, Draft], note: DraftNote) -> list[LiveEvent]:
    """Add a note to the copy of its draft. After a lost note, the copy stands still until the text is sent again."""
    events = []
    draft = copies.get(note.conversation_id)
    if draft is None or draft.draft_id != note.draft_id:
        if draft and draft.text:
            events.append(draft.reset_event())
        draft = copies[note.conversation_id] = Draft(note.conversation_id, note.turn_id, note.since, note.draft_id)
    if note.offset <= len(draft.text) and (text := note.text[len(draft.text) - note.offset :]):
        if note.again and not draft.text:  # a client that comes from another server has seen some of it
            events.append(draft.reset_event())
        events.append(draft.append(text))
    return events
