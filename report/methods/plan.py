"""The methods of a study plan."""

import re
from collections.abc import Iterator

from ...core.amounts import dollars
from ...core.wording import count, joined, money
from ...studies.plan.question import power_text
from ...studies.plan.result import BudgetPlan, LabelPlan, MeanPlan, ReaderPlan, RoutingPlan, StudyPlan
from . import data
from .audit import policies_in_words
from .paragraph import PREDICTION_POWERED, ROUTERBENCH, YUAN, ZHOU, Methods, methods_of

_UNKNOWNS = {"n": "the sample size", "effect": "the smallest detectable effect", "power": "the power"}
_READER_GOALS = {
    "ranking": "showing that a rule for each reader ranks documents better than one rule for all",
    "inclusion": "showing that a rule for each reader includes documents better than one rule for all",
    "pooled-ranking": "showing that one rule for all readers ranks documents about as well as a rule for each",
    "pooled-inclusion": "showing that one rule for all readers includes documents about as well as a rule for each",
    "structure": "a permutation test of whether readers are interchangeable in the {geometry} geometry",
    "gap": "finding ordinal reliability above signed reliability on 97.5% of splits of the queries",
    "reliability": "reaching a split-half reliability of {reliability} in the {geometry} geometry",
}


def methods(plan: StudyPlan) -> Methods:
    """Return the paragraph."""
    if isinstance(plan, BudgetPlan):
        said = (
            "We estimated the study's size and cost by replaying it on examples drawn with replacement from a pilot, "
            "and its saving by narrowing the pilot's confidence limits to that size."
        )
        return methods_of([said, plan.summary, *data.doubts(plan.cautions)], plan.provenance)
    sentences = [_purpose(plan), *_assumptions(plan), *_outcome(plan), *_control(plan), *data.doubts(plan.cautions)]
    is_simulated = plan.simulation is not None or plan.kind == "choice"
    return methods_of(sentences, plan.provenance, is_simulated=is_simulated and not isinstance(plan, MeanPlan))


def _purpose(plan: StudyPlan) -> str:
    settings = plan.provenance.settings
    unknown, level = _UNKNOWNS[plan.solved_for], f"at the {data.percent(settings['alpha'])} level"
    if isinstance(plan, MeanPlan):
        return (
            f"Following {YUAN.named}, we computed {unknown} for a two-sided paired t test of the mean effect {level}, "
            "from the noncentral t distribution."
        )
    if isinstance(plan, RoutingPlan):
        tried = "the software's default policies" if plan.policy == "all" else policies_in_words([plan.policy])
        return (
            f"We estimated by simulation {unknown} for a cross-fitted test, {level}, of whether a learned policy picks "
            f"the examples to call on better than at random ({YUAN}). The test used {tried}."
        )
    if isinstance(plan, ReaderPlan):
        goal = _READER_GOALS[plan.goal].format(**settings)
        tested = "" if plan.goal in ("gap", "reliability") else f", {level}"
        return f"We estimated by simulation {unknown} for {goal}{tested}. The design follows {ZHOU.named}."
    if isinstance(plan, LabelPlan):
        return (
            "We computed how many examples to score with an automatic judge, and how many of them to label, for a "
            f"two-sided test {level} by prediction-powered inference ({PREDICTION_POWERED}), at the least cost."
        )
    return (
        f"We estimated by simulation {unknown} for choosing among priced systems and their mixes ({ROUTERBENCH}). A "
        f"study succeeded if the plan that it chose, to keep {data.percent(settings['keep'])} of the best system's "
        f"score, made at least {data.percent(settings['share'])} of the best possible saving. We simulated "
        f"{settings['trials']:,} studies at each size, from {_world(settings['world'])}."
    )


def _world(name: str | None) -> str:
    """Return a preset or a file by its name. A world that was given as an object has none."""
    if name is None:
        return "the software's default world"
    return "a world that we specified" if "(" in name else f"the world {name}"


def _simulation(plan: StudyPlan) -> str:
    """Return how the studies were simulated, as words that follow "simulated"."""
    words = str(plan.simulation).removeprefix("Simulated ").replace("gaussian", "Gaussian")
    words = re.sub(r"your world( [^,(]*\(.*\))?(?=,|$)", "a world that we specified", words)
    return words.replace("your ", "our ").replace("from leave-one-out", "from the software's leave-one-out world")


def _assumptions(plan: StudyPlan) -> Iterator[str]:
    provenance = plan.provenance
    settings = provenance.settings
    if provenance.inputs:
        rows = sum(source.rows for source in provenance.inputs)
        pilot = "a simulated pilot" if provenance.is_simulated else "a pilot"
        own = plan.pilot is not None and plan.pilot.measured != "the sd" and not _names_effect(plan)
        yield f"The {'effect and the ' if own else ''}noise came from {pilot} of {rows:,} rows."
    if isinstance(plan, MeanPlan):
        if plan.design_effect > 1:
            yield f"We allowed for groups of dependent examples with a design effect of {plan.design_effect:.3g}."
        if settings["cost"]:
            yield f"Effects are net of a cost of {settings['cost']:g} a call."
    elif plan.simulation is not None:
        yield f"Studies were simulated {_simulation(plan)}."
    if isinstance(plan, ReaderPlan):
        if plan.panel_range is not None:
            yield "Power is the mean over random panels of readers."
        if plan.repeats > 1:
            yield f"Every call was to be run {plan.repeats} times."


