"""A study plan's report: the size, what it costs, how sure that is, its curves, and its files for a paper."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from ..core.amounts import dollars
from ..core.commands import command_line, option_words, typed_files
from ..core.wording import count, rounded
from ..studies.choose.settings import GoalSettings
from ..studies.plan.question import power_text
from ..studies.plan.result import BudgetPlan, Curve, LabelPlan, ReaderPlan, StudyPlan
from ..studies.plan.settings import ChoicePlanSettings, LabelPlanSettings, ReaderPlanSettings
from ..studies.stability.settings import StabilitySettings
from .document import Bar, Block, Callout, Command, Exhibit, Fact, FirstScreen, Heading, Note, Picture, Sketch
from .figures import BLUE, FIRST_SIZE, GREY, PALETTE, Strip, bars_picture, canvas, literal, strips_figure, tidy
from .invocation import FROM_PYTHON, Invocation
from .plan_tables import answer_table, control_table, curves_table, designs_table
from .register import Report
from .verdict import doubts, verdict_report

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: A sketch shows the curve at these multiples of the plan's answer.
_SKETCHED = (0.25, 0.5, 1, 1.5)
#: Where no size can be named, the next command asks about this multiple of the pilot's size, or else this size.
_TIMES_THE_PILOT = 4
_TRIAL_SIZE = 1000
#: The reliability that is suggested where a pilot of readers shows none.
_WORTH_FINDING = 0.3
#: The gain per document that is suggested where the default readers have none.
_WORTH_GAINING = 0.005
#: The terms that a first screen explains where it uses them.
_MEANINGS = {
    "SNR": "The SNR is the mean effect divided by its standard deviation.",
    "heterogeneity": "Heterogeneity is the spread of the effect that features predict, divided by that of the rest.",
    "reliability": "Reliability is how well distances between readers agree between two halves of the queries.",
    "power": "Power is the chance that the study finds the effect, if it is there.",
}


def plan_screen(plan: StudyPlan, invocation: Invocation) -> FirstScreen:
    """Return the first screen."""
    lines = [plan.reason] if plan.reason not in (None, plan.summary) else []
    facts = list(_facts(plan))[:3]
    said = " ".join([plan.summary, *lines, *(fact.label for fact in facts)])
    lines += [meaning for term, meaning in _MEANINGS.items() if term in said]
    callout = Callout(plan.summary, lines, doubts(plan.cautions), facts)
    return FirstScreen(callout, _picture(plan), _next_command(plan, invocation))


def _facts(plan: StudyPlan) -> Iterator[Fact]:
    if not plan.reachable:
        return
    if isinstance(plan, LabelPlan):
        settings = plan.provenance.settings
        yield Fact("Labels that it would take with no judge", count(plan.labels_alone))
        yield Fact("What those would cost", dollars(plan.labels_alone * (settings["price"] + settings["label_price"])))
        return
    if plan.calls is not None:
        yield Fact("Calls to pay for", count(plan.calls))
    if plan.cost is not None:
        yield Fact("Cost of the study", dollars(plan.cost))
    if isinstance(plan, BudgetPlan):
        yield Fact("Saving that the pilot already shows", f"{plan.pilots_saving:.0%}")
    if plan.pilot is not None:
        yield _range(plan, plan.pilot.answer, "the pilot's uncertainty")
    elif plan.answer_range is not None:
        yield _range(plan, plan.answer_range, "the simulation's error")
    elif plan.power is not None and plan.power_se > 0:
        ends = (max(plan.power - 1.96 * plan.power_se, 0), plan.power + 1.96 * plan.power_se)
        yield Fact("The chance, given the simulation's error", " to ".join(map(power_text, ends)))


def _range(plan: StudyPlan, ends: tuple[float, float], cause: str) -> Fact:
    low, high = ends
    if plan.solved_for == "power":
        return Fact(f"The power, given {cause}", f"{power_text(low)} to {power_text(high)}")
    if plan.solved_for == "effect":
        measure = {"mean": "SNR", "routing": "heterogeneity", "readers": "stability"}[plan.kind]
        return Fact(f"The smallest {measure}, given {cause}", f"{low:.2g} to {high:.2g}")
    unit = "Queries" if isinstance(plan, ReaderPlan) else "Examples"
    sizes = f"{count(low)} or more" if math.isinf(high) else f"{count(low)} to {count(high)}"
    return Fact(f"{unit} needed, given {cause}", sizes)


def curves_picture(plan: StudyPlan, measure: str) -> Picture:
    """Return the picture of the plan's curves of one `measure`."""
    curves = [curve for curve in plan.curves if curve.measure == measure]
    if len(curves) == 1 and len(curves[0].points) == 1:
        return _one_size_picture(curves[0])
    own = next((curve for curve in curves if curve.answer == plan.n), curves[0])
    return Picture(lambda: curves_figure(plan, measure), _curves_caption(curves), _sketch(own))


