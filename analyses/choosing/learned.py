"""Learned plans for every spend, judged on examples that they did not learn from."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.plans import Plan, of_routes
from ...core.progress import track
from ...core.records import Estimate
from ...core.scores import ScoreTable
from ...core.seeds import stream
from ...serving.steps import Predictor, Steps
from ..inference.folds import Folds, make_folds
from ..inference.intervals import mean_interval
from .backward import Induction, Prices, Search, follow, reached
from .blends import Policies, answering, coded_route, route_codes
from .predictions import RidgePredictions

#: Up to so many examples: how often they are dealt, so that the seed matters less, and into how many folds.
_DEALS = {4000: (2, 10), 8000: (1, 10), math.inf: (1, 5)}
#: Policies are tuned on at most this many examples.
_MOST_TUNING_ROWS = 6000
#: Any two folds each help to fit the plan that judges the other, so each chance pattern counts twice.
VARIANCE_FACTOR = 2.0
#: A limit is tuned to hold by this many standard errors more than its test asks for, so that the test seldom fails.
_SPARE_ERRORS = 0.75


def deals(n: int, groups: Ints | None, seed: int) -> list[Folds]:
    """Return some ways of dealing `n` examples into folds."""
    times, count = next(each for most, each in _DEALS.items() if n <= most)
    seeds = stream(seed, "deals").integers(2**31, size=times).tolist()
    return [make_folds(n, groups, count=count, seed=each) for each in seeds]


class _Fold(NamedTuple):
    """A fold's `rows`, the `policies` of the other folds, and their `predicted` values and systems `taken` on it."""

    rows: Ints
    policies: Policies
    predicted: Floats
    taken: Ints


