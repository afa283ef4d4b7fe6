"""Shapes of effect on which the default audit's power is measured, beside grf's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

ROWS = 1263


def _normal(rng, shape):
    return rng.normal(size=shape)


def _uniform(rng, shape):
    return special.ndtr(rng.normal(size=shape))


def _skewed_and_correlated(rng, shape):
    return np.exp((rng.normal(size=shape) + rng.normal(size=(shape[0], 1))) / 2**0.5)


class Shape(NamedTuple):
    """An effect of standard deviation `sd` under unit noise. `signal` takes the features as (features, rows)."""

    signal: Callable
    sd: float
    features: int = 8
    draw_features: Callable = _normal

    def draw(self, number, tables=1, rows=ROWS):
        """Features (rows, features), and effects (tables, rows) that share them."""
        rng = np.random.default_rng([number, self.features])
        population = self.signal(self.draw_features(np.random.default_rng(0), (20_000, self.features)).T)
        features = self.draw_features(rng, (rows, self.features))
        return features, self.sd * self.signal(features.T) / population.std() + rng.normal(size=(tables, rows))


#: The default policies and their weights were chosen with these in view.
TUNED_ON = {
    "None": Shape(lambda x: x[0], 0.0),
    "Linear in all": Shape(lambda x: x.sum(axis=0), 0.109),
    "Step, sign(x0)": Shape(lambda x: np.sign(x[0]), 0.12),
    "U, x0^2": Shape(lambda x: x[0] ** 2, 0.2),
    "Product, x0 x1": Shape(lambda x: x[0] * x[1], 0.25),
    "Corner of three features": Shape(lambda x: (x[0] > 0.5) & (x[1] < 0) & (x[2] > 0), 0.17),
}
#: No choice was made with these in view. Tuning on them would spoil them as a check.
HELD_OUT = {
    "Wave, sin(3 x2)": Shape(lambda x: np.sin(3 * x[2]), 0.2),
    "Bump in two features": Shape(lambda x: np.exp(-((x[1] - 0.5) ** 2) - (x[3] + 0.5) ** 2), 0.18),
    "Tail, x4 > 1.5": Shape(lambda x: x[4] > 1.5, 0.15),
    "Largest of three": Shape(lambda x: x[:3].max(axis=0), 0.13),
    "Gap, abs(x0 - x1)": Shape(lambda x: np.abs(x[0] - x[1]), 0.2),
    "Checkerboard of two features": Shape(lambda x: (np.floor(x[0]) + np.floor(x[1])) % 2, 0.4),
    "Friedman's, on uniform features": Shape(
        lambda x: np.sin(np.pi * x[0] * x[1]) + 2 * (x[2] - 0.5) ** 2, 0.14, draw_features=_uniform
    ),
    "Band, among 40 features": Shape(lambda x: np.abs(x[7]) < 0.5, 0.2, features=40),
    "Ratio of skewed, correlated features": Shape(
        lambda x: np.tanh(x[0] / x[1] - 1), 0.13, draw_features=_skewed_and_correlated
    ),
    "Either of two tails": Shape(lambda x: (x[2] > 1.2) | (x[6] < -1), 0.14),
    "Slope that a feature switches on": Shape(lambda x: x[5] * (x[7] > 0.8), 0.17),
    "Corner of two features, among 14": Shape(lambda x: (x[3] > 0.9) & (x[9] > -0.2), 0.16, features=14),
}
