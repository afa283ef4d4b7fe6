"""A plan keeps its promise though systems were dropped and the study stopped early, or its table has gaps."""

from dataclasses import replace

import numpy as np
import pytest

import snrfloor
from property_tests.monte_carlo import Rate
from property_tests.race_trials import asked_only, questions_to_dismiss, run_races
from snrfloor import SystemWorld


def test_a_race_that_drops_and_stops_misses_its_promise_in_at_most_5_percent_of_runs():
    races = run_races(SystemWorld(n=600, cost_spread=0.5), {"keep": 0.9, "volume": 2000}, 100)
    assert races.promised.value > 0.9
    assert races.stopped.value > 0.5
    assert races.bill < 0.6
    assert not races.missed.above(0.05)


def test_a_model_that_is_20_points_worse_is_dismissed_in_a_fifth_of_the_questions_and_an_equal_one_is_not():
    assert not Rate.of(questions_to_dismiss(0.2, 20) >= 200).above(0.1)
    assert not Rate.of(questions_to_dismiss(0.0, 10) < 200).above(0.05)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_system_with_gaps_is_estimated_without_bias_and_with_its_true_error(share):
    world, errors = SystemWorld(n=500, systems=3, features=1, cost_spread=0.5), []
    for number in range(200):
        table, truth = world.draw(0, number)
        is_seen = np.random.default_rng(number).random((500, 3)) < [1, share, 1]
        filled = snrfloor.load_scores(asked_only(replace(table, features=table.features.iloc[:, :0]), is_seen))
        values = np.column_stack([filled.scores[:, 1] - truth.scores[1], filled.costs[:, 1] - truth.costs[1]])
        errors.append([values.mean(axis=0), values.std(axis=0) / 500**0.5])
    misses, stated = np.transpose(errors, (1, 0, 2))
    assert (np.abs(misses.mean(axis=0)) < 3.5 * misses.std(axis=0) / 200**0.5).all()
    assert np.sqrt((stated**2).mean(axis=0)) == pytest.approx(misses.std(axis=0), rel=0.18)
