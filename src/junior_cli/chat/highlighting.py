"""Colours code in the terminal, within a limit on processor time.

Pygments' lexers are regular expressions, and some take minutes over a short text that is not their language. That work
cannot be counted, and only a signal can interrupt it.
"""

import contextlib
import functools
import signal
import threading
import time
from collections.abc import Iterator

from pygments import lexers
from pygments.lexer import Lexer
from pygments.token import _TokenType

_SECONDS_PER_MESSAGE = 1.0
_TICK_SECONDS = 0.05


class Highlighter:
    """Colours the code of one Message. When its time is spent, the remaining code has no colour."""

    def __init__(self) -> None:
        self._seconds_left = _SECONDS_PER_MESSAGE

    def lexer(self, code: str, language: str) -> Lexer | str:
        """A lexer for Rich that has already read `code`, or the name of the lexer for plain text."""
        takes_signals = threading.current_thread() is threading.main_thread()
        if not takes_signals or self._seconds_left <= 0 or language.lower() not in _languages():
            return "text"
        started = time.thread_time()
        try:
            lexer = lexers.get_lexer_by_name(language, stripnl=False, ensurenl=True, tabsize=4)
            with _deadline(started + self._seconds_left):
                return _Replay(list(lexer.get_tokens(code)))
        except (TimeoutError, RecursionError):
            return "text"
        finally:
            self._seconds_left -= time.thread_time() - started


class _Replay(Lexer):
    def __init__(self, tokens: list[tuple[_TokenType, str]]) -> None:
        super().__init__()
        self._tokens = tokens

    def get_tokens(self, text: object, unfiltered: bool = False) -> Iterator[tuple[_TokenType, str]]:
        return iter(self._tokens)


@functools.cache
def _languages() -> frozenset[str]:
    """The known language names. Pygments would search the installed packages for each name that it lacks."""
    return frozenset(alias for _, aliases, _, _ in lexers.get_all_lexers() for alias in aliases)


@contextlib.contextmanager
def _deadline(thread_time: float) -> Iterator[None]:
    """Raise TimeoutError once this thread has used that much processor time. The timer counts every thread's."""

    def check(*_: object) -> None:
        if time.thread_time() > thread_time:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise TimeoutError

    previous = signal.signal(signal.SIGVTALRM, check)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
