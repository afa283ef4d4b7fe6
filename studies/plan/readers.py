"""`snrfloor.plan_readers`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...analyses.inference.monte_carlo import Simulated
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.settings import takes_settings
from ..stability.verdict import LEAST_QUERIES as VERDICT_QUERIES
from .pilots import range_sentence, resting_on_pilot
from .question import Question
from .reader_goal import Goal
from .reader_repeats import repeats_text, weigh_repeats
from .reader_setup import ReaderSetup, reader_setup
from .reader_trials import PanelPower, ReaderTrials
from .result import Curve, Design, PilotRange, ReaderPlan
from .search import ROUGH, UNSETTLED, Found, effect_axis, measure_at, search, size_axis
from .settings import LEAST_QUERIES, MOST_QUERIES, ReaderPlanSettings

_DEFAULT_WORLD_REMARK = "This is a preset fitted to published figures, not your readers. Pass --pilot."


@dataclass(frozen=True, kw_only=True)
class _Panel:
    """The answer for one number of readers, with the search behind it and what a pilot leaves open about it."""

    design: Design
    found: Found
    pilot: PilotRange | None


@takes_settings(ReaderPlanSettings)
def plan_readers(settings: ReaderPlanSettings) -> ReaderPlan:
    """Plan a reader study by simulation. It solves for `n`; given that, for `power`; given both, for `stability`.

    `world` is a `ReaderWorld`, preset or TOML file, and by default the preset "leave-one-out". Power is then the mean
    over random panels of its readers. It may also be a `world_like`, or your function from a seed to (data, truth).
    A pilot holds scores or utilities as `stability` takes them.

    To detect "ranking" or "inclusion" is to get the verdict "supported" from `stability`, and "pooled-ranking" or
    "pooled-inclusion" is to get "not supported". To detect "structure" is to pass the geometry's own test. A "gap" is
    detected where 97.5% of splits have ordinal above signed reliability.

    >>> from snrfloor import ReaderWorld
    >>> world = ReaderWorld(readers=6, documents=4, scores="direct", activity=0.8, signed_stability=0.9)
    >>> plan = plan_readers(world, reliability=0.3, n=8, trials=40)
    >>> plan.solved_for, plan.calls
    ('power', 240)
    """
    return run_reader_plan(settings)


def run_reader_plan(settings: ReaderPlanSettings) -> ReaderPlan:
    """Return the plan that the settings ask for."""
    goal = Goal.of(settings)
    setup = reader_setup(settings, goal)
    question = Question.of(settings, _stability(settings, setup), "--stability")
    panels = []
    with showing(settings.progress):
        for readers, source in setup.sources.items():
            trials = ReaderTrials(source=source, goal=goal, readers=readers, trials=settings.trials)
            panels.append(_plan_panel(setup, trials, question))
        best = min(panels, key=lambda panel: _rank(panel, question))
        weighed = weigh_repeats(best.design, setup, goal, settings.trials)
    details = _details(best, setup, goal, question)
    if weighed is not None:
        details.append(repeats_text(weighed, best.design, setup.repeats, goal))

    warnings = list(setup.notes.warnings)
    if settings.world is None and settings.pilot is None:
        warnings.append(_DEFAULT_WORLD_REMARK)
    if not best.found.settled:
        warnings.append(UNSETTLED)
    plan = ReaderPlan(
        **vars(best.design),
        kind="readers",
        solved_for=question.solved_for,
        reachable=best.found.x is not None,
        summary=_summary(best, goal, question),
        details=tuple(details),
        warnings=tuple(warnings),
        cautions=setup.notes.cautions,
        curves=_curves(panels, goal, question),
        provenance=Provenance(version(), settings.seed, settings.recorded(), setup.notes.sources),
        goal=goal.name,
        designs=tuple(panel.design for panel in panels),
        repeats=setup.repeats,
        repeats_weighed=weighed,
    )
    return plan if best.pilot is None else _resting_on_pilot(plan, best.pilot, setup, question)


def _stability(settings: ReaderPlanSettings, setup: ReaderSetup) -> float | None:
    """Return the stability to plan for, or None if it is to be solved for."""
    if setup.stability is None:
        return 0.0  # the queries bring their own, so this only marks it as given
    if settings.stability is None and (settings.n is None or settings.power is None):
        return setup.stability
    return settings.stability


def _search(trials: ReaderTrials, question: Question, start: int) -> Found:
    """Return the question's answer on the simulated studies. A search for a size begins at `start` queries."""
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

    sizes = size_axis(LEAST_QUERIES if goal.decision is None else VERDICT_QUERIES, MOST_QUERIES)
    if question.solved_for == "power":
        return measure_at(at_size, question.given_n, sizes)
    return search(at_size, goal.level if goal.on_average else question.given_power, start, sizes)


