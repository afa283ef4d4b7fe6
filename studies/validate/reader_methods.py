"""The built-in methods for readers, and those of arXiv 2608.17781, as the validator runs them."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...analyses.readers import nulls
from ...analyses.readers.decisions import DECISIONS, rule_gains
from ...analyses.readers.heterogeneity import Resampling
from ...analyses.readers.reliability import Reliability, Spread, split_reliability
from ...analyses.readers.terms import GEOMETRIES, query_terms
from ...analyses.readers.transfer import own_set_advantage
from ...analyses.readers.variance import repeat_test, shuffle_tests
from ...core.arrays import Bools, Floats
from ..stability.splitting import Splitting
from ..worlds.outputs import as_readers
from ..worlds.readers import ReaderWorld
from .method import Case, Method, Outcome
from .targets import (
    READER_WORLDS,
    SHARES,
    interchangeable,
    no_test,
    of_built_in_world,
    share_counts,
    true_reliability,
    true_share,
)

#: Null draws of each test. Few, since each is run on every case; a level of 5% is still exact.
DRAWS = 39
_SPLITS = 200


def _utility(case: Case) -> Floats:
    """Return the case's utilities (readers, queries, documents), without rounding noise."""
    utility: Floats = case.data.without_rounding().utility
    return utility


def _halves(case: Case) -> tuple[Bools, Bools]:
    """Return all the splits (queries, splits), and the first few, which null draws are compared on."""
    splitting = Splitting(n_splits=_SPLITS, seed=case.seed)
    return splitting.halves(len(case.data.readers), len(case.data.queries), case.data.strata)


def _split_half(case: Case, geometry: str) -> Reliability:
    halves, _ = _halves(case)
    return split_reliability(query_terms(_utility(case), geometry), halves, "pooled", None)


def _reliability_test(geometry: str, case: Case) -> Outcome:
    utility = _utility(case)
    _, halves = _halves(case)
    present = np.sum(~np.isnan(utility), axis=2).T > 0
    terms = query_terms(utility, geometry)
    test = nulls.interchangeable(terms, present, halves, "pooled", case.draws(DRAWS), case.seed)
    return {"estimate": test.observed, "p_value": test.p_value, **true_reliability(geometry, case)}


def _split_range(case: Case) -> Outcome:
    return {"ci": _split_half(case, "signed").split_range, **true_reliability("signed", case)}


def _decision(*, rejects: bool) -> Outcome:
    """Return a rule's yes or no as a p-value, which the validator counts at any alpha."""
    return {"p_value": 0.0 if rejects else 1.0}


def _gap(case: Case) -> Outcome:
    gaps = Spread.of(_split_half(case, "ordinal").splits - _split_half(case, "signed").splits)
    if gaps.split_range is None:
        return {"p_value": None}
    return _decision(rejects=gaps.split_range[0] > 0)


def _share(name: str, case: Case) -> Outcome:
    part, whole = share_counts(_utility(case))[name]
    share = Resampling.of(len(whole), case.alpha, case.seed).ratio(part, whole)
    return {**vars(share), **true_share(name, case)}


def _score_shuffle(case: Case) -> Outcome:
    return {
        "p_value": shuffle_tests(case.data.scores[0], case.data.operator, case.draws(DRAWS), case.seed)[
            "reader_query"
        ].p_value
    }


def _cell_shuffle(case: Case) -> Outcome:
    return {"p_value": shuffle_tests(case.data.utility, None, case.draws(DRAWS), case.seed)["reader_query"].p_value}


def _rule(decision: str, case: Case) -> Outcome:
    gains = rule_gains(case.data.without_rounding(), decision, case.alpha, case.seed)
    return _decision(rejects=any(each.gain.positive for each in gains))


def _stable_world(case: Case) -> Outcome:
    _, halves = _halves(case)
    test = nulls.stable_world(_utility(case), halves, "pooled", "pair", case.draws(DRAWS), case.seed)
    return {"p_value": test.p_value}


def _own_set(case: Case) -> Outcome:
    advantage = own_set_advantage(case.truth.transfer().scores, case.alpha)
    return {"p_value": None if advantage is None else advantage.p_value}


_only_noise = partial(of_built_in_world, "readers", "only_noise")
_signs_last = partial(of_built_in_world, "readers", "signs_last")
_RIGHT_OR_WRONG = READER_WORLDS["interchangeable, right/wrong"]
_GRADED = READER_WORLDS["interchangeable, graded"]
_GRADED_WORLDS = {name: world for name, world in READER_WORLDS.items() if world != _RIGHT_OR_WRONG}
_INTERACTION_WORLDS = {
    "noise alone": _RIGHT_OR_WRONG,
    "reader x query effects": ReaderWorld(interaction=0.9, lean=0.0, activity=0.9, conflict=0.45),
}
_reader_method = partial(
    Method,
    kind="readers",
    reads=as_readers,
    null=interchangeable,
    worlds=_GRADED_WORLDS,
    promises=("coverage", "level"),
    trials=200,
)

READER_METHODS = {
    **{
        f"split-half-{name}": _reader_method(
            about=f"{name} reliability, and its test", measure=partial(_reliability_test, name), target=name
        )
        for name in GEOMETRIES
    },
    **{
        name.replace("_", "-"): _reader_method(
            about="its query-bootstrap interval", measure=partial(_share, name), target=name, null=no_test, trials=400
        )
        for name in SHARES
    },
    "score-shuffle": _reader_method(
        about="the reader x query test from scores",
        measure=_score_shuffle,
        null=_only_noise,
        worlds=_INTERACTION_WORLDS,
    ),
    "repeated-runs": _reader_method(
        about="the reader x query test from two runs",
        measure=lambda case: {"p_value": repeat_test(case.data.runs)},
        null=_only_noise,
        worlds={name: replace(world, repeats=2) for name, world in _INTERACTION_WORLDS.items()},
    ),
    **{
        f"{name}-rule": _reader_method(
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
    "paper-gap": _reader_method(
        about="ordinal above signed reliability on 97.5% of splits",
        measure=_gap,
        worlds={"interchangeable, graded": _GRADED, "ordinal stability 1": ReaderWorld(ordinal_stability=1)},
    ),
    "paper-split-range": _reader_method(
        about="the range of splits, read as an interval", measure=_split_range, target="signed", null=no_test
    ),
    "paper-cell-shuffle": _reader_method(
        about="the reader x query test from utilities",
        measure=_cell_shuffle,
        null=_only_noise,
        worlds=_INTERACTION_WORLDS,
        trials=100,
    ),
    "paper-stable-world": _reader_method(
        about="the stable-world null, read as a test that signs do not last",
        measure=_stable_world,
        null=_signs_last,
        worlds={"signed stability 1": ReaderWorld(signed_stability=1), "interchangeable, graded": _GRADED},
        trials=100,
    ),
    "paper-own-set": _reader_method(
        about="the own-set advantage, read as a test that readers differ",
        measure=_own_set,
        null=_only_noise,
        worlds=_INTERACTION_WORLDS,
        trials=100,
    ),
}