def _names_effect(plan: StudyPlan) -> bool:
    names = ("snr", "effect", "gain", "dollars", "heterogeneity", "stability", "assume", "n")
    return any(plan.provenance.settings.get(name) is not None for name in names)


def _effect(plan: StudyPlan) -> str:
    """Return the effect as a noun phrase."""
    settings = plan.provenance.settings
    if plan.effect is None:
        return "the effect in those simulations"
    if isinstance(plan, MeanPlan):
        in_units = "" if settings["effect"] is None else f" (a difference in score of {settings['effect']:g})"
        return f"a mean effect of {abs(plan.effect):.3g} standard deviations{in_units}"
    if isinstance(plan, RoutingPlan):
        words = f"a predictable part of the effect whose standard deviation is {plan.effect:.3g} times that of the rest"
        if plan.gain is not None:
            budget = data.percent(settings["budget"])
            words += f" (a best gain of {plan.gain:.3g} per example over random calls at a {budget} budget)"
        return words
    if isinstance(plan, ReaderPlan):
        gain = f" (a gain of {plan.gain:.3g} per document from a rule for each reader)" if plan.gain else ""
        return f"a stability of {plan.effect:.3g}{gain}"
    if isinstance(plan, LabelPlan):
        return f"a difference in score of {plan.effect:g}"
    return f"a best possible saving of {plan.effect:.0%}"


def _size(plan: StudyPlan, n: float) -> str:
    """Return a study of this size as a noun phrase."""
    if isinstance(plan, ReaderPlan):
        return f"{count(n)} queries with {plan.readers} readers"
    if isinstance(plan, LabelPlan) and plan.labels is not None:
        return f"{count(n)} judged examples, {plan.labels:,} of them labelled"
    return f"{count(n)} examples"


def _outcome(plan: StudyPlan) -> Iterator[str]:
    if not plan.reachable or plan.n is None or plan.power is None:
        yield from _unreachable(plan)
        return
    size, power = _size(plan, plan.n), power_text(plan.power)
    if plan.solved_for == "effect":
        yield f"With {size}, the smallest effect that is detected with {power} power is {_effect(plan)}."
    elif plan.solved_for == "power":
        yield f"Given {_effect(plan)}, the power with {size} is {power}."
    elif plan.curves and plan.curves[0].measure == "expected reliability":
        yield f"Given {_effect(plan)}, it takes {size} to reach that on average, and {power} of studies then do."
    else:
        yield f"Given {_effect(plan)}, {power} power takes {size}."
    for cause, ends in (("Monte Carlo error", plan.answer_range), ("the pilot's uncertainty", _pilot_range(plan))):
        if ends is not None and plan.solved_for == "n":
            yield f"Allowing for {cause}, that size lies between {count(ends[0])} and {count(ends[1])}."
    if plan.cost is not None:
        yield f"The study would cost {dollars(plan.cost) if plan.kind in ('choice', 'labels') else money(plan.cost)}."


def _pilot_range(plan: StudyPlan) -> tuple[float, float] | None:
    return None if plan.pilot is None else plan.pilot.answer


def _unreachable(plan: StudyPlan) -> Iterator[str]:
    if plan.pilot is not None and plan.pilot.ci[0] <= 0 <= plan.pilot.ci[1]:
        yield f"No size can be given, because the pilot's interval for {plan.pilot.measured} includes zero."
        return
    target = plan.curves[0].target if plan.curves else plan.power
    is_power = target is not None and not (plan.curves and "reliability" in plan.curves[0].measure)
    yield f"The target{f' of {target:.0%} power' if is_power else ''} is unreachable. {plan.reason}"


def _control(plan: StudyPlan) -> Iterator[str]:
    control = plan.control
    if control is None:
        return
    rates = [
        f"{value:.0%}" + (f" at {x:.3g}" if len(control.x) > 1 else "")
        for x, value in zip(control.x, control.value, strict=True)
    ]
    axis = {"SNR": "the mean effect in standard deviations"}.get(control.axis, f"the {control.axis}")
    if len(control.x) == 1:
        yield (
            f"As a positive control, simulated studies of {control.label} with a known effect met the goal in "
            f"{rates[0]}."
        )
    elif any(control.se):
        noise = f", {_simulation(plan)}" if isinstance(plan, MeanPlan) and plan.simulation else ""
        yield (
            f"As a positive control, we simulated studies of {control.label} with known values of {axis}{noise}. The "
            f"share that met the goal was {joined(rates)}."
        )
    else:
        yield (
            f"As a positive control, we computed the chance of detection with {control.label} at known values of "
            f"{axis}, under normal noise. It was {joined(rates)}."
        )
