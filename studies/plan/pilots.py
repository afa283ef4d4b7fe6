"""Reading a pilot, and saying what it leaves open."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy import stats

from ...analyses.checks.stage import check_scores
from ...analyses.inference.intervals import mean_interval
from ...core.amounts import dollars
from ...core.cautions import Caution, messages
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.records import Source
from ...core.rewards import LEAST_ROWS, RewardTable
from ...core.wording import count
from ..designs.loading import rewards_of
from ..usual_columns import reward_columns
from .question import Question
from .result import PilotRange, StudyPlan
from .settings import RewardPlanSettings

SomePlan = TypeVar("SomePlan", bound=StudyPlan)


@dataclass(frozen=True, kw_only=True)
class PilotNotes:
    """Where a pilot came from, and what was noticed in it. A plan without a pilot has empty notes."""

    sources: tuple[Source, ...] = ()
    warnings: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()

    @staticmethod
    def of(sources: tuple[Source, ...], notes: Notes) -> "PilotNotes":
        """Return the notes of the real data behind a world."""
        return PilotNotes(sources=sources, warnings=tuple(notes.warnings), cautions=tuple(notes.cautions))

    def adding(self, *cautions: Caution) -> "PilotNotes":
        """Return the notes with more cautions, and their messages among the warnings."""
        return replace(self, warnings=self.warnings + messages(cautions), cautions=self.cautions + cautions)

    def reworded(self, old: Caution, new: Caution) -> "PilotNotes":
        """Return the notes with one caution, and its message among the warnings, replaced by another."""
        return replace(
            self,
            warnings=tuple(new.message if text == old.message else text for text in self.warnings),
            cautions=tuple(new if caution is old else caution for caution in self.cautions),
        )


def read_reward_pilot(settings: RewardPlanSettings) -> tuple[RewardTable, PilotNotes]:
    """Return the pilot's rows, in an order fixed by their content, with the cautions that an audit would give.

    A pilot that can show no noise is refused.
    """
    loaded = rewards_of(
        settings.pilot, reward_columns(settings.pilot, settings), settings.alpha, "snrfloor plan --pilot"
    )
    table = loaded.table
    units = len(table) if table.groups is None else len(set(table.groups))
    if units < LEAST_ROWS:
        kind = "rows" if table.groups is None else "groups"
        raise InputError(
            f"The pilot has {units} {kind}, which is too small: a plan takes at least {LEAST_ROWS}. Collect more."
        )
    if table.delta.std() <= 1e-12 * abs(table.delta).max():
        raise InputError("The pilot's effect is the same on every row, so it shows no noise. Collect more rows.")
    scores = loaded.scores()
    order = scores.order()
    notes = PilotNotes(sources=loaded.sources, warnings=loaded.warnings, cautions=loaded.cautions)
    return table.take(order), notes.adding(*check_scores(scores.take(order)))


def variance_factors(table: RewardTable, alpha: float) -> tuple[float, float]:
    """Return the interval of the mean's variance, as factors on its estimate.

    At each end it is the wider of two: the chi-squared one for normal noise, and one from the squares' own spread.
    """
    residuals = table.delta - table.delta.mean()
    groups = table.group_codes()
    totals = residuals if groups is None else np.bincount(groups, residuals)
    squares = np.asarray(totals, dtype=np.float64) ** 2
    degrees = len(squares) - 1
    normal_low, normal_high = degrees / stats.chi2.ppf([1 - alpha / 2, alpha / 2], degrees)
    mean_square = mean_interval(squares, None, alpha)
    factor = 1.0
    if mean_square.estimate > 0:
        factor = math.exp((mean_square.ci[1] - mean_square.estimate) / mean_square.estimate)
    return min(1 / factor, float(normal_low)), max(factor, float(normal_high))


def with_pilot_range(plan: SomePlan, pilot: PilotRange, range_text: str) -> SomePlan:
    """Return the plan with the pilot's uncertainty at the head of its details."""
    return replace(plan, pilot=pilot, details=(range_text, *plan.details))


def resting_on_pilot(plan: SomePlan, pilot: PilotRange, range_text: str, *, question: str, remedy: str) -> SomePlan:
    """Return a plan for the pilot's own effect, saying that it is one.

    If the pilot's interval holds zero, the plan names no size and no cost. `question` is what the pilot then leaves
    open, and `remedy` is what to name in its place.
    """
    low, high = pilot.ci
    if low > 0 or high < 0:
        plan = replace(plan, summary=f"If the pilot's estimate is the truth: {plan.summary}")
        return with_pilot_range(plan, pilot, range_text)
    details = [range_text]
    if plan.n is not None:
        details.append(f"Only if its estimate were the truth: {plan.summary}")
    return replace(
        plan,
        reachable=False,
        n=None,
        calls=None,
        cost=None,
        answer_range=None,
        pilot=pilot,
        summary=f"This pilot is too small to tell {question}. To get a size, name {remedy}.",
        details=tuple(details),
    )


def range_sentence(pilot: PilotRange, question: Question, unit: str = "examples", calls_per_unit: int = 1) -> str:
    """Return the sentence that says what the pilot's uncertainty does to the answer."""
    low, high = pilot.answer
    seen = (
        f"By the pilot's {pilot.rows:,} {unit}, {pilot.measured} lies between {pilot.ci[0]:.2g} and {pilot.ci[1]:.2g}"
    )
    if question.solved_for == "power":
        return f"{seen}, so the power may be anywhere from {low:.0%} to {high:.0%}."
    if question.solved_for == "effect":
        return f"{seen}, so the smallest effect may be anywhere from {low:.3g} to {high:.3g}."
    if math.isinf(low) and math.isinf(high):
        return f"{seen}. No size is known to be enough."
    cost = _cost_range(low * calls_per_unit, high * calls_per_unit, question.price)
    if math.isinf(high):
        return f"{seen}, so even at best you need {count(low)} {unit}{cost}."
    return f"{seen}, so you may need anywhere from {count(low)} to {count(high)} {unit}{cost}."


def _cost_range(least_calls: float, most_calls: float, price: float | None) -> str:
    """Return what the calls cost, in brackets, or "" without a price."""
    if price is None:
        return ""
    if math.isinf(most_calls):
        return f" ({dollars(least_calls * price)} or more)"
    return f" ({dollars(least_calls * price)} to {dollars(most_calls * price)})"
