"""Each part of a plan's promise, as a series of margins from its log."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ....analyses.choosing.limits import SLOW_SHARE
from ....analyses.watching.comparisons import Comparison, Scores, bounds_of
from ....analyses.watching.standing import Margins, Standing, standing
from ....core.amounts import change_between, dollars, dollars_between, percent_between, score_between
from ....core.arrays import Bools, Floats
from ....core.records import Estimate
from ....core.scores import BASE, COSTLY, Scale
from ....serving.router import Promise
from ...choose.limits import duration, latency_unit
from ...choose.result import GoalAsked
from ...choose.verdict import goal_in_words
from ..promises import BUDGET_SLACK, MOST_RISE, SAVING_SLACK, FittedScore
from ..result import Check
from .served import Served

#: The share of the rate of false alarms that goes to the plan's quality. Its other checks share the rest.
_FOR_QUALITY = 0.9
#: Agreement that no promise is about may fall by this much unremarked.
_AGREEMENT_SLACK = 0.03
#: An audit's router is set against random calls at its own share of this many latest requests.
_LATELY = 500
_AMOUNTS = Scale(0.0, math.inf)
_SECONDS = {"s": 1.0, "ms": 0.001}


@dataclass(frozen=True, eq=False)
class Tracked:
    """A `promise` in words, whose figure is its `line` + its mean margin x `factor`, over the mean base if `relative`.

    Attributes:
        name: what the figure is called.
        is_guard: whether it is reported only once it raises an alarm.
        is_goal: whether it is the quality that the plan was chosen for.
        by_falls: whether only a fall against its own past can break it.
        segment: the segment that it is about, if it is one of several such checks.
    """

    promise: str
    name: str
    margins: Margins
    line: float
    words: Callable[[Estimate], str] = percent_between
    factor: float = 1.0
    relative: bool = False
    limits: tuple[float, float] = (-math.inf, math.inf)
    is_guard: bool = False
    is_goal: bool = False
    by_falls: bool = False
    segment: str | None = None

    @property
    def is_share(self) -> bool:
        return self.words is percent_between

    def figure(self, margin: Estimate, margins: Margins) -> Estimate:
        """Return the figure that has this `margin`, on these of the `margins`."""
        base = float(margins.base.mean()) if self.relative else 1.0
        moved = margin.times(self.factor / (base or 1.0))
        low, high = (end + self.line for end in moved.ci)
        return replace(moved, estimate=moved.estimate + self.line, ci=(low, high)).within(*self.limits)


@dataclass(frozen=True, eq=False)
class Judged:
    """A `tracked` part of the promise, and its `standing`, unless the log has nothing on it yet."""

    tracked: Tracked
    standing: Standing | None
    alpha: float

    @property
    def is_alarm(self) -> bool:
        return self.standing is not None and self.standing.is_alarm

    @cached_property
    def figure(self) -> Estimate | None:
        if self.standing is None:
            return None
        return self.tracked.figure(self.standing.margin, self.tracked.margins[self.standing.since :])

    @cached_property
    def before(self) -> Estimate | None:
        """The figure before its last change, if it has had one."""
        if self.standing is None or not self.standing.since:
            return None
        margins = self.tracked.margins[self.standing.earlier : self.standing.since]
        return self.tracked.figure(margins.mean(self.alpha), margins)

    @property
    def runs(self) -> tuple[slice, slice]:
        """The log's requests before that change, and after it."""
        assert self.standing is not None
        requests, (earlier, since) = self.tracked.margins.requests, (self.standing.earlier, self.standing.since)
        start, cut = (int(requests[at - 1]) + 1 if at else 0 for at in (earlier, since))
        return slice(start, cut), slice(cut, None)

    @property
    def check(self) -> Check:
        tracked = self.tracked
        if self.standing is None or self.figure is None:
            return Check(tracked.promise, "nothing yet", "open", Estimate(math.nan, (math.nan, math.nan), 0.0, 1.0))
        found = tracked.words(self.figure) + ("" if tracked.segment is None else f" for {tracked.segment!r}")
        return Check(tracked.promise, found, self.standing.status, self.figure, tracked.line, tracked.is_share)


