"""`snrfloor.plan_readers`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...analyses.inference.monte_carlo import Simulated
from ...core.progress import showing
from ...core.settings import takes_settings
from ...core.wording import count, number
from ..stability.verdict import LEAST_QUERIES as VERDICT_QUERIES
from .control import CONTROL_ATTEMPT, OWN_EFFECT, around, positive_control
from .pilots import range_sentence, resting_on_pilot
from .question import PowerProblem
from .reader_gain import stability_for, true_gain
from .reader_setup import ReaderSetup, reader_setup
from .reader_trials import PanelPower, ReaderGoal, ReaderTrials
from .result import Curve, PanelPlan, PilotRange, ReaderPlan, RepeatsWeighed, noted
from .search import ROUGH, UNSETTLED, SearchResult, effect_axis, measure_at, search, size_axis
from .settings import LEAST_QUERIES, MOST_QUERIES, ReaderPlanSettings

_DEFAULT_WORLD_REMARK = "This is a preset fitted to published figures, not your readers. Pass --pilot."
#: An attempt that no search uses. The three powers that weigh repeats share it, and so their panels.
_REPEATS_ATTEMPT = 9
_ERRORS_TO_DIFFER = 2


@dataclass(frozen=True, kw_only=True)
class _Panel:
    """The answer for one number of readers, with the search behind it and what a pilot leaves open about it."""

    design: PanelPlan
    found: SearchResult
    pilot: PilotRange | None
    trials: ReaderTrials
    question: PowerProblem
    gain: Simulated | None


@takes_settings(ReaderPlanSettings)
def plan_readers(settings: ReaderPlanSettings) -> ReaderPlan:
    """Plan a reader study by simulation. It solves for `n`; given that, for `power`; given both, for `stability`.

    `world` is a `ReaderWorld`, preset or TOML file, and by default the preset "leave-one-out". Power is then the mean
    over random panels of its readers. It may also be a `world_like`, or your function from a seed to (data, truth).
    A pilot holds scores or utilities as `stability` takes them.

    To detect "ranking" or "inclusion" is to get the verdict "supported" from `stability`, and "pooled-ranking" or
    "pooled-inclusion" is to get "not supported". To detect "structure" is to pass the geometry's own test. A "gap" is
    detected where 97.5% of splits have ordinal above signed reliability. In place of `stability`, `gain` is what a
    reader-specific rule would have to gain per document to be worth having.

    >>> from snrfloor import ReaderWorld
    >>> world = ReaderWorld(readers=6, documents=4, scores="direct", activity=0.8, signed_stability=0.9)
    >>> plan = plan_readers(world, reliability=0.3, n=8, trials=40)
    >>> plan.solved_for, plan.calls
    ('power', 240)
    """
    return run_reader_plan(settings)


def run_reader_plan(settings: ReaderPlanSettings) -> ReaderPlan:
    """Return the plan that the settings ask for."""
    goal = ReaderGoal.of(settings)
    setup = reader_setup(settings, goal)
    question = PowerProblem.of(settings, _stability(settings, setup), "--stability")
    panels = []
    with showing(settings.progress):
        for readers, world in setup.worlds.items():
            trials = ReaderTrials(world=world, goal=goal, readers=readers, trials=settings.trials)
            panels.append(_plan_panel(setup, trials, question, settings.gain))
        best = min(panels, key=lambda panel: _rank(panel, question))
        question = best.question
        control = _control(best, setup)
        weighed = _weigh_repeats(best.design, setup, goal, settings.trials)
    details = _details(best, setup, goal, question)
    if weighed is not None:
        details.append(_repeats_text(weighed, best.design, setup.profile.repeats, goal))

    if settings.world is None and settings.pilot is None:
        setup.notes.remark(_DEFAULT_WORLD_REMARK)
    if not best.found.settled:
        setup.notes.remark(UNSETTLED)
    plan = ReaderPlan(
        **vars(best.design),
        kind="readers",
        solved_for=question.solved_for,
        reachable=best.found.x is not None,
        reason=None if best.found.x is not None or not best.found.points else _reason(best, setup),
        summary=_summary(best, goal, question, settings.gain),
        details=tuple(details),
        simulation=_simulated(setup, goal, question),
        control=control,
        curves=_curves(panels, goal, question),
        **noted(settings, setup.notes),
        goal=goal.name,
        designs=tuple(panel.design for panel in panels),
        repeats=setup.profile.repeats,
        repeats_weighed=weighed,
    )
    return plan if best.pilot is None else _resting_on_pilot(plan, best.pilot, setup, question)


def _stability(settings: ReaderPlanSettings, setup: ReaderSetup) -> float | None:
    """Return the stability to plan for, or None if it is to be solved for."""
    if setup.profile.stability is None:
        return 0.0  # the queries bring their own, so this only marks it as given
    if settings.stability is None and (settings.n is None or settings.power is None):
        return setup.profile.stability
    return settings.stability


def _search(trials: ReaderTrials, question: PowerProblem, start: int, most: int) -> SearchResult:
    """Return the question's answer on the simulated studies. A size is sought from `start` up to `most` queries."""
    goal = trials.goal
    measure = trials.expected_reliability if goal.on_average else trials.power
    if question.solved_for == "effect":
        return search(
            lambda stability, attempt: measure(question.given_n, stability, attempt),
            target=question.given_power,
            start=0.5,
            axis=effect_axis(0.02, 1.0),
        )

    def at_size(queries: float, attempt: int) -> Simulated:
        return measure(queries, question.given_effect, attempt)

    sizes = size_axis(LEAST_QUERIES if goal.decision is None else VERDICT_QUERIES, most)
    if question.solved_for == "power":
        return measure_at(at_size, question.given_n, sizes)
    return search(at_size, goal.level if goal.on_average else question.given_power, start, sizes)


