from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcc_models.schedule import Timetable

instant = datetime.fromisoformat


def timetable(window_seconds=21600, timezone="America/Chicago", **schedule):
    if "week_of" in schedule:
        schedule["opening_hour"] = 18
    return Timetable.model_validate(
        {"timezone": timezone, "window_seconds": window_seconds, "schedule": schedule}
    )


def openings(table, after, count=20):
    return [window.starts_at for window in islice(table.windows(instant(after)), count)]


def test_a_week_keeps_its_local_evenings_across_daylight_saving():
    assert openings(timetable(week_of="2027-03-11"), "2027-01-01T00:00Z") == [
        instant(f"2027-03-{day}T18:00-0{6 if day < 14 else 5}:00").astimezone(UTC) for day in range(11, 18)
    ]


def test_weeks_may_overlap_and_come_in_any_order():
    assert len(openings(timetable(week_of=["2027-01-14", "2027-01-11"]), "2027-01-01T00:00Z")) == 10


def test_a_skipped_time_opens_right_after_the_jump():
    assert openings(timetable(60, cron="30 2 * * *"), "2027-03-13T12:00-06:00", 2) == [
        instant("2027-03-14T03:00-05:00"),
        instant("2027-03-15T02:30-05:00"),
    ]


@pytest.mark.parametrize(
    "after", ["2027-11-06T12:00-05:00", "2027-11-07T01:15-06:00", "2027-11-07T01:45-06:00"]
)
def test_a_repeated_time_opens_once(after):
    assert openings(timetable(7200, cron="30 1 * * *"), after, 2) == [
        instant("2027-11-07T01:30-05:00"),
        instant("2027-11-08T01:30-06:00"),
    ]


def test_from_and_until_bound_the_openings_by_local_date_or_by_instant():
    days = timetable(**{"cron": "0 18 * * *", "from": "2027-01-11", "until": "2027-01-12"})
    exact = timetable(
        **{"cron": "0 18 * * *", "from": "2027-01-12T00:00:00Z", "until": "2027-01-13T00:00:00Z"}
    )
    both = [instant("2027-01-11T18:00-06:00"), instant("2027-01-12T18:00-06:00")]
    assert openings(days, "2020-01-01T00:00Z") == openings(exact, "2020-01-01T00:00Z") == both
    assert openings(days, "2027-01-12T23:59-06:00") == both[1:]
    assert openings(days, "2027-01-13T00:00-06:00") == []


def test_only_the_first_of_many_windows_passed_over_are_named():
    told = timetable(1, cron="* * * * * *").passed_over(
        instant("2027-01-01T06:00Z"), instant("2028-01-01T06:00Z")
    )
    assert told.endswith("Fri 2027-01-01 00:00:13 CST, all others until Sat 2028-01-01 00:00:00 CST")


timetables = st.builds(
    timetable,
    window_seconds=st.sampled_from([1, 600, 3600, 21600, 200_000]),
    timezone=st.sampled_from(["America/Chicago", "Australia/Lord_Howe", "America/Santiago", "UTC"]),
    cron=st.sampled_from(
        [
            "0 18 * * *",
            "30 2 * * *",
            "15,45 1-3 * * *",
            "0 0 * * *",
            "*/20 * * * *",
            "0 18 8-14 1,4,7,10 *",
            "30 */25 * * * *",
        ]
    ),
)
CLOCK_CHANGES = [
    "2027-03-14T08:00Z",
    "2027-11-07T07:00Z",
    "2027-04-03T15:00Z",
    "2027-10-02T15:30Z",
    "2027-09-05T04:00Z",
]
instants = st.builds(
    lambda change, minutes, micro: instant(change) + timedelta(minutes=minutes, microseconds=micro),
    st.sampled_from(CLOCK_CHANGES),
    st.integers(-200, 200) | st.integers(-3000, 3000),
    st.sampled_from([0, 1, -1]),
)


@given(timetables, instants)
def test_windows_end_after_the_instant_rise_and_never_overlap(table, after):
    windows = list(islice(table.windows(after), 8))
    assert windows[0].ends_at > after
    assert all(0 < (ends - opens).total_seconds() <= table.window_seconds for opens, ends in windows)
    assert all(first.ends_at <= second.starts_at for first, second in pairwise(windows))


@given(timetables, instants)
def test_the_windows_are_the_same_from_wherever_they_are_looked_for(table, after):
    from_long_before = (
        window for window in table.windows(after - timedelta(days=3)) if window.ends_at > after
    )
    expected = list(islice(from_long_before, 4))
    assert table.window_after(after) == expected[0]
    assert [table.window_after(window.ends_at) for window in expected[:-1]] == expected[1:]
