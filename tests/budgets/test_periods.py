"""Days and months end at midnight in `JUNIOR_TIMEZONE`, whatever its clocks do."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from junior.store.budgets import periods
from junior.text import timezones

INSTANT = timedelta(microseconds=1)
MOMENTS = st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


def at(text):
    return datetime.fromisoformat(text)


@pytest.mark.parametrize("period", periods.ALL)
@given(now=MOMENTS, zone=st.sampled_from(timezones.names()))
@example(now=at("2026-03-07T20:00Z"), zone="America/Havana")  # its clocks skip midnight
@example(now=at("2026-10-31T20:00Z"), zone="America/Havana")  # and here they show it twice
@example(now=at("2026-04-04T20:00Z"), zone="America/Santiago")  # 23:00 comes twice
@example(now=at("2028-02-28T12:00Z"), zone="UTC")
@example(now=at("2026-12-31T09:59Z"), zone="Pacific/Kiritimati")
def test_a_period_lasts_until_the_very_time_that_people_are_told(period, now, zone):
    end = periods.end(period, now, zone).astimezone(UTC)

    assert now < end <= now + timedelta(days=1 if period == "day" else 31, hours=2)
    assert periods.key(period, now, zone) == periods.key(period, end - INSTANT, zone) < periods.key(period, end, zone)


@pytest.mark.parametrize(("midnight", "hours"), [("2026-03-29T00:00+01:00", 23), ("2026-10-25T00:00+02:00", 25)])
def test_a_day_on_which_the_clocks_change_is_one_day(midnight, hours):
    assert periods.end("day", at(midnight), "Europe/Vienna") - at(midnight) == timedelta(hours=hours)
