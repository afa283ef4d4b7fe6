"""Repeated trials on reader worlds. The property tests run them briefly, and the benchmarks at length."""

from dataclasses import replace

import numpy as np

from property_tests.monte_carlo import Rate
from snrfloor.adapters.readers.tensor import array_tensor
from snrfloor.analyses.readers import nulls, variance
from snrfloor.analyses.readers.arms import arm_difference
from snrfloor.analyses.readers.decisions import DECISIONS, each_rule_gain, rule_gains
from snrfloor.analyses.readers.heterogeneity import heterogeneity
from snrfloor.analyses.readers.splits import draw_halves
from snrfloor.analyses.readers.terms import GEOMETRIES, query_terms
from snrfloor.core.readers import pair_counts
from snrfloor.studies.stability.verdict import TOO_THIN, stability_verdict, status


def tensors(world, trials):
    return ((number, world.draw(0, number)[0].without_rounding()) for number in range(trials))


def of_random_panels(world, trials):
    return (
        (number, replace(world, panel=1 + number).draw(0, number)[0].without_rounding()) for number in range(trials)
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
    return rejected(
        [
            variance.shuffle_tests(values, operator, 39, seed)["reader_query"].p_value
            for values, operator, seed in inputs
        ]
    )


def repeat_rate(world, trials):
    return rejected([variance.repeat_test(tensor.runs) for _, tensor in tensors(replace(world, repeats=2), trials)])


def arm_rate(first, second, trials, geometry="signed"):
    p_values = []
    for seed in range(trials):
        arms = (world.draw(0, 2 * seed + at)[0].utility for at, world in enumerate((first, second)))
        halves = halves_for(first, 100, seed)
        terms = [query_terms(arm, geometry) for arm in arms]
        p_values.append(arm_difference(*terms, halves, halves, "pooled", 19, seed).p_value)
    return rejected(p_values)


def all_gains(world, trials, decision):
    return [rule_gains(tensor.sorted(), decision, 0.05, seed) for seed, tensor in tensors(world, trials)]


def support_rate(world, trials, decision):
    return Rate.of([any(each.gain.positive for each in gains) for gains in all_gains(world, trials, decision)])


def share_coverage(world, trials):
    """How often the intervals of sign conflict, activity asymmetry and the reader x query share cover the truth."""
    population = replace(world, queries=world.queries * trials).draw(0, 0)[0].without_rounding()

    def shares(tensor, seed):
        found = heterogeneity(tensor, None, 0.05, seed, paper=False)
        return found.sign_conflict, found.activity_asymmetry, found.variance["reader_query"]

    conflict, both_move, one_moves = (each.sum() for each in pair_counts(population.utility))
    whole = variance.variance_shares(population.utility, np.ones((1, len(population.queries))))[0]
    truth = (conflict / both_move, one_moves / (one_moves + both_move), whole[variance.TERMS.index("reader_query")])
    hits = []
    for seed, queries in enumerate(np.split(np.arange(len(population.queries)), trials)):
        tensor = array_tensor(population.runs[0][:, queries])
        hits.append([each.ci[0] <= true <= each.ci[1] for each, true in zip(shares(tensor, seed), truth, strict=True)])
    return [Rate.of(column) for column in np.transpose(hits)]


def settling(world, trials, decision, most_queries=20_000):
    """Of the studies that are too thin, how often the advised queries settle it, and the median advice.

    A study whose advice is beyond `most_queries` is given only that many, which can only lower the rate.
    """

    def verdict(tensor, seed):
        return stability_verdict({each: rule_gains(tensor, each, 0.05, seed) for each in DECISIONS}, {}, tensor, 0.05)

    settled = []
    advised = []
    for seed, first in of_random_panels(world, trials):
        more = verdict(first, seed).to_settle.get(decision)
        if more is not None:
            queries = min(world.queries + more.queries, most_queries)
            grown = replace(world, panel=1 + seed, queries=queries).draw(0, seed)[0].without_rounding()
            settled.append(status(each_rule_gain(grown, decision, 0.05, seed), queries) != TOO_THIN)
            advised.append(more.queries)
    return Rate.of(settled), float(np.median(advised))


def feature_rule_rate(world, trials, decision):
    """How often the rule that can be served is supported, over random panels."""
    panels = of_random_panels(world, trials)
    return Rate.of([next(each_rule_gain(tensor, decision, 0.05, seed)).gain.positive for seed, tensor in panels])
