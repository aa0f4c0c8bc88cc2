import pytest

from playbooks.connections.accounts import read_allowance


@pytest.mark.parametrize("tokens", ["1500000", "1,500,000", "1_500_000", "1500k", "1.5M", "1.50 m"])
@pytest.mark.parametrize("window", ["5h", "6h from 02:00", "7d from 02:00"])
def test_an_allowance_reads_back_as_itself(tokens, window):
    allowance = read_allowance(f"{tokens}/{window}")
    assert allowance.tokens == 1_500_000 and read_allowance(str(allowance)) == allowance


@pytest.mark.parametrize(
    "text", ["1,5M/5h", "500.000/1d", "1.500M/1d", "1,500k/1d", "15,00/1d", "2M/5h from 02:00", "2M/36h from 02:00"]
)
def test_what_is_ambiguous_or_would_drift_is_refused(text):
    with pytest.raises(ValueError, match="such as 2M/5h"):
        read_allowance(text)
