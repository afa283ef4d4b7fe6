"""`snrfloor.plan_mean`. Only simulation loads JAX."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...analyses.inference.monte_carlo import Simulated
from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.progress import showing
from ...core.settings import takes_settings
from .control import around, positive_control
from .mean_setup import MeanSetup, MeanTest, mean_setup
from .pilots import range_sentence, resting_on_pilot, with_command, with_pilot_range
from .question import PowerProblem, power_text
from .result import Curve, MeanPlan, noted
from .settings import MeanPlanSettings

_CURVE_POINTS = 60
#: The curve goes on to this many times the planned size.
_CURVE_REACH = 2.2
_FALLS_SHORT = Caution(
    "small_sample", "Under this noise the t test falls short of its promise at this size. Collect more."
)


@takes_settings(MeanPlanSettings)
def plan_mean(settings: MeanPlanSettings) -> MeanPlan:
    """Plan the test of whether a call helps on average. Of effect, `n` and `power`, it solves for the one left out.

    A pilot is a DataFrame, paths or a `RewardTable`, with its columns named as in `audit`. It gives the noise, and
    the effect too if neither that nor `n` is given. A `world` gives both: it is a `RewardWorld`, a preset, a
    `world_like`, or your function from a seed to (data, truth).

    >>> plan = plan_mean(0.048)
    >>> plan.n, plan.closed_form
    (3409, 3407)
    >>> round(plan_mean(effect=0.02, sd=0.4, n=2000).power, 2)
    0.61
    """
    return run_mean_plan(settings)


def run_mean_plan(settings: MeanPlanSettings) -> MeanPlan:
    """Return the plan that the settings ask for."""
    setup = mean_setup(settings)
    pilot = setup.pilot
    snr = _chosen_snr(settings, setup.sd)
    rests_on_pilot = snr is None and settings.n is None
    if pilot is not None and rests_on_pilot:
        snr = pilot.seen.snr
    if snr is None and setup.mean is not None and (settings.n is None or settings.power is None):
        snr = settings.net(setup.mean) / setup.sd
    question = PowerProblem.of(settings, snr, "--snr (or --effect)")
    plan = _solve(settings, setup, question)

    if pilot is not None and rests_on_pilot:
        seen = pilot.effect_range(setup.test, question)
        still_open = "whether the call is worth its cost" if settings.cost else "whether the call changes anything"
        remedy = "the smallest effect that is worth finding, with --effect"
        plan = resting_on_pilot(plan, seen, range_sentence(seen, question), question=still_open, remedy=remedy)
    elif pilot is not None and (settings.snr is None or pilot.has_groups):
        # Only a chosen SNR on independent rows takes nothing from the pilot's noise.
        seen = pilot.noise_range(setup.test, question)
        plan = with_pilot_range(plan, seen, range_sentence(seen, question))

    if settings.simulate:
        with showing(settings.progress):
            plan = _with_simulation(plan, settings, setup)
    return with_command(plan, settings, cost=settings.cost)


def _chosen_snr(settings: MeanPlanSettings, sd: float | None) -> float | None:
    """Return the SNR that the user chose, net of any cost, or None if they chose none."""
    if settings.effect is None:
        return settings.snr
    if sd is None:
        raise InputError("--effect needs the sd of the per-example difference. Pass --sd, or --pilot FILE.")
    return float(settings.net(settings.effect) / sd)


def _solve(settings: MeanPlanSettings, setup: MeanSetup, question: PowerProblem) -> MeanPlan:
    """Return the plan by the t test's own power, as if the noise were known exactly."""
    test = setup.test
    if question.n is not None and question.n < 2 * test.group_size:
        raise InputError(f"{question.n:,} rows make fewer than two groups of this size. Raise --n.")
    answer = test.answer(question)
    if question.solved_for == "effect" and math.isinf(answer):
        raise InputError(f"At alpha {question.alpha:g}, {question.n:,} rows detect no effect at all. Raise --n.")
    closed_form = test.normal_answer(question)
    snr = answer if question.solved_for == "effect" else question.given_effect
    n = question.n
    if n is None and math.isfinite(answer):
        n = int(answer)
    power = question.given_power if n is None else test.power(n, snr)

    details = []
    if n is not None:
        details.append(_test_sentence(question, closed_form))
    if setup.sd is not None:
        details.append(f"That is an SNR, or mean effect divided by its sd, of {abs(snr):.3g}.")
    if test.design_effect > 1:
        details.append(f"Rows in a group overlap: the design effect is {test.design_effect:.3g}.")
    details += question.bill(n)
    if settings.cost is not None:
        details.append(_cost_sentence(settings.cost, snr))
    elif setup.sd is not None:
        details.append("That shows whether the call helps. To show that it is worth its cost, pass --cost.")

    return MeanPlan(
        kind="mean",
        solved_for=question.solved_for,
        reachable=n is not None,
        n=n,
        effect=snr,
        power=power,
        calls=n,
        cost=question.cost(n),
        reason=None if n is not None else "The effect is zero, or too near zero for any study to tell it from none.",
        summary=_summary(question, n, snr, power, setup.sd),
        control=None if n is None else _control(lambda planted: test.power(n, planted), n, snr),
        details=tuple(details),
        curves=() if n is None else (_exact_curve(test, n, snr, question.power),),
        **noted(settings, setup.notes),
        closed_form=closed_form,
        design_effect=test.design_effect,
    )


