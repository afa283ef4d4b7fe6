"""Each part of a router's promise, beside what it does on new rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...analyses.checks.new_rows import TwoSamples
from ...analyses.choosing.breakdown import segments
from ...analyses.choosing.goals import GOALS, Goal, Worth
from ...analyses.choosing.limits import SLOW_SHARE, LatencyLimit, SegmentFloor
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.values import PlanValue, plan_value, ratio
from ...analyses.effects.comparisons import over_never
from ...analyses.effects.mean import mean_score
from ...analyses.inference.intervals import mean_interval
from ...core.amounts import change_between, dollars, dollars_between, percent_between, score_between
from ...core.cautions import Caution
from ...core.plans import Outcomes
from ...core.records import Estimate
from ...core.scores import BASE, COSTLY
from ...core.summary import Summary, Values
from ...serving.router import Promise, Router
from ...serving.rules import Mix
from ...serving.steps import Steps
from ..audit.terms import Terms
from ..choose.goal import metric_limits
from ..choose.limits import limit_in_words
from ..choose.result import GoalAsked
from ..choose.verdict import goal_in_words
from .result import Check

_IN_TIME = 1 - SLOW_SHARE
#: A budget is broken only if the share of calls passes it by this part of it, and by more than chance.
BUDGET_SLACK = 0.1
#: A saving may fall short of the lower end of its promised interval by this share of the reference's cost.
SAVING_SLACK = 0.01
#: A plan may cost this many times the upper end of its promised interval, whatever it saves.
MOST_RISE = 2
#: A fitted mean score may have been too high by this many standard errors, or by this many rows' worth of score.
_LUCKY_ERRORS = 3
_LUCKY_ROWS = 5
#: A score may fall by this share of itself, beyond that.
_SCORE_SLACK = 0.02
#: A promised interval is taken to reach this many standard errors from its estimate.
_ERRORS_IN_INTERVAL = 1.96


@dataclass(frozen=True)
class FittedScore:
    """A `mean` score when the router was fitted, where higher is better, with its standard `error`."""

    mean: float
    error: float

    @property
    def most(self) -> float:
        """The highest that the true mean may have been."""
        return self.mean + _LUCKY_ERRORS * self.error

    def least(self, row: float) -> float:
        """Return the lowest mean that is still about this one. One fitted `row` could move it by so much."""
        return self.mean - max(_LUCKY_ERRORS * self.error, _LUCKY_ROWS * row) - _SCORE_SLACK * abs(self.mean)

    @staticmethod
    def promised(promise: Promise, sign: float) -> "FittedScore":
        """Return a plan's own. The `sign` is -1 for losses."""
        mean, low, high = promise.score.tolist()
        return FittedScore(0.0 + sign * mean, (high - low) / 2 / _ERRORS_IN_INTERVAL)


