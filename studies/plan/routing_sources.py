"""Where a routing plan's simulated studies come from: a world, real data, or a user's function."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from ...analyses.policies.views import View, Views
from ...core.arrays import Floats, Ints
from ...core.seeds import stream
from ...sim.rewards.draw import Replicates, replicates
from ...sim.rewards.own_parts import FeatureMatrix
from ...sim.rewards.shapes import SLICES
from ...sim.rewards.world import RewardWorld
from ..like.real_rewards import correlated_uniforms
from ..like.rewards import OutOfReach, RewardsLike
from ..like.sampling import take_rows
from ..own_world import OwnWorld
from ..sized import joined_rewards

#: Rows that a larger study is simulated on, with its heterogeneity raised to keep N h^2 the same.
SIMULATED_ROWS = 4096
#: A replicate's number that no study reaches.
_UNSEEN_NUMBER = 2**40


class Studies(NamedTuple):
    """The effects (studies, n) of studies that share one table: its features and its groups (n,)."""

    views: Views
    deltas: Floats
    groups: Ints | None


class Unseen(NamedTuple):
    """Examples that a study does not hold, with their expected effects (examples,)."""

    views: Views
    effect: Floats


class Source(Protocol):
    """Where simulated studies come from. Each table `number` gives other draws."""

    #: Whether it can draw new noise for the same features, which makes further studies cheap.
    shares_tables: ClassVar[bool]

    def studies(self, n: int, heterogeneity: float, count: int, number: int, seed: int) -> Studies:
        """Return `count` studies of `n` rows on one table."""


class KnowsEffects(Source, Protocol):
    """A source that can also say what a fitted policy is worth."""

    def study_and_unseen(self, n: int, heterogeneity: float, number: int, seed: int) -> tuple[Studies, Unseen]:
        """Return one study to fit a policy on, and other examples to score the policy on."""


@dataclass(frozen=True)
class WorldSource:
    """Studies that are drawn from a world."""

    world: RewardWorld
    grouped: bool
    shares_tables: ClassVar[bool] = True

    def studies(self, n: int, heterogeneity: float, count: int, number: int, seed: int) -> Studies:
        world = replace(self.world, n=self._rows_to_draw(n), heterogeneity=heterogeneity)
        return self._cut(world, n, range(number * count, (number + 1) * count), seed)

    def study_and_unseen(self, n: int, heterogeneity: float, number: int, seed: int) -> tuple[Studies, Unseen]:
        world = replace(self.world, n=self._rows_to_draw(n, least=SIMULATED_ROWS), heterogeneity=heterogeneity)
        study = self._cut(world, n, range(number, number + 1), seed)
        unseen = _unseen_rows(replace(world, n=max(world.n, SIMULATED_ROWS)), seed)
        return study, Unseen(self._views(unseen.features[0]), unseen.effect[0])

    def _rows_to_draw(self, n: int, least: int = 1) -> int:
        """Return `n`, or for independent rows a power of two to cut them from, so that few sizes are compiled."""
        if self.grouped:
            return n
        return max(least, 1 << (n - 1).bit_length())

    def _cut(self, world: RewardWorld, n: int, numbers: range, seed: int) -> Studies:
        drawn = replicates(world, numbers, seed=seed, same_features=True)
        return Studies(self._views(drawn.features[0, :n]), drawn.delta[:, :n], drawn.groups)

    def _views(self, features: Floats) -> Views:
        slices = None
        if self.world.slices or self.world.shape == "regimes":
            cuts = list(SLICES.values())[: self.world.feature_count]
            slices = View((), (features[:, : len(cuts)] > cuts).astype(float))
        if isinstance(self.world.features, FeatureMatrix):  # an audit would put real features on one scale
            features = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-300)
        return Views(View((), features), slices)


@lru_cache(maxsize=1)
def _unseen_rows(world: RewardWorld, seed: int) -> Replicates:
    """Return examples that no study holds. All the studies of one size are scored on them."""
    return replicates(world, [_UNSEEN_NUMBER], seed=seed)


@dataclass(frozen=True)
class RealSource:
    """Studies from a world like real data. With `any_pattern`, each table has another random signal of its shape."""

    world: RewardsLike
    any_pattern: bool
    shares_tables: ClassVar[bool] = True

    def studies(self, n: int, heterogeneity: float, count: int, number: int, seed: int) -> Studies:
        drawn = self._planted(n, heterogeneity, number).draw(count, stream(seed, f"real table {number}"))
        # An audit learns its encoding of text from the rows that it has.
        views = Views.of(drawn.examples) if drawn.examples.text else self._views(drawn.rows)
        return Studies(views, np.diff(drawn.scores)[..., 0], drawn.examples.group_codes())

    def study_and_unseen(self, n: int, heterogeneity: float, number: int, seed: int) -> tuple[Studies, Unseen]:
        world = self._planted(n, heterogeneity, number)
        real = world.real
        rng = stream(seed, f"real study {number}")
        unseen, known = np.split(rng.permutation(len(real.table)), [len(real.table) // 3])
        groups = None if real.groups is None else np.unique(real.groups[known], return_inverse=True)[1]
        rows = known[take_rows(len(known), groups, n, rng).rows]
        uniform = correlated_uniforms(1, n, None if real.groups is None else real.groups[rows], real.group_share, rng)
        deltas = np.diff(real.noise.draw(rows, world.truth.effect, uniform))[..., 0]
        return Studies(self._views(rows), deltas, None), Unseen(self._views(unseen), world.truth.effect[unseen])

    def _planted(self, n: int, heterogeneity: float, number: int) -> RewardsLike:
        """Return the table's world. An effect too large for the real scores is added to their noise instead."""
        pattern = number if self.any_pattern else self.world.pattern
        world = replace(self.world, n=n, heterogeneity=heterogeneity, pattern=pattern)
        try:
            _ = world.truth
        except OutOfReach:
            return replace(world, real=world.real.unbounded)
        return world

    def _views(self, rows: Ints) -> Views:
        def take(view: View | None) -> View | None:
            return None if view is None else View((), view.matrix[rows])

        views = self.world.real.views
        return Views(take(views.features), take(views.slices))


@dataclass(frozen=True)
class OwnSource:
    """Studies from a user's function, which has a pattern of its own. Every study is a table of its own."""

    world: OwnWorld
    shares_tables: ClassVar[bool] = False

    def studies(self, n: int, heterogeneity: float, count: int, number: int, seed: int) -> Studies:
        table, _ = joined_rewards(self.world, n, seed, number)
        return Studies(Views.of(table), table.delta[None], table.group_codes())
