"""What routing could still gain. A limit for some kinds of pattern is given only if no other kind shows itself."""

import math
from dataclasses import dataclass

from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from ...core.arrays import Floats, Ints
from ..inference.folds import make_folds
from ..policies.base import Policy
from ..policies.candidates import ROWS_PER_CELL
from ..policies.kmeans import cluster
from ..policies.own import OwnModel
from ..policies.views import Views
from .allowance import Allowance, allowance, allowance_of_any_kind, span
from .patterns import indicators, regimes
from .sequential_folds import FoldPolicies, fit_in_sequence

_CLUSTERS = 16
_PROBE_FOLDS = 4
#: The probe is tested at this share of alpha, since it comes on top of the family of policies.
_PROBE_LEVEL = 0.2
_MOST_TRAINING_ROWS = 20_000


@dataclass(frozen=True)
class _Boosted(Policy):
    seed: int

    def fit(self, features: Floats, delta: Floats) -> OwnModel:
        step = math.ceil(len(delta) / _MOST_TRAINING_ROWS)
        learner = HistGradientBoostingRegressor(
            max_iter=24, learning_rate=0.15, max_leaf_nodes=8, max_bins=32, early_stopping=False, random_state=self.seed
        )
        return OwnModel(learner.fit(features[::step], delta[::step]))


def boosted_pattern(views: Views, delta: Floats, groups: Ints | None, alpha: float, seed: int) -> FoldPolicies | None:
    """Return the fits of a boosted model if it finds a pattern in the effects `delta` (n,) on held-out rows."""
    if views.features is None:
        return None
    folds = make_folds(len(delta), groups, count=_PROBE_FOLDS, seed=seed)
    with threadpool_limits(1, "openmp"):  # on a busy machine, its threads would wait on each other for minutes
        fit = fit_in_sequence(_Boosted(seed), views.features.matrix, delta, folds)
    _, p_value = fit.test()
    return fit if p_value <= _PROBE_LEVEL * alpha else None


def gain_allowed(
    views: Views, delta: Floats, groups: Ints | None, budget: float, alpha: float, *, pattern_found: bool
) -> Allowance | None:
    """Return the largest gain over random that the effects (n,) allow, or None if there is nothing to route on.

    Once some learner has found a pattern, its kind is not known, so no kind is ruled out.
    """
    patterns = _patterns(views, len(delta))
    if not patterns:
        return None
    if pattern_found:
        return allowance_of_any_kind(delta, budget)
    return allowance(patterns, delta, groups, budget, alpha)


def _patterns(views: Views, n: int) -> list[tuple[str, Floats]]:
    """Return the name and basis (n, rank) of each kind of pattern that a limit covers."""
    patterns = []
    if views.features is not None:
        patterns.append(("linear in the features", views.features.basis))
        if n >= _CLUSTERS * ROWS_PER_CELL:
            labels = cluster(views.features.matrix, _CLUSTERS)
            patterns.append((f"constant within {_CLUSTERS} clusters", span(indicators(labels))))
    regime_design = regimes(views, seed=0)
    if regime_design is not None:
        patterns.append(("constant within regimes", span(regime_design)))
    return patterns
