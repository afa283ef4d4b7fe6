"""The promises of `choose`, on a few of the worlds that benchmarks/choice_calibration.py runs at length."""

from dataclasses import replace

from property_tests.choice_trials import NOTHING_TO_LEARN, SOMETHING_TO_LEARN, run_trials


def keeps_its_promises(found):
    return not (found.misses.above(0.05) or found.score_covered.below(0.95) or found.saving_covered.below(0.95))


def test_with_nothing_to_learn_a_fixed_plan_is_chosen_and_holds():
    found = run_trials(replace(NOTHING_TO_LEARN["5, groups of 8"], n=600), 60)
    assert keeps_its_promises(found)
    assert not found.learned.above(0.05)


def test_with_something_to_learn_it_is_learned_and_holds():
    found = run_trials(replace(SOMETHING_TO_LEARN["2 systems"], n=1000), 60)
    assert keeps_its_promises(found)
    assert not found.learned.below(0.9)
    assert found.share_of_best > 0.7