def _plan_panel(setup: ReaderSetup, trials: ReaderTrials, question: PowerProblem, wanted_gain: float | None) -> _Panel:
    gain = None
    if wanted_gain is not None:
        effect, gain = stability_for(trials, wanted_gain)
        question = replace(question, effect=effect)
    elif trials.goal.decision is not None and question.solved_for != "effect":
        gain = true_gain(trials, 1.0 if question.effect is None else question.effect)
    # Where there is no gain, larger studies would only take longer to find none.
    start = setup.profile.queries
    simulated = _search(trials, question, start, start if _is_hopeless(trials, question, gain) else MOST_QUERIES)
    if gain is not None and wanted_gain is not None:
        simulated = _allowing_for(gain, simulated)
    measured = simulated.last
    power = simulated.reached(question.power)
    if trials.goal.on_average and simulated.x is not None:
        measured = trials.power(simulated.x, question.given_effect, ROUGH)
        power = measured.value

    if math.isfinite(setup.size_factor):
        found = simulated.scaled(setup.size_factor)
    else:  # the pilot shows nothing that more queries would bring out
        found = SearchResult(last=simulated.last, points={})
    queries = question.n
    if queries is None and found.x:
        queries = max(math.ceil(found.x), LEAST_QUERIES)
    calls = None if queries is None else queries * setup.calls_per_query(trials.readers)
    stability = found.x if question.solved_for == "effect" else question.effect
    if trials.goal.decision is not None and question.solved_for == "effect":
        gain = true_gain(trials, 1.0 if stability is None else stability)

    design = PanelPlan(
        readers=trials.readers,
        n=queries,
        effect=None if setup.profile.stability is None else stability,
        power=power,
        power_se=0.0 if found.x is None else measured.se,
        answer_range=found.x_range,
        calls=calls,
        cost=question.cost(calls),
        panel_range=measured.panel_range if setup.random_panels and isinstance(measured, PanelPower) else None,
        gain=wanted_gain or (None if gain is None or stability is None else gain.value),
    )
    pilot = None if setup.pilot is None else setup.pilot.size_range(simulated.x)
    return _Panel(design=design, found=found, pilot=pilot, trials=trials, question=question, gain=gain)


def _is_hopeless(trials: ReaderTrials, question: PowerProblem, gain: Simulated | None) -> bool:
    """Return whether a size is sought that shows a gain, in a world that has none."""
    return question.solved_for == "n" and trials.goal.rule_pays and gain is not None and gain.value == gain.se == 0


def _allowing_for(gain: Simulated, found: SearchResult) -> SearchResult:
    """Return the search with its range widened by the error of the gain. A size goes as one over the gain squared."""
    if found.x is None or found.x_range is None:
        return found
    margin = math.exp(math.hypot(math.log(found.x_range[1] / found.x), 1.96 * 2 * gain.se / gain.value))
    return replace(found, x_range=(math.ceil(found.x / margin), math.ceil(found.x * margin)))


