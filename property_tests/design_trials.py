"""Repeated trials on logs and on judged scores. The property tests run them briefly, and the benchmarks at length."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import snrfloor
from property_tests.monte_carlo import Rate
from snrfloor import SystemWorld
from snrfloor.analyses.inference.intervals import mean_interval

#: Two equal systems, on requests that differ in difficulty.
ALIKE = SystemWorld(n=1000, systems=2, worst=0.7, best=0.7, difficulty=0.25, features=3)
WORLDS = {
    "Log": replace(ALIKE, logging=3),
    "Log, groups of 8": replace(ALIKE, logging=3, group_size=8),
    "Judge, 100 labels": replace(ALIKE, labelled=0.1),
    "Judge, 25 labelled groups of 8": replace(ALIKE, labelled=0.2, group_size=8),
    "Nearly right judge, 30 labels": replace(ALIKE, labelled=0.03, judge_noise=0.01, judge_bias=0.15),
}


class Rates(NamedTuple):
    covered: Rate
    false_verdict: Rate
    false_routing: Rate
    naive_covered: Rate
    cautioned: Rate


def naive_interval(partial):
    """What a plain comparison of the log's means, or of the judge's scores, would say."""
    groups = partial.table.group_codes()
    if not partial.is_log:
        return mean_interval(partial.table.effects[:, 0], groups, 0.05).ci
    means = np.nanmean(partial.seen, axis=0)
    influence = np.nan_to_num(partial.seen - means) / partial.is_seen.mean(axis=0) + means
    return mean_interval(influence[:, 1] - influence[:, 0], groups, 0.05).ci


def audits(world, trials):
    """The systems are alike, so any difference or pattern that an audit finds is false."""
    found = []
    for number in range(trials):
        partial, _ = world.draw(0, number)
        try:
            result = snrfloor.audit(partial, base="s0", costly="s1", policies="ridge", seed=number)
        except snrfloor.InputError:  # the labels can bound nothing. `trials` of each rate counts the others
            continue
        low, high = result.mean_effect.ci
        naive_low, naive_high = naive_interval(partial)
        is_firm = result.verdict.action != "collect"
        found.append(
            (low <= 0 <= high, is_firm, result.routing.detected, naive_low <= 0 <= naive_high, bool(result.cautions))
        )
    return Rates(*map(Rate.of, np.transpose(found)))


def missed_promises(world, trials, keep=0.95):
    """How often the plan from `choose` truly keeps less than it promised, and its median true saving."""
    values = []
    for number in range(trials):
        partial, truth = world.draw(0, number)
        router = snrfloor.choose(partial, keep=keep, seed=number).router
        if router is not None:
            values.append(truth.value(router))
    return Rate.of([each.kept < keep for each in values]), float(np.median([each.saving for each in values]))