@dataclass(frozen=True, eq=False)
class PlanOnRows(ABC):
    """A `plan` on the `priced` systems, and its goal. With `share_seen`, every interval holds at every look."""

    priced: PricedSystems
    plan: Outcomes
    alpha: float
    share_seen: float | None

    @cached_property
    @abstractmethod
    def goal(self) -> Goal: ...

    @cached_property
    def value(self) -> PlanValue:
        return plan_value(self.priced, self.goal.reference, self.plan, self.alpha, share_seen=self.share_seen)

    @cached_property
    def gain(self) -> Estimate:
        """Its gain over the best fixed mix of equal spend."""
        gains = self.priced.over_best_mix(self.plan)
        return mean_interval(gains, self.priced.groups, self.alpha, share_seen=self.share_seen)

    @property
    def margin(self) -> Estimate:
        """By how much it meets its goal."""
        return self.goal.margin(self.priced, self.plan, self.alpha, share_seen=self.share_seen)

    def of_goal(self, state: str) -> Check:
        """Return the check of the goal, which is in this `state`."""
        goal, value, names = self.goal, self.value, self.priced.table.systems
        rivals = tuple(names[at] for at in goal.rivals)
        is_agreement = bool(self.priced.table.layout.get("agree_with"))
        in_words = goal_in_words(
            GoalAsked(goal.name, goal.target, names[goal.reference], goal.lower_is_better, rivals, is_agreement)
        )
        if goal.name == "worth":
            return Check(in_words, f"{dollars_between(self.margin)} more a request", state, self.margin)
        if goal.name == "spend":
            return Check(in_words, dollars_between(value.cost), state, value.cost, goal.target)
        if goal.name == "keep" and goal.lower_is_better:
            losses = (0.0 - self.plan.score, 0.0 - self.priced.systems[goal.reference].score)
            if (times := ratio(*losses, self.priced.groups, self.alpha, self.share_seen)) is not None:
                return Check(in_words, f"{score_between(times)} times", state, times, 1 / goal.target)
        elif goal.name == "keep" and value.kept is not None:
            return Check(in_words, percent_between(value.kept), state, value.kept, goal.target, is_share=True)
        least = goal.target if goal.name == "quality" else math.nan  # no share of a score below zero can be drawn
        found = f"{'' if goal.name == 'quality' else 'a mean of '}{score_between(value.score)}"
        return Check(in_words, found, state, value.score, least)


