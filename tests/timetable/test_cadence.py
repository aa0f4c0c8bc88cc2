from datetime import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triggers.timetable import Cadence, cadence_of, read_schedule

times = st.builds(time, st.integers(0, 23), st.integers(0, 59))
some_days = st.sets(st.integers(0, 6), min_size=1, max_size=6).map(sorted).map(tuple)
cadences = st.one_of(
    st.builds(Cadence, st.just("daily"), at=times),
    st.builds(Cadence, st.just("weekly"), days=some_days, at=times),
    st.builds(Cadence, st.just("monthly"), at=times, month_day=st.sampled_from([-1, *range(1, 29)])),
    st.builds(
        Cadence,
        st.just("interval"),
        minutes=st.sampled_from([15, 30, 45, 60, 90, 120, 300, 720, 1440, 2880]),
        window=st.none() | st.tuples(times, times).filter(lambda ends: 15 <= minutes_apart(*ends) <= 1425),
        days=st.just(()) | some_days,
    ),
)


def minutes_apart(start, end):
    return ((end.hour - start.hour) * 60 + end.minute - start.minute) % 1440


@settings(max_examples=300)
@given(cadences)
def test_a_cadence_survives_being_written_and_read(cadence):
    assert cadence_of(read_schedule(cadence.text, "Europe/Berlin")) == cadence


@pytest.mark.parametrize(
    ("text", "cadence"),
    [
        ("0 9 * * 1-5", Cadence("weekly", days=(0, 1, 2, 3, 4))),
        ("30 17 L * *", Cadence("monthly", at=time(17, 30), month_day=-1)),
        ("*/30 * * * 0", Cadence("interval", 30, days=(6,))),
        ("hourly at :15", Cadence("interval", 60, (time(0, 15), time(23, 15)))),
        (Cadence("weekly", days=tuple(range(7))).text, Cadence("daily")),
    ],
)
def test_other_spellings_fill_the_pickers(text, cadence):
    assert cadence_of(read_schedule(text, "UTC")) == cadence


@pytest.mark.parametrize(
    "text",
    [
        *("daily at 9am and 5pm", "every other monday", "first monday of the month", "on the 1st and 15th"),
        *("every 5 hours at :15", "0 9 31 * *", "0 9 1 1 *", "0 9 1 * 1", "0 */5 * * *", "*/45 9 * * *"),
        # Fixed times, which differ from an hourly interval when the clocks change.
        "0 1-5 * * *",
    ],
)
def test_the_pickers_do_not_approximate(text):
    assert cadence_of(read_schedule(text, "UTC")) is None
