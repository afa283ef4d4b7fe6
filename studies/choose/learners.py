"""The ways of learning a plan that compete on a table."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...adapters import own_code
from ...analyses.choosing.backward import Search
from ...analyses.choosing.goals import Goal
from ...analyses.choosing.learned import Learner, deals
from ...analyses.choosing.predictions import OwnPredictions, RidgePredictions
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.policies import as_policy
from ...analyses.policies.base import Policy
from ...analyses.policies.candidates import by_name
from ...analyses.policies.views import Reads, View
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.scores import ScoreTable
from ...serving.signals import SIGNALS, length
from .settings import ChooseSettings

_BUILT_IN = "ridge"
#: A system is thin if each of its scores stands for more examples than this: on the frontier, and off it.
_MOST_WEIGHTS = (5.0, 1.25)


def own_policies(settings: ChooseSettings) -> dict[str, Policy]:
    """Return the regressors that are to compete with the built-in one, by name."""
    policies = {}
    for name, given in by_name(() if settings.policies is None else settings.policies).items():
        policy = as_policy(_loaded(given) if own_code.is_reference(given) else given, settings.seed)
        if policy.reads is Reads.SLICES:
            raise InputError(f"The policy {name!r} is for audit. Name its categories with --categorical instead.")
        policies[name] = policy
    return {name: policy for name, policy in policies.items() if policy is not as_policy(_BUILT_IN)}


def _loaded(reference: str) -> Any:
    """Return the regressor that `module:name` is, or that it makes when it is called."""
    found, _ = own_code.load(reference)
    return found() if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")) else found


def readable_signals(table: ScoreTable, settings: ChooseSettings) -> tuple[str, ...]:
    """Return the signals that a plan may read.

    A reply's length is often there only to price it. It counts once some signal other than the confidence is named,
    since a plan that reads only the confidence can be served by `next_system`.
    """
    wants_more = set(table.signals) - {"confidence", length.SIGNAL.name} or settings.names_length
    return tuple(sorted(name for name in table.signals if wants_more or name != length.SIGNAL.name))


def learners(
    priced: PricedSystems,
    goal: Goal,
    features: View | None,
    signals: tuple[str, ...],
    policies: Mapping[str, Policy],
    seed: int,
) -> list[Learner]:
    """Return the learners, from the simplest on. One that pays for checks competes with one that does without."""
    priced = _without_thin(priced, goal)
    dealt = deals(len(priced.table), priced.groups, seed)
    final = () if goal.segments is None else (goal.segments.fallback(priced),)
    free = signals if priced.table.signal_costs is None else tuple(name for name in signals if name in SIGNALS)
    searches = {"": Search(priced, free, False, goal.limits, final)}
    if free != signals:
        searches["paid checks"] = Search(priced, signals, True, goal.limits, final)

    predictions: dict[str, RidgePredictions | None] = {"": None}
    if features is not None:
        predictions = {_BUILT_IN if policies else "": RidgePredictions(priced, features.matrix)}
        predictions |= {name: OwnPredictions(priced, features.matrix, own, dealt[0]) for name, own in policies.items()}

    found = [
        Learner(search, predicting, dealt, seed, " with ".join(filter(None, (name, checks))))
        for (checks, search), (name, predicting) in product(searches.items(), predictions.items())
        if search.signals or predicting is not None
    ]
    if goal.segments is None:
        return found
    return [Learner(Search(priced, (), False, goal.limits), None, dealt, seed, "shares by segment"), *found]


def _without_thin(priced: PricedSystems, goal: Goal) -> PricedSystems:
    """Return the systems to learn from. One with many gaps would add more noise than it can earn."""
    is_thin = priced.weights > np.where(np.isin(range(len(priced.weights)), priced.hull), *_MOST_WEIGHTS)
    is_thin[[priced.best, goal.reference]] = False
    if not is_thin.any():
        return priced
    assert priced.table.costs is not None

    def like_the_others(values: Floats) -> Floats:
        """Their columns follow the others' mean, so that what all systems share is learned as if they were absent."""
        shared = values[:, ~is_thin].mean(axis=1, keepdims=True)
        return np.where(is_thin, shared - shared.mean() + values.mean(axis=0), values)

    costs = np.where(is_thin, priced.mean_costs, priced.costs)
    table = replace(priced.table, scores=like_the_others(priced.table.scores), costs=costs)
    return PricedSystems(table, excluded=tuple(sorted({*priced.excluded, *np.flatnonzero(is_thin).tolist()})))
