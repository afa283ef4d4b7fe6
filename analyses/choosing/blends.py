"""The policies that are learned from some examples, from dear to cheap, and the blend of them that meets a spend."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import scipy

from ...core.arrays import Floats, Ints
from ...core.plans import Route
from ...serving.steps import Decision, Predictor, Steps
from ..inference.intervals import effective_groups
from .backward import MOST_STEPS, Induction, Prices, follow, reached

#: Prices of a dollar are first tried in equal ratios, and then again where the spend changes fastest.
_FIRST_PRICES = 14
_PRICES = 32
#: Where the spend does not change, prices are still this dense, since it may change there on other examples.
_EVEN_SHARE = 0.15
#: The prices of a limit's margin, in spreads of the scores for its whole range: for one limit, and for each of several.
_LIMIT_PRICES = ((0.0, 0.1, 0.3, 1.0, 3.0, 30.0), (0.0, 0.5, 10.0))
#: In a blend, missing a limit weighs this many times as much as overspending, and that so many times the score.
_PRIORITY = 1e3
_ROUNDING = 1e-9


def route_codes(taken: Ints, systems: int) -> Ints:
    """Return a number for each route, from the system that is called at each step (steps, ...) or -1."""
    return np.asarray(sum((own.astype(np.int64) + 1) * (systems + 1) ** step for step, own in enumerate(taken)))


def answering(taken: Ints) -> Ints:
    """Return the last system that is called, from those of each step (steps, ...) or -1."""
    last = taken[0]
    for own in taken[1:]:
        last = np.where(own >= 0, own, last)
    return np.asarray(last)


def coded_route(code: int, systems: int) -> Route:
    digits = [code // (systems + 1) ** step % (systems + 1) for step in range(MOST_STEPS)]
    return tuple(digit - 1 for digit in digits if digit)


@dataclass(frozen=True, eq=False)
class Policies:
    """The best policy at each of the `prices`, and what they do on the examples of the `induction`."""

    induction: Induction
    prices: Prices
    decisions: Mapping[Route, Decision]

    @staticmethod
    def of(induction: Induction, prices: Prices | None = None) -> "Policies":
        """Return the policies at these `prices`, or else at some that cover every spend."""
        if prices is not None:
            return Policies(induction, prices, induction.solve(prices))
        first = Policies.of(induction, _first_prices(induction))
        if induction.search.limits or not np.ptp(first.spends):
            return first
        logs = np.log(first.prices.dollar)
        changes = np.abs(np.diff(np.sqrt(first.spends)))
        progress = np.append(0, np.cumsum(changes + _EVEN_SHARE * changes.mean()))
        finer = np.interp(np.linspace(0, progress[-1], _PRICES), progress, logs)
        return Policies.of(induction, Prices(np.exp(finer), np.empty((_PRICES, 0))))

    def on(self, induction: Induction) -> "Policies":
        """Return the same policies, on the examples of another induction."""
        return replace(self, induction=induction)

    @cached_property
    def taken(self) -> Ints:
        """(steps, policies, n) the system that each calls at each step, or -1."""
        induction = self.induction
        return follow(self.decisions, induction.search.signals, induction.predicted, induction.table.signals)

    @cached_property
    def scores(self) -> Floats:
        """(policies,) each one's mean score."""
        table = self.induction.table
        return np.asarray(table.scores[np.arange(len(table)), answering(self.taken)].mean(axis=1))

    @property
    def _systems(self) -> int:
        return len(self.induction.table.systems)

    @cached_property
    def _routes(self) -> list[list[Route]]:
        """The routes that each policy takes."""
        codes = route_codes(self.taken, self._systems)
        return [
            [coded_route(code, self._systems) for code in np.flatnonzero(np.bincount(own)).tolist()] for own in codes
        ]

    def open_routes(self, policies: Ints) -> set[Route]:
        """Return the routes after which any of these policies goes on, for some example."""
        return {
            route[:steps] for at in policies.tolist() for route in self._routes[at] for steps in range(1, len(route))
        }

    @cached_property
    def spends(self) -> Floats:
        """(policies,) what each one costs a request."""
        table = self.induction.table
        assert table.costs is not None
        rows = np.arange(len(table))
        spends = np.column_stack([table.costs, np.zeros(len(rows))])[rows, self.taken].sum(axis=0).mean(axis=1)
        if self.induction.search.checks and table.signal_costs is not None:
            for at in range(len(spends)):
                for route in self.open_routes(np.array([at])):
                    spends[at] += reached(self.taken[:, at], route) @ table.signal_costs[:, route[-1]] / len(rows)
        return np.asarray(spends)

    def blend(self, spend: float, errors: float) -> Floats:
        """Return the shares (policies,) that meet the spend, and keep any limits by this many standard `errors`."""
        if self.induction.search.limits:
            return self._within_limits(spend, errors)
        spends = np.minimum.accumulate(self.spends)
        cheaper = int(np.clip(np.searchsorted(-spends, -spend), 1, len(spends) - 1))
        gap = self.spends[cheaper - 1] - spends[cheaper]
        share = float(np.clip((self.spends[cheaper - 1] - spend) / gap, 0, 1)) if gap > 0 else 1.0
        shares = np.zeros(len(spends))
        shares[[cheaper - 1, cheaper]] = 1 - share, share
        return shares

    @cached_property
    def _margins(self) -> tuple[Floats, Floats]:
        """The limits' mean margins under each policy, and their standard errors (limits, policies)."""
        table, search = self.induction.table, self.induction.search
        codes, places = np.unique(route_codes(self.taken, self._systems), return_inverse=True)
        routes = [coded_route(code, self._systems) for code in codes.tolist()]
        cells = (places.reshape(self.taken.shape[1:]), np.arange(len(table)))
        by_route = [np.array([limit.on_route(table, route) for route in routes]) for limit in search.limits]
        margins = np.array([each[cells] for each in by_route])
        groups = search.priced.groups
        units = len(search.priced.table) if groups is None else effective_groups(groups)
        unseen = np.array([np.ptp(each) for each in by_route])[:, None] / units
        return margins.mean(axis=2), margins.std(axis=2) / np.sqrt(units) + unseen

    def _within_limits(self, spend: float, errors: float) -> Floats:
        """Return the blend that scores most. If none meets all, it overspends before it misses a limit."""
        scores = self.scores
        margins, standard_errors = self._margins
        slack = np.vstack([spend - self.spends, margins - errors * standard_errors])
        slack /= np.maximum(np.abs(slack).max(axis=1, keepdims=True), np.finfo(np.float64).tiny)
        losses = (scores.max() - scores) / (np.ptp(scores) or 1.0) - _ROUNDING * _PRIORITY * slack[0]
        solution = scipy.optimize.linprog(
            c=np.concatenate([losses, [_PRIORITY], np.full(len(margins), _PRIORITY**2)]),
            A_ub=-np.hstack([slack, np.eye(len(slack))]),
            b_ub=np.zeros(len(slack)),
            A_eq=[np.arange(len(scores) + len(slack)) < len(scores)],
            b_eq=[1],
        ).x[: len(scores)]
        shares = np.where(solution > _PRIORITY * _ROUNDING, solution, 0.0)
        return np.asarray(shares / shares.sum())

    def rule(self, shares: Floats, predictor: Predictor) -> Steps:
        """Return the rule of a blend (policies,). It keeps only the calls that some example gets."""
        policies = np.flatnonzero(shares)
        routes = {route[: steps + 1] for at in policies for route in self._routes[at] for steps in range(len(route))}
        decisions = []
        for route, decision in self.decisions.items():
            used = [at for at, system in enumerate(decision.then.tolist()) if (*route, system) in routes]
            if used:
                decisions.append(
                    replace(decision, then=decision.then[used], weights=decision.weights[policies][:, :, used])
                )
        search = self.induction.search
        goes_on = len(decisions) > 1
        return Steps(
            predictor, shares[policies], tuple(decisions), search.signals if goes_on else (), search.checks and goes_on
        )


def _first_prices(induction: Induction) -> Prices:
    """Return prices from one at which no system is too dear, to one at which only the cheapest is worth calling."""
    table, search = induction.table, induction.search
    costs = np.unique(search.priced.mean_costs[search.priced.allowed])
    spread = float(table.effects.std(axis=0).mean() + np.ptp(search.priced.mean_scores)) or 1.0
    dearest = costs[-1] or 1.0
    least_step = max(costs[1] - costs[0] if len(costs) > 1 else 0.0, costs[0] / 4, dearest / 1e4)
    count = _PRICES * 2 // 3 if search.limits else _FIRST_PRICES
    dollar = np.geomspace(spread / dearest / 100, spread / least_step, count - 2)
    dollar = np.array([dollar[0] / 100, *dollar, dollar[-1] * 100])

    sizes = [np.ptp([limit.on_route(table, (at,)) for at in range(len(table.systems))]) for limit in search.limits]
    units = [spread / (float(size) or 1.0) for size in sizes]
    grid = np.array(list(product(dollar, *(unit * np.array(_LIMIT_PRICES[len(units) > 1]) for unit in units))))
    return Prices(grid[:, 0], grid[:, 1:])
