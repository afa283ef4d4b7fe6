"""`snrfloor.plan_routing`."""

import math
from dataclasses import replace

from ...analyses.routing.family import MOST_REFIT_ROWS
from ...core.cautions import Caution
from ...core.errors import InputError, check_whole
from ...core.progress import showing
from ...core.settings import takes_settings
from .pilots import range_sentence, resting_on_pilot, variance_factors, with_command, with_pilot_range
from .question import PowerProblem, power_text
from .result import Capture, PilotRange, RoutingPlan, noted
from .routing_search import floor_answer, routing_control, search_capture, searched_sizes, simulated_answer
from .routing_setup import RoutingPilot, RoutingSetup, gain_text, routing_setup
from .routing_trials import RoutingTrials
from .search import UNSETTLED, SearchResult
from .settings import MOST_HETEROGENEITY, RoutingPlanSettings

#: Less heterogeneity than this counts as none.
_LEAST_HETEROGENEITY = 1e-4
_ROWS_RECUR = Caution(
    "small_sample", "The real rows recur in the simulation, which flatters cells and trees. Allow for more."
)


@takes_settings(RoutingPlanSettings)
def plan_routing(settings: RoutingPlanSettings) -> RoutingPlan:
    """Plan the test of whether you can learn when to call, by simulating the test that `audit` runs.

    Of the effect, `n` and `power`, it solves for the one left out. The effect is the `gain` that is worth having, its
    `dollars`, or a `heterogeneity`. `policy` is a built-in policy or its name, or your own. A pilot is a DataFrame,
    paths or a `RewardTable`, with its columns named as in `audit`. It gives the features and the noise, and the effect
    too if neither that nor `n` is given. In its place, `world` is a `RewardWorld`, preset or TOML file, which
    `features`, `shape`, `noise` and the group options override; a `world_like`; or your function of a seed.

    >>> plan = plan_routing(gain=0.09, sd=0.5, n=40, features=2, policy="ridge", share=None, trials=100)
    >>> plan.solved_for, plan.power > 0.8
    ('power', True)
    """
    return run_routing_plan(settings)


def run_routing_plan(settings: RoutingPlanSettings) -> RoutingPlan:
    """Return the plan that the settings ask for."""
    setup = routing_setup(settings)
    with showing(settings.progress):
        plan = _answer(settings, setup)
    if not isinstance(settings.policy, str):  # a user's own learner cannot be typed
        return plan
    features = "x*" if settings.pilot is None else settings.features
    policies = None if settings.policy == "all" else [settings.policy]
    return with_command(plan, settings, features=features, policies=policies)


def _answer(settings: RoutingPlanSettings, setup: RoutingSetup) -> RoutingPlan:
    heterogeneity = _chosen_heterogeneity(settings, setup)
    if setup.pilot is not None and heterogeneity is None and settings.n is None:
        return _plan_for_estimate(settings, setup, setup.pilot)
    if heterogeneity is None and (settings.n is None or settings.power is None):
        heterogeneity = setup.signal.heterogeneity
    question = PowerProblem.of(settings, heterogeneity, settings.effect_flag or "--gain (or --heterogeneity)")
    plan = _plan_for(settings, setup, question, settings.share_to_capture)
    if setup.pilot is None or settings.wanted_gain is None or question.solved_for != "n" or plan.n is None:
        return plan
    seen = _noise_range(setup.pilot, plan.n, settings.alpha)
    return with_pilot_range(plan, seen, range_sentence(seen, question))


def _chosen_heterogeneity(settings: RoutingPlanSettings, setup: RoutingSetup) -> float | None:
    """Return the heterogeneity that the user gave, in any units, or None if they gave none."""
    if settings.wanted_gain is None:
        return settings.heterogeneity
    if setup.scale is None:
        raise InputError(
            f"{settings.effect_flag} needs the size of the per-example differences. Pass --pilot FILE, or their --sd."
        )
    return setup.scale.heterogeneity(settings.wanted_gain)


def _noise_range(pilot: RoutingPilot, n: int, alpha: float) -> PilotRange:
    """Return the sizes at the two ends of the interval of the pilot's noise. For a given gain they go as its square."""
    delta = pilot.table.effects[:, 0]
    low, high = variance_factors(delta, pilot.table.group_codes(), alpha)
    sd = float(delta.std())
    return PilotRange(
        rows=len(pilot.table),
        measured="the sd",
        estimate=sd,
        ci=(sd * low**0.5, sd * high**0.5),
        answer=(math.ceil(n * low), math.ceil(n * high)),
    )


