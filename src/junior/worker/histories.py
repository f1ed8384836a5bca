"""Keeps decoded histories between Turns, so that a long Conversation costs no more than a short one."""

from dataclasses import dataclass, field
from datetime import datetime

from junior.agent.history.history import History
from junior.contract import ConversationRecord

_MAX_CHARACTERS = 24_000_000
_OVERHEAD = 1_500  # what a decoded Step weighs beyond its text


@dataclass(frozen=True)
class CachedHistory:
    """The Steps read so far. They stay valid until the epoch, the purge stamp or the history's revision changes."""

    history: History = field(default_factory=History)
    stamp: tuple[int, datetime | None] | None = None

    def valid_for(self, conversation: ConversationRecord) -> "CachedHistory":
        stamp = (conversation.epoch, conversation.transcript_purged_at)
        is_valid = stamp == self.stamp and self.history.revision == conversation.history_revision
        return self if is_valid else CachedHistory(History(conversation.history_revision), stamp)

    @property
    def last_seq(self) -> int:
        return self.history.steps[-1].seq if self.history.steps else 0

    @property
    def weight(self) -> int:
        return self.history.size + _OVERHEAD * (len(self.history.steps) + 1)


class HistoryCache:
    """A bounded cache. A drain takes its history out, so no two ever share one."""

    def __init__(self) -> None:
        self._entries: dict[str, CachedHistory] = {}
        self._weight = 0

    def take(self, conversation_id: str) -> CachedHistory:
        if conversation_id not in self._entries:
            return CachedHistory()
        self._weight -= self._entries[conversation_id].weight
        return self._entries.pop(conversation_id)

    def keep(self, conversation_id: str, cached: CachedHistory) -> None:
        self.take(conversation_id)
        self._entries[conversation_id] = cached
        self._weight += cached.weight
        while self._weight > _MAX_CHARACTERS:
            self.take(next(iter(self._entries)))
