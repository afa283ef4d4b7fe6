"""Fitting policies backwards from the last step, for each price of a dollar in units of score.

A call is worth the score that it is expected to add, less its price, plus the option of going on after it. This is
cascade routing (Dekoninck, Baader and Vechev, ICML 2025). With no signals it is the multi-armed Qini curve of Sverdrup,
Wu, Athey and Wager (2023). A limit on the plan enters as one more price, as in a Lagrangian.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.plans import Route
from ...core.scores import ANSWER, ScoreTable
from ...serving.signals.signal import ordered
from ...serving.steps import Decision, signal_columns
from ..policies.ridge import Ridge
from .limits import Limit
from .predictions import MOST_LEVERAGE, TINY
from .priced_systems import PricedSystems, upper_hull

MOST_STEPS = 3
#: Only this many systems can be in a route of several steps.
_MOST_SYSTEMS = 8
_KNOTS = np.linspace(0.005, 0.995, 100)
#: Reading a reply must add this many standard errors of a typical difference between two systems.
_STEP_PENALTY = 0.1
#: A rank then has a variance of about one, which ridge's penalties are meant for.
_SIGNAL_SCALE = 3.5
#: A direction with less than this share of the largest variance is rounding.
_NEGLIGIBLE = 1e-9
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Search:
    """The plans that are searched.

    Attributes:
        signals: those that a plan may read. With `checks`, reading a reply is paid for.
        final: systems whose reply is always used.
    """

    priced: PricedSystems
    signals: tuple[str, ...] = ()
    checks: bool = False
    limits: Sequence[Limit] = ()
    final: tuple[int, ...] = ()


class Prices(NamedTuple):
    """For each of some policies, the price of a `dollar` (policies,) and of the `limits`' margins (policies, any)."""

    dollar: Floats
    limits: Floats


