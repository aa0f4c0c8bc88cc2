"""The model-labelled examples in moments.jsonl."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from triggers.timetable import Unreadable, read_moment, split_followup

CASES = [json.loads(line) for line in Path(__file__).with_name("moments.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", [case for case in CASES if "at" in case], ids=lambda case: case["text"])
def test_it_finds_the_instant(case):
    moment = read_moment(case["text"], case["tz"], datetime.fromisoformat(case["now"]))
    assert moment.at == datetime.fromisoformat(case["at"])
    assert moment.zone.key in moment.words


@pytest.mark.parametrize("case", [case for case in CASES if "refuse" in case], ids=lambda case: case["text"])
def test_it_refuses_with_the_cause(case):
    with pytest.raises(Unreadable) as refusal:
        read_moment(case["text"], case["tz"], datetime.fromisoformat(case["now"]))
    assert case["refuse"] in str(refusal.value).lower()


@pytest.mark.parametrize(
    "form", ["{}: check the deploy", "{} to check the deploy", "{} check the deploy", "check the deploy {}"]
)
def test_each_is_split_off_whole(form):
    for case in CASES:
        if case.get("refuse") != "understand":
            when = case["text"].removesuffix(".")
            now = datetime.fromisoformat(case["now"])
            assert split_followup(form.format(when), case["tz"], now) == (when, "check the deploy")
