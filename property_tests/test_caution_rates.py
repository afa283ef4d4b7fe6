"""Clean tables seldom get a caution, and each planted fault gets its code."""

import numpy as np
import pytest

import snrfloor
from property_tests import caution_trials as trials
from property_tests import drift_trials
from property_tests.monte_carlo import Rate
from snrfloor import ReaderWorld
from snrfloor.studies.stability.inputs import read_inputs
from snrfloor.studies.stability.settings import StabilitySettings


def test_under_five_percent_of_clean_tables_get_a_caution():
    tables = [table for name in ("gaussian", "binary", "skewed") for table in trials.clean_tables(name, 400, 40)]
    assert not Rate.of([bool(trials.cautions_of(rows, **options)) for rows, options in tables]).above(0.03)


@pytest.mark.parametrize("fault", trials.FAULTS)
def test_a_planted_fault_gets_its_code(fault):
    code, make = trials.FAULTS[fault]
    rows, options = make(np.random.default_rng(0), 1000)
    assert code in [caution.code for caution in trials.cautions_of(rows, **options)]


@pytest.mark.parametrize("script", trials.SCRIPTS)
def test_prompts_that_share_a_template_are_no_repeats(script):
    rng = np.random.default_rng(0)
    rows = trials.right_or_wrong(rng, 600).assign(prompt=trials.templated(rng, 600, script))
    assert trials.cautions_of(rows, text="prompt") == ()


@pytest.mark.parametrize("options", [{}, {"scores": "direct"}, {"signed_stability": 1}, {"operator": "single"}])
def test_clean_readers_get_no_caution_from_the_checks(options):
    tensors = [snrfloor.simulate(ReaderWorld(**options), seed)[0] for seed in range(10)]
    assert [read_inputs(each, StabilitySettings()).first.tensor.notes.cautions for each in tensors] == [[]] * 10


def test_new_rows_from_the_audited_population_seldom_get_a_caution():
    rng = np.random.default_rng(0)
    hits = []
    for population in drift_trials.POPULATIONS.values():
        for _ in range(4):
            router = drift_trials.fitted_router(population(rng, 500), "ridge")
            hits += [bool(drift_trials.drift_of(router, population(rng, size))) for size in (1, 20, 100, 400, 1000)]
    assert not Rate.of(hits).above(0.03)
