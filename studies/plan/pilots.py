"""Reading a pilot, saying what it leaves open, and the audit to repeat while the study is collected."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy import special

from ...adapters.scores.layout import FeatureLayout, Needs
from ...analyses.checks.stage import check_scores
from ...analyses.inference.intervals import final_size, mean_interval
from ...core.amounts import dollars
from ...core.arrays import Floats, Ints
from ...core.cautions import Caution
from ...core.commands import command_line, typed_files
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.rewards import LEAST_ROWS
from ...core.scores import ScoreTable
from ...core.wording import count
from ..audit.pricing import priced_pair
from ..audit.settings import AuditSettings
from ..pipeline import load_table, naming_unscored, regrouped
from .question import PowerProblem
from .result import PilotRange, StudyPlan
from .settings import RewardPlanSettings

SomePlan = TypeVar("SomePlan", bound=StudyPlan)
#: What a command calls the file of a study that has no pilot.
_FILE_TO_COME = "results.csv"
_PILOT = Needs(command="snrfloor plan --pilot", pair=True)
_COLUMNS_TO_COME = FeatureLayout(base="base", costly="costly")


def read_reward_pilot(settings: RewardPlanSettings) -> tuple[ScoreTable, Notes]:
    """Return the pilot's rows, in an order fixed by their content, with the cautions that an audit would give.

    A pilot that can show no noise is refused.
    """
    needs = replace(_PILOT, costs="if named" if settings.worth is None else "required")
    table = load_table(settings.pilot, settings.as_layout(), needs, settings.alpha)
    table = priced_pair(table, None, settings.worth)
    units = len(table) if table.groups is None else len(set(table.groups))
    with naming_unscored(table.notes):
        if units < LEAST_ROWS:
            kind = "rows" if table.groups is None else "groups"
            raise InputError(
                f"The pilot has {units} {kind}, which is too small: a plan takes at least {LEAST_ROWS}. Collect more."
            )
        if table.effects.std() <= 1e-12 * abs(table.effects).max():
            raise InputError("The pilot's effect is the same on every row, so it shows no noise. Collect more rows.")
    table = checked_pilot(table, settings.alpha)
    if table.costs is not None:  # the plan is for the effect net of the call's cost
        table = replace(table, scores=table.scores - table.costs, costs=None)
    return table, table.notes


def checked_pilot(table: ScoreTable, alpha: float) -> ScoreTable:
    """Return the table in the order of its content, with the checks' cautions noted, and suspected copies grouped."""
    notes = table.notes
    notes.add(_failures_that_matter(table, alpha))
    table = table.sorted()
    for caution in check_scores(table):
        grouped = regrouped(table, caution, alpha)
        if grouped is None:
            notes.add([caution])
            continue
        notes.caution(caution.code, f"{caution.message} This plan groups them.", caution.columns)
        table = replace(grouped, notes=notes).sorted()
    return table


def _failures_that_matter(table: ScoreTable, alpha: float) -> Iterator[Caution]:
    """Yield a caution if the lowest score for failed calls takes the effect or its noise out of the pilot's range."""
    if table.at_worst is None:
        return
    effects, at_worst = table.effects[:, -1], table.at_worst.effects[:, -1]
    low, high = mean_interval(effects, table.group_codes(), alpha).ci
    least, most = np.multiply(variance_factors(effects, table.group_codes(), alpha), effects.var())
    if not (low <= at_worst.mean() <= high and least <= at_worst.var() <= most):
        yield Caution(
            "scoring",
            "This plan does not hold if the calls that failed or were cut off get the lowest score, as they would in "
            f"production. The pilot's mean effect is then {at_worst.mean():.3g} and its standard deviation "
            f"{at_worst.std():.3g}, in place of {effects.mean():.3g} and {effects.std():.3g}. Run them again.",
        )


def variance_factors(delta: Floats, groups: Ints | None, alpha: float) -> tuple[float, float]:
    """Return the interval of the variance of the mean of `delta` (n,), as factors on its estimate.

    At each end it is the wider of two: the chi-squared one for normal noise, and one from the squares' own spread.
    """
    residuals = delta - delta.mean()
    totals = residuals if groups is None else np.bincount(groups, residuals)
    squares = np.asarray(totals, dtype=np.float64) ** 2
    degrees = len(squares) - 1
    normal_low, normal_high = degrees / special.chdtri(degrees, [alpha / 2, 1 - alpha / 2])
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
        reason=range_text,
        control=None,
        n=None,
        calls=None,
        cost=None,
        answer_range=None,
        pilot=pilot,
        summary=f"This pilot is too small to tell {question}. To get a size, name {remedy}.",
        details=tuple(details),
    )


def range_sentence(pilot: PilotRange, question: PowerProblem, unit: str = "examples", calls_per_unit: int = 1) -> str:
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


def with_command(plan: SomePlan, settings: RewardPlanSettings, **options: Any) -> SomePlan:
    """Return the plan with the size to name in advance, and an audit with that size and these further `options`."""
    if plan.n is None:
        return plan
    up_to = max(final_size(plan.n), LEAST_ROWS)
    files = typed_files(settings.pilot) or [_FILE_TO_COME]
    columns = _COLUMNS_TO_COME if settings.pilot is None else settings.as_layout()
    audit = columns.part(AuditSettings, up_to=up_to, alpha=settings.alpha, worth=settings.worth, **options)
    sentence = (
        f"To stop as soon as you know, allow for {up_to:,} examples, and run this audit as often as you like while "
        "they come in."
    )
    return replace(plan, up_to=up_to, command=command_line("audit", files, audit), details=(*plan.details, sentence))
