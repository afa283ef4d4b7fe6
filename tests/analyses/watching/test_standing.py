import numpy as np
import pytest

from snrfloor.analyses.watching.standing import Margins, standing


def after(*runs):
    """Where a promise of 90% stands after runs of (size, share), whose misses are evenly spread."""
    hits = np.concatenate([np.diff(np.floor(np.arange(size + 1) * share + 1e-9)) for size, share in runs])
    places = np.arange(len(hits))
    return standing(Margins(hits - 0.9, -0.9, 0.1, places, places / 20_000, np.ones(len(hits))), 0.05, 0.05)


@pytest.mark.parametrize(
    ("runs", "status", "is_alarm", "since"),
    [
        ([(3000, 0.95)], "kept", False, 0),
        ([(3000, 0.9)], "open", False, 0),
        ([(1000, 0.8)], "broken", True, 0),
        ([(30_000, 0.95), (500, 0.8)], "broken", True, 30_000),
        ([(5000, 0.99), (400, 0.88)], "open", True, 5000),
        ([(5000, 1.0), (5000, 0.93)], "kept", False, 5000),
        ([(5000, 0.95), (1000, 0.7), (2000, 0.95)], "kept", False, 6000),
        ([(1000, 0.7), (3000, 0.95)], "kept", False, 1000),
    ],
)
def test_a_promise_is_judged_since_its_last_change(runs, status, is_alarm, since):
    found = after(*runs)
    assert (found.status, found.is_alarm) == (status, is_alarm)
    assert found.since == pytest.approx(since, abs=30)
    assert found.margin.estimate == pytest.approx(runs[-1][1] - 0.9, abs=0.01)