def _plan_for(
    settings: RoutingPlanSettings, setup: RoutingSetup, question: PowerProblem, share: float | None
) -> RoutingPlan:
    """Return the plan that answers the question, as if its heterogeneity were known exactly.

    It also finds the size that captures `share` of the best gain, unless that is None.
    """
    if question.n is not None:
        check_whole("For a routing test, n", question.n, setup.least_rows)
    unsolved = _nothing_to_detect(settings, setup, question)
    if question.effect is not None and question.effect < _LEAST_HETEROGENEITY:
        return unsolved

    trials = RoutingTrials(
        world=setup.world,
        policies=None if settings.policy_name == "all" else [settings.policy],
        most_rows=setup.most_rows,
        trials=settings.trials,
        alpha=settings.alpha,
        seed=settings.seed,
    )
    answer = simulated_answer(setup, trials, question)
    plan = _with_answer(unsolved, settings, setup, question, answer)
    plan = replace(plan, control=routing_control(setup, trials, question, answer))
    if share is None or setup.is_fixed or plan.n is None or plan.effect is None:
        return plan
    found = search_capture(setup, trials, plan.effect, share, settings.budget)
    return _with_capture(plan, found, share, settings.budget)


def _plan_for_estimate(settings: RoutingPlanSettings, setup: RoutingSetup, pilot: RoutingPilot) -> RoutingPlan:
    """Return the plan for the pilot's own heterogeneity, with the sizes at the two ends of its interval."""
    estimate, low, high = (min(each, MOST_HETEROGENEITY) for each in (pilot.heterogeneity, *pilot.ci))
    planned_for = estimate if estimate >= _LEAST_HETEROGENEITY else high  # which still gives a least size
    question = PowerProblem.of(settings, planned_for, "--heterogeneity")
    share = settings.share_to_capture if low > 0 else None  # otherwise the plan will name no size at all
    plan = _plan_for(settings, setup, question, share)
    n = plan.n
    if n is None:
        return plan

    def size_at(heterogeneity: float) -> float:
        """Return the size that another heterogeneity needs. It goes as 1 / h^2."""
        if heterogeneity == 0:
            return math.inf
        return max(math.ceil(n * (planned_for / heterogeneity) ** 2), setup.least_rows)

    if planned_for != estimate:
        plan = replace(plan, n=None, effect=estimate, gain=None, floor=None, curves=())
    seen = PilotRange(
        rows=len(pilot.table),
        measured="the heterogeneity",
        estimate=estimate,
        ci=(low, high),
        answer=(size_at(high), size_at(low)),
    )
    return resting_on_pilot(
        plan,
        seen,
        range_sentence(seen, question),
        question="whether routing works",
        remedy="the gain that would be worth having, with --gain",
    )


def _nothing_to_detect(settings: RoutingPlanSettings, setup: RoutingSetup, question: PowerProblem) -> RoutingPlan:
    """Return the plan as it stands before any simulation, which is the whole plan if there is no heterogeneity."""
    return RoutingPlan(
        kind="routing",
        solved_for=question.solved_for,
        reachable=False,
        n=question.n,
        effect=question.effect,
        power=question.alpha if question.power is None else question.power,
        calls=question.n,
        cost=question.cost(question.n),
        reason="The features predict next to none of the effect, so no policy can pick better than at random.",
        summary="Unreachable: with next to no heterogeneity there is nothing to detect.",
        details=(),
        curves=(),
        **noted(settings, setup.notes),
        policy=settings.policy_name,
        floor=None if setup.is_fixed else floor_answer(setup, question),
    )


def _with_answer(
    plan: RoutingPlan, settings: RoutingPlanSettings, setup: RoutingSetup, question: PowerProblem, found: SearchResult
) -> RoutingPlan:
    """Return the plan with what the simulation found."""
    n = question.n
    if n is None and found.x is not None:
        n = int(found.x)
    heterogeneity = found.x if question.solved_for == "effect" else question.effect
    power = found.reached(question.power)
    tester = "a default audit" if plan.policy == "all" else plan.policy
    axis = "heterogeneity" if question.solved_for == "effect" else "examples"
    gain = None if setup.scale is None or heterogeneity is None else setup.scale.gain(heterogeneity)
    details = _method_sentences(setup, question, found, plan.policy, n)
    plan = replace(plan, simulation=f"Simulated with {setup.signal.about}")
    signal = "" if heterogeneity is None else f"a heterogeneity of {heterogeneity:.3g}"
    if setup.is_fixed:
        signal = "your world's pattern"
    elif gain is not None and settings.heterogeneity is not None:
        details.insert(0, f"The best policy would then have {gain_text(gain, settings)}.")
    elif gain is not None:
        details.insert(0, f"The gain is that of the best possible policy, and means {signal}.")
        signal = gain_text(gain, settings)

    if not found.settled:
        plan = replace(plan, warnings=(*plan.warnings, UNSETTLED))
    rows_recur = setup.signal.real_rows is not None and n is not None and n > 2 * setup.signal.real_rows
    if rows_recur and plan.policy not in ("ridge", "all"):  # a default audit leans on ridge
        plan = plan.with_caution(_ROWS_RECUR)

    return replace(
        plan,
        reachable=found.x is not None,
        reason=None if found.x is not None else _reason(setup, question, found, tester),
        n=n,
        effect=None if setup.is_fixed else heterogeneity,
        gain=gain,
        power=power,
        power_se=found.last.se,
        answer_range=found.x_range,
        calls=n,
        cost=question.cost(n),
        summary=_summary(question, found, tester, n, signal, power),
        details=(*details, *question.bill(n)),
        curves=(found.curve(tester, axis, "power", question.power),),
    )


