"""Picking a system at random now and then, so that a router's own log can judge the systems that it passes over."""

from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints, Labels
from ..core.errors import check_number
from .ties import row_hashes


class Explored(NamedTuple):
    """The `decision`, as `decide` gives it, and the chance that it had. Log that as the `propensity`."""

    decision: Any
    propensity: Any


def lots_by_id(ids: Labels | None, count: int, use: str) -> Floats:
    """Return a number in [0, 1) for each request: from a hash of its id and the `use`, or at random if it has none."""
    at_random = np.random.default_rng().random(count)
    if ids is None:
        return at_random
    hashes = row_hashes([ids, np.full(count, use, dtype=object)])
    return np.where(ids == "", at_random, (hashes >> 11) / 2.0**53)


def draw_by_id(chances: Floats, ids: Labels | None, use: str) -> Ints:
    """Return (n,) the place that each request draws, from its `chances` (n, k)."""
    passed = chances.cumsum(axis=1) / chances.sum(axis=1, keepdims=True) > lots_by_id(ids, len(chances), use)[:, None]
    return np.asarray(passed.argmax(axis=1))


def explore(chances: Floats, share: float, ids: Labels | None) -> tuple[Ints, Floats]:
    """Return each request's place (n,) and its chance, when this `share` of them ignore their `chances` (n, k)."""
    check_number("The share of requests to explore on", share, 0, 1)
    mixed = (1 - share) * chances + share / chances.shape[1]
    places = draw_by_id(mixed, ids, "exploring")
    return places, mixed[np.arange(len(mixed)), places]
