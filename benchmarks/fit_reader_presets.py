"""Fits the reader presets to arXiv 2608.17781, and prints their TOML.

Run: python -m benchmarks.fit_reader_presets leave-one-out|leave-one-out-ranked|ramdocs|ramdocs-choice|raguard
"""

import sys
from dataclasses import asdict, replace

import numpy as np
from scipy import optimize

from snrfloor import EvidenceType, ReaderWorld
from snrfloor.analyses.readers.transfer import preference_sets
from snrfloor.analyses.readers.variance import TERMS, variance_shares
from snrfloor.core.readers import pair_counts
from snrfloor.studies.worlds.readers import half_correlations

TYPES = {"supporting": 2, "misleading": 1, "noise": 1}
NONZERO_RATES = np.array([0.134, 0.210, 0.250, 0.328, 0.301, 0.148, 0.230, 0.340, 0.366])

# "both move" is the published count of shared nonzero cells, over all of that type's pair cells.
PUBLISHED = {
    "leave-one-out": {
        "ordinal": 0.599,
        "signed": 0.138,
        "activity": 0.650,
        "sign conflict": 0.333,
        "activity asymmetry": 0.723,
        "nonzero rate": round(NONZERO_RATES.mean(), 3),
        "reader x query": 0.298,
    },
    "ramdocs": {"ordinal": 0.833, "signed": 0.345}
    | {"signed, supporting": 0.330, "signed, misleading": 0.104, "signed, noise": 0.093}
    | {"both move, supporting": 0.626, "both move, misleading": 0.220, "both move, noise": 0.162},
    "ramdocs-choice": {"ordinal": 0.748, "signed": 0.479}
    | {"signed, supporting": 0.257, "signed, misleading": 0.594, "signed, noise": 0.048},
    "raguard": {"ordinal": 0.685, "signed": 0.748}
    | {"signed, supporting": 0.658, "signed, misleading": 0.713, "signed, noise": 0.377}
    | {"both move, supporting": 0.101, "both move, misleading": 0.135, "both move, noise": 0.071},
}
PUBLISHED["leave-one-out-ranked"] = PUBLISHED["leave-one-out"] | {
    "variance, query": 0.060,
    "variance, position": 0.023,
    "variance, query_position": 0.237,
    "identical sets": 0.477,
}
# The headline figures count double, and small shares more.
WEIGHTS = {"ordinal": 2, "signed": 2, "variance, query": 3, "variance, position": 6}
DESIGNS = {
    "leave-one-out": {"readers": 9, "queries": 100, "documents": 8, "operator": "loo", "strata": 2},
    "ramdocs": {"readers": 13, "queries": 149, "operator": "single"},
    "ramdocs-choice": {"readers": 13, "queries": 149, "operator": "single", "scores": "binary"},
    "raguard": {"readers": 13, "queries": 212, "operator": "single", "scores": "binary", "strata": 2},
}
DESIGNS["leave-one-out-ranked"] = DESIGNS["leave-one-out"] | {"position_share": 0.0}
# Each fitted setting's start and bounds.
COMMON = {"ordinal_stability": (0.6, 0, 1), "signed_stability": (0.4, 0, 1), "overlap": (0.4, 0, 1)}
COMMON |= {"interaction": (0.4, 0, 1), "decoding_noise": (0.05, 0, 0.4)}
UNTYPED = {"activity": (0.3, 0.02, 0.7), "spread": (0.6, 0, 1), "lean": (0.7, 0, 2)}
RANKED = UNTYPED | {"late activity": (0.5, 0, 1)}
TYPED = {"skill_spread": (0.2, 0, 1), "supporting activity": (0.8, 0, 1), "supporting lean": (1, 0, 3)}
TYPED |= {"misleading lean": (-1, -3, 1)}
TYPED |= {"misleading activity": (0.6, 0, 1), "noise activity": (0.4, 0, 1), "supporting stability": (0.5, 0, 1)}


