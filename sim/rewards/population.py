"""A reward world's population of examples, and the parts that a user can bring: features, a signal and a noise."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import scipy
from scipy import special

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.seeds import stream
from ...core.values import in_row_order
from .shapes import SHAPES

#: From features (n, d) to a signal (n,) on any scale.
OwnSignal = Callable[[Floats], Any]
#: From a generator and features (n, d) to noise (n,) of mean zero, on any scale.
OwnNoise = Callable[[np.random.Generator, Floats], Any]

_NOISE_DRAWS = 2**18
#: A noise whose mean is more standard errors than this from zero is refused.
_MOST_ERRORS = 5
_POINTS = 2**16


@dataclass(frozen=True, repr=False)
class FeatureMatrix:
    """Real features (rows, d) that a world's examples are drawn from. Two are equal if their content is."""

    values: Floats = field(compare=False)
    names: tuple[str, ...]
    digest: str

    @staticmethod
    def of(given: Any) -> "FeatureMatrix":
        """Return the matrix of an array or a DataFrame."""
        remedy = "For categories, text or gaps, use world_like"
        try:
            values = np.array(given, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(f"A matrix of features must hold only numbers. {remedy}.") from None
        if len(values) < 2 or not np.isfinite(values).all():
            raise InputError(f"A matrix of features needs two rows or more, all of finite numbers. {remedy}.")
        names = [f"x{at}" for at in range(values.shape[1])]
        if isinstance(given, pd.DataFrame) and given.columns.is_unique:
            names = [str(name) for name in given.columns]
        return FeatureMatrix(values, tuple(names), hashlib.sha256(values.tobytes()).hexdigest())

    @cached_property
    def standardised(self) -> Floats:
        """(rows, d) the columns with mean zero and sd one."""
        spread = self.values.std(axis=0)
        return np.asarray((self.values - self.values.mean(axis=0)) / np.where(spread > 0, spread, 1))

    def __repr__(self) -> str:
        rows, columns = self.values.shape
        return f"a matrix of {rows} x {columns} ({self.digest[:12]})"


def one_number_a_row(part: str, values: Any, rows: int) -> Floats:
    """Return what a user's function gave as (rows,), refusing any other shape."""
    numbers = np.asarray(in_row_order(values, part), dtype=np.float64)
    if numbers.shape != (rows,) or not np.isfinite(numbers).all():
        raise InputError(
            f"Your {part} must return one finite number for each of the {rows:,} rows, and it returned shape "
            f"{numbers.shape}. Correct it."
        )
    return numbers


def noise_spread(noise: OwnNoise, features: Floats) -> float:
    """Return the sd of a user's noise over a population's features (points, d)."""
    repeated = np.resize(features, (max(_NOISE_DRAWS, len(features)), features.shape[1]))
    values = one_number_a_row("noise", noise(stream(0, "own noise"), repeated), len(repeated))
    if values.std() == 0 or abs(values.mean()) > _MOST_ERRORS * values.std() / len(values) ** 0.5:
        raise InputError(
            f"Your noise has mean {values.mean():.3g} and sd {values.std():.3g}. It must vary around zero, since snr "
            "sets the mean. Subtract its expected value."
        )
    return float(values.std())


@dataclass(frozen=True, eq=False)
class Population:
    """The `features` (points, d), the standardised `signal` (points,), and the mean and sd of the raw signal.

    `first_feature` (points,) is the one that a noise's size may depend on, on a standard scale.
    """

    features: Floats
    signal: Floats
    first_feature: Floats
    raw_mean: float
    raw_sd: float


@lru_cache(maxsize=8)
def population_of(shape: str | OwnSignal, features: int | FeatureMatrix, cells: int) -> Population:
    """Return the population of a shape: the rows of a real matrix, or else evenly spread Sobol points."""
    if isinstance(features, FeatureMatrix):
        _, raw = _laid_out(shape, np.pad(features.standardised, ((0, 0), (1, 0))), cells)
        values = features.values
        first_feature = features.standardised[:, 0]
    else:
        points = scipy.stats.qmc.Sobol(features + 1, seed=0).random(_POINTS)
        values, raw = _laid_out(shape, special.ndtri(points.clip(1e-9, 1 - 1e-9)), cells)
        first_feature = values[:, 0]
    if callable(shape):
        raw = one_number_a_row("shape", shape(values), len(values))

    raw_mean = float(raw.mean())
    raw_sd = float(raw.std())
    if raw_sd == 0:  # a constant signal stays at zero
        raw_sd = 1.0
    return Population(
        features=values, signal=(raw - raw_mean) / raw_sd, first_feature=first_feature, raw_mean=raw_mean, raw_sd=raw_sd
    )


def _laid_out(shape: str | OwnSignal, normals: Floats, cells: int) -> tuple[Floats, Floats]:
    """Return a built-in shape's features and raw signal. For a user's own shape the signal is still to come."""
    built_in = SHAPES["none" if callable(shape) else shape]
    features, raw_signal = jax.jit(built_in, static_argnums=1)(jnp.asarray(normals, jnp.float32), cells)
    return np.asarray(features, dtype=np.float64), np.asarray(raw_signal, dtype=np.float64)