def alarm_rates(parts: list[Tracked], alpha: float) -> list[float]:
    """Return each part's share of `alpha`, the chance that a sound plan raises any alarm in a year."""
    goals = sum(each.is_goal for each in parts)
    for_goals = 0.0 if not goals else _FOR_QUALITY if goals < len(parts) else 1.0
    return [alpha * (for_goals / goals if each.is_goal else (1 - for_goals) / (len(parts) - goals)) for each in parts]


def judged(tracked: Tracked, alpha: float, rate: float) -> Judged:
    """Return where a part stands, with an interval at the level `alpha`, at this yearly `rate` of false alarms."""
    if not len(tracked.margins):
        return Judged(tracked, None, alpha)
    if tracked.by_falls:
        return _by_falls(tracked, alpha, rate)
    return Judged(tracked, standing(tracked.margins, alpha, rate), alpha)


def _by_falls(tracked: Tracked, alpha: float, rate: float) -> Judged:
    """Its line is its own level before the first change. It is broken if it has changed, and is now well under that."""
    found = standing(tracked.margins, alpha, rate)
    first = tracked.margins[: found.cuts[0].start if found.cuts else None]
    line = float(first.values.mean()) - _AGREEMENT_SLACK
    low, high = (end - line for end in found.margin.ci)
    margin = replace(found.margin, estimate=found.margin.estimate - line, ci=(low, high))
    is_broken = margin.estimate < 0 and any(each.is_fall for each in found.cuts)
    margins = replace(
        tracked.margins, values=tracked.margins.values - line, low=-line, high=tracked.margins.high - line
    )
    found = replace(found, status="broken" if is_broken else "open", margin=margin)
    return Judged(replace(tracked, margins=margins, line=line), found, alpha)


