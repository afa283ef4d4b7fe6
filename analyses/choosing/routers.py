"""Routers that pick the system with the largest predicted score - rate x predicted cost.

Sweeping the rate gives a frontier, as in the multi-armed Qini curve of Sverdrup, Wu, Athey and Wager (2023). Both
predictions are ridge regressions on what is known before any call, and a plan is charged what its calls really cost.
"""

from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats
from ...core.plans import Plan, router
from ...serving.rules import PricedRouter, Rates
from ..policies.ridge import Ridge
from .learned import Split
from .priced_systems import PricedSystems

_RATES_TRIED = 120
#: No predicted cost is below this share of the system's mean cost.
_LEAST_COST = 0.05


@dataclass(frozen=True, eq=False)
class _Targets:
    """What is regressed on the features: `values` (n, m), standardised. values @ `back` + `centre` is (n, 2 k)."""

    values: Floats
    back: Floats
    centre: Floats

    @staticmethod
    def of(priced: PricedSystems) -> "_Targets":
        """Return the contrasts between the systems' scores, and their costs.

        What all systems score alike cannot change a pick, so it is left out. The first contrast is the strong systems
        against the weak, which usually holds most of the signal. Each target gets a penalty of its own.
        """
        systems = len(priced.mean_scores)
        basis, _ = np.linalg.qr(np.column_stack([np.ones(systems), priced.mean_scores, np.eye(systems)]))
        contrasts = basis[:, 1:]
        values = np.hstack([priced.table.scores @ contrasts, priced.costs])
        back = np.zeros((2 * systems - 1, 2 * systems))
        back[: systems - 1, :systems] = contrasts.T
        back[systems - 1 :, systems:] = np.eye(systems)
        means = values.mean(axis=0)
        varies = np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)
        varies[0] = True
        spread = np.maximum(values.std(axis=0)[varies], np.finfo(np.float64).tiny)
        return _Targets((values[:, varies] - means[varies]) / spread, back[varies] * spread[:, None], means @ back)


@dataclass(frozen=True, eq=False)
class SpendCurve:
    """Rising `rates`, and the falling mean predicted cost of the picks at each."""

    rates: Floats
    spends: Floats

    @staticmethod
    def of(scores: Floats, costs: Floats) -> "SpendCurve":
        """Try the rates at which the examples' picks change, given their predicted scores and costs (n, k)."""
        rows = np.arange(len(scores))
        first, second = np.triu_indices(scores.shape[1], 1)
        pair = rows % len(first)
        extra_score = scores[rows, second[pair]] - scores[rows, first[pair]]
        extra_cost = costs[rows, second[pair]] - costs[rows, first[pair]]
        trades = extra_score * extra_cost > 0
        break_even = np.append(extra_score[trades] / extra_cost[trades], 0)
        rates = np.quantile(break_even, np.linspace(0, 1, _RATES_TRIED))
        # A rate just past each break-even point keeps rows that tie there from being split by rounding.
        rates = np.unique(np.append(rates * (1 + 1e-6), [10 * rates[-1], 1000 * rates[-1]]))
        spends = [costs[rows, np.argmax(scores - rate * costs, axis=1)].mean() for rate in rates]
        return SpendCurve(rates, np.array(spends))

    def at(self, spend: float) -> Rates:
        """Return the two neighbouring rates that together meet the spend, or come closest to it."""
        within = int(np.clip(np.searchsorted(-self.spends, -spend), 1, len(self.rates) - 1))
        around = [within - 1, within] if len(self.rates) > 1 else [0, 0]
        dearer, cheaper = self.spends[around]
        higher_rate_share = (dearer - spend) / (dearer - cheaper) if dearer > cheaper else 1.0
        return Rates(self.rates[around], float(np.clip(higher_rate_share, 0, 1)))


@dataclass(frozen=True, eq=False)
class Routers:
    """The routers that can be learned from the encoded `features` (n, d)."""

    priced: PricedSystems
    features: Floats
    split: Split
    kind = "router"
    #: Any two folds each help to fit the ranking that judges the other, so each chance pattern counts twice.
    variance_factor = 2.0

    @cached_property
    def targets(self) -> _Targets:
        return _Targets.of(self.priced)

    def _scores_and_costs(self, predicted: Floats) -> tuple[Floats, Floats]:
        scores, costs = np.hsplit(predicted @ self.targets.back + self.targets.centre, 2)
        return np.ascontiguousarray(scores), np.maximum(costs, _LEAST_COST * self.priced.mean_costs)

    @cached_property
    def held_out_predictions(self) -> Floats:
        """(n, m) each example's targets, as the other folds predict them. All folds and targets are one JAX batch."""
        folds = self.split.folds
        refit = Ridge().prepare(self.features, folds)
        predicted = refit(jnp.asarray(folds.arrange(self.targets.values.astype(np.float32))))
        return folds.by_row(np.asarray(predicted)).astype(np.float64)

    @cached_property
    def _by_fold(self) -> list[tuple[Floats, Floats, SpendCurve]]:
        """Each fold's predicted scores and costs, and its curve, which sees no score or cost of that fold."""
        predicted = self.held_out_predictions
        by_fold = []
        for fold, rows in enumerate(self.split.members):
            curve = SpendCurve.of(*self._scores_and_costs(predicted[self.split.tuning_inside(fold)]))
            by_fold.append((*self._scores_and_costs(predicted[rows]), curve))
        return by_fold

    def held_out(self, spend: float) -> Plan:
        chances = np.empty(self.priced.costs.shape)
        for rows, (scores, costs, curve) in zip(self.split.members, self._by_fold, strict=True):
            chances[rows] = curve.at(spend).picks(scores, costs)
        return router(chances)

    def priority(self) -> Floats:
        scores, _ = self._scores_and_costs(self.held_out_predictions)
        return scores[:, 1] - scores[:, 0]

    def final(self, spend: float, spread_of_new_rows: Floats | float = 1.0) -> PricedRouter:
        """Return the router. New rows' predictions are expected to have this share (m,) of the known rows' spread."""
        models = [Ridge().fit(self.features, target) for target in self.targets.values.T]
        weights = np.column_stack([model.weights for model in models])
        intercepts = np.array([model.intercept for model in models])
        predicted = (self.features[self.split.tuning_rows] @ weights + intercepts) * spread_of_new_rows
        rates = SpendCurve.of(*self._scores_and_costs(predicted)).at(spend)
        return PricedRouter(
            rates=rates.rates,
            higher_rate_share=rates.higher_rate_share,
            weights=weights @ self.targets.back,
            intercepts=intercepts @ self.targets.back + self.targets.centre,
            least_costs=_LEAST_COST * self.priced.mean_costs,
        )
