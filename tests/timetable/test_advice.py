import pytest

from triggers.timetable import Unreadable, read_schedule


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        *((cron, "in words") for cron in ("*/90 * * * *", "0 */36 * * *", "0 9 */45 * *", "0 9 1 */18 *")),
        ("0 9 * * */8", "in words"),
        ("mondays 9am in <#C000000OPS>", "`to #ops`"),
        ("mondays 9am in <#C000000ENG|eng>", "`to #eng`"),
        ("mondays 9am #eng", "`to #eng`"),
        ("on prometheus", "`on alertmanager`"),
    ],
)
def test_a_refusal_says_what_to_write(text, advice):
    with pytest.raises(Unreadable, match=advice):
        read_schedule(text, "UTC")


@pytest.mark.parametrize(("cron", "same"), [("*/60 * * * *", "0 * * * *"), ("0 */24 * * *", "0 0 * * *")])
def test_a_step_as_large_as_its_field_means_what_it_says(cron, same):
    assert read_schedule(cron, "UTC").rule.slots == read_schedule(same, "UTC").rule.slots
