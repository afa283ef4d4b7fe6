"""The promises of `choose`, on a few of the worlds that benchmarks/choice_calibration.py runs at length."""

from dataclasses import replace

import pytest
from scipy import stats

from property_tests.choice_trials import LIMITED, NOTHING_TO_LEARN, SOMETHING_TO_LEARN, limited_trials, run_trials
from property_tests.monte_carlo import SLACK, Rate
from property_tests.promise_trials import GOALS, SETTINGS, by_choose, by_selection, promised_and_missed

TRIALS = 1000


def test_so_many_trials_fail_a_promise_that_is_missed_9_percent_of_the_time():
    most_allowed = TRIALS * (0.05 + SLACK * Rate(0.05, TRIALS).error_at(0.05))
    assert stats.binom.sf(most_allowed, TRIALS, 0.09) > 0.95


@pytest.mark.parametrize(
    ("name", "n", "goal"),
    [
        ("2 near-ties", 200, "keep"),
        ("2, groups of 5", 1000, "quality"),
        ("2, skewed scores and costs", 200, "spend"),
        ("2, learned plans", 300, "keep"),
    ],
)
def test_a_goal_is_missed_in_at_most_5_percent_of_runs(name, n, goal):
    ((promised, missed),) = promised_and_missed(SETTINGS[name].at(n), [goal], TRIALS)
    assert promised.value > 0.4
    assert not missed.above(0.05)


@pytest.mark.parametrize("name", ["5 independent near-ties", "2, groups of 5", "2, skewed scores and costs"])
def test_the_benchmarks_quick_trials_are_those_of_choose(name):
    draws = [SETTINGS[name].at(100).draw(0, number) for number in range(15)]
    quick, whole = ([run(*drawn, goal, 0) for drawn in draws for goal in GOALS] for run in (by_selection, by_choose))
    assert quick == whole
    assert len(set(quick)) > 1


def covers(found):
    return not (found.score_covered.below(0.95) or found.saving_covered.below(0.95))


def test_with_nothing_to_learn_a_fixed_plan_is_chosen():
    found = run_trials(replace(NOTHING_TO_LEARN["5, groups of 8"], n=600), 60)
    assert covers(found)
    assert not found.learned.above(0.05)


def test_with_something_to_learn_it_is_learned():
    found = run_trials(replace(SOMETHING_TO_LEARN["2 systems"], n=1000), 60)
    assert covers(found)
    assert not found.learned.below(0.9)
    assert found.share_of_best > 0.7


def test_a_goal_and_every_segments_floor_hold_together():
    world, options = LIMITED["five segments"]
    promised, missed, saving = limited_trials(world, options, 60)
    assert promised.value > 0.5
    assert not missed.above(0.05)
    assert saving > 0.1
