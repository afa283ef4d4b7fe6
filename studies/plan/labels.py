"""How many examples to judge, and how many of them to label, for the least money."""

import math

from scipy import special

from ...analyses.designs.judged import LEAST_LABELS
from ...analyses.designs.reduction import alpha_with
from ...analyses.effects.floors import floor_constant
from ...core.amounts import dollars
from ...core.designs import JudgedDesign
from ...core.errors import InputError
from ...core.settings import takes_settings
from ..pipeline import load_pair
from .control import around, positive_control
from .pilots import checked_pilot
from .result import Curve, LabelPlan, noted
from .settings import LabelPlanSettings

#: Where examples are free, this many for each label are taken, since more would add next to nothing.
_MOST_EXAMPLES_A_LABEL = 100


@takes_settings(LabelPlanSettings)
def plan_labels(settings: LabelPlanSettings) -> LabelPlan:
    """Say how many trusted labels to buy beside a judge's scores, from a pilot that has some.

    >>> import snrfloor
    >>> pilot = snrfloor.simulate(snrfloor.SystemWorld(systems=2, labelled=0.2))[0].to_frame()
    >>> plan = plan_labels(pilot, base="s0", costly="s1", label="label", effect=0.03, price=0.01, label_price=1)
    >>> plan.labels < plan.labels_alone < plan.n
    True
    """
    return run_label_plan(settings)


def run_label_plan(settings: LabelPlanSettings) -> LabelPlan:
    """Return the cheapest plan with the wanted power."""
    table = load_pair(settings.pilot, settings, "snrfloor plan labels --pilot", settings.alpha)
    table = checked_pilot(table, settings.alpha)
    notes, design = table.notes, table.design
    if not isinstance(design, JudgedDesign):
        raise InputError("A plan for labels needs a judged --pilot. Name its column of trusted scores with --label.")
    assert settings.effect is not None
    groups = table.group_codes()
    if design.paired_labels < LEAST_LABELS:
        notes.caution(
            "small_sample",
            f"Only {design.paired_labels:,} of the pilot's examples are labelled for both systems, so the plan takes "
            f"their errors as unrelated, and may ask for far too many labels. Label {2 * LEAST_LABELS} for both, and "
            "plan again.",
        )
    group_size = 1.0 if groups is None else len(groups) / (groups.max() + 1)

    def most_variance(labels: float) -> float:
        alpha = alpha_with(labels / group_size - 1, settings.alpha)
        return float((settings.effect or 0) / floor_constant(alpha, settings.power)) ** 2

    least = LEAST_LABELS * group_size
    n, labels = _sizes(design, most_variance(math.inf), least, settings)
    if labels is not None:  # once more, for the t quantile of that number of labels
        n, labels = _sizes(design, most_variance(labels), least, settings)
    per_label_alone = design.worth_in_labels * design.variance
    alone = math.ceil(max(per_label_alone / most_variance(math.inf), least))
    alone = math.ceil(max(per_label_alone / most_variance(alone), least))
    cost_alone = alone * (settings.price + settings.label_price)
    if settings.n is None and labels is not None and cost_alone < n * settings.price + labels * settings.label_price:
        n = labels = alone  # the judge adds less than it costs

    aim = f"a difference of {settings.effect:g} with {settings.power:.0%} power"
    cost = None
    summary = f"Unreachable: even with every one labelled, {n:,} examples cannot find {aim}. Leave out --n."
    if labels is not None:
        cost = n * settings.price + labels * settings.label_price
        summary = (
            f"Judge {n:,} examples and label {labels:,} of them for both systems, at {dollars(cost)} in all, to find "
            f"{aim}."
        )
    details = (
        f"Labels alone would take {alone:,}, for {dollars(cost_alone)}.",
        f"The plan rests on the pilot's {design.paired_labels:,} examples that are labelled for both systems, which "
        "count towards it if they are among those that you judge. Draw the rest with snrfloor draw-labels.",
    )
    return LabelPlan(
        kind="labels",
        solved_for="n",
        reachable=labels is not None,
        n=n,
        labels=labels,
        labels_alone=alone,
        labelled_groups=None if groups is None or labels is None else math.ceil(labels / group_size),
        effect=settings.effect,
        power=None if labels is None else settings.power,
        calls=2 * n,
        cost=cost,
        summary=summary,
        details=details,
        reason=None if labels is not None else f"The effect varies too much between examples for {n:,} to show it.",
        curves=(),
        control=None if labels is None else _control(n, labels, settings),
        **noted(settings, notes),
    )


def _control(n: int, labels: int, settings: LabelPlanSettings) -> Curve:
    """Return the positive control, for a normal estimate whose error gives the planned power."""
    effect = settings.effect
    assert effect is not None
    critical = -special.ndtri(settings.alpha / 2)

    def found(planted: float) -> float:
        shift = planted / effect * floor_constant(settings.alpha, settings.power)
        return float(special.ndtr(shift - critical) + special.ndtr(-shift - critical))

    size = f"{n:,} examples and {labels:,} labels"
    return positive_control(found, around(effect), size=size, axis="difference in score", planned=effect)


def _sizes(design: JudgedDesign, variance: float, least: float, settings: LabelPlanSettings) -> tuple[int, int | None]:
    """Return the examples and the labels whose effect has this `variance`, with no labels if that is out of reach."""
    of_example = design.example_variance
    of_label = design.label_variance
    n = settings.n
    if n is None:
        examples_a_label = float(_MOST_EXAMPLES_A_LABEL)
        if settings.price > 0 and of_label > 0:  # each is bought until a dollar on either takes off as much variance
            examples_a_label = math.sqrt(of_example * settings.label_price / (of_label * settings.price))
        examples_a_label = min(max(examples_a_label, 1), _MOST_EXAMPLES_A_LABEL)
        n = math.ceil(max((of_example + of_label * examples_a_label) / variance, least))
    left = variance - of_example / n
    if left <= 0 or max(of_label / left, least) > n:
        return n, None
    return n, math.ceil(max(of_label / left, least))
