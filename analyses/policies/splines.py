"""Sparse splines: a curve in each feature, products of two or three, and corners, of which the data keep a few.

Terms come in groups, such as one feature's curve. A group is either absent or has normal weights of one of a few
sizes (a spike-and-slab prior; Mitchell and Beauchamp, 1988). Its posterior says how far to shrink each of its terms.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import check_whole
from ...core.seeds import stream
from ...serving.models import SplineModel, SplineTerms
from ..inference.folds import Folds, bucket, other_folds
from .base import ArrayModule, HeldOutFit, Policy, Refit, spread_or_one

#: A curve is straight between these quantiles of its feature.
_QUANTILES = np.linspace(0, 1, 33)
#: The highest degree of a feature's curves.
_DEGREES = 8
#: A term's prior variance falls with this power of its degrees. Steps need the higher ones.
_SMOOTHNESS = 1.5
#: The sizes of a group that is present, as its expected sum of squared z-scores, and their prior chances.
_SIZES = np.array([12.0, 80.0, 2000.0])
_SIZE_CHANCES = np.array([0.7, 0.25, 0.05])
#: A term is dropped if it explains less than this share of what the best one does, and of one row's variance.
_LEAST_SHARE = 0.01
#: More rows than this barely move the knots, so they are placed on a sample.
_MOST_ROWS = 5000
#: A curve with less spread than this beyond the lower degrees is only rounding.
_NEGLIGIBLE = 1e-6
_MOST_ORDER = 3
#: A feature's curves are polynomials, known by their degree, and these steps, which are 1 between two quantiles.
_STEPS = {"low half": (0, 0.5), "high half": (0.5, 1), "low third": (0, 0.32), "high third": (0.68, 1)}
_Curve = int | str


class _Kind(NamedTuple):
    """Groups of terms that are laid on every combination of features, among up to `most_features`.

    Attributes:
        groups: each group's terms, and each term's curve in each of the features.
        expected: how many such groups are present, a priori.
        most_terms: the most that a fitted model keeps.
    """

    groups: list[list[tuple[_Curve, ...]]]
    most_features: int | None
    expected: float
    most_terms: int


# A strong slope shows in hundreds of corners, so a model keeps few of those.
_KINDS = (
    _Kind([[(degree,) for degree in range(1, _DEGREES + 1)]], None, 0.5, 64),
    _Kind([[(1, 1)]], 40, 0.2, 16),
    _Kind([[(1, 2), (2, 1), (2, 2)]], 16, 0.1, 12),
    _Kind([[(1, 1, 1)]], 12, 0.05, 4),
    _Kind([[corner] for corner in product(["low third", "high third"], repeat=2)], 16, 0.2, 4),
    _Kind([[corner] for corner in product(["low half", "high half"], repeat=3)], 8, 0.2, 4),
)


@dataclass(frozen=True)
class Splines(Policy):
    """Choose it when the effect may bend or jump in a few features, or depend on them together.

    Args:
        order: the most features in one term. With 1 the model is additive.

    >>> features = np.random.default_rng(0).uniform(-1, 1, (2000, 3))
    >>> model = Splines().fit(features, features[:, 0] ** 2)
    >>> model.score(np.array([[-0.7, 0.0, 0.0], [0.3, 0.0, 0.0], [0.7, 0.5, -0.5]])).round(1)
    array([0.5, 0.1, 0.5])
    """

    order: int = _MOST_ORDER

    def __post_init__(self) -> None:
        check_whole("order", self.order, 1, _MOST_ORDER)

    def fit(self, features: Floats, delta: Floats) -> SplineModel:
        """Return the model learned from features (n, d) and effects (n,)."""
        basis = spline_basis(features, self.order)
        return _fit(basis, features, delta, basis.moments(features, delta - delta.mean()))

    def fit_before_each(self, features: Floats, delta: Floats, folds: Folds, first: int) -> Iterator[HeldOutFit]:
        if folds.final_rows is not None:  # later rows must not change what an earlier look saw
            yield from super().fit_before_each(features, delta, folds, first)
            return
        basis = spline_basis(features, self.order)
        sums = np.zeros((2, len(basis.centre)))
        for fold in range(1, folds.count):
            last = folds.labels == fold - 1
            sums += basis.moments(features[last], np.stack([delta[last], np.ones(last.sum())]))
            if fold >= first:
                seen = folds.labels < fold
                model = _fit(basis, features[seen], delta[seen], sums[0] - delta[seen].mean() * sums[1])
                yield HeldOutFit(model, model.score(features[~seen]))

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        """Return the refit that shrinks each term as if the others were uncorrelated with it, which needs no solve."""
        basis = spline_basis(features, self.order)
        count = len(basis.centre)
        size = bucket(count)
        design = np.zeros((*folds.rows.shape, size), np.float32)
        for rows, values in basis.standard_blocks(features):
            design.reshape(-1, size)[folds.slots[rows], :count] = values.T
        groups = bucket(len(basis.prior.log_odds))
        prior = _Prior(
            group=np.pad(basis.prior.group, (0, size - count)).astype(np.int32),
            kept=np.pad(basis.prior.kept, [(0, size - count), (0, 0)]).astype(np.float32),
            log_odds=np.resize(basis.prior.log_odds, (groups, len(_SIZES))).astype(np.float32),
        )
        training_rows = len(features) - folds.mask.sum(axis=1, keepdims=True)
        return partial(_refit, jnp.asarray(design), training_rows, prior)


class _Prior(NamedTuple):
    """What is assumed of the terms.

    Attributes:
        group: (terms,) each one's group.
        kept: (terms, sizes) the share of a term's estimate that is kept, if its group has that size.
        log_odds: (groups, sizes) of that size against absence, if every z-score were zero.
    """

    group: Any
    kept: Any
    log_odds: Any


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """The `terms` that a fit may use, and their `prior`.

    `kinds` (terms,) are their places in `_KINDS`, and `centre` and `scale` (terms,) standardise them.
    """

    terms: SplineTerms
    kinds: Ints
    centre: Floats
    scale: Floats
    prior: _Prior

    def standard_blocks(self, features: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield some rows of `features` (n, d) at a time, and their standardised terms (terms, rows)."""
        for rows, values in self.terms.blocks(features):
            values -= self.centre[:, None]
            values /= self.scale[:, None]
            yield rows, values

    def moments(self, features: Floats, outcomes: Floats) -> Floats:
        """Return (..., terms) the sums of each standardised term times the `outcomes` (..., n).

        The terms of a kind pair a few first curves with a few products of the others, so one matrix product has them.
        """
        tables = []
        for kind in np.unique(self.kinds):
            own = np.flatnonzero(self.kinds == kind)
            firsts, first_of = np.unique(self.terms.products[own, 0], return_inverse=True)
            others, other_of = np.unique(self.terms.products[own, 1:], axis=0, return_inverse=True)
            tables.append((own, firsts, first_of, others, other_of.ravel()))
        sums = np.zeros((*outcomes.shape[:-1], len(self.kinds)))
        for rows, curves in self.terms.curves(features):
            for own, firsts, first_of, others, other_of in tables:
                table = curves[others].prod(axis=1) @ (curves[firsts] * outcomes[..., None, rows]).mT
                sums[..., own] += table[..., other_of, first_of]
        return np.asarray((sums - outcomes.sum(axis=-1, keepdims=True) * self.centre) / self.scale)


