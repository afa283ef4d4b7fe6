"""Limits that a plan must keep as well as its goal: a latency, a second metric, and a floor for every segment."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.plans import Outcomes, Plan, Route, of_routes
from ...core.scores import Scale, ScoreTable
from ...core.values import to_labels
from ..inference.worst_case import MeanLimits
from .priced_systems import PricedSystems

#: A p95 leaves this share of requests slower than itself.
SLOW_SHARE = 0.05
#: A segment's protected share is a whole number of this many parts.
_PARTS = 32


def lead_range(scale: Scale, share: float, same_answers: float, further: float) -> tuple[float, float]:
    """Return the ends of a plan's score less a `share` of a system's, whose answer it uses with that chance or more.

    Both ends reach so much `further` where scores have gaps.
    """
    if not all(map(math.isfinite, scale)):
        return -math.inf, math.inf
    ends = np.array(scale)
    low, high = (np.sort((same_answers - share) * ends) + (1 - same_answers) * ends).tolist()
    return low - further, high + further


def route_latency(table: ScoreTable, route: Route) -> Floats:
    """Return (n,) how long the route's calls take, one after another. An unknown time counts as endless."""
    assert table.latency is not None
    return np.asarray(np.nan_to_num(table.latency[:, route].sum(axis=1), nan=math.inf, posinf=math.inf))


class Limit(ABC):
    """A limit that holds if the mean of a margin is at least zero. Each route has its margin on each example."""

    @abstractmethod
    def on_route(self, table: ScoreTable, route: Route) -> Floats:
        """Return the margins (n,) of sending every example along the route."""

    @abstractmethod
    def margin(self, priced: PricedSystems, plan: Outcomes) -> MeanLimits: ...


@dataclass(frozen=True)
class LatencyLimit(Limit):
    """At most one request in twenty takes longer than `p95`."""

    p95: float

    def on_route(self, table: ScoreTable, route: Route) -> Floats:
        return np.where(route_latency(table, route) > self.p95, SLOW_SHARE - 1, SLOW_SHARE)

    def margin(self, priced: PricedSystems, plan: Outcomes) -> MeanLimits:
        margins = plan.expected(partial(self.on_route, priced.table))
        return MeanLimits.of(margins, priced.groups, lowest=SLOW_SHARE - 1, highest=SLOW_SHARE)


@dataclass(frozen=True)
class MetricLimit(Limit):
    """The plan keeps a `share` of what the `reference` system scores on a second `metric`."""

    metric: str
    share: float
    reference: int

    def on_route(self, table: ScoreTable, route: Route) -> Floats:
        scores = table.other_scores[self.metric]
        return scores[:, route[-1]] - self.share * scores[:, self.reference]

    def margin(self, priced: PricedSystems, plan: Outcomes) -> MeanLimits:
        margins = plan.expected(partial(self.on_route, priced.table))
        same_answers = 0.0 if plan.shares is None else float(plan.shares[self.reference])
        if same_answers == 1:  # a system keeps all of its own score
            return MeanLimits(max(float(margins.mean()), 0.0))
        scores = priced.as_seen.other_scores[self.metric]
        scale = Scale.of(np.nanmin(scores), np.nanmax(scores))
        low, high = lead_range(scale, self.share, same_answers, priced.reach_of_gaps(plan, self.reference, scale))
        return MeanLimits.of(margins, priced.groups, lowest=low, highest=high)


@dataclass(frozen=True, eq=False)
class SegmentFloor:
    """Every segment keeps the share `keep` of the `reference` system's score on it.

    Attributes:
        column: the column that holds the segments' `names`.
        codes: (n,) each example's place among those names.
    """

    column: str
    names: tuple[str, ...]
    codes: Ints
    keep: float
    reference: int

    @staticmethod
    def of(column: "pd.Series[Any]", keep: float, reference: int) -> "SegmentFloor":
        """Return the floor for each label in the column, as a router will read it."""
        names, codes = np.unique(to_labels(column), return_inverse=True)
        return SegmentFloor(str(column.name), tuple(names.tolist()), codes, keep, reference)

    @cached_property
    def members(self) -> list[Ints]:
        """The rows of each segment."""
        return np.split(np.argsort(self.codes, kind="stable"), np.bincount(self.codes).cumsum()[:-1])

    def fallback(self, priced: PricedSystems) -> int:
        """Return the system that protected requests go to."""
        return priced.best if self.reference in priced.excluded else self.reference

    def margins(self, priced: PricedSystems, plan: Outcomes, protected: Floats | None = None) -> list[MeanLimits]:
        """Return each segment's margin, under a plan that is known to send these shares of them to the fallback."""
        scores = plan.answered(priced.table.scores)
        if plan.shares is not None:
            same_answers = np.full(len(self.names), plan.shares[self.reference])
        elif protected is None or self.reference in priced.excluded:
            same_answers = np.zeros(len(self.names))
        else:
            same_answers = protected
        further = priced.reach_of_gaps(plan, self.reference, priced.possible_scores)
        return [
            self._margin(priced, rows, scores[rows], same, further)
            for rows, same in zip(self.members, same_answers.tolist(), strict=True)
        ]

    def _margin(
        self, priced: PricedSystems, rows: Ints, scores: Floats, same_answers: float, further: float
    ) -> MeanLimits:
        share = 1 / self.keep if priced.table.lower_is_better else self.keep
        reference = priced.table.scores[rows, self.reference]
        margins = scores - share * reference
        if same_answers == 1:
            return MeanLimits(max(float(margins.mean()), 0.0))
        if len(rows) < 2:
            return MeanLimits(-priced.score_range)
        low, high = lead_range(priced.possible_scores, share, same_answers, further)
        groups = None if priced.groups is None else np.unique(priced.groups[rows], return_inverse=True)[1]
        return MeanLimits.of(margins, groups, lowest=low, highest=high, changes=scores - reference)

    def least_protection(self, priced: PricedSystems, plan: Outcomes, level: float) -> Floats:
        """Return the share of each segment that must go to the fallback, where the rest follow the `plan`.

        Each segment's share is tuned until it just passes, so the error rate `level` is split between them.
        """
        fallback = self.fallback(priced)
        scores = plan.answered(priced.table.scores)
        further = priced.reach_of_gaps(plan, self.reference, priced.possible_scores)
        shares = np.empty(len(self.names))
        for at, rows in enumerate(self.members):
            failing, passing = -1, _PARTS
            while passing - failing > 1:
                parts = 0 if failing < 0 else (failing + passing) // 2
                share = parts / _PARTS
                mixed = (1 - share) * scores[rows] + share * priced.table.scores[rows, fallback]
                margin = self._margin(priced, rows, mixed, share * (fallback == self.reference), further)
                failing, passing = (failing, parts) if margin.lower(level / len(shares)) >= 0 else (parts, passing)
            shares[at] = passing / _PARTS
        return shares

    def protecting(self, priced: PricedSystems, plan: Plan, protected: Floats) -> Plan:
        """Return the plan, once these shares of each segment go straight to the fallback."""
        left = 1 - protected[self.codes]
        routes = {route: chance * left for route, chance in plan.by_route.items()}
        alone = (self.fallback(priced),)
        routes[alone] = routes.get(alone, 0.0) + 1 - left
        return of_routes(routes, len(priced.systems), None if plan.checks is None else plan.checks * left[:, None])
