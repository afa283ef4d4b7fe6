"""A world of rewards like a real table's, with a known mean and pattern."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from ...analyses.policies.views import View, Views
from ...analyses.routing.allowance import span
from ...analyses.routing.patterns import PATTERNS, signals
from ...core.arrays import Floats, Ints
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.examples import ExampleTable
from ...core.notes import Notes
from ...core.rewards import RewardTable
from ...core.scores import COSTLY, ScoreTable
from ...core.seeds import stream
from ...sim.resampling import RowSample, Units, correlated_uniforms, take_rows
from ...sim.rewards.draw import RewardTruth, best_gain
from ...sim.rewards.like import LikeLayout, RewardsLikeModel
from ...sim.rewards.population import one_number_a_row
from ...sim.rewards.real_noise import DonorTable
from .outputs import name_of
from .protocol import HeldOut, RoutingStudies, SignalProfile, effective_group_size
from .real_data import RealRewards
from .rewards import PlantedRewards

_ROUNDS = 300
#: The planted mean and spread are this near to what was asked, in standard deviations.
_PRECISION = 1e-9
#: The gain of an unknown pattern is the mean over this many random ones.
_PATTERNS = 40
_PATTERNS_PER_TABLE = 8


class OutOfReach(InputError):
    """The real scores cannot carry so large an effect."""


@dataclass(frozen=True, kw_only=True)
class RewardsLike(PlantedRewards):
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

    def draw(self, seed: int, number: int) -> tuple[RewardTable, RewardTruth]:
        rng = stream(seed, f"table {number}")
        taken = take_rows(self.real.units, self.n, rng)
        examples = _as_new_examples(self.real.table, taken)
        base, costly = self._scores(1, taken.rows, examples.group_codes(), rng)[0].T
        table = RewardTable(
            delta=costly - base,
            base=None if examples.relative else base,
            costly=None if examples.relative else costly,
            cost=None if examples.costs is None else examples.costs[:, COSTLY],
            **{each.name: getattr(examples, each.name) for each in fields(ExampleTable)},
        )
        return table, replace(self.truth, effect=self.truth.effect[taken.rows])

    def _scores(self, tables: int, rows: Ints, groups: Ints | None, rng: np.random.Generator) -> Floats:
        """Return (tables, n, 2) scores for these real `rows` (n,), which fall into these `groups` (n,)."""
        units = None if groups is None else Units.of(len(rows), groups)
        uniform = correlated_uniforms(tables, len(rows), units, self.real.group_share, rng)
        return np.asarray(self._donors.draw(rows, uniform))

    @cached_property
    def _donors(self) -> DonorTable:
        return self.real.noise.donors(self.truth.effect)

    def model(self) -> RewardsLikeModel:
        real = self.real
        encoded = real.views.features
        return RewardsLikeModel(
            layout=LikeLayout(self.n, real.units.number, grouped=real.groups is not None),
            units=real.units.codes,
            features=np.empty((len(real.table), 0)) if encoded is None else encoded.matrix,
            donors=self._donors,
            effect=self.truth.effect,
            group_share=real.group_share,
            sd=self.truth.sd,
            snr=self.snr,
            heterogeneity=self.heterogeneity,
        )

    def changed(self, changes: Mapping[str, Any]) -> Self:
        self._check_names(changes)
        world = replace(self, **changes)
        _ = world.truth  # an impossible world is refused now
        return world

    def notes(self) -> Notes:
        return self.real.notes.copy()

    @property
    def default_methods(self) -> tuple[str, ...]:
        return ("mean",) if self.real.views.features is None else super().default_methods

    @property
    def numbers_per_draw(self) -> int:
        return self.n * (3 + len(self.real.table.features.columns))

    @cached_property
    def signal(self) -> Floats:
        """(rows,) the pattern over the real rows, with mean zero and sd one."""
        table = self.real.table
        if callable(self.shape):
            signal = one_number_a_row("shape", self.shape(table.features.reset_index(drop=True)), len(table))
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
        sd = float(self.real.table.effects[:, 0].std())
        centre = self.snr * sd
        slope = predictable * sd
        for _ in range(_ROUNDS):
            effect = noise.within_reach(centre + slope * signal)
            sd = math.sqrt(max(noise.mean_square(effect).mean() - effect.mean() ** 2, 0))
            mean_short_by = self.snr * sd - effect.mean()
            spread_short_by = predictable * sd - effect.std()
            if max(abs(mean_short_by), abs(spread_short_by)) < _PRECISION * sd:
                return RewardTruth(self.snr * sd, sd, self.snr, self.heterogeneity, effect, effect, self)
            centre += mean_short_by
            slope += spread_short_by * (1 + self.heterogeneity**2)
        raise OutOfReach(
            f"These scores cannot carry snr {self.snr:g} with heterogeneity {self.heterogeneity:g}: an expected effect "
            "must lie between their mean loss and their mean gain. Lower one of the two."
        )

    def population(self, budget: float, rows: int, seed: int) -> tuple[ScoreTable, Floats]:
        return self.real.table, self.truth.effect - self.truth.mean

    def signal_profile(self, budget: float, alpha: float, seed: int) -> SignalProfile:
        return SignalProfile(
            about=f"a {name_of(self.shape)} signal over your own features and noise",
            directions=span(self.real.design("linear" if callable(self.shape) else self.shape)).shape[1],
            group_size=effective_group_size(self.real.groups),
            heterogeneity=self.heterogeneity or None,
            most_gain=self._most_gain(budget),
            real_rows=len(self.real.table),
        )

    def _most_gain(self, budget: float) -> float:
        """Return the best gain if the pattern were all of the effect. The pattern counts as the scores clip it."""
        signal = self.truth.effect if self.heterogeneity > 0 else self.signal
        return float(self.truth.sd * best_gain(signal / signal.std(), budget))

    def routing_studies(self, n: int, heterogeneity: float, count: int, number: int, seed: int) -> RoutingStudies:
        world = self._planted(n, heterogeneity, number)
        # A table that holds every real row is much like the next, and preparing one takes longer than testing on it.
        table = number // _PATTERNS_PER_TABLE if n >= len(self.real.table) else number
        views, rows, groups = _study_table(self.real, n, table, seed)
        scores = world._scores(count, rows, groups, stream(seed, f"real studies {number}"))
        return RoutingStudies(views, np.diff(scores)[..., 0], groups)

    def study_and_held_out(
        self, n: int, heterogeneity: float, number: int, seed: int
    ) -> tuple[RoutingStudies, HeldOut]:
        world = self._planted(n, heterogeneity, number)
        real = world.real
        rng = stream(seed, f"real study {number}")
        unseen, known = np.split(rng.permutation(len(real.table)), [len(real.table) // 3])
        groups = None if real.groups is None else np.unique(real.groups[known], return_inverse=True)[1]
        rows = known[take_rows(Units.of(len(known), groups), n, rng).rows]
        deltas = np.diff(world._scores(1, rows, None if real.groups is None else real.groups[rows], rng))[..., 0]
        return RoutingStudies(_views_of(real, rows), deltas, None), HeldOut(
            _views_of(real, unseen), world.truth.effect[unseen]
        )

    def _planted(self, n: int, heterogeneity: float, number: int) -> Self:
        """Return the world of the table with this number. An effect too large for the scores is added to them."""
        world = replace(self, n=n, heterogeneity=heterogeneity)
        try:
            _ = world.truth
        except OutOfReach:
            return replace(world, real=world.real.unbounded)
        return world


class AnyPatternLike(RewardsLike):
    """A pilot's world, whose pattern is unknown: each table of a plan has another random signal of its shape."""

    def _planted(self, n: int, heterogeneity: float, number: int) -> Self:
        return RewardsLike._planted(replace(self, pattern=number), n, heterogeneity, number)

    def _most_gain(self, budget: float) -> float:
        per_sd = np.mean([best_gain(replace(self, pattern=each).signal, budget) for each in range(_PATTERNS)])
        return float(per_sd * self.real.table.effects[:, 0].std())