def _curves_caption(curves: Sequence[Curve]) -> str:
    has_target = any(curve.target is not None for curve in curves)
    caption = "A dashed line is the target, and a dotted one the plan." if has_target else "A dotted line is the plan."
    if any(curve.points for curve in curves):
        caption += " Points are simulated. The curve through them is fitted, and has a 95% Monte Carlo band."
    return caption


def _one_size_picture(curve: Curve) -> Picture:
    """Return the picture of a curve that was simulated at only one size."""
    size, value, se = curve.points[0]
    title = f"{curve.measure.capitalize()}, with {count(size)} {curve.axis}"
    low = value - 1.96 * se
    if value >= 0:
        low = max(low, 0)
    high = min(value + 1.96 * se, 1)
    strip = Strip(title, value, (low, high), line=curve.target, colour=BLUE, is_share=True)
    caption = "This is simulated, and has a 95% Monte Carlo interval."
    if curve.target is not None:
        caption += " The dashed line is the target."
    return Picture(lambda: strips_figure([strip]), caption)


def _picture(plan: StudyPlan) -> Picture | None:
    pilot = plan.pilot
    if pilot is not None and pilot.ci[0] <= 0 <= pilot.ci[1]:
        strip = Strip(f"What the pilot says of {pilot.measured}", pilot.estimate, pilot.ci, line=0, colour=GREY)
        return Picture(lambda: strips_figure([strip]), "The interval reaches zero, for which no study is large enough.")
    if isinstance(plan, LabelPlan) and plan.labels is not None:
        ways = {"with the judge": plan.labels, "labels alone": plan.labels_alone}
        return bars_picture(ways, "labels to buy", "Both ways find the same difference equally often.")
    return curves_picture(plan, plan.curves[0].measure) if plan.curves else None


def _sketch(curve: Curve) -> Sketch | None:
    """Return the curve at a few places around the plan's answer, as far as it was computed."""
    if curve.answer is None:
        return None
    bars = []
    for times in _SKETCHED:
        place = times * curve.answer
        if min(curve.x) <= place <= max(curve.x):
            value = float(np.interp(place, curve.x, curve.value))
            shown = f"{value:.2f}" if "reliability" in curve.measure else power_text(value)
            bars.append(Bar((count(place) if place >= 10 else f"{place:.2g}",), value, shown, stressed=times == 1))
    return Sketch((curve.axis.capitalize(), curve.measure.capitalize()), bars) if len(bars) > 1 else None


def _next_command(plan: StudyPlan, invocation: Invocation) -> Command | None:
    if plan.command is not None and plan.reachable:
        where = "to the pilot's file" if plan.provenance.inputs else "to a file with these columns"
        purpose = f"Add the scores {where}, and run this as often as you like. It says when you can stop."
        return Command(f"{purpose} Looking early may take up to {plan.up_to:,} examples.", plan.command)
    if not plan.reachable:
        return _easier_question(plan, invocation)
    settings = invocation.settings
    if isinstance(settings, ChoicePlanSettings) and settings.budget is not None:
        goal = option_words(settings.part(GoalSettings))
        words = ["snrfloor", "collect", "questions.csv", "--text", "question", "--reference", "answer", "--systems"]
        words += [
            "systems.toml",
            *goal,
            "--up-to",
            str(settings.n or 2 * (plan.n or 0)),
            "--max-spend",
            f"{settings.budget:g}",
        ]
        return Command("Run the study, with your own files and columns.", shlex.join(words))
    if isinstance(settings, ChoicePlanSettings):
        if settings.n is not None and plan.power is not None and plan.power < settings.power:
            return invocation.again(f"Find the size that has a chance of {settings.power:.0%}.", n=None)
        purpose = "Put the scores in a file with the columns id, system, score and cost, and choose."
        return Command(purpose, f"snrfloor choose runs.csv --keep {settings.keep:g}")
    if isinstance(settings, LabelPlanSettings) and isinstance(plan, LabelPlan):
        words = [
            "snrfloor",
            "draw-labels",
            *(typed_files(settings.pilot) or []),
            "--n",
            str(plan.labelled_groups or plan.labels),
        ]
        if plan.labelled_groups:
            words += ["--group", settings.group or "group"]
        if settings.id is not None:
            words += ["--id", settings.id]
        return Command("Once the judge has scored them all, draw the examples to label.", shlex.join(words))
    if isinstance(settings, ReaderPlanSettings):
        where = (
            "to the pilot's file" if settings.pilot else "to a file with the columns reader, query, document, utility"
        )
        files = typed_files(settings.pilot) or ["scores.csv"]
        command = command_line("stability", files, settings.part(StabilitySettings))
        return Command(f"Add the scores {where}, and compare the readers.", command)
    return None


