"""Logs and judges give honest intervals where a plain analysis does not."""

import pytest

from property_tests import design_trials as trials
from snrfloor import SystemWorld


@pytest.mark.parametrize("name", ["Log, groups of 8", "Judge, 25 labelled groups of 8"])
def test_intervals_cover_and_false_alarms_are_rare_where_the_naive_analysis_fails(name):
    rates = trials.audits(trials.WORLDS[name], 80)
    assert rates.covered.matches(0.95)
    assert not rates.false_routing.above(0.05)
    assert rates.naive_covered.value < 0.5


def test_a_plan_from_a_log_keeps_its_promise():
    world = SystemWorld(n=4000, systems=3, features=2, heterogeneity=0.6, difficulty=0.1, logging=3)
    missed, saving = trials.missed_promises(world, 30)
    assert missed.trials >= 27
    assert not missed.above(0.05)
    assert saving > 0


@pytest.mark.parametrize("name", trials.SOUND_LOGS)
def test_sound_logs_seldom_get_a_caution(name):
    assert not trials.cautioned_logs(trials.SOUND_LOGS[name], 1000, 40).above(0.01)
