"""Keeps decoded histories between Turns, so that a long Conversation costs no more than a short one."""

from dataclasses import dataclass, field
from datetime import datetime

from cachetools import LRUCache

from junior.agent.history.history import History
from junior.contract import ConversationRecord

MAX_WEIGHT = 24_000_000  # in characters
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


def cache() -> LRUCache[str, CachedHistory]:
    """A drain takes its history out of the cache, so no two ever share one."""
    return LRUCache(MAX_WEIGHT, lambda cached: cached.weight)
