"""Which systems are still worth asking, and what more examples could save. docs/methods/collect.md has the rules.

This is a race (Maron and Moore, 1993): a system leaves once it is clearly in no best plan.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from scipy import special

from ...core.arrays import Floats
from ...core.summary import Values, summarise
from ..inference.intervals import cautious_interval
from ..inference.worst_case import MeanLimits
from .goals import Goal
from .priced_systems import PricedSystems

#: The chance, at one look, that a system is further from its true value than it is given credit for.
_ERRORS = 3.0
_CLEARLY = float(special.ndtr(-_ERRORS))
_SOMEWHAT = float(special.ndtr(-1.0))
#: A learned plan could seldom afford a system that costs more than this many times the best fixed plan.
_DEAREST_STEP = 10
#: To miss a margin by its largest size costs this many times the largest merit.
_PENALTY = 1e4
#: The systems are taken to differ by at least this share of the range of the scores.
_LEAST_SPREAD = 0.1
_ROUNDING = 1e-9


@dataclass(frozen=True)
class _Solution:
    """The best `shares` (k,), their `merit`, the `prices` (m,) of the margins, and whether they are all met."""

    shares: Floats
    merit: float
    prices: Floats
    value: float
    is_met: bool


def _best_mix(merits: Floats, margins: Floats) -> _Solution:
    """Mix systems of these `merits` (k,) so that their `margins` (k, m) are met, or else missed by least."""
    systems, count = margins.shape
    units = np.maximum(np.abs(margins).max(axis=0), _ROUNDING**2)
    unit = max(float(np.abs(merits).max()), _ROUNDING**2)
    found = scipy.optimize.linprog(
        np.append(-merits / unit, np.full(count, _PENALTY)),
        A_ub=-np.hstack([(margins / units).T, np.eye(count)]),
        b_ub=np.zeros(count),
        A_eq=np.append(np.ones(systems), np.zeros(count))[None, :],
        b_eq=[1],
    )
    shares, misses = np.split(found.x, [systems])
    prices = -found.ineqlin.marginals * unit / units
    return _Solution(shares, float(shares @ merits), prices, -found.fun * unit, bool(misses.max() < _ROUNDING))


@dataclass(frozen=True, eq=False)
class Contest:
    """The systems that are still in, on the examples so far, which all of them have."""

    priced: PricedSystems
    goal: Goal

    def still_in(self, rival_level: float | None) -> list[int]:
        """Return the systems that a plan may yet call or be compared with.

        Unless the reference was named, any may be the best until it is shown to trail at the `rival_level`.
        """
        priced, goal = self.priced, self.goal
        has_limits = bool(goal.limits) or goal.segments is not None
        kept = {goal.reference}
        if rival_level is not None:
            is_compared = has_limits or goal.name in ("keep", "worth")
            kept = set(priced.may_be_best(min(rival_level, _CLEARLY))) if is_compared else set()
        cost = float(self._cautious.shares @ priced.mean_costs[priced.allowed])
        for place, system in enumerate(priced.allowed.tolist()):
            is_on_frontier = not self._is_below(priced.over_best_mix(priced.systems[system]))
            may_be_mixed = (is_on_frontier or has_limits) and self._may_join(place)
            may_be_step = is_on_frontier and priced.mean_costs[system] <= _DEAREST_STEP * cost
            if may_be_mixed or (may_be_step and not self._is_useless(system)):
                kept.add(system)
        return sorted(kept)

    def likely_plan(self) -> Floats:
        """Return the shares (k,) of the best fixed mix, by the estimates."""
        shares = np.zeros(len(self.priced.systems))
        means = np.array([[each.mean for each in own] for own in self._margins])
        shares[self.priced.allowed] = _best_mix(self._merits(0.0), means).shares
        return shares

    def most_gain(self, alpha: float, times_the_rows: float) -> float:
        """Return the dollars a request that more rows could well save, which is infinite while no plan is clear.

        It is the distance from the plan that is clear now to the one that the larger sample would show if every system
        proved somewhat better. A lucky sample moves both ends alike, so to stop by it does not favour luck.
        """
        now = _best_mix(self._merits(0.0), self._limits(_CLEARLY))
        hoped = [
            [
                each.lower(alpha, times_the_rows) + each.upper(_SOMEWHAT if now.is_met else _CLEARLY) - each.mean
                for each in own
            ]
            for own in self._margins
        ]
        later = _best_mix(self._merits(1.0), np.array(hoped))
        if not now.is_met:
            return math.inf if later.is_met else 0.0
        return max(later.merit - now.merit, 0.0) * self.dollars_per_merit if len(hoped) > 1 else 0.0

    @property
    def dollars_per_merit(self) -> float:
        """A budget's merit is a score. It is valued at what the systems charge for one."""
        if self.goal.name != "spend":
            return 1.0
        spread = max(np.ptp(self.priced.mean_scores), _LEAST_SPREAD * self.priced.score_range, _ROUNDING)
        return float(self.priced.mean_costs.max() / spread)

    @cached_property
    def _margins(self) -> list[list[MeanLimits]]:
        """Each allowed system's margins. The reference stands for its rivals."""
        goal = replace(self.goal, rivals=())
        return [goal.margins(self.priced, self.priced.systems[at]) for at in self.priced.allowed]

    def _limits(self, tail: float) -> Floats:
        return np.array([[each.lower(tail) for each in own] for own in self._margins])

    @cached_property
    def _errors(self) -> Floats:
        """(2, allowed) the standard errors of each system's lead over the reference, and of its cost."""
        priced = self.priced
        reference = priced.systems[self.goal.reference].score
        own = [priced.systems[at] for at in priced.allowed]
        leads = [
            cautious_interval(each.score - reference, priced.groups, _CLEARLY, span=priced.score_range) for each in own
        ]
        costs = [cautious_interval(each.cost, priced.groups, _CLEARLY, span=0.0) for each in own]
        return np.array([[each.se for each in leads], [each.se for each in costs]])

    def _merits(self, errors: float) -> Floats:
        """Return (allowed,) each system's merit, if it is better by this many standard errors."""
        scores, costs = (each[self.priced.allowed] for each in (self.priced.mean_scores, self.priced.mean_costs))
        return np.asarray(self.goal.merit(scores + errors * self._errors[0], costs - errors * self._errors[1]))

    @cached_property
    def _cautious(self) -> _Solution:
        return _best_mix(self._merits(-1.0), self._limits(_SOMEWHAT))

    def _may_join(self, place: int) -> bool:
        """Return whether a system would improve the best fixed mix, if it were clearly better and the others worse."""
        mix = self._cautious
        margins = [each.upper(_CLEARLY) for each in self._margins[place]]
        return bool(mix.shares[place] > 0 or self._merits(_ERRORS)[place] + mix.prices @ margins > mix.value)

    def _is_useless(self, system: int) -> bool:
        """Return whether a dearer system clearly gives more score for a dollar, so that this is a poor first step."""
        priced = self.priced
        lowest = priced.possible_scores.low
        dearer = [at for at in priced.hull if priced.mean_costs[at] > priced.mean_costs[system]]
        if not dearer or not math.isfinite(lowest):
            return False
        share = float(priced.mean_costs[system] / priced.mean_costs[dearer[0]])
        return self._is_below(
            priced.systems[system].score - lowest - (priced.systems[dearer[0]].score - lowest) * share
        )

    def _is_below(self, gain: Values) -> bool:
        span = self.priced.score_range
        return (
            summarise(gain).size > 0 and cautious_interval(gain, self.priced.groups, 2 * _CLEARLY, span=span).negative
        )