class _Node(NamedTuple):
    """A route that may go on, and what each call of `then` adds to the score, the cost and each limit's margin.

    Attributes:
        outcomes: (2 + limits, len(then), n) what it adds on each example.
        weights: (2 + limits, regressors, len(then)) predict that from the `regressors` (n, any).
        projection: (regressors, n) turns any values of the examples into their least-squares weights, on the signals
            and on a summary of the request's predictions.
        remainder: the same, on the rest of those predictions. Only values without noise are worth fitting so closely.
    """

    then: Ints
    knots: Floats
    regressors: Floats
    projection: Floats
    remainder: Floats
    outcomes: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Induction:
    """The regressions of every route, on the examples of a `table` that has these `predicted` scores and costs.

    `predicted` is (n, 2 k), or (n, 0) with no features. `means` (2 k,) are the mean scores and costs. The regressions
    use the predictions that each example would get if it were `left_out` of them, where those differ.
    """

    search: Search
    table: ScoreTable
    predicted: Floats
    means: Floats
    left_out: Floats | None = None

    def solve(self, prices: Prices) -> dict[Route, Decision]:
        """Return the decisions of the best policy at each of the `prices`."""
        decisions: dict[Route, Decision] = {}
        options: dict[Route, tuple[Floats, Floats]] = {}
        penalty = _STEP_PENALTY * float(self.table.effects.std(axis=0).mean()) / len(self.search.priced.table) ** 0.5
        terms = np.column_stack([np.ones(len(prices.dollar)), -prices.dollar, prices.limits])
        for route, node in reversed(self._nodes.items()):
            weights = np.tensordot(terms, node.weights, 1)
            earned = np.tensordot(terms, node.outcomes, 1)
            for at, system in enumerate(node.then.tolist()):
                if (*route, system) in options:
                    option, expected = options.pop((*route, system))
                    weights[:, :, at] += option @ node.projection.T + expected @ node.remainder.T
                    earned[:, at] += option
            if route:
                option, expected = _option_values(node, weights, earned)
                option -= penalty
                if self.search.checks and self.table.signal_costs is not None:
                    option -= np.outer(prices.dollar, self.table.signal_costs[:, route[-1]])
                is_read = option.mean(axis=1) > 0
                options[route] = option * is_read[:, None], expected * is_read[:, None]
                weights *= is_read[:, None, None]
            decisions[route] = Decision(np.array(route, dtype=np.int64), node.then, weights, node.knots)
        return dict(reversed(decisions.items()))

    @cached_property
    def _systems(self) -> int:
        return len(self.table.systems)

    @cached_property
    def _shortlist(self) -> list[int]:
        """The systems that are nearest the best fixed mixes, from cheap to dear."""
        allowed = self.search.priced.allowed
        scores, costs = (each[allowed] for each in np.split(self.means, 2))
        corners = upper_hull(costs, scores)
        shortfalls = np.interp(costs, costs[corners], scores[corners]) - scores
        shortfalls[corners[-1]] = -np.inf
        if readable := [at for at, system in enumerate(allowed.tolist()) if system in self._knots]:
            shortfalls[min(readable, key=lambda at: costs[at])] = -np.inf
        nearest = np.argsort(shortfalls, kind="stable")[:_MOST_SYSTEMS]
        return list(allowed[nearest[np.argsort(costs[nearest], kind="stable")]].tolist())

    @cached_property
    def _knots(self) -> dict[int, Floats]:
        """The quantiles (signals, any) of each system whose reply can be read: one that has a signal which varies."""
        if not self.search.signals:
            return {}
        values = np.sort([ordered(self.table.signals[name]) for name in self.search.signals], axis=1)
        knots = values[:, (_KNOTS * len(self.table)).astype(int)]
        varies = (values[:, 0] < values[:, -1]).any(axis=0)
        if ANSWER in self.search.signals:  # the first system's codes may all be alike, and still say who agrees
            varies |= ~np.isnan(self.table.signals[ANSWER]).all(axis=0)
        return {at: knots[:, :, at] for at in np.flatnonzero(varies).tolist() if at not in self.search.final}

    def _next_systems(self, route: Route) -> list[int]:
        """Return the systems that may follow the route: the dearer ones of the shortlist, and the best."""
        if len(route) == MOST_STEPS or route[-1] not in self._shortlist or route[-1] not in self._knots:
            return []
        best = max(self._shortlist, key=lambda at: self.means[at])
        later = self._shortlist[self._shortlist.index(route[-1]) + 1 :]
        return [at for at in self._shortlist if at not in route and (at in later or at == best)]

    @cached_property
    def _nodes(self) -> dict[Route, _Node]:
        """Each route that may go on. It comes before those that it leads to."""
        predicted = self.predicted if self.left_out is None else self.left_out
        regressors = np.column_stack([np.ones(len(self.table)), predicted])
        summary = self._summary(regressors)
        nodes: dict[Route, _Node] = {(): self._node((), self.search.priced.allowed, regressors, summary)}
        waiting: list[Route] = [(at,) for at in self.search.priced.allowed.tolist()]
        for route in waiting:
            if then := self._next_systems(route):
                added = signal_columns(self.search.signals, self.table.signals, route, self._knots[route[-1]])
                regressors = np.hstack([nodes[route[:-1]].regressors, *added])
                nodes[route] = self._node(route, np.array(then), regressors, summary)
                waiting += [(*route, at) for at in then]
        return nodes

    def _summary(self, regressors: Floats) -> Floats:
        """Return the weights (1 + 2 k, any) of a constant and of what the predictions mainly say, made orthonormal.

        That is how easy a request is, how much the strong systems gain on it, and how dear it is.
        """
        if not self.predicted.size:
            return np.ones((1, 1))
        scores, costs = np.split(self.means, 2)
        weights = np.zeros((1 + 2 * self._systems, 3))
        weights[1 : 1 + self._systems, :2] = np.column_stack([np.ones(self._systems), scores - scores.mean()])
        weights[1 + self._systems :, 2] = np.divide(1, costs, out=np.zeros(len(costs)), where=costs > 0)
        values = regressors @ weights
        weights[0] = -values.mean(axis=0)
        varies = values.std(axis=0) > _NEGLIGIBLE * np.abs(values).max(axis=0)
        weights = weights[:, varies] / values.std(axis=0)[varies]
        return np.hstack([np.eye(len(weights), 1), weights @ _whitening(regressors @ weights)])

    def _node(self, route: Route, then: Ints, regressors: Floats, summary: Floats) -> _Node:
        """Regress what each next call adds. The signals explain only what the request's predictions leave."""
        n, width = regressors.shape
        known = len(summary)
        summary = np.vstack([summary, np.zeros((width - known, summary.shape[1]))])
        summarised = regressors @ summary
        news = np.eye(width)[:, known:] - summary @ (summarised.T @ regressors[:, known:] / n)
        design = regressors @ news

        def explained(values: Floats) -> Floats:
            """Return the weights (regressors, any) with which the signals predict the values (n, any)."""
            if not route:
                return np.zeros((width, values.shape[1]))
            centred = values - values.mean(axis=0)
            gram, moments = _SIGNAL_SCALE**2 * design.T @ design, _SIGNAL_SCALE * design.T @ centred
            return np.asarray(news @ (_SIGNAL_SCALE * Ridge().weights(gram, moments, (centred**2).sum(axis=0), n)))

        expected = np.eye(width, 2 * self._systems, -1) if self.predicted.size else np.eye(width, 1) * self.means
        differences = np.eye(self._systems)[:, then] - (np.eye(self._systems)[:, route[-1:]] if route else 0)
        gains, costs = expected[:, : self._systems] @ differences, expected[:, self._systems + then]
        # What the next systems gain alike is learned apart from how they differ, which is mostly noise.
        rotation = np.linalg.qr(np.column_stack([np.ones(len(then)), np.eye(len(then))]))[0]
        assert self.table.costs is not None
        outcomes = [self.table.scores @ differences, self.table.costs[:, then]]
        for limit in self.search.limits:
            after = np.column_stack([limit.on_route(self.table, (*route, at)) for at in then.tolist()])
            outcomes.append(after - (limit.on_route(self.table, route)[:, None] if route else 0))
        # A request's cost is predicted better than its gains, which must not be shrunk away where they rise with it.
        gains = gains + summary[:, 1:] @ (summarised[:, 1:].T @ (outcomes[0] - regressors @ gains) / n)
        left = [(outcomes[0] - regressors @ gains) @ rotation, outcomes[1] - regressors @ costs, *outcomes[2:]]
        on_gains, on_costs, *on_margins = np.hsplit(explained(np.hstack(left)), len(left))
        margins = [own + summary @ (summarised.T @ each / n) for own, each in zip(on_margins, left[2:], strict=True)]

        whitening = _whitening(design)
        projection = (summary @ summarised.T + news @ whitening @ whitening.T @ design.T) / n
        rest = np.eye(width)[:, 1:known] / np.maximum(np.abs(regressors[:, 1:known]).max(axis=0), TINY)
        rest -= projection @ (regressors @ rest)
        rest = rest @ _whitening(regressors @ rest)
        return _Node(
            then=then,
            knots=self._knots[route[-1]] if route else np.empty(0),
            regressors=regressors,
            projection=projection,
            remainder=rest @ (regressors @ rest).T / n,
            outcomes=np.ascontiguousarray(np.transpose(outcomes, (0, 2, 1))),
            weights=np.array([gains + on_gains @ rotation.T, costs + on_costs, *margins]),
        )