class Parts:
    """The parts of the promise of a `served` plan. `comparisons` are those that its quality is judged by."""

    def __init__(self, served: Served) -> None:
        self._served, self._router, self._traffic = served, served.router, served.traffic
        self._scores = served.scores if served.is_as_promised else None
        self._sign = -1.0 if served.lower_is_better else 1.0
        self._nobody = np.zeros(len(self._router.systems))
        self._reference = np.eye(len(self._nobody))[served.reference]
        self.comparisons: list[Comparison] = []
        promise = self._router.promise
        self.tracked = [*self._of_agreement(), *(self._of_audit() if promise is None else self._of_choice(promise))]

    def _lead(
        self, scores: Scores | None, weights: Floats, extra: Floats | float = 0.0, among: Bools | None = None
    ) -> Margins:
        if scores is None:
            return self._nothing
        self.comparisons.append(scores.lead(weights, extra, among))
        return self.comparisons[-1].margins

    @property
    def _nothing(self) -> Margins:
        return self._traffic.series(np.empty(0, dtype=np.int64), np.empty(0), (0.0, 0.0))

    def _of_requests(self, values: Floats, bounds: tuple[float, float], base: Floats | None = None) -> Margins:
        """Return the series of `values` (n,) on the plan's own requests that have one."""
        rows = np.flatnonzero(self._traffic.evenly(~np.isnan(values), self._traffic.is_planned)[0])
        return self._traffic.series(rows, values[rows], bounds, 1.0 if base is None else base[rows])

    def _of_agreement(self) -> Iterator[Tracked]:
        served = self._served
        if served.agrees_with is not None and not served.is_as_promised:
            words = f"agree with {served.agrees_with} about as often as it did"
            margins = self._lead(served.scores, self._nobody, among=self._traffic.is_shadowed)
            yield Tracked(words, "Agreement", margins, 0.0, limits=(0, 1), is_guard=True, is_goal=True, by_falls=True)

    def _of_choice(self, promise: Promise) -> Iterator[Tracked]:
        is_agreement = bool(self._router.layout.get("agree_with"))
        asked = GoalAsked(promise.goal, promise.target, promise.reference, self._sign < 0, (), is_agreement)
        words, costs = goal_in_words(asked), self._served.plan_costs
        is_reference = self._router.concerned == (promise.reference,)
        if promise.goal == "keep":
            yield replace(self._keeping(words, self._scores, promise.target, self._sign), is_goal=True)
        elif promise.goal == "quality":
            yield replace(self._scoring(words, self._sign * promise.target), is_goal=True)
        elif promise.goal == "spend":
            yield self._costing(words, promise.target)
        elif not is_reference:
            yield self._earning(words, promise.target)
        if promise.goal != "quality":
            yield self._of_old_score(
                promise, is_goal=promise.goal == "spend" or (promise.goal == "worth" and is_reference)
            )
        least = float(promise.saving[1]) - SAVING_SLACK if promise.goal in ("keep", "quality") else -math.inf
        if (
            saving := self._saving(f"save about {promise.saving[0]:z.0%} of {promise.reference}'s cost", least)
        ) is not None:
            yield saving
        if promise.goal != "spend" and promise.cost[2] > 0 and costs is not None:
            words = f"stay near its old cost of {dollars(promise.cost[0])} a request"
            yield replace(self._costing(words, MOST_RISE * float(promise.cost[2])), is_guard=True)
        yield from self._of_limits(promise)

    def _keeping(
        self, words: str, scores: Scores | None, keep: float, sign: float, among: Bools | None = None
    ) -> Tracked:
        if sign < 0:
            margins = self._lead(scores, self._reference / keep, among=among)
            return Tracked(words, "Loss, times the reference's", margins, 1 / keep, score_between, relative=True)
        if scores is self._scores and self._served.agrees_with is not None:
            shadowed = self._traffic.is_shadowed & (True if among is None else among)
            return Tracked(words, "Agreement", self._lead(scores, self._nobody, -keep, shadowed), keep, limits=(0, 1))
        margins = self._lead(scores, keep * self._reference, among=among)
        lowest = 0.0 if scores is not None and scores.scale.low >= 0 else -math.inf
        return Tracked(words, "Quality kept", margins, keep, relative=True, limits=(lowest, math.inf))

    def _scoring(self, words: str, least: float) -> Tracked:
        """Return the check that the plan's mean score, where higher is better, is at `least` this."""
        scores, sign = self._scores, self._sign
        among = self._traffic.is_shadowed if self._served.agrees_with else None
        limits = (-math.inf, math.inf) if scores is None else scores.scale if sign > 0 else scores.scale.negated()
        margins = self._lead(scores, self._nobody, -least, among)
        return Tracked(words, "Mean score", margins, sign * least, score_between, sign, limits=limits)

    def _of_old_score(self, promise: Promise, *, is_goal: bool) -> Tracked:
        """A share of a score that has fallen is not what was asked for. Nor is a low score within a budget."""
        profile, at = self._router.profile, self._served.reference
        row = 0.0 if self._scores is None else float(np.ptp(self._scores.scale)) / profile.independent_rows
        least = FittedScore.promised(promise, self._sign).least(row)
        if promise.goal == "keep" and profile.mean_scores.size:
            reference = FittedScore(float(profile.mean_scores[at]), float(profile.score_errors[at]))
            least = min(least, promise.target**self._sign * reference.least(row))
        words = f"keep its old score of about {promise.score[0]:.3g}"
        return replace(self._scoring(words, least), is_guard=not is_goal, is_goal=is_goal)

    def _costing(self, words: str, most: float) -> Tracked:
        costs = self._served.plan_costs
        margins = self._nothing
        if costs is not None:
            margins = self._of_requests(most - costs, (most - bounds_of(costs, _AMOUNTS).high, most))
        return Tracked(words, "Cost", margins, most, dollars_between, -1.0, limits=_AMOUNTS)

    def _saving(self, words: str, least: float) -> Tracked | None:
        """With no `least`, it can raise no alarm, and only gives the figure."""
        own, reference = self._served.plan_costs, self._served.reference_costs
        is_guard, line = not least > 0, max(least, -1.0)
        if own is None or reference is None or not np.nanmax(reference) > 0:
            return None if is_guard else Tracked(words, "Saving", self._nothing, line)
        low, high = bounds_of(reference, _AMOUNTS)
        bounds = ((1 - line) * low - bounds_of(own, _AMOUNTS).high, (1 - line) * high)
        margins = self._of_requests((1 - line) * reference - own, bounds, reference)
        promise = words if math.isfinite(least) else ""
        return Tracked(promise, "Saving", margins, line, relative=True, limits=(-math.inf, 1), is_guard=is_guard)

    def _earning(self, words: str, worth: float) -> Tracked:
        own, reference = self._served.plan_costs, self._served.reference_costs
        margins = self._nothing
        if own is not None and reference is not None and worth > 0:
            saved = pd.Series(reference).ffill().bfill().to_numpy() - own  # the last sampled cost stands in for others
            margins = self._lead(self._scores, self._reference, saved / worth)
        return Tracked(words, "Dollars more a request", margins, 0.0, dollars_between, worth, is_goal=True)

    def _of_limits(self, promise: Promise) -> Iterator[Tracked]:
        served = self._served
        if promise.p95 is not None:
            unit = latency_unit(self._router)
            if unit:
                seconds = np.where(served.is_on_path, served.by_system(served.log.calls["seconds"]), 0).sum(axis=1)
                margins = self._of_requests(
                    SLOW_SHARE - (seconds > promise.p95 * _SECONDS[unit]), (SLOW_SHARE - 1, SLOW_SHARE)
                )
                words = f"answer 95% of requests within {duration(promise.p95, unit)}"
                yield Tracked(words, "In time", margins, 1 - SLOW_SHARE, limits=(0, 1))
            else:
                served.notes.remark(
                    "The plan's p95 is not judged, since its unit is unknown. Fit it on a column such as latency_ms."
                )
        for metric, share in (served.option("also") or {}).items():
            given = served.later.get(metric)
            scores = None if given is None or np.isnan(given).all() else served.scored(given)
            yield replace(self._keeping(f"keep {100 * share:.4g}% on {metric}", scores, share, 1.0), name=metric)
        if promise.segments in served.segments and self._scores is not None:
            labels = served.segments[promise.segments]
            words = f"keep {100 * promise.segment_keep:.4g}% for every {promise.segments}"
            for name in sorted(set(labels)):
                own = labels == name
                if (self._traffic.answered[own & self._traffic.is_planned] != served.reference).any():
                    floor = self._keeping(words, self._scores, promise.segment_keep, self._sign, own)
                    yield replace(floor, name=promise.segments, segment=name)

    def _of_audit(self) -> Iterator[Tracked]:
        served, (base, costly) = self._served, self._router.systems
        is_costly = self._traffic.answered == COSTLY
        planned = pd.Series(np.where(self._traffic.is_planned, is_costly, np.nan))
        lately = planned.rolling(_LATELY, min_periods=1).mean().fillna(0).to_numpy()
        rivals = {
            "the same split at random": self._lead(self._scores, np.column_stack([1 - lately, lately])),
            f"{base} alone": self._lead(self._scores, np.eye(2)[BASE], -self._call_cost() * is_costly),
        }
        for rival, margins in rivals.items():
            yield Tracked(f"beat {rival}", f"Gain over {rival}", margins, 0.0, change_between, is_goal=True)
        if (budget := self._router.profile.budget) < 1:
            most = (1 + BUDGET_SLACK) * budget
            margins = self._of_requests(np.where(served.is_on_path[:, COSTLY], most - 1, most), (most - 1, most))
            words = f"call {costly} on about {budget:.0%} of requests at most"
            yield Tracked(words, "Costly calls", margins, most, factor=-1.0, limits=(0, 1))
        if (saving := self._saving("", -math.inf)) is not None:
            yield saving

    def _call_cost(self) -> float:
        """Return what an audit's costly call adds, in units of score."""
        served, fitted = self._served, self._router.profile.mean_costs
        if served.settings.cost is not None or (served.option("cost") and served.settings.worth is None):
            return float(served.settings.cost if served.settings.cost is not None else served.option("cost"))
        if (worth := served.option("worth")) and served.costs is not None:
            sample = served.costs[self._traffic.is_shadowed & (served.has_failed == 0).all(axis=1)]
            if len(sample):
                means = sample.mean(axis=0)
                return float(means[COSTLY] - (0 if self._router.confidence_column else means[BASE])) / float(worth)
        return float(fitted[COSTLY] - fitted[BASE]) if fitted.size else 0.0
