"""The model-labelled examples in schedules.jsonl."""

import json
from datetime import datetime
from itertools import islice
from pathlib import Path

import pytest

from triggers.timetable import Unreadable, read_schedule

CASES = [json.loads(line) for line in Path(__file__).with_name("schedules.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", [case for case in CASES if "next" in case], ids=lambda case: case["text"])
def test_it_finds_the_next_runs(case):
    now = datetime.fromisoformat(case["now"])
    runs = read_schedule(case["text"], case["tz"]).after(now, now)
    assert list(islice(runs, len(case["next"]))) == [datetime.fromisoformat(run) for run in case["next"]]


@pytest.mark.parametrize("case", [case for case in CASES if "refuse" in case], ids=lambda case: case["text"])
def test_it_refuses_with_the_cause(case):
    with pytest.raises(Unreadable) as refusal:
        read_schedule(case["text"], case["tz"])
    assert case["refuse"] in str(refusal.value).lower()