def _plan_panel(setup: ReaderSetup, trials: ReaderTrials, question: Question) -> _Panel:
    simulated = _search(trials, question, setup.queries)
    measured = simulated.last
    power = simulated.reached(question.power)
    if trials.goal.on_average and simulated.x is not None:
        measured = trials.power(simulated.x, question.given_effect, ROUGH)
        power = measured.value

    if math.isfinite(setup.size_factor):
        found = simulated.scaled(setup.size_factor)
    else:  # the pilot shows nothing that more queries would bring out
        found = Found(last=simulated.last, points={})
    queries = question.n
    if queries is None and found.x:
        queries = max(math.ceil(found.x), LEAST_QUERIES)
    calls = None if queries is None else queries * setup.calls_per_query(trials.readers)
    stability = found.x if question.solved_for == "effect" else question.effect

    design = Design(
        readers=trials.readers,
        n=queries,
        effect=None if setup.stability is None else stability,
        power=power,
        power_se=measured.se,
        answer_range=found.x_range,
        calls=calls,
        cost=question.cost(calls),
        panel_range=measured.panel_range if setup.random_panels and isinstance(measured, PanelPower) else None,
    )
    pilot = None if setup.pilot is None else setup.pilot.size_range(simulated.x)
    return _Panel(design=design, found=found, pilot=pilot)


def _rank(panel: _Panel, question: Question) -> tuple[float, float]:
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


def _curves(panels: Sequence[_Panel], goal: Goal, question: Question) -> tuple[Curve, ...]:
    axis = "stability" if question.solved_for == "effect" else "queries"
    measure = "expected reliability" if goal.on_average else "power"
    target = goal.level if goal.on_average else question.power
    return tuple(
        panel.found.curve(f"{panel.design.readers} readers", axis, measure, target)
        for panel in panels
        if panel.found.points
    )


def _resting_on_pilot(plan: ReaderPlan, seen: PilotRange, setup: ReaderSetup, question: Question) -> ReaderPlan:
    sentence = range_sentence(seen, question, unit="queries", calls_per_unit=setup.calls_per_query(plan.readers))
    if plan.goal == "gap":
        plan = resting_on_pilot(
            plan, seen, sentence, question="whether there is a gap", remedy="a world, with --preset"
        )
    else:
        remedy = "a reliability to plan for, with --assume"
        plan = resting_on_pilot(plan, seen, sentence, question="whether the readers' differences last", remedy=remedy)
    return plan if plan.reachable else replace(plan, designs=())


def _summary(panel: _Panel, goal: Goal, question: Question) -> str:
    design = panel.design
    found = panel.found
    if not found.points:
        return ""
    if goal.on_average:
        goal = replace(goal, level=round(found.reached(goal.level), 3))
    wanted = goal.phrase(found.reached(question.power))
    if found.x is None:
        limit = f"{max(found.points):,.0f} queries" if question.solved_for == "n" else "full stability"
        reached = f"{found.last.value:.2f}" if goal.on_average else found.last.percent()
        return f"Unreachable within {limit}: {design.readers} readers do not {wanted}. They get to {reached}."
    if question.solved_for == "n":
        return f"Score about {design.n:,} queries with {design.readers} readers to {wanted}."
    if question.solved_for == "effect":
        wanted += f", if the stability is {found.x:.2f} or more"
    return f"{design.readers} readers on {design.n:,} queries {wanted}."


def _details(panel: _Panel, setup: ReaderSetup, goal: Goal, question: Question) -> list[str]:
    design = panel.design
    about = setup.about
    if setup.stability is not None and question.effect:
        about += f", with {f'{goal.geometry} ' if setup.random_panels else ''}stability {question.effect:g}"
    details = [f"{about}. {panel.found.error_text(question.solved_for)}".strip()]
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
    if setup.random_panels and len(setup.sources) == 1:
        details.append("To weigh more readers against more queries, pass several numbers, such as --readers 6,9,13.")
    return details
