"""What a plan for the mean knows about the noise: what the settings say, or what a pilot shows."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from ...analyses.effects.mean import MeanEffect, mean_effect
from ...analyses.inference.intervals import FEW_GROUPS, effective_groups
from ...core.arrays import Ints
from ...core.cautions import Caution, SuspectedGroups
from ...core.errors import InputError
from ...core.rewards import RewardTable
from .mean_power import MeanTest
from .pilots import PilotNotes, read_reward_pilot, variance_factors
from .question import Question, power_text
from .result import PilotRange
from .settings import MeanPlanSettings

#: Repeats that raise the design effect by less than this factor leave the plan about as it is.
_MINOR_RATIO = 1.1
_MEASURED_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class MeanPilot:
    """A pilot's effects, net of any cost, and what they show."""

    table: RewardTable
    seen: MeanEffect

    def effect_range(self, test: MeanTest, question: Question) -> PilotRange:
        """Return the sizes needed at the two ends of the interval of the pilot's own SNR."""
        low, high = self.seen.snr_ci
        strongest = max(abs(low), abs(high))
        weakest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
        least, most = (test.answer(replace(question, effect=snr)) for snr in (strongest, weakest))
        return PilotRange(
            rows=len(self.table), measured="the SNR", estimate=self.seen.snr, ci=(low, high), answer=(least, most)
        )

    def noise_range(self, test: MeanTest, question: Question) -> PilotRange:
        """Return the answers at the two ends of the noise's interval, which is what a chosen effect leaves open."""
        factors = variance_factors(self.table, question.alpha)
        tests = [replace(test, design_effect=test.design_effect * factor) for factor in factors]
        units = self.seen.sd if question.solved_for == "effect" else 1.0  # an effect is shown in the reward's units
        least, most = sorted(units * each.answer(question) for each in tests)
        sd = self.seen.sd * test.design_effect**0.5
        return PilotRange(
            rows=len(self.table),
            measured="the sd" if self.table.groups is None else "the sd, allowing for groups,",
            estimate=sd,
            ci=(sd * factors[0] ** 0.5, sd * factors[1] ** 0.5),
            answer=(least, most),
        )


@dataclass(frozen=True, kw_only=True)
class MeanSetup:
    """The test that the study will run, and the sd of the per-example effect if that is known.

    With a `world`, `mean` is its own effect.
    """

    test: MeanTest
    sd: float | None
    pilot: MeanPilot | None = None
    world: Any = None
    mean: float | None = None
    notes: PilotNotes = field(default_factory=PilotNotes)


def mean_setup(settings: MeanPlanSettings) -> MeanSetup:
    """Return what is known of the noise, from the pilot if there is one."""
    if settings.world is not None:
        return _from_world(settings)
    test = _described_test(settings)
    if settings.pilot is None:
        return MeanSetup(test=test, sd=settings.sd)
    if settings.sd is not None or test != MeanTest(settings.alpha):
        raise InputError("A pilot gives the sd and the groups' effect. Leave those options out, and use --group.")
    return _from_pilot(settings)


def _described_test(settings: MeanPlanSettings) -> MeanTest:
    """Return the test under the groups that the settings describe.

    It has Kish's design effect, with the mean size weighted by rows. Sizes are one plus a lognormal, as in a world.
    """
    if settings.design_effect is not None:
        return MeanTest(settings.alpha, design_effect=settings.design_effect)
    if settings.group_size is None or settings.group_correlation is None:
        return MeanTest(settings.alpha)
    size_variance = (settings.group_size - 1) ** 2 * math.expm1(settings.group_spread**2)
    weighted_size = settings.group_size + size_variance / settings.group_size
    design_effect = 1 + (weighted_size - 1) * settings.group_correlation
    return MeanTest(settings.alpha, design_effect=design_effect, group_size=weighted_size)


def _from_pilot(settings: MeanPlanSettings) -> MeanSetup:
    table, notes = read_reward_pilot(settings)
    table = replace(table, delta=settings.net(table.delta))
    groups = table.group_codes()
    seen = mean_effect(table.delta, groups, alpha=settings.alpha)
    if groups is None and len(table) < FEW_GROUPS:
        notes = notes.adding(Caution("small_sample", "The pilot has so few rows that even its ranges are rough."))
    test = _pilots_test(seen, groups, settings.alpha)
    return MeanSetup(test=test, sd=seen.sd, pilot=MeanPilot(table, seen), notes=notes)


def _from_world(settings: MeanPlanSettings) -> MeanSetup:
    """Measure a world's noise on many of its rows. What its truth states is taken from there."""
    from ...sim.rewards.world import RewardWorld  # these load JAX
    from ..like.rewards import RewardsLike
    from ..own_world import OwnWorld, stated
    from ..sized import JOINED, joined_rewards, sets_its_size
    from ..worlds import real_data, simulate, world_of

    world = world_of(RewardWorld, settings.world, RewardsLike, OwnWorld)
    table, _ = joined_rewards(world, _MEASURED_ROWS, settings.seed, number=0)
    seen = mean_effect(table.delta, table.group_codes(), alpha=settings.alpha)
    _, truth = simulate(world)
    mean = stated(truth, "mean")
    sources, notes = real_data(world)
    if mean is None:
        mean = seen.estimate
        notes.remark(f"The world's truth states no mean, so it was measured as {mean:.3g} ± {seen.se:.2g}.")
    if settings.simulate and not sets_its_size(world, "n"):
        notes.remark(JOINED.format("n"))
    return MeanSetup(
        test=_pilots_test(seen, table.group_codes(), settings.alpha),
        sd=truth.sd if hasattr(truth, "sd") else seen.sd,
        world=world,
        mean=float(mean),
        notes=PilotNotes.of(sources, notes),
    )


def _pilots_test(seen: MeanEffect, groups: Ints | None, alpha: float) -> MeanTest:
    """Return the test of rows that come in groups like the pilot's `groups` (n,)."""
    group_size = 1.0 if groups is None else len(groups) / effective_groups(groups)
    return MeanTest(alpha, design_effect=max(seen.design_effect, 1), group_size=group_size)


def with_repeats_weighed(setup: MeanSetup, question: Question) -> MeanSetup:
    """Return the setup with each caution about a pilot's repeats saying what they do to the question's answer."""
    notes = setup.notes
    for caution in setup.notes.cautions:
        if setup.pilot is None or not isinstance(caution, SuspectedGroups) or caution.groups.max() == 0:
            continue
        seen = mean_effect(setup.pilot.table.delta, caution.groups, alpha=question.alpha)
        test = _pilots_test(seen, caution.groups, question.alpha)
        ratio = test.design_effect / setup.test.design_effect
        minor = ratio < _MINOR_RATIO and effective_groups(caution.groups) >= FEW_GROUPS
        sentence = f"Counted as groups, they {_answer_phrase(test.answer(question), question)}."
        notes = notes.reworded(caution, replace(caution, message=f"{caution.message} {sentence}", minor=minor))
    return replace(setup, notes=notes)


def _answer_phrase(answer: float, question: Question) -> str:
    if question.solved_for == "power":
        return f"leave a power of {power_text(answer)}"
    if math.isinf(answer):
        return "put the plan out of reach"
    if question.solved_for == "effect":
        return f"put the smallest SNR at {answer:.3g}"
    return f"put the size at {answer:,.0f} examples"