@dataclass(frozen=True, eq=False)
class Performance(PlanOnRows):
    """The plan of a `router` that knows its own promise."""

    router: Router

    @cached_property
    def goal(self) -> Goal:
        table, promise = self.priced.table, self.router.promise
        if promise is None:
            return Worth(1.0, COSTLY, table.lower_is_better)
        return GOALS[promise.goal](promise.target, table.systems.index(promise.reference), table.lower_is_better)

    def of_choice(self, promise: Promise) -> list[Check]:
        """Return the checks of a plan from `choose`. Those of its score and its cost are given only if broken."""
        goal = self.goal
        checks = self._of_worth(promise) if goal.name == "worth" else [self.of_goal(reaches(self.margin))]
        guards: list[Check] = []
        if goal.name in ("keep", "quality") and self.value.saving is not None:
            saving = self._of_saving(promise, self.value.saving)
            (checks if saving.line > 0 else guards).append(saving)
        if goal.name != "spend" and promise.cost[2] > 0:
            guards.append(self._of_cost(promise))
        if goal.name == "spend" or (goal.name != "quality" and self.falls):
            guards.append(self._of_score(promise))
        return [*checks, *self._of_limits(promise), *(check for check in guards if check.status == "broken")]

    def _of_limits(self, promise: Promise) -> Iterator[Check]:
        """Yield the check of each limit that these rows have the columns for."""
        table, reference = self.priced.table, self.goal.reference
        looks = self.alpha, self.share_seen
        if promise.p95 is not None and table.latency is not None:
            limit = LatencyLimit(promise.p95)
            margin = limit.margin(self.priced, self.plan).interval(*looks)
            in_time = replace(
                margin, estimate=margin.estimate + _IN_TIME, ci=(margin.ci[0] + _IN_TIME, margin.ci[1] + _IN_TIME)
            )
            words = limit_in_words(limit, table)
            yield Check(words, percent_between(in_time), reaches(margin), in_time, _IN_TIME, is_share=True)
        for metric in metric_limits(self.router.layout.get("also"), reference):
            if metric.metric in table.other_scores:
                scores = table.other_scores[metric.metric]
                own = self.plan.answered(scores)
                if (kept := ratio(own, scores[:, reference], self.priced.groups, *looks)) is not None:
                    state = reaches(metric.margin(self.priced, self.plan).interval(*looks))
                    yield Check(
                        limit_in_words(metric, table), percent_between(kept), state, kept, metric.share, is_share=True
                    )
        if promise.segments:
            yield from self._of_segments(
                SegmentFloor.of(table.extra[promise.segments], promise.segment_keep, reference)
            )

    def _of_segments(self, floor: SegmentFloor) -> Iterator[Check]:
        """It is kept if every segment is shown to keep it, and broken if one is shown not to, allowing for all."""
        rule = self.router.rule
        known = dict(zip(rule.segments, rule.protected.tolist(), strict=True)) if isinstance(rule, Steps) else {}
        is_safe = isinstance(rule, Steps) and [self.router.systems[at] for at in rule.fallback] == [
            self.priced.table.systems[floor.reference]
        ]
        protected = np.array([known.get(name, 1.0) for name in floor.names]) if is_safe else None
        margins = floor.margins(self.priced, self.plan, protected)
        broken = [each.interval(self.alpha / len(margins), self.share_seen).negative for each in margins]
        lowest = [each.interval(self.alpha, self.share_seen).ci[0] for each in margins]
        at = broken.index(True) if any(broken) else int(np.argmin(lowest))
        state = "broken" if any(broken) else "kept" if min(lowest) >= 0 else "open"
        segment = next(
            each for each in segments(self.priced, [floor], self.plan, self.alpha) if each.name == floor.names[at]
        )
        kept = segment.kept or Estimate(0.0, (0.0, 1.0), se=0.0, p_value=1.0)
        found = f"{'unknown' if segment.kept is None else percent_between(kept)} for {segment.name!r}"
        yield Check(limit_in_words(floor, self.priced.table), found, state, kept, floor.keep, is_share=True)

    def of_audit(self, calls: Summary, *, is_priced: bool) -> list[Check]:
        """Return the checks of a router from `audit`, whose chances of the costly call have the summary `calls`."""
        table = self.priced.table
        terms = Terms.of(table)
        as_priced = table if is_priced else replace(table, costs=None)
        vs_never = over_never(as_priced, self.plan, self.alpha, self.share_seen, most_chance=calls.size)
        rivals = {"the same split at random": self.gain, f"{terms.base} alone": vs_never}
        checks = [
            Check(f"beat {rival}", terms.gain(gain), beats(gain), gain, is_share=terms.in_points)
            for rival, gain in rivals.items()
        ]
        profile = self.router.profile
        budget, share = profile.budget, calls.mean
        if budget < 1:
            state = "kept"
            if share > (1 + BUDGET_SLACK) * budget:
                state = "broken" if TwoSamples(profile, table.n).differ(budget, share) else "open"
            promise = f"call {terms.costly} on about {budget:.0%} of requests at most"
            counted = Estimate(share, (share, share), se=0.0, p_value=0.0)
            checks.append(Check(promise, f"{share:.1%}", state, counted, budget, is_share=True))
        if self.falls and (base := self.fitted(BASE)) is not None:
            calls_then = profile.call_share or 0.0
            weights = [1 - calls_then, calls_then]
            least = max(base.mean, float(profile.mean_scores @ weights) + profile.least_gain)
            then = FittedScore(least, float(profile.score_errors @ weights))
            words = f"keep its old score of {table.in_users_sign(least):.3g} or better"
            guard = self._holding(words, self._least(then))
            checks += [guard] if guard.status == "broken" else []
        return checks

    @cached_property
    def falls(self) -> list[Caution]:
        """A caution for each system that the promise is measured against, if its own score is shown to have fallen."""
        table = self.priced.table
        found = []
        for at in (BASE, COSTLY) if self.router.promise is None else (self.goal.reference,):
            if (then := self.fitted(at)) is None:
                continue
            now = self.mean_of(self.priced.systems[at].score)
            if now.ci[1] < self._least(then):
                sign = table.in_users_sign(1.0)
                whose = "" if self.router.profile.mean_scores.size else " the plan"
                message = (
                    f"{table.systems[at]}, which the promise is measured against, has itself fallen: it scores "
                    f"{score_between(now.times(sign))}, but{whose} scored {sign * then.mean + 0.0:.3g} on the fitted "
                    "rows. Check whether the model, the scoring or the requests have changed."
                )
                found.append(Caution("drift", message))
        return found

    def _of_worth(self, promise: Promise) -> list[Check]:
        """A plan has to earn as much as the reference. One that is the reference has to earn what it did."""
        worth = promise.target
        if promise.concerns(self.router.systems) == [promise.reference]:
            then = self._promised(promise)
            least = worth * self._least(then) - (1 + _SCORE_SLACK) * promise.cost[2]
            income, cost = self.mean_of(self.plan.score).times(worth), self.value.cost
            ends = (income.ci[0] - cost.ci[1], income.ci[1] - cost.ci[0])
            earned = replace(income, estimate=income.estimate - cost.estimate, ci=ends)
            words = f"earn about {dollars(worth * then.mean - promise.cost[0])} a request"
            return [Check(words, dollars_between(earned), reaches(earned, least), earned, least)]

        more = self.margin
        words = f"earn no less than {promise.reference}"
        checks = [Check(words, f"{dollars_between(more)} more a request", reaches(more), more)]
        if not isinstance(self.router.rule, Mix):
            checks.append(Check("beat a fixed mix", change_between(self.gain), beats(self.gain), self.gain))
        return checks

    def _of_saving(self, promise: Promise, saving: Estimate) -> Check:
        least = promise.saving[1] - SAVING_SLACK
        words = f"save about {promise.saving[0]:z.0%} of {promise.reference}'s cost"
        return Check(words, percent_between(saving), reaches(saving, least), saving, least, is_share=True)

    def _of_cost(self, promise: Promise) -> Check:
        cost, most = self.value.cost, MOST_RISE * promise.cost[2]
        words = f"stay near its old cost of {dollars(promise.cost[0])} a request"
        return Check(words, dollars_between(cost), reaches(cost.times(-1), -most), cost, most)

    def _of_score(self, promise: Promise) -> Check:
        """A share of a score that has fallen is not what was asked for. Nor is a low score within a budget."""
        then = self._promised(promise)
        least = self._least(then)
        if promise.goal == "keep" and (reference := self.fitted(self.goal.reference)) is not None:
            share = 1 / promise.target if self.goal.lower_is_better else promise.target
            least = min(least, share * self._least(reference))
        return self._holding(f"keep its old score of about {promise.score[0]:.3g}", least)

    def _holding(self, words: str, least: float) -> Check:
        """Return the check that the plan's score is at `least` this."""
        now = self.mean_of(self.plan.score)
        sign = self.priced.table.in_users_sign(1.0)
        return Check(words, score_between(now.times(sign)), reaches(now, least), now.times(sign), sign * least)

    def _promised(self, promise: Promise) -> FittedScore:
        return FittedScore.promised(promise, self.priced.table.in_users_sign(1.0))

    def fitted(self, system: int) -> FittedScore | None:
        """Return the old score of the table's system. Where the router lacks the reference's, the plan's stands in."""
        table, profile, promise = self.priced.table, self.router.profile, self.router.promise
        if table.relative:
            return None
        if not profile.mean_scores.size:
            return None if promise is None else self._promised(promise)
        at = system if promise is None else self.router.systems.index(table.systems[system])
        return FittedScore(float(profile.mean_scores[at]), float(profile.score_errors[at]))

    def _least(self, then: FittedScore) -> float:
        """Return the lowest mean that is still about what a score was."""
        return then.least(self.priced.score_range / self.router.profile.independent_rows)

    def mean_of(self, scores: Values) -> Estimate:
        """Return the mean of some scores (n,), where higher is better."""
        table = self.priced.table
        return mean_score(table, scores, self.alpha, self.share_seen).times(table.in_users_sign(1.0))


def reaches(value: Estimate, least: float = 0.0) -> str:
    """Return "kept" if the value is shown to be at `least` this, "broken" if it is shown not to be, or "open"."""
    if value.ci[0] >= least:
        return "kept"
    return "broken" if value.ci[1] < least else "open"


def beats(gain: Estimate) -> str:
    """Return the same for a gain that has to be above zero."""
    if gain.positive:
        return "kept"
    return "broken" if gain.negative else "open"
