"""Lays a Turn's spans out on a time axis. A long pause is drawn short, so that it does not flatten the rest."""

import bisect
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from junior.contract import PauseSpan, Span

_PAUSE_SHARE = 0.25
"""The greatest width of a pause, as a share of the time in which something was running."""


@dataclass(frozen=True)
class Bar:
    span: Span
    offset: float
    """Seconds since the first span began."""
    seconds: float
    left: float
    """From 0 to 100, as is `width`."""
    width: float


@dataclass(frozen=True)
class Waterfall:
    bars: list[Bar]
    ticks: list[float]
    """The seconds at the axis's start, middle and end."""
    is_shortened: bool


def lay_out(spans: Sequence[Span], until: datetime) -> Waterfall:
    """Lay the spans out. A span that has not ended reaches to `until`."""
    zero = min(span.started_at for span in spans)
    starts = [(span.started_at - zero).total_seconds() for span in spans]
    ends = [(max(span.ended_at or until, span.started_at) - zero).total_seconds() for span in spans]
    extents = list(zip(spans, starts, ends, strict=True))
    moments = sorted({*starts, *ends})
    lengths = [later - earlier for earlier, later in itertools.pairwise(moments)]
    work = [(start, end) for span, start, end in extents if not isinstance(span, PauseSpan)]
    begun, ended = Counter(start for start, _ in work), Counter(end for _, end in work)
    at_work = list(itertools.accumulate(begun[moment] - ended[moment] for moment in moments[:-1]))
    widest = _PAUSE_SHARE * sum(itertools.compress(lengths, at_work)) or moments[-1]
    drawn = [length if is_busy else min(length, widest) for length, is_busy in zip(lengths, at_work, strict=True)]
    places = [100 * place / (sum(drawn) or 1) for place in itertools.accumulate(drawn, initial=0.0)]
    left = dict(zip(moments, places, strict=True))
    bars = [Bar(span, start, end - start, left[start], left[end] - left[start]) for span, start, end in extents]
    return Waterfall(bars, [0, _moment_at(50, places, moments), moments[-1]], drawn != lengths)


def _moment_at(place: float, places: Sequence[float], moments: Sequence[float]) -> float:
    if (after := bisect.bisect(places, place)) == len(places):
        return moments[-1]
    share = (place - places[after - 1]) / (places[after] - places[after - 1])
    return moments[after - 1] + share * (moments[after] - moments[after - 1])