def measure(name, utility, queries, aggregate="pooled"):
    """One published figure, from many data sets' worth of queries."""
    what, _, kind = name.partition(", ")
    if what == "variance":
        return variance_shares(utility, np.ones((1, utility.shape[1])))[0, TERMS.index(kind)]
    if what == "identical sets":
        sets = preference_sets(utility, utility.shape[2] // 2)
        one, other = np.triu_indices(len(sets), 1)
        return (sets[one] == sets[other]).all(axis=-1).mean()
    if kind:
        utility = utility[..., np.repeat(list(TYPES), list(TYPES.values())) == kind]
    if what in ("ordinal", "signed", "activity"):
        correlations = half_correlations(utility, queries // 2, what, aggregate)
        return np.nan if np.isnan(correlations).all() else np.nanmean(correlations)
    if what == "reader x query":
        return measure("variance, reader_query", utility, queries)
    conflict, both, one = (count.sum() for count in pair_counts(utility))
    return {
        "sign conflict": conflict / both,
        "activity asymmetry": one / (one + both),
        "nonzero rate": np.mean(utility != 0),
        "both move": both / (utility.size * (len(utility) - 1) / 2),
    }[what]


def build(preset, values):
    settings = DESIGNS[preset] | {name: values[name] for name in COMMON}
    if "spread" in values:
        rates = values["activity"] * (1 + values["spread"] * (NONZERO_RATES / NONZERO_RATES.mean() - 1))
        if "late activity" in values:
            early = EvidenceType("early", 4, lean=values["lean"])
            settings["evidence"] = [early, replace(early, name="late", activity=values["late activity"])]
        return ReaderWorld(**settings, lean=values["lean"], activity=tuple(np.minimum(rates, 1).round(3)))
    own = {"supporting": {"lean": values["supporting lean"], "signed_stability": values["supporting stability"]}}
    own["misleading"] = {"lean": values["misleading lean"]}
    kinds = [EvidenceType(k, count, activity=values[f"{k} activity"], **own.get(k, {})) for k, count in TYPES.items()]
    return ReaderWorld(**settings, skill_spread=values["skill_spread"], activity=1.0, evidence=kinds)


def fit(preset):
    free = COMMON | {"leave-one-out": UNTYPED, "leave-one-out-ranked": RANKED}.get(preset, TYPED)
    start, low, high = np.array(list(free.values()), dtype=float).T

    def world_at(point):
        return build(preset, dict(zip(free, (low + point * (high - low)).round(3).tolist(), strict=True)))

    def misses(point):
        world = world_at(point)
        utility = world.fresh_utility(80 * world.queries, "fitting")
        return np.nan_to_num(
            [
                (measure(name, utility, world.queries) - want) * WEIGHTS.get(name, 1)
                for name, want in PUBLISHED[preset].items()
            ],
            nan=1,
        )

    def slopes(point):  # wide steps, because a simulated figure is a staircase at a small scale
        here, steps = misses(point), np.diag(np.where(point < 0.5, 0.1, -0.1))
        return np.array([(misses(point + step) - here) / step.sum() for step in steps]).T

    return world_at(optimize.least_squares(misses, (start - low) / (high - low), slopes, (0, 1), max_nfev=14).x)


def toml(world):
    def lines(settings, defaults):
        own = {key: value for key, value in settings.items() if value != defaults[key] and key != "evidence"}
        return [
            f"{key} = {list(value) if isinstance(value, tuple) else value!r}".replace("'", '"')
            for key, value in own.items()
        ]

    text = ["schema_version = 1", "", "[readers]", *lines(asdict(world), asdict(ReaderWorld(readers=2, queries=2)))]
    for kind in world.evidence:
        text += ["", "[[readers.evidence]]", *lines(asdict(kind), asdict(EvidenceType("")))]
    return "\n".join(text)


if __name__ == "__main__":
    print(toml(fit(sys.argv[1])))