def _control(found: Callable[[float], Simulated | float], n: int, snr: float) -> Curve:
    return positive_control(found, around(snr), size=f"{n:,} examples", axis="SNR", planned=snr)


def _exact_curve(test: MeanTest, n: int, snr: float, target: float | None) -> Curve:
    evenly_spaced = np.linspace(2 * test.group_size, max(_CURVE_REACH * n, 10), _CURVE_POINTS)
    sizes = np.unique(evenly_spaced.round()).tolist()
    return Curve(
        label="t test",
        axis="examples",
        measure="power",
        x=tuple(sizes),
        value=tuple(test.power(size, snr) for size in sizes),
        se=(0.0,) * len(sizes),
        target=target,
        answer=n,
    )


def _with_simulation(plan: MeanPlan, settings: MeanPlanSettings, setup: MeanSetup) -> MeanPlan:
    """Return the plan with its simulated power and false alarms, and a caution if either falls short."""
    if plan.n is None or plan.effect is None or plan.power is None:
        return plan

    from .mean_trials import simulate_mean_test

    found = simulate_mean_test(settings, setup, plan.n, plan.effect)
    control = _control(found.at_snr, plan.n, plan.effect)
    sentence = (
        f"Simulated with {found.noise} noise, the power is {found.power.percent()} and false alarms are "
        f"{found.false_alarms.percent()}."
    )
    weak = found.power.value < plan.power - max(3 * found.power.se, 0.02)
    too_many_alarms = found.false_alarms.value > 1.2 * settings.alpha + 3 * found.false_alarms.se
    if weak or too_many_alarms:
        plan = plan.with_caution(_FALLS_SHORT)
    if weak:
        shortfall = f"But with {found.noise} noise, simulation reaches only {power_text(found.power.value)}."
        plan = replace(plan, summary=f"{plan.summary} {shortfall}")
    return replace(
        plan,
        details=(*plan.details, sentence),
        simulation=f"Simulated with {found.noise} noise",
        curves=(*plan.curves, found.curve),
        control=control,
        simulated_power=found.power,
        simulated_false_alarms=found.false_alarms,
    )


def _summary(question: PowerProblem, n: int | None, snr: float, power: float, sd: float | None) -> str:
    size = abs(snr)
    effect = f"an SNR of {size:.3g}" if sd is None else f"a mean effect of {size * sd:.3g}"
    chance = power_text(power if question.power is None else question.power)
    if n is None:
        return f"Unreachable: no study of up to a trillion examples detects {effect} with {chance} power."
    if question.solved_for == "n":
        return f"Collect {n:,} examples to detect {effect} with {chance} power."
    if question.solved_for == "effect":
        return f"{n:,} examples detect {effect} or more with {chance} power."
    return f"{n:,} examples detect {effect} with {chance} power."


def _test_sentence(question: PowerProblem, closed_form: float) -> str:
    wordings = {
        "n": f"{closed_form:,.0f} examples",
        "effect": f"an SNR of {closed_form:.3g}",
        "power": f"{closed_form:.1%}",
    }
    return (
        f"That is for a two-sided t test at {question.alpha:g}. The closed form gives {wordings[question.solved_for]}."
    )


def _cost_sentence(cost: float, snr: float) -> str:
    sentence = f"Effects are net of a cost of {cost:g} a call."
    if snr < 0:
        sentence += " Here the call loses, and that is what the study would show."
    return sentence
