"""The model of a world like a real table: its rows, with real scores around a planted effect."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import jax

from ..generator import Array, Generator
from ..resampling import Units, correlated_uniforms, take_rows
from .kernel import RewardDraw
from .real_noise import DonorTable


class LikeLayout(NamedTuple):
    """The rows to draw, and how many units the real table has: its groups, or else its rows."""

    n: int
    units: int
    grouped: bool


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class RewardsLikeModel:
    """Each real row's unit, encoded features (rows, d), donors and expected effect, and the population's truth."""

    layout: LikeLayout = field(metadata={"static": True})
    units: Array
    features: Array
    donors: DonorTable
    effect: Array
    group_share: Array
    sd: Array
    snr: Array
    heterogeneity: Array

    def draw(self, rng: Generator) -> RewardDraw[Array]:
        """Return one table. A group that is taken again counts as a new one."""
        n, count, grouped = self.layout
        rows, passes = take_rows(Units(self.units, count), n, rng)
        groups = Units(self.units[rows] + passes * count, count * math.ceil(n / len(self.units))) if grouped else None
        base, costly = self.donors.draw(rows, correlated_uniforms(1, n, groups, self.group_share, rng))[0].T
        return RewardDraw(
            delta=costly - base,
            base=base,
            costly=costly,
            features=self.features[rows],
            groups=None if groups is None else groups.codes,
            effect=self.effect[rows],
            mean=self.snr * self.sd,
            sd=self.sd,
            snr=self.snr,
            heterogeneity=self.heterogeneity,
        )
