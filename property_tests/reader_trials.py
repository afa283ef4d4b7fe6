"""Repeated trials on reader worlds. The property tests run them briefly, and the benchmarks at length."""

from dataclasses import replace

import numpy as np

from property_tests.monte_carlo import Rate
from snrfloor.analyses.readers import nulls, variance
from snrfloor.analyses.readers.arms import arm_difference
from snrfloor.analyses.readers.decisions import rule_gains
from snrfloor.analyses.readers.splits import draw_halves
from snrfloor.analyses.readers.terms import GEOMETRIES, query_terms
from snrfloor.studies.reader_truth import simulate_readers


def tensors(world, trials):
    return ((number, simulate_readers(world, 0, number)[0].without_rounding()) for number in range(trials))


def of_random_panels(world, trials):
    return (
        (number, simulate_readers(replace(world, panel=1 + number), 0, number)[0].without_rounding())
        for number in range(trials)
    )


def halves_for(world, splits, seed):
    return draw_halves(np.arange(world.queries) % world.strata, splits, seed)


def rejected(p_values):
    """A test that is undefined fails the trial: it is never scored as not significant."""
    assert None not in p_values
    return Rate.of(np.array(p_values) <= 0.05)


def geometry_rates(world, trials, draws=19, splits=100, aggregate="pooled"):
    p_values = {name: [] for name in GEOMETRIES}
    for seed, tensor in tensors(world, trials):
        utility, halves = tensor.utility, halves_for(world, splits, seed)
        for name, own in p_values.items():
            present = ~np.isnan(utility).all(axis=2).T
            own.append(
                nulls.interchangeable(query_terms(utility, name), present, halves, aggregate, draws, seed).p_value
            )
    return {name: rejected(own) for name, own in p_values.items()}


def shuffle_rate(world, trials, *, scores):
    """The score shuffle, or the paper's cell shuffle."""
    inputs = (
        (t.scores[0], t.operator, seed) if scores else (t.utility, None, seed) for seed, t in tensors(world, trials)
    )
    return rejected([variance.shuffle_test(values, operator, 39, seed).p_value for values, operator, seed in inputs])


def repeat_rate(world, trials):
    return rejected([variance.repeat_test(tensor.runs) for _, tensor in tensors(replace(world, repeats=2), trials)])


def arm_rate(first, second, trials, geometry="signed"):
    p_values = []
    for seed in range(trials):
        arms = (simulate_readers(world, 0, 2 * seed + at)[0].utility for at, world in enumerate((first, second)))
        halves = halves_for(first, 100, seed)
        terms = [query_terms(arm, geometry) for arm in arms]
        p_values.append(arm_difference(*terms, halves, halves, "pooled", 19, seed).p_value)
    return rejected(p_values)


def all_gains(world, trials, decision):
    return [rule_gains(tensor.sorted(), decision, 0.05, seed) for seed, tensor in tensors(world, trials)]


def support_rate(world, trials, decision):
    return Rate.of([any(each.gain.positive for each in gains) for gains in all_gains(world, trials, decision)])
