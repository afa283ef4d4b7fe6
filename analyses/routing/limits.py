"""What routing could still gain. A limit for some kinds of pattern is given only if no other kind shows itself."""

from ...core.arrays import Floats, Ints
from ..inference.folds import make_folds
from ..policies.candidates import ROWS_PER_CELL
from ..policies.kmeans import cluster
from ..policies.views import Views
from .allowance import Allowance, allowance, allowance_of_any_kind, span
from .boosting import Boosting
from .patterns import indicators, regimes
from .sequential_folds import FoldPolicies, fit_in_sequence

_CLUSTERS = 16
_PROBE_FOLDS = 4
#: The probe is tested at this share of alpha, since it comes on top of the family of policies.
_PROBE_LEVEL = 0.2


def boosted_pattern(views: Views, delta: Floats, groups: Ints | None, alpha: float, seed: int) -> FoldPolicies | None:
    """Return the fits of a boosted model if it finds a pattern in the effects `delta` (n,) on held-out rows."""
    if views.features is None:
        return None
    folds = make_folds(len(delta), groups, count=_PROBE_FOLDS, seed=seed)
    fit = fit_in_sequence(Boosting(), views.features.matrix, delta, folds)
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
