"""With --up-to, `evaluate` keeps its error rate over 20 looks at a growing file."""

import numpy as np

from property_tests.evaluate_trials import LOOKS, SYSTEMS, first_verdict, right_or_wrong, router_of, statuses
from property_tests.monte_carlo import Rate
from snrfloor.analyses.choosing.priced_systems import PricedSystems
from snrfloor.core.scores import ScoreTable
from snrfloor.studies.evaluate.promises import Performance, reaches

ROWS = 1000


def quick_statuses(trial, *, is_named):
    """What `statuses` gives for the goal keep, without reading and checking the rows at each look."""
    scores = right_or_wrong(np.random.default_rng([1, trial]), ROWS, 0.81)[SYSTEMS].to_numpy()
    for n in range(ROWS // LOOKS, ROWS + 1, ROWS // LOOKS):
        priced = PricedSystems(ScoreTable(systems=tuple(SYSTEMS), scores=scores[:n], arrival=np.arange(n)))
        plan = priced.mixed(np.array([1.0, 0.0]))
        yield reaches(Performance(priced, plan, 0.05, n / ROWS if is_named else None, router_of("keep")).margin)


def errors(trials, *, is_named):
    return Rate.of([any(each != "open" for each in quick_statuses(at, is_named=is_named)) for at in range(trials)])


def test_a_plan_on_its_line_gets_a_verdict_in_at_most_alpha_of_runs():
    assert not errors(700, is_named=True).above(0.05)


def test_plain_looks_at_the_same_files_do_not_keep_that_rate():
    assert errors(200, is_named=False).above(0.05)


def test_evaluate_itself_gives_those_statuses():
    settled = [trial for trial in range(30) if set(quick_statuses(trial, is_named=False)) != {"open"}]
    for up_to in (ROWS, None):
        for trial in settled[:2]:
            assert list(statuses("keep", trial, ROWS, up_to=up_to)) == list(quick_statuses(trial, is_named=bool(up_to)))
    assert len(settled) >= 2


def test_a_plan_that_is_well_off_its_line_gets_the_right_verdict():
    for level, expected in [(0.89, "kept"), (0.72, "broken")]:
        assert {first_verdict("keep", trial, ROWS, up_to=ROWS, level=level) for trial in range(5)} == {expected}
