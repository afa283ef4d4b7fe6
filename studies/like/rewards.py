"""A world of rewards like a real table's, with a known mean and pattern."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...analyses.routing.patterns import PATTERNS, signals
from ...core.arrays import Floats, Ints
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.rewards import RewardTable
from ...core.seeds import stream
from ...sim.rewards.draw import RewardTruth
from ...sim.rewards.own_parts import one_number_a_row
from .real_rewards import RealRewards, correlated_uniforms
from .sampling import Taken, take_rows

_ROUNDS = 300
#: The planted mean and spread are this near to what was asked, in standard deviations.
_PRECISION = 1e-9


class OutOfReach(InputError):
    """The real scores cannot carry so large an effect."""


class Drawn(NamedTuple):
    """Tables that share their `examples`, which are the real `rows` (n,), and each one's `scores` (tables, n, 2)."""

    examples: RewardTable
    rows: Ints
    scores: Floats


@dataclass(frozen=True, kw_only=True)
class RewardsLike:
    """Real examples with their kind of noise, around a planted effect.

    Attributes:
        n, snr, heterogeneity: as in a `RewardWorld`.
        shape: one of `PATTERNS`, or a function from the features' DataFrame to a signal (rows,).
        pattern: which of the random signals of that shape is planted.
    """

    real: RealRewards
    n: int
    snr: float = 0.0
    heterogeneity: float = 0.0
    shape: Any = "linear"
    pattern: int = 0

    def __post_init__(self) -> None:
        check_whole("n", self.n, 2)
        check_number("snr", self.snr)
        check_number("heterogeneity", self.heterogeneity, 0)
        if not callable(self.shape):
            check_choice("shape for real features called", self.shape, PATTERNS)

    def simulate(self, seed: int, number: int) -> tuple[RewardTable, RewardTruth]:
        """Return the table with this seed and number, and its truth."""
        drawn = self.draw(1, stream(seed, f"table {number}"))
        base, costly = drawn.scores[0].T
        table = replace(drawn.examples, delta=costly - base, base=None, costly=None)
        if self.real.table.base is not None:
            table = replace(table, base=base, costly=costly)
        return table, replace(self.truth, effect=self.truth.effect[drawn.rows])

    def draw(self, tables: int, rng: np.random.Generator) -> Drawn:
        """Take one set of examples, and draw their scores for so many tables."""
        real = self.real
        taken = take_rows(len(real.table), real.groups, self.n, rng)
        examples = _as_new_examples(real.table, taken)
        uniform = correlated_uniforms(tables, self.n, examples.group_codes(), real.group_share, rng)
        return Drawn(examples, taken.rows, real.noise.draw(taken.rows, self.truth.effect, uniform))

    @cached_property
    def signal(self) -> Floats:
        """(rows,) the pattern over the real rows, with mean zero and sd one."""
        table = self.real.table
        if callable(self.shape):
            signal = one_number_a_row("shape", self.shape(table.features), len(table))
            if np.ptp(signal) == 0:
                raise InputError("Your shape is the same on every row, so it plants no pattern. Correct it.")
            return np.asarray((signal - signal.mean()) / signal.std())
        return np.asarray(signals(self.real.design(self.shape), 1, stream(self.pattern, "pattern"))[0])

    @cached_property
    def truth(self) -> RewardTruth:
        """The truth, with the expected effect of every real row.

        Bounded scores clip the pattern, and the noise's size moves with the effect, so it is solved for in rounds.
        """
        noise = self.real.noise
        signal = self.signal if self.heterogeneity > 0 else np.zeros(len(self.real.table))
        predictable = self.heterogeneity / math.hypot(1, self.heterogeneity)
        sd = float(self.real.table.delta.std())
        centre = self.snr * sd
        slope = predictable * sd
        for _ in range(_ROUNDS):
            effect = noise.within_reach(centre + slope * signal)
            sd = math.sqrt(max(noise.mean_square(effect).mean() - effect.mean() ** 2, 0))
            mean_short_by = self.snr * sd - effect.mean()
            spread_short_by = predictable * sd - effect.std()
            if max(abs(mean_short_by), abs(spread_short_by)) < _PRECISION * sd:
                return RewardTruth(self.snr * sd, sd, self.snr, self.heterogeneity, effect, effect)
            centre += mean_short_by
            slope += spread_short_by * (1 + self.heterogeneity**2)
        raise OutOfReach(
            f"These scores cannot carry snr {self.snr:g} with heterogeneity {self.heterogeneity:g}: an expected effect "
            "must lie between their mean loss and their mean gain. Lower one of the two."
        )


def _as_new_examples(table: RewardTable, taken: Taken) -> RewardTable:
    """Return the rows that were taken. One that is taken again gets an id and a group of its own."""

    def renamed(labels: Any) -> Any:
        if labels is None or taken.passes.max() == 0:
            return labels
        return (pd.Series(labels).astype(str) + " #" + pd.Series(taken.passes + 1).astype(str)).to_numpy(dtype=object)

    examples = table.take(taken.rows)
    return replace(examples, ids=renamed(examples.ids), groups=renamed(examples.groups))