@dataclass(frozen=True, eq=False)
class Learner:
    """The plans of a `search` that are learned with some `predictions` from the request, or with none.

    `label` says how they differ from other learners', if there are any.
    """

    search: Search
    predictions: RidgePredictions | None
    deals: list[Folds]
    seed: int
    label: str = ""

    @property
    def kind(self) -> str:
        """The most complex kind of plan that it can give."""
        if self.search.signals:
            return "cascade"
        return "mix" if self.predictions is None else "router"

    def held_out(self, spend: float, level: float) -> Plan:
        """Return the plan in which each fold follows what the others teach, for limits that are tested at `level`."""
        n, systems = self._table.scores.shape
        routes: dict[int, Floats] = {}
        checks: Floats = np.zeros((n, systems))
        for fold in self._folds:
            shares = fold.policies.blend(spend, _errors(level))
            policies = np.flatnonzero(shares)
            for at in policies.tolist():
                taken, chance = fold.taken[:, at], shares[at] / len(self.deals)
                codes = route_codes(taken, systems)
                for code in np.flatnonzero(np.bincount(codes)).tolist():
                    if code not in routes:
                        routes[code] = np.zeros(n)
                    routes[code][fold.rows[codes == code]] += chance
                for route in fold.policies.open_routes(policies) if self.search.checks else ():
                    checks[fold.rows[reached(taken, route)], route[-1]] += chance
        by_route = {coded_route(code, systems): chance for code, chance in routes.items()}
        return of_routes(by_route, systems, checks if self.search.checks else None)

    def signal(self, alpha: float) -> Estimate:
        """Return the covariance, along the whole curve, of what the held-out plans do with what that turns out to earn.

        It is zero if the same routes would do as well on examples that are picked at random. This is the statistic of
        the audit's test, for many systems. A policy counts for less where its price makes costs vary more than scores.
        """
        table = self._table
        assert table.costs is not None
        terms = np.zeros(len(table))
        for fold in self._folds:
            used = answering(fold.taken)
            dollar = fold.policies.prices.dollar
            spread = float(fold.policies.induction.table.effects.std(axis=0).mean()) or 1.0
            weights = spread / np.hypot(spread, dollar * fold.policies.spends)
            for system in self.search.priced.allowed.tolist():
                uses = weights @ (used == system)
                pays = (weights * dollar) @ (fold.taken == system).any(axis=0)
                for weight, outcome in (
                    (uses, table.scores[fold.rows, system]),
                    (-pays, table.costs[fold.rows, system]),
                ):
                    if not np.allclose(weight, weight[0], rtol=1e-12, atol=0):
                        terms[fold.rows] += (weight - weight.mean()) * (outcome - outcome.mean())
        groups = self.search.priced.groups
        variance = VARIANCE_FACTOR * mean_interval(terms, groups, alpha).se ** 2
        return mean_interval(terms, groups, alpha, least_variance=variance)

    def predicted_gains(self) -> Floats:
        """Return (n,) what the second system is predicted to gain over the first, held out in the first deal."""
        gains = np.empty(len(self._table))
        for fold in self._folds[: self.deals[0].count]:
            gains[fold.rows] = fold.predicted[:, 1] - fold.predicted[:, 0]
        return gains

    def final(self, spend: float, level: float, spread_of_new_rows: Floats | float, *, is_budget: bool) -> Steps:
        """Return the rule from all examples. New rows' predictions are to have this share (2 k,) of their spread."""
        predictor, policies = self._fit(np.arange(0), self._prices, spread_of_new_rows)
        shares = policies.blend(spend, _errors(level))
        if not predictor.models or self.predictions is None:
            return policies.rule(shares, predictor)
        # A user's models may tie, or fit their own rows, in other ways than their folds' did. The safer blend wins.
        own = predictor.predict(self.predictions.features[self._tuning_rows(np.arange(0))])
        served = policies.on(replace(policies.induction, predicted=own))
        blends = sorted([shares, served.blend(spend, _errors(level))], key=lambda each: float(each @ policies.spends))
        return served.rule(blends[0 if is_budget else -1], predictor)

    @cached_property
    def _table(self) -> ScoreTable:
        """The table without its frames, which are slow to take rows of."""
        table = self.search.priced.table
        return ScoreTable(
            systems=table.systems,
            scores=table.scores,
            costs=table.costs,
            signals={name: table.signals[name] for name in self.search.signals},
            signal_costs=table.signal_costs,
            latency=table.latency,
            other_scores=table.other_scores,
            arrival=table.arrival,
        )

    @cached_property
    def _tuning_order(self) -> Ints:
        return stream(self.seed, "tuning").permutation(len(self._table))

    def _tuning_rows(self, held_out: Ints) -> Ints:
        return np.sort(self._tuning_order[~np.isin(self._tuning_order, held_out)][:_MOST_TUNING_ROWS])

    def _fit(self, held_out: Ints, prices: Prices | None, spread: Floats | float = 1.0) -> tuple[Predictor, Policies]:
        table = self._table
        assert table.costs is not None
        is_known = np.ones(len(table), dtype=bool)
        is_known[held_out] = False
        rows = self._tuning_rows(held_out)
        predictor, left_out, predicted = Predictor(), None, np.empty((len(rows), 0))
        if self.predictions is not None:
            predictor, left_out = self.predictions.fit(held_out, rows)
            predicted = self.predictions.predicted(predictor, rows)
            predicted += (spread - 1) * (predicted - predicted.mean(axis=0))
        means = np.append(is_known @ table.scores, is_known @ table.costs) / is_known.sum()
        return predictor, Policies.of(Induction(self.search, table.take(rows), predicted, means, left_out), prices)

    @cached_property
    def _prices(self) -> Prices:
        return self._fit(np.arange(0), None)[1].prices

    @cached_property
    def _folds(self) -> list[_Fold]:
        members = [np.flatnonzero(deal.labels == fold) for deal in self.deals for fold in range(deal.count)]
        return [self._fold(rows) for rows in track(members, f"Learning plans {self.label}".strip())]

    def _fold(self, rows: Ints) -> _Fold:
        predictor, policies = self._fit(rows, self._prices)
        predicted = (
            np.empty((len(rows), 0)) if self.predictions is None else self.predictions.predicted(predictor, rows)
        )
        signals = {name: values[rows] for name, values in self._table.signals.items()}
        return _Fold(rows, policies, predicted, follow(policies.decisions, self.search.signals, predicted, signals))


def _errors(level: float) -> float:
    return _SPARE_ERRORS - float(special.ndtri(level))
