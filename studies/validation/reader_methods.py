"""The built-in methods for readers, and those of arXiv 2608.17781, as the validator runs them."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...analyses.readers import nulls
from ...analyses.readers.decisions import DECISIONS, rule_gains
from ...analyses.readers.heterogeneity import ratio, resample_counts
from ...analyses.readers.reliability import Reliability, Spread, split_reliability
from ...analyses.readers.terms import GEOMETRIES, query_terms
from ...analyses.readers.transfer import own_set_advantage
from ...analyses.readers.variance import repeat_test, shuffle_test
from ...core.arrays import Bools, Floats
from ...core.readers import pair_counts
from ...sim.readers.world import ReaderWorld
from ..stability.splitting import Splitting
from .method import Case, Method, Outcome
from .targets import READER_WORLDS, TARGETS, interchangeable, no_test, reliability

#: Null draws of each test. Few, since each is run on every case; a level of 5% is still exact.
DRAWS = 39
_SPLITS = 200


def _prepared(case: Case) -> tuple[Floats, Bools, Bools]:
    splitting, world = Splitting(n_splits=_SPLITS, seed=case.seed), case.world
    return case.data.without_rounding().utility, *splitting.halves(world.readers, world.queries, case.data.strata)


def _split(case: Case, geometry: str, aggregate: str = "pooled") -> Reliability:
    utility, halves, _ = _prepared(case)
    return split_reliability(query_terms(utility, geometry), halves, aggregate, None)


def _geometry(geometry: str, case: Case) -> Outcome:
    utility, _, few = _prepared(case)
    terms, present = query_terms(utility, geometry), np.sum(~np.isnan(utility), axis=2).T > 0
    test = nulls.interchangeable(terms, present, few, "pooled", case.draws(DRAWS), case.seed)
    return {"estimate": test.observed, "p_value": test.p_value, **reliability(geometry, case)}


def _split_range(case: Case) -> Outcome:
    return {"ci": _split(case, "signed").split_range, **reliability("signed", case)}


def _gap(case: Case) -> Outcome:
    found = Spread.of(_split(case, "ordinal").splits - _split(case, "signed").splits).split_range
    return {"p_value": None if found is None else float(found[0] <= 0)}


def _share(name: str, case: Case) -> Outcome:
    conflict, both, one = pair_counts(case.data.without_rounding().utility)
    parts = (conflict, both) if name == "sign_conflict" else (one, one + both)
    return vars(ratio(*parts, resample_counts(len(both), case.seed), case.alpha)) | dict(TARGETS[name].truth(case))


def _shuffle(case: Case, *, scores: bool) -> Outcome:
    values, operator = (case.data.scores[0], case.data.operator) if scores else (case.data.utility, None)
    return {"p_value": shuffle_test(values, operator, case.draws(DRAWS), case.seed).p_value}


def _rule(decision: str, case: Case) -> Outcome:
    gains = rule_gains(case.data.without_rounding(), decision, case.alpha, case.seed)
    return {"p_value": float(not any(each.gain.positive for each in gains))}


def _stable_world(case: Case) -> Outcome:
    utility, _, few = _prepared(case)
    return {"p_value": nulls.stable_world(utility, few, "pooled", "pair", case.draws(DRAWS), case.seed).p_value}


def _own_set(case: Case) -> Outcome:
    found = own_set_advantage(case.truth.transfer().scores, case.alpha)
    return {"p_value": found and found.p_value}


def _only_noise(case: Case) -> bool:
    """Whether readers' true effects are the same on every query."""
    world = case.world
    return interchangeable(case) and world.overlap == 1 and bool(world.leans().min() > 5) and not world.interaction


def _signs_last(case: Case) -> bool:
    return bool(case.world.stability("signed_stability").min() == 1)


_ALIKE, _GRADED = READER_WORLDS["interchangeable, right/wrong"], READER_WORLDS["interchangeable, graded"]
_TWO = {name: world for name, world in READER_WORLDS.items() if world != _ALIKE}
_INTERACTION = {
    "noise alone": _ALIKE,
    "reader x query effects": ReaderWorld(interaction=0.9, lean=0.0, activity=0.9, conflict=0.45),
}
_about = partial(
    Method, kind=ReaderWorld, null=interchangeable, worlds=_TWO, promises=("coverage", "level"), trials=200
)

READER_METHODS = {
    **{
        f"split-half-{name}": _about(about=f"{name} reliability, and its test", measure=partial(_geometry, name))
        for name in GEOMETRIES
    },
    **{
        name.replace("_", "-"): _about(
            about="its query-bootstrap interval", measure=partial(_share, name), null=no_test, trials=400
        )
        for name in ("sign_conflict", "activity_asymmetry")
    },
    "score-shuffle": _about(
        about="the reader x query test from scores",
        measure=partial(_shuffle, scores=True),
        null=_only_noise,
        worlds=_INTERACTION,
    ),
    "repeated-runs": _about(
        about="the reader x query test from two runs",
        measure=lambda case: {"p_value": repeat_test(case.data.runs)},
        null=_only_noise,
        worlds={name: replace(world, repeats=2) for name, world in _INTERACTION.items()},
    ),
    **{
        f"{name}-rule": _about(
            about=f"whether reader-specific {name} is called supported",
            measure=partial(_rule, name),
            worlds={
                "interchangeable, graded": _GRADED,
                "lasting differences": ReaderWorld(ordinal_stability=0.8, signed_stability=0.8, lean=0),
            },
            trials=100,
        )
        for name in DECISIONS
    },
    "paper-gap": _about(
        about="ordinal above signed reliability on 97.5% of splits",
        measure=_gap,
        worlds={"interchangeable, graded": _GRADED, "ordinal stability 1": ReaderWorld(ordinal_stability=1)},
    ),
    "paper-split-range": _about(about="the range of splits, read as an interval", measure=_split_range, null=no_test),
    "paper-cell-shuffle": _about(
        about="the reader x query test from utilities",
        measure=partial(_shuffle, scores=False),
        null=_only_noise,
        worlds=_INTERACTION,
        trials=100,
    ),
    "paper-stable-world": _about(
        about="the stable-world null, read as a test that signs do not last",
        measure=_stable_world,
        null=_signs_last,
        worlds={"signed stability 1": ReaderWorld(signed_stability=1), "interchangeable, graded": _GRADED},
        trials=100,
    ),
    "paper-own-set": _about(
        about="the own-set advantage, read as a test that readers differ",
        measure=_own_set,
        null=_only_noise,
        worlds=_INTERACTION,
        trials=100,
    ),
}