def _easier_question(plan: StudyPlan, invocation: Invocation) -> Command | None:
    settings = invocation.settings
    if isinstance(settings, ReaderPlanSettings) and settings.pilot is not None and not settings.plants_in_pilot:
        if settings.assume is not None or settings.detect == "gap":
            return None  # such a pilot takes no size, and the summary has said what else to try
        return invocation.again("Or plan for a reliability that would be worth finding.", assume=_WORTH_FINDING)
    if isinstance(settings, ReaderPlanSettings) and isinstance(plan, ReaderPlan) and plan.gain == 0:
        is_to_pay = not plan.goal.startswith("pooled-")
        if is_to_pay and settings.world is None and settings.pilot is None:
            purpose = "Or name the gain that would be worth having, to plan for readers who have it."
            return invocation.again(purpose, gain=_WORTH_GAINING, stability=None, n=None)
        if is_to_pay:
            purpose = "Or find the size that shows one rule for all readers to be enough."
            return invocation.again(purpose, detect=f"pooled-{plan.goal}", n=None)
    if isinstance(settings, LabelPlanSettings):
        return invocation.again("Let the plan say how many examples to judge.", n=None)
    if isinstance(settings, ChoicePlanSettings):
        return invocation.again("Aim at half as much of the saving.", share=settings.share / 2)
    size = _TRIAL_SIZE if plan.pilot is None else rounded(_TIMES_THE_PILOT * plan.pilot.rows)
    if plan.solved_for == "effect" and plan.n is not None:
        size = _TIMES_THE_PILOT * plan.n
    return invocation.again(f"Or see what a study of size {size:,} could show.", n=size, power=None)


def curves_figure(plan: StudyPlan, measure: str | None = None) -> Figure:
    """Return a figure of the plan's curves, with a panel for one `measure` or for each."""
    by_measure: dict[str, list[Curve]] = {}
    for curve in plan.curves:
        if measure in (None, curve.measure):
            by_measure.setdefault(curve.measure, []).append(curve)
    panels = list(by_measure.values()) if by_measure else [[]]
    figure = canvas(FIRST_SIZE[0] * len(panels), 3.8)
    for axes, curves in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        _draw_panel(axes, curves, "" if plan.reachable else " (the plan is unreachable)")
    return figure


def _draw_panel(axes: Axes, curves: Sequence[Curve], remark: str) -> None:
    lowest = 0.0
    for curve, colour in zip(curves, cycle(PALETTE)):
        _draw_curve(axes, curve, colour)
        lowest = min([lowest, *(value for _, value, _ in curve.points)])
    if curves:
        tidy(axes, curves[0].measure.capitalize() + remark, curves[0].axis)
        axes.legend(fontsize=8, frameon=False, loc="best")
    else:
        tidy(axes, "Nothing to draw")
    axes.set_ylim(lowest, 1.02)
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.0f}" if abs(x) >= 10 else f"{x:.3g}")


def _draw_curve(axes: Axes, curve: Curve, colour: str) -> None:
    value = np.array(curve.value)
    margin = 1.96 * np.array(curve.se)
    axes.plot(curve.x, value, color=colour, label=literal(curve.label))
    axes.fill_between(curve.x, (value - margin).clip(0, 1), (value + margin).clip(0, 1), color=colour, alpha=0.2, lw=0)
    axes.plot([x for x, _, _ in curve.points], [value for _, value, _ in curve.points], "o", ms=3, color=colour)
    if curve.answer is not None:
        axes.axvline(curve.answer, color=colour, lw=0.8, ls=":")
    if curve.target is not None:
        axes.axhline(curve.target, color=GREY, lw=0.8, ls="--")


def plan_blocks(plan: StudyPlan, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report."""
    return verdict_report(
        plan_screen(plan, invocation),
        reasons=plan.details,
        warnings=plan.warnings,
        evidence=_evidence(plan),
        provenance=plan.provenance,
    )


def _evidence(plan: StudyPlan) -> Iterator[Block]:
    if isinstance(plan, ReaderPlan) and len(plan.designs) > 1:
        yield Heading("More readers, or more queries?")
        yield designs_table(plan)
    if plan.control is not None:
        yield Heading("Would a known effect be found? The positive control")
        control = control_table(plan.control)
        yield from (control, Note(control.caption))
    measures = list(dict.fromkeys(curve.measure for curve in plan.curves))
    yield Heading("What else grows with the study?", page_only=True)
    for measure in measures[1:]:
        yield curves_picture(plan, measure)


def _exhibits(plan: StudyPlan) -> Iterator[Exhibit]:
    """Yield the tables and the figure for a paper, but for those that the page has."""
    yield answer_table(plan)
    if plan.curves:
        yield curves_table(plan)
        caption = _curves_caption(plan.curves)
        if not plan.reachable:
            caption += f" The target is unreachable. {plan.reason}"
        yield Picture(lambda: curves_figure(plan), caption, name="curves")


REPORT = Report("How large a study do you need?", plan_blocks, curves_figure, exhibits=_exhibits)
