"""The watch's two targets, at a small size. benchmarks/watch.py measures them at length."""

import pytest

from property_tests.monte_carlo import Rate
from property_tests.watch_trials import delay, false_alarm


@pytest.mark.parametrize("kind", ["scores", "agreement"])
def test_a_plan_on_its_line_that_is_checked_daily_for_a_year_seldom_raises_an_alarm(kind):
    assert not Rate.of([false_alarm(kind, kind, seed, on_line=True, per_day=10) for seed in range(60)]).above(0.05)


@pytest.mark.parametrize("kind", ["scores", "agreement"])
def test_a_fall_of_ten_points_is_found_within_500_shadowed_requests(kind):
    assert not Rate.of([delay(kind, kind, seed, good=3000, every=250) is not None for seed in range(50)]).below(0.9)
