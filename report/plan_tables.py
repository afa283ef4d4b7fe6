"""A study plan's tables: its answer, its curves, its positive control and its numbers of readers."""

import numpy as np
import pandas as pd

from ..core.amounts import dollars
from ..core.wording import count, money, number
from ..studies.plan.question import power_text
from ..studies.plan.result import Curve, LabelPlan, PanelPlan, ReaderPlan, StudyPlan
from .document import TextTable

#: The approximate number of rows in the table of a closed-form curve.
_CURVE_ROWS = 10
#: What each kind of plan's effect and gain are.
_EFFECTS = {
    "mean": "Mean effect, in standard deviations",
    "routing": "Heterogeneity",
    "readers": "Stability",
    "choice": "Best possible saving, as a share",
    "budget": "Expected saving, as a share",
    "labels": "Difference in score",
}
_GAINS = {"routing": "Best gain over random calls", "readers": "Gain from a rule for each reader"}


def _rate(value: float, se: float) -> str:
    return f"{value:.1%} ± {100 * se:.1f}" if se else f"{value:.1%}"


def _target_power(plan: StudyPlan) -> float | None:
    """Return the power that was asked for, or None if the power is what was measured."""
    if plan.solved_for == "power" or (plan.curves and "reliability" in plan.curves[0].measure):
        return None
    if plan.curves:
        return plan.curves[0].target
    return plan.provenance.settings["power"] or plan.power


def answer_table(plan: StudyPlan) -> TextTable:
    """Return the plan. One that is unreachable has how far it got and why, and its power is only called a target."""
    gain = getattr(plan, "gain", None)
    target = _target_power(plan)
    power, power_se = (plan.power, plan.power_se) if plan.reachable else (None, None)
    unit = "Queries" if isinstance(plan, ReaderPlan) else "Examples"
    rows = {
        "Readers": str(plan.readers) if isinstance(plan, ReaderPlan) else None,
        unit: "unreachable" if plan.n is None else count(plan.n),
        "Labels": count(plan.labels) if isinstance(plan, LabelPlan) and plan.labels is not None else None,
        _EFFECTS[plan.kind]: None if plan.effect is None else number(plan.effect),
        _GAINS.get(plan.kind, "Gain"): None if gain is None else number(gain),
        "Target power": None if target is None else f"{target:.0%}",
        "Power": None if power is None or target is not None else power_text(power),
    }
    if not plan.reachable and plan.pilot is None and plan.curves and (curve := plan.curves[0]).points:
        x, value, se = curve.points[-1]
        is_power = "reliability" not in curve.measure
        power, power_se = (value, se) if is_power else (None, None)
        rows[f"{curve.measure.capitalize()} at {_place(curve, x)}"] = _rate(value, se) if is_power else f"{value:.2f}"
    rows |= {
        "Calls": None if plan.calls is None else count(plan.calls),
        "Cost": None
        if plan.cost is None
        else (dollars if plan.kind in ("choice", "budget", "labels") else money)(plan.cost),
        "Why it is unreachable": plan.reason,
    }
    numbers = {name: getattr(plan, name) for name in ("kind", "solved_for", "reachable", "n", "effect")}
    numbers |= {"gain": gain, "target_power": target, "power": power, "power_se": power_se}
    numbers |= {name: getattr(plan, name) for name in ("calls", "cost", "reason")}
    return TextTable(
        [(name, value) for name, value in rows.items() if value is not None],
        ("Quantity", "Value"),
        name="plan",
        caption="The plan." if plan.reachable else f"The plan is unreachable. {plan.reason}",
        numbers=pd.DataFrame([numbers]),
    )


def _place(curve: Curve, x: float) -> str:
    return f"{count(x)} {curve.axis}" if curve.axis in ("examples", "queries") else f"a {curve.axis} of {number(x)}"


def curves_table(plan: StudyPlan) -> TextTable:
    """Return the simulated points of each curve, or a few of its values if it has a closed form."""
    rows = []
    for curve in plan.curves:
        every = max(len(curve.x) // _CURVE_ROWS, 1)
        for x, value, se in curve.points or list(zip(curve.x, curve.value, curve.se, strict=True))[::every]:
            shown = f"{value:.3f} ± {se:.3f}" if se else f"{value:.3f}"
            rows.append((curve.label, curve.measure, _place(curve, x), shown))
    caption = "The plan's curves. Simulated values have their Monte Carlo standard errors."
    return TextTable(rows, ("Curve", "Measure", "At", "Value"), name="curves", caption=caption, numbers=plan.to_frame())


def control_table(control: Curve) -> TextTable:
    """Return how often a study meets its goal at each planted effect."""
    rows = [
        (f"{x:.3g}" + (" (planned)" if x == control.answer else ""), _rate(value, se))
        for x, value, se in zip(control.x, control.value, control.se, strict=True)
    ]
    how = "computed for normal noise"
    if any(control.se):
        how = "simulated, and ± is its Monte Carlo standard error"
    return TextTable(
        rows,
        (f"Planted {control.axis}", "Goal met"),
        name="control",
        caption=f"How often a study of {control.label} meets its goal, at effects of known size. Each share is {how}.",
        numbers=pd.DataFrame({"planted": control.x, "goal_met": control.value, "se": control.se}),
    )


def designs_table(plan: ReaderPlan) -> TextTable:
    """Return a row for each number of readers that was planned for."""
    header = ("Readers", "Queries", "Stability", "Power", "8 in 10 panels", "Calls", "Cost")
    numbers = pd.concat([design.to_frame() for design in plan.designs])
    numbers["power"] = numbers["power"].where(np.array([_is_reached(design) for design in plan.designs]))
    rows = [_design_row(design) for design in plan.designs]
    return TextTable(rows, header, name="designs", caption="The plan for each number of readers.", numbers=numbers)


def _is_reached(design: PanelPlan) -> bool:
    return design.n is not None and design.power_se > 0


def _design_row(design: PanelPlan) -> tuple[str, ...]:
    reached = _is_reached(design)
    return (
        str(design.readers),
        "unreachable" if design.n is None else count(design.n),
        number(design.effect),
        f"{design.power:.0%}" if reached else "",
        "{:.0%} to {:.0%}".format(*design.panel_range) if reached and design.panel_range else "",
        "" if design.calls is None else count(design.calls),
        "" if design.cost is None else money(design.cost),
    )
