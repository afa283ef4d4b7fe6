"""What split-half reliability would be in worlds that differ from the data in one stated way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.records import TRANSIENT, Record
from ...core.seeds import stream
from .splits import against_draws, draw_halves
from .terms import Terms, pairs, query_terms, square

_TIE = 1e-6
STABLE_WORLDS = ("pair", "pair x position", "posterior predictive", "shrunk rates", "raw rates")


@dataclass(frozen=True, repr=False)
class NullTest(Record):
    """A statistic against its null draws. The p-value is one-sided, and None if the statistic is undefined.

    `observed` is computed exactly as the draws are, so it may rest on fewer splits than the headline figure.
    """

    observed: float | None
    null_median: float | None
    null_band: tuple[float, float] | None
    p_value: float | None
    draws: int
    null_distribution: Floats = field(metadata=TRANSIENT, compare=False)

    @staticmethod
    def of(values: Floats, *, lower: bool = False) -> "NullTest":
        """`values` holds the observed statistic and then the draws. Undefined draws take no part."""
        null = values[1:][~np.isnan(values[1:])]
        observed = None if np.isnan(values[0]) else float(values[0])
        if not len(null):
            return NullTest(observed, None, None, None, 0, null)
        low, middle, high = np.percentile(null, [2.5, 50, 97.5]).tolist()
        beyond = np.sum(null <= values[0] + _TIE if lower else null >= values[0] - _TIE)
        p_value = None if observed is None else float((1 + beyond) / (1 + len(null)))
        return NullTest(observed, middle, (low, high), p_value, len(null), null)


def shuffles(rng: np.random.Generator, classes: Ints, count: int) -> Ints:
    """(count, ..., k) random permutations of the last axis of `classes` that move items only within a class."""
    order = np.argsort(classes + rng.random((count, *classes.shape)), axis=-1)
    place = np.argsort(np.argsort(classes, axis=-1, kind="stable"), axis=-1)
    return np.take_along_axis(order, place[None], axis=-1)


def interchangeable(terms: Terms, present: Bools, halves: Bools, aggregate: str, draws: int, seed: int) -> NullTest:
    """Are the readers interchangeable? Shuffles who is who within each query, among those `present` (queries, readers).

    A reader keeps all of its cells on a query, and so its shared baseline. Skill or noisiness alone can reject.
    """
    rng, readers = stream(seed, "reader labels"), present.shape[1]
    first, second = pairs(readers)
    index = square(np.arange(len(first), dtype=np.float64), readers).astype(np.int64)

    def draw(count: int) -> Terms:
        who = shuffles(rng, (~present).astype(np.int64), count)
        moved = index[who[..., first], who[..., second]]
        return Terms(*(np.take_along_axis(part[None], moved, axis=2) for part in terms))

    return NullTest.of(against_draws(terms, draw, draws, halves, aggregate, "Shuffling reader labels"))


def fit_beta(conflicts: Floats, shared: Floats) -> tuple[float, float]:
    """The beta distribution of pairs' conflict rates, by moments, from their totals (pairs,)."""
    conflicts, shared = conflicts[shared > 0], shared[shared > 0]
    mean = float(np.clip(conflicts.sum() / max(shared.sum(), 1), 1e-6, 1 - 1e-6))
    size = 1e6  # no spread between pairs beyond chance
    if len(shared) > 1:
        between = np.var(conflicts / shared, ddof=1) - mean * (1 - mean) * np.mean(1 / shared)
        if between > 0:
            size = float(np.clip(mean * (1 - mean) * (1 - np.mean(1 / shared)) / between - 1, 0.1, size))
    return mean * size, (1 - mean) * size


def _blocks(utility: Floats, *, by_position: bool) -> Iterator[tuple[Bools, Any]]:
    """For each pair, or each pair and position: its shared cells' conflict flags, and their places in the terms."""
    first, second = pairs(len(utility))
    signs = np.sign(np.nan_to_num(utility)).astype(np.int8)
    for pair, (one, other) in enumerate(zip(first, second, strict=True)):
        product = signs[one] * signs[other]
        for block in product.T[..., None] if by_position else [product]:
            yield block[block != 0] < 0, (np.nonzero(block)[0] * len(first) + pair).astype(np.int32)


