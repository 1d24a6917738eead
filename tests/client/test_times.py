"""One time, as people and their programs spell it."""

from datetime import UTC, datetime

import pytest

import logkiln
from logkiln_core.times import to_seconds

DAY, NOON = (datetime(2026, 3, 1, hour, tzinfo=UTC).timestamp() for hour in (0, 12))


@pytest.mark.parametrize("text", ["2026-03-01", " 2026-3-1 ", "2026/03/01", "20260301", "1 Mar 2026", "01-MAR-2026"])
def test_a_day(text):
    assert to_seconds(text) == DAY


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01t12:00z",
        "2026-03-01 12:00:00.25 UTC",
        "2026.03.01 12:00",
        "2026-03-01 13:00:00 +0100",
        "2026-03-01 13:00 GMT+1",
        "20260301120000",
        "202603011200",
        "March 1, 2026 12:00 PM",
        "Sun, 01 Mar 2026 07:00:00 -0500",
        "Sun, 01 Mar 2026 12:00:00 GMT",
        "Sun Mar  1 12:00:00 UTC 2026",
        "Sun Mar 01 2026 13:00:00 GMT+0100 (CET)",
        "@1772366400",
        "1772366400.5",
        "1772366400123",
        "1772366400123456789",
    ],
)
def test_a_moment(text):
    assert to_seconds(text) == NOON


def test_milliseconds_that_begin_like_a_date():
    assert to_seconds("1701011200000") == 1_701_011_200


@pytest.mark.parametrize("text", ["14/03/2026", "3/14/2026", "14.03.2026"])
def test_a_day_past_the_twelfth_settles_the_order(text):
    assert to_seconds(text) == DAY + 13 * 86_400


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("03/01/2026", "'03/01/2026' could be 2026-01-03 or 2026-03-01"),
        ("01.03.2026 12:30", "could be 2026-01-03 or 2026-03-01"),
        ("1-Mar-26", "could be 2001-03-26 or 2026-03-01"),
        ("2026-03-01 12:00 CST", "CST: give an offset"),
        *((text, "not a time: try") for text in ["", "12", "2026-03", "1 Mar", "2026/13/01", "3h30m", "46082"]),
        (1772366400000, "seconds since 1970"),
        (float("nan"), "seconds since 1970"),
    ],
)
def test_nothing_is_guessed(when, words):
    with pytest.raises(logkiln.InvalidError, match=words):
        to_seconds(when)