def _with_capture(plan: RoutingPlan, found: SearchResult, share: float, budget: float) -> RoutingPlan:
    """Return the plan with the size at which the policy captures `share` of the best gain."""
    goal = f"{found.reached(share):.0%} of the best possible gain"
    learner = "ridge" if plan.policy == "all" else "it"
    if found.x is None:
        n = None
        limit = f"{max(found.points):,.0f} examples"
        sentence = f"Capturing {goal} is unreachable within {limit}: {learner} gets {found.last.percent()}."
    else:
        n = int(found.x)
        sentence = f"To capture {goal} at a {budget:.0%} budget, {learner} needs about {n:,} examples."
    return replace(
        plan,
        capture=Capture(share=share, budget=budget, n=n, n_range=found.x_range),
        details=(*plan.details, sentence),
        curves=(*plan.curves, found.curve("captured", "examples", "share of the best gain", share)),
    )


def _summary(question: PowerProblem, found: SearchResult, tester: str, n: int | None, signal: str, power: float) -> str:
    chance = power_text(power)
    if n is None or found.x is None:
        furthest = max(found.points)
        limit = f"{furthest:,.0f} examples" if n is None else f"a heterogeneity of {furthest:.3g}"
        sentence = (
            f"Unreachable within {limit}: {tester} does not get to {chance} power, only to {found.last.percent()}."
        )
        if found.last.value < 0.5:
            sentence += " Try a policy that suits the signal."
        return sentence
    if question.solved_for == "n":
        return f"Collect about {n:,} examples for {tester} to detect {signal} with {chance} power."
    if question.solved_for == "effect":
        return f"On {n:,} examples, {tester} detects {signal}, or more, with {chance} power."
    return f"On {n:,} examples, {tester} detects {signal} with {chance} power."


def _reason(setup: RoutingSetup, question: PowerProblem, found: SearchResult, tester: str) -> str:
    """Return why the search did not reach its target."""
    if question.solved_for == "effect":
        return f"On {question.n:,} examples, {tester} learns too little of this pattern at any strength that was tried."
    learns = f"Even on {max(found.points):,.0f} examples, {tester} learns too little of this pattern"
    if setup.is_fixed:
        return f"{learns}, which may be weak or of a kind that it cannot fit."
    return f"{learns}, though a test that knew its form would need about {floor_answer(setup, question):,.0f}."


def _method_sentences(
    setup: RoutingSetup, question: PowerProblem, found: SearchResult, policy: str, n: int | None
) -> list[str]:
    """Return the sentences that say how the answer was found, and what it holds for."""
    floor = floor_answer(setup, question)
    floor_text = {"n": f"{floor:,.0f} examples", "effect": f"{floor:.3g}", "power": f"{floor:.0%}"}[question.solved_for]
    sentences = [f"Simulated with {setup.signal.about}. {found.error_text(question.solved_for)}"]
    if not setup.is_fixed:
        sentences.append(
            f"The second floor, an ideal test of {setup.signal.directions} directions on independent rows, gives "
            f"{floor_text}."
        )
    if n is not None and n > setup.most_rows:
        sentences.append(_stand_in_sentence(setup, question, n))
    if policy != "all":
        sentences.append(f"That holds for an audit of {policy} alone. For a default audit, leave out --policy.")
    return sentences


def _stand_in_sentence(setup: RoutingSetup, question: PowerProblem, n: int) -> str:
    """Return the sentence for a study that is larger than the tables that were simulated."""
    likeness = "the same N h^2"
    if question.solved_for == "power" and n > searched_sizes(setup, question).high:
        likeness = "a smaller N h^2, so the power is at least this"
    sentence = f"It was simulated on {setup.most_rows:,} rows with {likeness}."
    if n > MOST_REFIT_ROWS:
        sentence += f" Above {MOST_REFIT_ROWS:,} rows an audit takes the sequential test."
    return sentence