@lru_cache(maxsize=1)
def _study_table(real: RealRewards, n: int, number: int, seed: int) -> tuple[Views, Ints, Ints | None]:
    """Return the views of `n` examples, the real rows (n,) that they are, and their groups (n,)."""
    taken = take_rows(real.units, n, stream(seed, f"real table {number}"))
    examples = _as_new_examples(real.table, taken)
    # An audit learns its encoding of text from the rows that it has.
    return Views.of(examples) if examples.text else _views_of(real, taken.rows), taken.rows, examples.group_codes()


def _views_of(real: RealRewards, rows: Ints) -> Views:
    def take(view: View | None) -> View | None:
        return None if view is None else View((), view.matrix[rows])

    return Views(take(real.views.features), take(real.views.slices))


def _as_new_examples(table: ScoreTable, taken: RowSample) -> ScoreTable:
    """Return the rows that were taken. One that is taken again gets an id and a group of its own."""

    def renamed(labels: Any) -> Any:
        if labels is None or taken.passes.max() == 0:
            return labels
        return (pd.Series(labels).astype(str) + " #" + pd.Series(taken.passes + 1).astype(str)).to_numpy(dtype=object)

    examples = table.take(taken.rows)
    return replace(examples, ids=renamed(examples.ids), groups=renamed(examples.groups))