def _option_values(node: _Node, weights: Floats, earned: Floats) -> tuple[Floats, Floats]:
    """Return (policies, n) what the decision earns on each example if it is fitted on the others, and what it expects.

    Each call has its `weights` (policies, regressors, calls), and `earned` (policies, calls, n) in fact. To value a
    decision by its own predictions would flatter long routes (Woo, Liu and Choi, arXiv 1810.02071).
    """
    leverage = np.minimum(np.einsum("nr,rn->n", node.regressors, node.projection), MOST_LEVERAGE)
    worth = weights.transpose(0, 2, 1) @ node.regressors.T
    expected = worth.max(axis=1, initial=0)
    worth -= leverage * earned
    is_chosen = worth == worth.max(axis=1, keepdims=True, initial=TINY)
    return np.einsum("pcn,pcn->pn", earned, is_chosen) / np.maximum(is_chosen.sum(axis=1, dtype=np.int8), 1), expected


def _whitening(centred: Floats) -> Floats:
    """Return the matrix (d, any) that makes columns (n, d) of about unit size uncorrelated, with variance one."""
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.asarray(axes[:, variances > _NEGLIGIBLE] / np.sqrt(variances[variances > _NEGLIGIBLE]))


def reached(taken: Ints, route: Route) -> Bools:
    """Return (n,) which examples start along the route, from one policy's calls (steps, n)."""
    return np.asarray(np.all(np.array(route) == taken[: len(route)].T, axis=1))


def follow(
    decisions: Mapping[Route, Decision], names: Sequence[str], predicted: Floats, signals: Mapping[str, Floats]
) -> Ints:
    """Return (`MOST_STEPS`, policies, n) the system that each policy calls at each step, or -1 once it has stopped."""
    taken: Ints = np.full((MOST_STEPS, len(decisions[()].weights), len(predicted)), -1, dtype=np.int8)

    def go_on(route: Route, policies: Ints, rows: Ints, arrived: Bools, regressors: Floats) -> None:
        decision = decisions[route]
        if route:
            own = {name: signals[name][rows] for name in names}
            regressors = np.hstack([regressors, *signal_columns(names, own, route, decision.knots)])
        picks = np.where(arrived, replace(decision, weights=decision.weights[policies]).picks(regressors), -1)
        cells = (len(route), policies[:, None], rows)
        taken[cells] = np.maximum(taken[cells], picks)
        for system in decision.then.tolist():
            if (*route, system) in decisions and (goes := picks == system).any():
                live, on = goes.any(axis=1), goes.any(axis=0)
                go_on((*route, system), policies[live], rows[on], goes[live][:, on], regressors[on])

    for start in range(0, len(predicted), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(predicted)))
        everywhere = np.ones((taken.shape[1], len(rows)), dtype=bool)
        go_on((), np.arange(taken.shape[1]), rows, everywhere, np.column_stack([np.ones(len(rows)), predicted[rows]]))
    return taken
