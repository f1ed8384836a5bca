"""The replies that are being written, here or in another process, and the notes that carry them between the two."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from junior.contract import DraftNote, TextDelta, TextReset
from junior.store.db import ids

_PIECE = 1000
"""Characters. JSON spends up to six bytes on each, and a note has 8,000."""


@dataclass
class Draft:
    """One try at one reply."""

    conversation_id: str
    turn_id: str
    since: int
    """The `seq` of an event that it comes after. A later Message has overtaken it."""
    draft_id: str = field(default_factory=lambda: ids.new("d"))
    text: str = ""

    def start_over(self, since: int) -> None:
        self.since, self.draft_id, self.text = since, ids.new("d"), ""


@dataclass(frozen=True)
class Live:
    """An event that is never stored, with its draft's `since`."""

    event: TextDelta | TextReset
    since: int


def notes(draft: Draft, start: int, *, again: bool = False) -> Iterator[DraftNote]:
    """Its text from `start` on. An empty draft makes one note, which ends the draft before it."""
    for offset in range(start, len(draft.text) or 1, _PIECE):
        yield DraftNote(
            type="draft",
            conversation_id=draft.conversation_id,
            turn_id=draft.turn_id,
            draft_id=draft.draft_id,
            since=draft.since,
            offset=offset,
            text=draft.text[offset : offset + _PIECE],
            again=again,
        )


def hear(heard: dict[str, Draft], note: DraftNote) -> list[Live]:
    """Add a note to the copy of its draft. After a lost note, the copy stands still until the text is said again."""
    news = []
    draft = heard.get(note.conversation_id)
    if draft is None or draft.draft_id != note.draft_id:
        if draft and draft.text:
            news.append(_reset(draft))
        draft = heard[note.conversation_id] = Draft(note.conversation_id, note.turn_id, note.since, note.draft_id)
    if note.offset <= len(draft.text) and (text := note.text[len(draft.text) - note.offset :]):
        if note.again and not draft.text:  # a client that comes from another server has seen some of it
            news.append(_reset(draft))
        draft.text += text
        news.append(Live(TextDelta(type="text.delta", turn_id=draft.turn_id, text=text), draft.since))
    return news


def _reset(draft: Draft) -> Live:
    return Live(TextReset(type="text.reset", turn_id=draft.turn_id), draft.since)