def spline_basis(features: Floats, order: int) -> SplineBasis:
    """Return the basis for these features (n, d). It sees no reward, so folds share it as they share the encoders."""
    sample = features
    if len(features) > _MOST_ROWS:
        sample = features[stream(0, "splines").choice(len(features), _MOST_ROWS, replace=False)]
    columns = [0]
    knots = [np.zeros(len(_QUANTILES))]
    values = [np.ones(len(_QUANTILES))]  # curve 0 is the constant, which fills up the shorter products
    curve_of = {}
    for column, feature in enumerate(sample.T):
        at, curves = _curves(feature)
        for name, curve in curves.items():
            curve_of[column, name] = len(columns)
            columns.append(column)
            knots.append(at)
            values.append(curve)

    # Where there are too many features to multiply, those that vary little are left out: rare levels, and minor axes.
    halvings = np.round(np.log2(np.clip(sample.var(axis=0), 1e-12, 1)))
    ranked = [column for column in np.argsort(-halvings, kind="stable").tolist() if (column, 1) in curve_of]
    products, kinds, prior = _groups(curve_of, ranked, order)
    terms = SplineTerms(np.array(columns), np.array(knots), np.array(values), products)
    terms = terms.take(np.arange(len(products)))  # without the curves that no term uses

    sums = np.zeros((2, len(products)))
    for _, block in terms.blocks(sample):
        sums += block.sum(axis=1), np.vecdot(block, block)
    centre, mean_square = sums / len(sample)
    # A product of rare levels may hardly vary. Scaling it up would give a few rows a great say.
    return SplineBasis(terms, kinds, centre, np.sqrt(np.maximum(mean_square - centre**2, 1)), prior)


