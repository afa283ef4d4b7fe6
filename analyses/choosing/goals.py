"""What a user may ask of a plan. Each goal has something that must be shown, and something to make the most of."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...core.plans import Outcomes
from ...core.records import Estimate
from ...core.score_columns import OutcomeValues
from ..inference.intervals import cautious_interval, mean_interval
from .market import Market

#: A more complex plan must do better by this share of the reference's cost, or of the range of the systems' scores.
_WORTH_THE_TROUBLE = 0.01
_CERTAIN = Estimate(estimate=0.0, ci=(0.0, 0.0), se=0.0, p_value=1.0)


@dataclass(frozen=True)
class Goal(ABC):
    """A `target` as the user gave it, and the place of the `reference` system.

    With `lower_is_better`, the user's scores are losses, and the table holds them with their sign turned.
    """

    name: ClassVar[str]

    target: float
    reference: int
    lower_is_better: bool = False

    def margin(self, market: Market, plan: Outcomes, alpha: float) -> Estimate:
        """Return by how much the plan meets the goal. It is shown to, if the interval reaches no lower than zero."""
        reference = market.values(market.alone(self.reference))
        return self.margin_beside(market.values(plan), reference, market.score_range, alpha)

    @abstractmethod
    def margin_beside(self, plan: OutcomeValues, reference: OutcomeValues, span: float, alpha: float) -> Estimate:
        """Return that margin from the plan's and the reference's outcomes. `span` is the range of all scores."""

    def merit(self, score: float, cost: float) -> float:
        """Return how good a plan is that meets the goal with this mean score and cost."""
        return -cost

    def least_step(self, market: Market) -> float:
        """Return the gain in merit that justifies a more complex plan."""
        return _WORTH_THE_TROUBLE * float(market.mean_costs[self.reference])


@dataclass(frozen=True)
class Keep(Goal):
    """The cheapest plan that keeps this share of the reference's score. A loss may grow to the reference's over it."""

    name = "keep"

    def margin_beside(self, plan: OutcomeValues, reference: OutcomeValues, span: float, alpha: float) -> Estimate:
        share = 1 / self.target if self.lower_is_better else self.target
        values = plan.score - reference.score * share
        change = plan.score - reference.score
        if change.size == 0 and (plan.cost - reference.cost).size == 0:  # the reference keeps all of its own score
            return Estimate(values.mean, (values.mean, values.mean), se=0.0, p_value=0.0)
        return cautious_interval(values, None, alpha, span=span, before_cost=change)


@dataclass(frozen=True)
class Quality(Goal):
    """The cheapest plan whose mean score is at least this."""

    name = "quality"

    def margin_beside(self, plan: OutcomeValues, reference: OutcomeValues, span: float, alpha: float) -> Estimate:
        least = -self.target if self.lower_is_better else self.target
        return cautious_interval(plan.score - least, None, alpha, span=span)


@dataclass(frozen=True)
class Spend(Goal):
    """The best plan that costs at most this many dollars a request."""

    name = "spend"

    def margin_beside(self, plan: OutcomeValues, reference: OutcomeValues, span: float, alpha: float) -> Estimate:
        return mean_interval(-plan.cost + self.target, None, alpha)

    def merit(self, score: float, cost: float) -> float:
        return score

    def least_step(self, market: Market) -> float:
        return _WORTH_THE_TROUBLE * float(np.ptp(market.mean_scores))


@dataclass(frozen=True)
class Worth(Goal):
    """The plan that earns most, when a unit of score is worth this many dollars. There is nothing to promise."""

    name = "worth"

    def margin_beside(self, plan: OutcomeValues, reference: OutcomeValues, span: float, alpha: float) -> Estimate:
        return _CERTAIN

    def merit(self, score: float, cost: float) -> float:
        return self.target * score - cost


GOALS: dict[str, type[Goal]] = {goal.name: goal for goal in (Keep, Quality, Spend, Worth)}


def lower_limit(value: Estimate, times_the_rows: float = 1.0) -> float:
    """Return the lower end of the interval, or where it would be with more rows if the estimate stayed."""
    if times_the_rows == 1:
        return value.ci[0]
    return float(value.estimate - (value.estimate - value.ci[0]) / times_the_rows**0.5)
