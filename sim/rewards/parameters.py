"""The parameters of a reward world."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError, check_number, check_whole
from .population import FeatureMatrix


class _Range(NamedTuple):
    low: float
    high: float
    ends_excluded: bool = False


_RANGES = {
    "sd": _Range(0, math.inf, ends_excluded=True),
    "skew": _Range(-2, 2),
    "variance_slope": _Range(-1, 1),
    "zero_share": _Range(0, 1, ends_excluded=True),
    "disagreement": _Range(0, 1, ends_excluded=True),
    "base_mean": _Range(0, 1, ends_excluded=True),
    "group_size": _Range(1, math.inf),
}
#: The settings that take their default from the noise. Most are read by only some noises.
NOISE_SETTINGS = (*_RANGES, "slate")


@dataclass(frozen=True, kw_only=True)
class RewardParameters:
    """A population of examples with a known effect of the costly call.

    `n`, `snr` and `heterogeneity` are independent. They describe the population, so one table's own figures
    scatter around them. A setting left at None takes the default of the chosen noise.

    Attributes:
        n: rows in a table.
        snr: mean effect / sd of the effect.
        heterogeneity: sd of the effect that the features predict / sd of the rest.
        shape: none, linear, clusters, regimes or nonlinear. Or your function from features (n, d) to a signal (n,).
        noise: gaussian, heavy, skewed, sparse, heteroscedastic, binary, ndcg or grouped. Or your function from a NumPy
            generator and features (n, d) to noise (n,) of mean zero. The world scales your signal and your noise.
        features: how many the shape lays out, or a matrix or DataFrame of real ones to draw rows from.
        useless: further features, unrelated to everything.
        cells: number of clusters, for that shape.
        slices: add the named slices to the table. The regimes shape always does.
        sd: sd of the effect, in reward units (1; for ndcg 0.2). Binary rewards fix it by `disagreement`.
        skew: sigma of the lognormal, negative for a long left tail (skewed: 1).
        variance_slope: the noise sd is proportional to exp(slope * x0) (heteroscedastic: 0.5).
        zero_share: share of rows that the call leaves unchanged (sparse: 0.7).
        disagreement: share of rows where exactly one of the two answers is right (binary: 0.25).
        base_mean: mean NDCG@10 without the call (ndcg: 0.45).
        slate: candidates in a slate, one of them clicked (ndcg: 40).
        group_size: mean rows per user (grouped: 8). It combines with any noise.
        group_spread: sigma of the lognormal that user sizes follow; 0 makes them equal.
        group_correlation: share of the variance behind features and noise that a user's rows have in common.

    Right or wrong answers, where the call helps a little on average:

    >>> import snrfloor
    >>> table, truth = snrfloor.simulate(snrfloor.RewardWorld(n=300, snr=0.2, noise="binary"))
    >>> sorted(set(table.delta.tolist())), round(truth.mean, 3)
    ([-1.0, 0.0, 1.0], 0.098)
    """

    n: int = 1000
    snr: float = 0.0
    heterogeneity: float = 0.0
    shape: Any = "linear"
    noise: Any = "gaussian"
    features: Any = 8
    useless: int = 0
    cells: int = 8
    slices: bool = False
    sd: float | None = None
    skew: float | None = None
    variance_slope: float | None = None
    zero_share: float | None = None
    disagreement: float | None = None
    base_mean: float | None = None
    slate: int | None = None
    group_size: float | None = None
    group_spread: float = 1.0
    group_correlation: float = 0.3

    def __post_init__(self) -> None:
        check_whole("n", self.n, 2)
        check_number("snr", self.snr)
        check_number("heterogeneity", self.heterogeneity, 0)
        self._check_own_parts()
        check_whole("features", self.feature_count, 1, 1000)
        check_whole("useless", self.useless, 0, 1000)
        check_whole("cells", self.cells, 2, 1024)
        check_number("group_spread", self.group_spread, 0, 3)
        check_number("group_correlation", self.group_correlation, 0, 1)
        if self.slate is not None:
            check_whole("slate", self.slate, 2, 200)
        for name, allowed in _RANGES.items():
            value = getattr(self, name)
            if value is not None:
                check_number(name, value, allowed.low, allowed.high, strict=allowed.ends_excluded)
        if self.shape == "none" and self.heterogeneity > 0:
            raise InputError("The shape 'none' reaches only heterogeneity 0. Choose another, such as 'linear'.")

    def _check_own_parts(self) -> None:
        """Check what a user may bring, and keep a matrix in a form that lets the world key a cache."""
        for name in ("shape", "noise"):
            value = getattr(self, name)
            if not (isinstance(value, str) or callable(value)):
                raise InputError(f"{name} must be a name or a function, not {value!r}.")
        if np.ndim(self.features) == 2:
            object.__setattr__(self, "features", FeatureMatrix.of(self.features))
        if isinstance(self.features, FeatureMatrix) and (self.slices or self.shape in ("clusters", "regimes")):
            raise InputError(
                "Clusters, regimes and slices lay out features of their own. Over a real matrix, give the shape as a "
                "function, or use world_like."
            )
        if callable(self.noise) and self.group_size is not None:
            raise InputError("Your noise cannot see the groups. Leave out group_size, or write the whole world.")

    @property
    def feature_count(self) -> int:
        """How many features carry the signal."""
        count: int = len(self.features.names) if isinstance(self.features, FeatureMatrix) else self.features
        return count

    @property
    def feature_names(self) -> list[str]:
        """The names of a table's features, with the useless ones last."""
        if isinstance(self.features, FeatureMatrix):
            return [*self.features.names, *(f"useless{at}" for at in range(self.useless))]
        return [f"x{at}" for at in range(self.features + self.useless)]
