"""Signs that new scores or costs do not mean what the fitted ones did, in a way that flatters a router."""

import math
from collections.abc import Iterator

import numpy as np

from ...analyses.checks.new_rows import TwoSamples
from ...core.cautions import Caution
from ...core.errors import listing
from ...core.scores import COSTLY, ScoreTable
from ...core.summary import Values
from ...serving.router import Router
from .promises import FittedScore, Performance

#: A mean is on another scale once it is this many times the fitted one, or for a loss, smaller by this factor.
_RISE = 2
_SHRINKAGE = 3
#: A loss that is always 0 is not believed if this many examples should have had one. Chance does that once in 1,000.
_EXPECTED_LOSSES = 7
#: A score may pass the best fitted one by this share of it, as rounding makes it.
_ROUNDING = 0.01
_ONE_SCALE = "Score these rows as the fitted ones were. If the scores are right, fit the router again."


def other_scale(found: Performance) -> Iterator[Caution]:
    """Yield a caution if the scores are too much better than the fitted ones to be on their scale."""
    table = found.priced.table
    scores = [(found.fitted(at), each.score) for at, each in enumerate(found.priced.systems)]
    if not found.router.profile.mean_scores.size:  # only the plan's own score is known
        scores = [(found.fitted(found.goal.reference), found.plan.score)]
    known = [(then, now) for then, now in scores if then is not None]
    moved = [each for each in known if _lost_its_losses(found, *each)]
    if not moved and (_passes_the_best(found) or all(_is_far_better(found, *each) for each in known)):
        moved = known
    for then, now in moved[:1]:
        old, new = (table.in_users_sign(mean) for mean in (then.mean, table.summary(now).mean))
        low, high = table.seen_range
        yield Caution(
            "scale",
            f"These scores do not seem to be on the scale that the router was fitted on. They run from {low:.3g} to "
            f"{high:.3g}, and a mean that was {old:.3g} is now {new:.3g}. {_ONE_SCALE}",
        )


def _spread(found: Performance, then: FittedScore) -> float:
    return then.error * math.sqrt(found.router.profile.independent_rows)


def _lost_its_losses(found: Performance, then: FittedScore, scores: Values) -> bool:
    """Return whether every loss is 0. By the Cauchy-Schwarz inequality, the old moments bound the share that is not."""
    now = found.priced.table.summary(scores)
    if now.size > 0 or then.most >= 0:
        return False
    return now.units * then.most**2 / (then.most**2 + _spread(found, then) ** 2) > _EXPECTED_LOSSES


def _is_far_better(found: Performance, then: FittedScore, scores: Values) -> bool:
    """Return whether the mean is shown to be far better. A share from 0 to 1 may rise by any amount."""
    table = found.priced.table
    best = max(map(table.in_users_sign, table.seen_range))
    least = found.mean_of(scores).ci[0]
    if best <= 0:  # losses that are all 0 do not show their scale, so their interval says nothing
        return table.summary(scores).size > 0 and least > then.most / _SHRINKAGE
    return best > 1 and least > max(_RISE * abs(then.most), then.mean + _spread(found, then))


def _passes_the_best(found: Performance) -> bool:
    """Return whether over a tenth of some system's scores are better than every fitted one, beyond chance."""
    table, profile = found.priced.table, found.router.profile
    if not profile.best_scores.size:
        return False
    best = profile.best_scores.max()
    if 0.5 <= best < 1:  # such shares may well reach 1
        best = 1.0
    seen = table.scores if table.observed is None else table.observed.seen
    counts = np.sum(~np.isnan(seen), axis=0)
    shares = np.sum(seen > best + _ROUNDING * abs(best), axis=0) / np.maximum(counts, 1)
    return any(TwoSamples(profile, count).rose(0, share / 2) for count, share in zip(counts, shares, strict=True))


def lost_costs(router: Router, table: ScoreTable, cost_unit: str) -> Iterator[Caution]:
    """Yield a caution if the rows say that a system is always free, though it had a cost on the fitted ones."""
    promise, costs = router.promise, router.profile.mean_costs
    if not table.layout.get("cost_col") and (table.layout.get("price") or table.layout.get("prices")):
        return
    free = [name for at, name in enumerate(table.systems) if table.summary(table.alone(at).cost).size == 0]
    if promise is None:
        had_cost = costs[COSTLY] != 0 if costs.size else router.layout.get("worth") or router.layout.get("cost_col")
        free = [table.systems[COSTLY]] if had_cost and cost_unit == "calls" else []
    elif costs.size:
        free = [name for name in free if name in router.systems and costs[router.systems.index(name)] > 0]
    elif not (promise.cost[0] > 0 and set(promise.concerns(router.systems)) <= set(free)):
        free = [name for name in free if name == promise.reference and promise.saving[0] != 0]
    if free:
        yield Caution(
            "cost",
            f"Every call of {listing(free)} costs 0 here, but had a cost on the fitted rows. Give the real costs, or "
            "each system's price with --price. If it is now free, fit the router again.",
        )