def _stable_conflicts(utility: Floats, terms: Terms, variant: str, rng: np.random.Generator) -> Callable[[int], Any]:
    """Draws of conflict counts (count, queries, pairs) on the real shared cells."""
    shared = terms.weight.astype(np.int64)
    if variant in ("pair", "pair x position"):
        blocks, cells = zip(*_blocks(utility, by_position=variant != "pair"), strict=True)
        cell = np.concatenate(cells)

        def permuted(count: int) -> Any:
            drawn = np.hstack([rng.permuted(np.tile(each, (count, 1)), axis=1) for each in blocks])
            return np.array([np.bincount(cell[row], minlength=shared.size).reshape(shared.shape) for row in drawn])

        return permuted
    conflicts, totals = terms.amount.sum(axis=0, dtype=np.float64), shared.sum(axis=0).astype(np.float64)
    a, b = fit_beta(conflicts, totals)

    def binomial(count: int) -> Any:
        if variant == "posterior predictive":
            rates = rng.beta(a + conflicts, b + totals - conflicts, (count, 1, len(totals)))
        else:
            rates = conflicts / np.maximum(totals, 1) if variant == "raw rates" else (a + conflicts) / (a + b + totals)
        return rng.binomial(shared, rates, (count, *shared.shape))

    return binomial


def stable_world(utility: Floats, halves: Bools, aggregate: str, variant: str, draws: int, seed: int) -> NullTest:
    """The paper's null: each pair has a fixed conflict rate, and its shared cells conflict independently.

    A small p-value says the signed geometry is less reliable than that. Any clustering of conflicts within
    queries is enough, so it is no test of whether stable structure exists.
    """
    terms = query_terms(utility, "signed")
    conflicts = _stable_conflicts(utility, terms, variant, stream(seed, f"stable world: {variant}"))

    def draw(count: int) -> Terms:
        return Terms(conflicts(count), terms.weight)

    return NullTest.of(against_draws(terms, draw, draws, halves, aggregate, f"Stable world ({variant})"), lower=True)


def stable_world_expectation(
    queries: int, beta: tuple[float, float], cells: float, pair_count: int, draws: int, seed: int = 0
) -> Floats:
    """(draws,) pooled signed reliabilities when pairs' rates are beta and a query has `cells` shared cells in all."""
    rng = stream(seed, "stable-world curve")

    def draw(count: int) -> Terms:
        shared = rng.poisson(cells / pair_count, (count, queries, pair_count))
        conflicts = rng.binomial(shared, rng.beta(*beta, (count, 1, pair_count)))
        return Terms(conflicts.astype(np.float32), shared.astype(np.float32))

    halves = draw_halves(np.zeros(queries, dtype=np.int64), 100, seed)
    first = Terms(*(part[0] for part in draw(1)))
    return against_draws(first, draw, draws - 1, halves, "pooled", "Stable-world curve")


def within_type(utility: Floats, types: Labels, halves: Bools, aggregate: str, draws: int, seed: int) -> NullTest:
    """The paper's ordinal null: documents of one evidence type swap places within each reader and query."""
    rng, codes = stream(seed, "swap within type"), pd.factorize(types.ravel())[0].reshape(types.shape)
    classes = np.where(np.isnan(utility), -1, codes)

    def draw(count: int) -> Terms:
        swapped = np.take_along_axis(utility[None], shuffles(rng, classes, count), axis=-1)
        terms = query_terms(np.concatenate(list(swapped), axis=1), "ordinal")
        return Terms(*(part.reshape(count, utility.shape[1], -1) for part in terms))

    observed = query_terms(utility, "ordinal")
    return NullTest.of(against_draws(observed, draw, draws, halves, aggregate, "Swapping within types"))