def _control(panel: _Panel, setup: ReaderSetup) -> Curve | None:
    """Return the positive control, from a quarter as many new studies at each stability as the answer had."""
    design = panel.design
    if not panel.found.points:
        return None
    queries = design.n or round(max(panel.found.points))
    queries = min(max(round(queries / setup.size_factor), LEAST_QUERIES), MOST_QUERIES)
    trials = replace(panel.trials, trials=panel.trials.trials // 4)
    size = f"{design.readers} readers on {queries:,} queries"
    if setup.profile.stability is None:
        own = trials.power(queries, 0.0, CONTROL_ATTEMPT)
        return positive_control(lambda _: own, [1.0], size=size, axis=OWN_EFFECT, planned=1.0)
    planned = 1.0 if design.effect is None else design.effect
    stabilities = [min(each, 1.0) for each in around(planned)] if planned else [0.0, 0.5, 1.0]
    if panel.found.x is None:  # the largest studies are slow, and only a stronger effect could help them
        stabilities = [planned, 1.0]
    return positive_control(
        lambda stability: trials.power(queries, stability, CONTROL_ATTEMPT),
        stabilities,
        size=size,
        axis="stability",
        planned=planned,
    )


def _reason(panel: _Panel, setup: ReaderSetup) -> str:
    """Return why the search did not reach its target."""
    goal = panel.trials.goal
    question = panel.question
    queries = f"{question.n or max(panel.found.points):,.0f} queries"
    even = ", even at full stability" if question.solved_for == "effect" else ""
    if panel.gain is None:
        if question.effect == 0 and setup.profile.stability is not None:
            return f"The {goal.geometry} stability of these readers is zero, so there is nothing lasting to find."
        return f"The lasting differences among {panel.design.readers} such readers are too weak for {queries}{even}."
    rule = f"a reader-specific {goal.decision} rule"
    if panel.gain.value == 0 and goal.rule_pays:
        return f"In this world {rule} gains next to nothing over one rule for all{even}, so no study can show a gain."
    if panel.gain.value == 0:
        return f"In this world {rule} gains next to nothing, but {queries} are too few to rule out a small gain."
    gains = f"In this world {rule} gains {panel.gain.value:.2g} a document{even}"
    if goal.rule_pays:
        return f"{gains}, which is too little for {queries} to show often enough."
    return f"{gains}, so studies seldom show that one rule does as well."


def _rank(panel: _Panel, question: PowerProblem) -> tuple[float, float]:
    """Return a key that is least for the best panel: the best answer to the question, and then the fewest calls."""
    design = panel.design
    calls = math.inf if design.calls is None else design.calls
    if panel.found.x is None:
        return math.inf, calls
    if question.solved_for == "power":
        return -panel.found.last.value, calls
    if question.solved_for == "effect":
        return panel.found.x, calls
    return calls, calls


def _curves(panels: Sequence[_Panel], goal: ReaderGoal, question: PowerProblem) -> tuple[Curve, ...]:
    axis = "stability" if question.solved_for == "effect" else "queries"
    measure = "expected reliability" if goal.on_average else "power"
    target = goal.level if goal.on_average else question.power
    return tuple(
        panel.found.curve(f"{panel.design.readers} readers", axis, measure, target)
        for panel in panels
        if panel.found.points
    )


def _resting_on_pilot(plan: ReaderPlan, seen: PilotRange, setup: ReaderSetup, question: PowerProblem) -> ReaderPlan:
    sentence = range_sentence(seen, question, unit="queries", calls_per_unit=setup.calls_per_query(plan.readers))
    if plan.goal == "gap":
        plan = resting_on_pilot(
            plan, seen, sentence, question="whether there is a gap", remedy="a world, with --preset"
        )
    else:
        remedy = "a reliability to plan for, with --assume"
        plan = resting_on_pilot(plan, seen, sentence, question="whether the readers' differences last", remedy=remedy)
    return plan if plan.reachable else replace(plan, designs=())


def _summary(panel: _Panel, goal: ReaderGoal, question: PowerProblem, wanted_gain: float | None) -> str:
    design = panel.design
    found = panel.found
    if not found.points:
        return ""
    if goal.on_average:
        goal = replace(goal, level=round(found.reached(goal.level), 3))
    wanted = goal.phrase(found.reached(question.power))
    if wanted_gain is not None:
        wanted += f", if it gains {wanted_gain:g} a document"
    if found.x is None and _is_hopeless(panel.trials, question, panel.gain):
        return f"Unreachable at any size: {design.readers} readers do not {wanted}."
    if found.x is None:
        limit = f"{max(found.points):,.0f} queries" if question.solved_for == "n" else "full stability"
        reached = f"{found.last.value:.2f}" if goal.on_average else found.last.percent()
        return f"Unreachable within {limit}: {design.readers} readers do not {wanted}. They get to {reached}."
    if question.solved_for == "n":
        return f"Score about {design.n:,} queries with {design.readers} readers to {wanted}."
    if question.solved_for == "effect":
        wanted += f", if the stability is {found.x:.2f} or more"
    return f"{design.readers} readers on {design.n:,} queries {wanted}."


def _simulated(setup: ReaderSetup, goal: ReaderGoal, question: PowerProblem) -> str:
    """Return words that begin with "Simulated", and say from what."""
    about = str(setup.profile.about)
    if setup.profile.stability is not None and question.effect:
        about += f", with {f'{goal.geometry} ' if setup.random_panels else ''}stability {question.effect:.3g}"
    return about


def _details(panel: _Panel, setup: ReaderSetup, goal: ReaderGoal, question: PowerProblem) -> list[str]:
    design = panel.design
    details = [f"{_simulated(setup, goal, question)}. {panel.found.error_text(question.solved_for)}".strip()]
    if design.gain:
        details.append(f"The best rule for each reader then gains {number(design.gain)} a document over one for all.")
    if goal.on_average and panel.found.x:
        details.append(f"One study shows that much with a chance of {design.power:.0%}. For a surer one, give --power.")
    if design.panel_range is not None and panel.found.x is not None:
        low, high = design.panel_range
        details.append(
            f"That is the mean over random panels of such readers. Your own panel will have one power, and for 8 in 10 "
            f"panels it lies between {low:.0%} and {high:.0%}."
        )
    if goal.decision is None:
        details.append(
            "This study shows whether distances between readers carry over to new queries. To show that a "
            "reader-specific rule pays, plan with --detect ranking or --detect inclusion."
        )
    if design.cost is not None:
        details += question.bill(design.calls)
    elif design.calls is not None:
        details.append(f"That is {design.calls:,} reader calls.")
    if setup.random_panels and len(setup.worlds) == 1:
        details.append("To weigh more readers against more queries, pass several numbers, such as --readers 6,9,13.")
    return details


def _weigh_repeats(design: PanelPlan, setup: ReaderSetup, goal: ReaderGoal, trials: int) -> RepeatsWeighed | None:
    """Return the design's power beside that of two designs with one run, or None if it has no repeats to weigh."""
    if not setup.one_run or design.n is None or design.effect is None:
        return None
    planned = ReaderTrials(world=setup.worlds[design.readers], goal=goal, readers=design.readers, trials=trials)
    once = ReaderTrials(world=setup.one_run[design.readers], goal=goal, readers=design.readers, trials=trials)
    same_queries = once.power(design.n, design.effect, _REPEATS_ATTEMPT)
    return RepeatsWeighed(
        planned=same_queries if planned == once else planned.power(design.n, design.effect, _REPEATS_ATTEMPT),
        same_queries=same_queries,
        same_calls=once.power(_as_many_calls(design.n, setup.profile.repeats), design.effect, _REPEATS_ATTEMPT),
    )


def _as_many_calls(queries: int, repeats: int) -> int:
    return min(queries * repeats, MOST_QUERIES)


def _repeats_text(weighed: RepeatsWeighed, design: PanelPlan, repeats: int, goal: ReaderGoal) -> str:
    """Return the sentences that say whether the repeats are worth their calls."""
    assert design.n is not None
    more = f"One run of {count(_as_many_calls(design.n, repeats))} queries takes no more calls, and has"
    more += f" {weighed.same_calls.percent()} power."
    if goal.decision is None:
        return f"A geometry reads only the first of the {repeats} runs, so repeats add calls and no power. {more}"
    ahead = weighed.planned.value - weighed.same_calls.value
    margin = _ERRORS_TO_DIFFER * math.hypot(weighed.planned.se, weighed.same_calls.se)
    if ahead > margin:
        conclusion = "Here repeats beat more queries."
    elif ahead < -margin:
        conclusion = "Here more queries beat repeats, so repeat only if you have no more queries."
    else:
        conclusion = "Here repeats and more queries do about as well."
    return (
        f"Averaging {repeats} runs takes the power from {weighed.same_queries.percent()} to "
        f"{weighed.planned.percent()}. {more} {conclusion}"
    )
