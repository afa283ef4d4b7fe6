"""Repeated trials on logs and on judged scores. The property tests run them briefly, and the benchmarks at length."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import snrfloor
from property_tests.caution_trials import bystanders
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
        result = snrfloor.choose(partial, keep=keep, seed=number)
        if result.router is not None:
            values.append(truth.value(result))
    return Rate.of([each.missed for each in values]), float(np.median([each.saving for each in values]))


@cache
def _bystanders(n):
    return bystanders(np.random.default_rng(0), n)


def _log_of(rng, true, stated=None, users=None):
    """Each request goes to s1 with its `true` chance (n,). Any `users` (n,) are assigned whole."""
    n = len(true)
    ran = (rng.random(n) if users is None else rng.random(n)[users]) < true
    rows = pd.DataFrame({"system": np.where(ran, "s1", "s0"), "score": rng.random(n) < 0.6, **_bystanders(n)})
    rows = rows if users is None else rows.assign(user_id=users)
    return rows if stated is None else rows.assign(propensity=np.where(ran, stated, 1 - stated))


def _stated_rightly(rng, n):
    chance = special.expit(1.2 * rng.normal(size=n)).clip(0.02, 0.98)
    return _log_of(rng, chance, chance.round(3)).assign(prompt_length=(1000 * chance).round())


def _by_length(rng, n, stated=None):
    length = rng.integers(10, 1000, n)
    return _log_of(rng, np.where(length > 500, 0.6, 0.4), stated).assign(prompt_length=length)


def _by_time(rng, n):
    second = rng.permutation(n)
    return _log_of(rng, 0.35 + 0.3 * second / n).assign(ts=1_700_000_000 + second)


def _chance_of_s1(rng, n):
    chance = rng.choice([0.42, 0.58], n)
    return _log_of(rng, chance).assign(propensity=chance)


#: Each is a function from a generator and a size to a log, with five more columns that no option names.
SOUND_LOGS = {
    "A fixed share of 10%": lambda rng, n: _log_of(rng, np.full(n, 0.1)),
    "Users assigned whole, with no `--group`": lambda rng, n: _log_of(rng, np.full(n, 0.5), users=np.arange(n) // 8),
    "Chances from 2% to 98%, stated rightly": _stated_rightly,
}
FAULTY_LOGS = {
    "60% of long prompts and 40% of short ones": _by_length,
    "The same, with a stated chance of 50%": lambda rng, n: _by_length(rng, n, np.full(n, 0.5)),
    "A share that rises from 35% to 65% in time, in shuffled rows": _by_time,
    "One system's chance, 42% or 58%, on every row": _chance_of_s1,
}


def cautioned_logs(make, n, trials):
    """How often such logs get the caution `overlap`."""
    rng = np.random.default_rng(n)
    tables = (snrfloor.load_scores(make(rng, n), logged=True) for _ in range(trials))
    return Rate.of([any(each.code == "overlap" for each in table.notes.cautions) for table in tables])
