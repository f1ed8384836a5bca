"""Lays out bar and line charts. Horizontal positions are percentages, so a chart fits any width."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

HEIGHT = 150

_MAX_DATE_LABELS = 5


@dataclass(frozen=True)
class Mark:
    """One series on one day: a piece of a bar, or a point."""

    series: str
    y: float
    height: float = 0
    previous: tuple[float, float] | None = None
    """The series' point on the day before, if it has one."""


@dataclass(frozen=True)
class Column:
    day: str
    x: float
    is_labelled: bool
    tooltip: list[tuple[str, str]]
    """Each series that has a value, with that value in words."""
    marks: list[Mark]


@dataclass(frozen=True)
class Chart:
    width: float
    """The width of one column, as a percentage."""
    ticks: list[tuple[float, str]]
    columns: list[Column]

    @property
    def is_empty(self) -> bool:
        return not any(column.marks for column in self.columns)


Values = Mapping[str, Mapping[str, float | None]]
"""By day, then by series."""


def bars(values: Values, format_value: Callable[[float], str], min_step: float = 1) -> Chart:
    """Lay out a stacked bar for each day."""
    present = {day: {series: value for series, value in each.items() if value} for day, each in values.items()}
    top = _top(max(sum(each.values()) for each in present.values()), min_step)
    marks: dict[str, list[Mark]] = {day: [] for day in present}
    for day, each in present.items():
        y = float(HEIGHT)
        for series, value in each.items():
            height = value / top * HEIGHT
            y -= height
            marks[day].append(Mark(series, round(y, 2), round(height, 2)))
    return _chart(present, marks, top, format_value)


def lines(values: Values, format_value: Callable[[float], str], min_step: float) -> Chart:
    """Lay out a line for each series. A day without a value breaks the line."""
    present = {day: {name: value for name, value in each.items() if value is not None} for day, each in values.items()}
    top = _top(max(max(each.values(), default=0) for each in present.values()), min_step)
    marks: dict[str, list[Mark]] = {}
    before: dict[str, tuple[float, float]] = {}
    for index, (day, each) in enumerate(present.items()):
        heights = {series: round(HEIGHT * (1 - value / top), 2) for series, value in each.items()}
        marks[day] = [Mark(series, y, previous=before.get(series)) for series, y in heights.items()]
        before = {series: (_middle(index, len(present)), y) for series, y in heights.items()}
    return _chart(present, marks, top, format_value)


def _top(highest: float, min_step: float) -> float:
    """The top of the axis. It is twice a round number, so that the middle tick is round too."""
    half = max(highest / 2, min_step)
    unit: float = 10 ** math.floor(math.log10(half))
    return 2 * next(times * unit for times in (1, 2, 3, 4, 5, 6, 8, 10, 20) if times * unit >= half)


def _middle(index: int, count: int) -> float:
    return round(100 * (index + 0.5) / count, 3)


def _chart(
    present: Mapping[str, Mapping[str, float]],
    marks: Mapping[str, list[Mark]],
    top: float,
    format_value: Callable[[float], str],
) -> Chart:
    every = math.ceil(len(present) / _MAX_DATE_LABELS)
    return Chart(
        width=round(100 / len(present), 3),
        ticks=[(HEIGHT * (1 - share), format_value(top * share) if share else "0") for share in (0, 0.5, 1)],
        columns=[
            Column(
                day=f"{date.fromisoformat(day):%-d %b}",
                x=_middle(index, len(present)),
                is_labelled=index % every == (every - 1) // 2,
                tooltip=[(series, format_value(value)) for series, value in each.items()],
                marks=marks[day],
            )
            for index, (day, each) in enumerate(present.items())
        ],
    )
