"""The t test's power in closed form, and what a plan for the mean knows of the noise, such as from a pilot."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from scipy import special

from ...analyses.effects.floors import f_power, floor_constant, solve_rising
from ...analyses.effects.mean import MeanEffect, mean_effect
from ...analyses.inference.intervals import FEW_GROUPS, effective_groups
from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.notes import Notes
from .pilots import read_reward_pilot, variance_factors
from .question import PowerProblem
from .result import PilotRange
from .settings import MOST_EXAMPLES, MeanPlanSettings

#: Taken off a size before it is rounded up, so that rounding error cannot add a row.
_ROUNDING = 1e-9
_MEASURED_ROWS = 200_000


@dataclass(frozen=True)
class MeanTest:
    """The two-sided t test of a mean.

    Attributes:
        design_effect: how many rows are worth one independent row.
        group_size: how many rows give one degree of freedom.
    """

    alpha: float
    design_effect: float = 1.0
    group_size: float = 1.0

    def answer(self, question: PowerProblem) -> float:
        """Return the size, SNR or power that the question leaves out. What is out of reach is infinite."""
        if question.solved_for == "n":
            return self._rows(question.given_effect, question.given_power)
        if question.solved_for == "effect":
            return self._snr(question.given_n, question.given_power)
        return self.power(question.given_n, question.given_effect)

    def normal_answer(self, question: PowerProblem) -> float:
        """Return `answer` by the normal approximation."""
        if question.solved_for == "n":
            return self._normal_rows(question.given_effect, question.given_power)
        if question.solved_for == "effect":
            return floor_constant(self.alpha, question.given_power) * math.sqrt(self.design_effect / question.given_n)
        return self._normal_power(question.given_n, question.given_effect)

    def power(self, n: float, snr: float) -> float:
        """Return the chance that `n` rows detect a mean of `snr` standard deviations."""
        groups = n / self.group_size
        if groups > 1e6:  # the two agree here, and the noncentral F is slow
            return self._normal_power(n, snr)
        noncentrality = n * snr**2 / self.design_effect
        return f_power(noncentrality, 1, max(groups - 1, 1), self.alpha)

    def _normal_power(self, n: float, snr: float) -> float:
        shift = abs(snr) * math.sqrt(n / self.design_effect)
        critical = -special.ndtri(self.alpha / 2)
        return float(special.ndtr(shift - critical) + special.ndtr(-shift - critical))

    def _normal_rows(self, snr: float, power: float) -> float:
        shift_needed: float = floor_constant(self.alpha, power) * self.design_effect**0.5
        if abs(snr) * MOST_EXAMPLES**0.5 <= shift_needed:
            return math.inf
        return math.ceil((shift_needed / snr) ** 2 - _ROUNDING)

    def _rows(self, snr: float, power: float) -> float:
        if math.isinf(self._normal_rows(snr, power)):
            return math.inf
        return math.ceil(solve_rising(lambda n: self.power(n, snr), power, low=2 * self.group_size) - _ROUNDING)

    def _snr(self, n: int, power: float) -> float:
        return solve_rising(lambda shift: self.power(n, shift / n**0.5), power) / math.sqrt(n)


@dataclass(frozen=True, eq=False)
class MeanPilot:
    """A pilot's effects `delta` (n,), net of any cost, and what they show.

    `has_groups` says whether it names groups, and `groups` (n,) is None unless some rows share one.
    """

    delta: Floats
    groups: Ints | None
    has_groups: bool
    seen: MeanEffect

    def effect_range(self, test: MeanTest, question: PowerProblem) -> PilotRange:
        """Return the sizes needed at the two ends of the interval of the pilot's own SNR."""
        low, high = self.seen.snr_ci
        strongest = max(abs(low), abs(high))
        weakest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
        least, most = (test.answer(replace(question, effect=snr)) for snr in (strongest, weakest))
        return PilotRange(
            rows=len(self.delta), measured="the SNR", estimate=self.seen.snr, ci=(low, high), answer=(least, most)
        )

    def noise_range(self, test: MeanTest, question: PowerProblem) -> PilotRange:
        """Return the answers at the two ends of the noise's interval, which is what a chosen effect leaves open."""
        factors = variance_factors(self.delta, self.groups, question.alpha)
        tests = [replace(test, design_effect=test.design_effect * factor) for factor in factors]
        units = self.seen.sd if question.solved_for == "effect" else 1.0  # an effect is shown in the reward's units
        least, most = sorted(units * each.answer(question) for each in tests)
        sd = self.seen.sd * test.design_effect**0.5
        return PilotRange(
            rows=len(self.delta),
            measured="the sd, allowing for groups," if self.has_groups else "the sd",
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
    notes: Notes = field(default_factory=Notes)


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
    delta = settings.net(table.effects[:, 0])
    groups = table.group_codes()
    seen = mean_effect(delta, groups, alpha=settings.alpha)
    if groups is None and len(table) < FEW_GROUPS:
        notes.caution("small_sample", "The pilot has so few rows that even its ranges are rough.")
    test = _pilots_test(seen, groups, settings.alpha)
    return MeanSetup(test=test, sd=seen.sd, pilot=MeanPilot(delta, groups, table.groups is not None, seen), notes=notes)


def _from_world(settings: MeanPlanSettings) -> MeanSetup:
    """Measure a world's noise on many of its rows. What its truth states is taken from there."""
    from ..worlds.loading import world_of  # these load JAX
    from ..worlds.outputs import stated
    from ..worlds.protocol import WorldOfRewards

    world = world_of(WorldOfRewards, settings.world)
    table, _ = world.table_of(_MEASURED_ROWS, settings.seed, number=0)
    seen = mean_effect(table.effects[:, 0], table.group_codes(), alpha=settings.alpha)
    _, truth = world.simulate(0)
    mean = stated(truth, "mean")
    notes = world.notes()
    if mean is None:
        mean = seen.estimate
        notes.remark(f"The world's truth states no mean, so it was measured as {mean:.3g} ± {seen.se:.2g}.")
    if settings.simulate:
        notes.remark(*world.joining_remarks("n"))
    return MeanSetup(
        test=_pilots_test(seen, table.group_codes(), settings.alpha),
        sd=truth.sd if hasattr(truth, "sd") else seen.sd,
        world=world,
        mean=float(mean),
        notes=notes,
    )


def _pilots_test(seen: MeanEffect, groups: Ints | None, alpha: float) -> MeanTest:
    """Return the test of rows that come in groups like the pilot's `groups` (n,)."""
    group_size = 1.0 if groups is None else len(groups) / effective_groups(groups)
    return MeanTest(alpha, design_effect=max(seen.design_effect, 1), group_size=group_size)