def _curves(feature: Floats) -> tuple[Floats, dict[_Curve, Floats]]:
    """Return a feature's knots, and each curve's values there. Over its rows (n,), a curve's mean square is 1.

    The polynomials are orthogonal, and in the rank, so they see both tails in detail however skewed the feature is.
    """
    ordered = np.sort(feature)
    knots = ordered[np.rint(_QUANTILES * (len(ordered) - 1)).astype(int)]
    ranks = (np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")) / 2 / len(ordered)
    polynomials = np.polynomial.legendre.legvander(2 * ranks - 1, min(_DEGREES, len(np.unique(knots)) - 1)).T
    on_rows = np.array([np.interp(ordered, knots, each) for each in polynomials])
    triangle = np.asarray(np.linalg.qr(on_rows.T / len(ordered) ** 0.5, mode="r"))
    count = int(np.cumprod(np.abs(np.diag(triangle)) > _NEGLIGIBLE).sum())
    orthogonal = np.linalg.solve(triangle[:count, :count].T, polynomials[:count])
    curves: dict[_Curve, Floats] = dict(enumerate(orthogonal[1:], 1))
    for name, (low, high) in _STEPS.items():
        inside = ((low < ranks) & (ranks <= high)).astype(np.float64)
        if np.ptp(inside) > 0:
            curves[name] = inside / np.sqrt(np.mean(np.interp(ordered, knots, inside) ** 2))
    return knots, curves


def _groups(curve_of: dict[tuple[int, _Curve], int], ranked: list[int], order: int) -> tuple[Ints, Ints, _Prior]:
    """Return the curves that each term multiplies (terms, 3), its place in `_KINDS` (terms,), and the prior.

    `curve_of` takes a column and a curve's name.
    """
    products = [[0] * _MOST_ORDER]  # the constant is a group too, so that there is one even if no feature varies
    kinds = [0]
    roughness = [1]
    group = [0]
    odds = [1.0]
    for number, kind in enumerate(_KINDS):
        width = len(kind.groups[0][0])
        choices = (
            list(product(combinations(ranked[: kind.most_features], width), kind.groups)) if width <= order else []
        )
        for columns, terms in choices:
            for names in terms:
                curves = [curve_of.get(pair, 0) for pair in zip(columns, names, strict=True)]
                if all(curves):
                    products.append(curves + [0] * (_MOST_ORDER - width))
                    kinds.append(number)
                    roughness.append(math.prod(name for name in names if isinstance(name, int)))
                    group.append(len(odds))
            odds.append(kind.expected / len(choices))

    shares = np.array(roughness) ** -_SMOOTHNESS
    variances = (shares / np.bincount(group, shares)[group])[:, None] * _SIZES
    log_odds = np.log(np.outer(odds, _SIZE_CHANCES))
    np.subtract.at(log_odds, group, np.log1p(variances) / 2)
    return np.array(products), np.array(kinds), _Prior(np.array(group), variances / (1 + variances), log_odds)


def _shrinkage(xp: ArrayModule, z: Any, prior: _Prior, sum_by_group: Callable[[Any], Any]) -> Any:
    """Return the share (terms, batch) of each estimate that the posterior keeps, given its `z` (terms, batch)."""
    kept = prior.kept[..., None]
    log_odds = prior.log_odds[..., None] + sum_by_group(kept * z[:, None] ** 2 / 2)
    largest = xp.maximum(log_odds.max(axis=1, keepdims=True), 0)
    odds = xp.exp(log_odds - largest)
    chances = odds / (xp.exp(-largest) + odds.sum(axis=1, keepdims=True))
    return (chances[prior.group] * kept).sum(axis=1)


def _fit(basis: SplineBasis, features: Floats, delta: Floats, moments: Floats) -> SplineModel:
    """Return the ridge fit whose penalties give uncorrelated terms their `_shrinkage`. Correlated ones share credit.

    `moments` (terms,) are those of the centred effects.
    """

    def sum_by_group(values: Floats) -> Floats:
        sums = np.zeros((len(basis.prior.log_odds), *values.shape[1:]))
        np.add.at(sums, basis.prior.group, values)
        return sums

    n = len(delta)
    z = moments / (spread_or_one(delta) * n**0.5)
    kept = _shrinkage(np, z[:, None], basis.prior, sum_by_group)[:, 0]
    explained = (kept * z) ** 2
    ranked = np.argsort(-explained, kind="stable")
    ranked = ranked[explained[ranked] >= _LEAST_SHARE * min(explained.max(), 1)]
    chosen = np.concatenate([ranked[basis.kinds[ranked] == at][: kind.most_terms] for at, kind in enumerate(_KINDS)])
    terms = basis.terms.take(chosen)

    gram = np.zeros((len(chosen), len(chosen)))
    centre = np.zeros(len(chosen))
    for _, values in terms.blocks(features):
        gram += values @ values.T
        centre += values.sum(axis=1) / n
    gram -= n * np.outer(centre, centre)
    scale = basis.scale[chosen]
    penalties = n * scale**2 * (1 / kept[chosen] - 1)
    weights = np.linalg.solve(gram + np.diag(penalties), moments[chosen] * scale)
    intercept = float(delta.mean() - centre @ weights)
    return SplineModel(terms.columns, terms.knots, terms.values, terms.products, weights, intercept)


@jax.jit
def _refit(design: jax.Array, training_rows: jax.Array, prior: _Prior, delta: jax.Array) -> jax.Array:
    """Return out-of-fold scores for `delta` (folds, width, batch), given the `design` (folds, width, terms)."""
    z = other_folds(jnp.einsum("kmt,kmb->ktb", design, delta, precision="highest")) / jnp.sqrt(training_rows)
    sum_by_group = partial(
        jax.ops.segment_sum, segment_ids=prior.group, num_segments=len(prior.log_odds), mode="promise_in_bounds"
    )
    weights = jax.lax.map(lambda own: own * _shrinkage(jnp, own, prior, sum_by_group), z) / jnp.sqrt(training_rows)
    return jnp.einsum("kmt,ktb->kmb", design, weights, precision="highest")
