"""Sparse splines: a curve in each feature, products of two or three, and corners, of which the data keep a few.

Terms come in groups, such as one feature's curve. A group is either absent or has normal weights of one of a few
sizes (a spike-and-slab prior; Mitchell and Beauchamp, 1988). Its posterior says how far to shrink each of its terms.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations, groupby, product
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import check_whole
from ...core.seeds import stream
from ...serving.models import SplineModel, SplineTerms
from ..backends import MANY_CELLS, Array, kernel, namespace_of, on_every_core
from ..inference.folds import Folds
from .base import HeldOutFit, Policy, Refit, spread_or_one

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
#: This many terms of a block of rows, and groups of a batch of outcomes, stay in the CPU's cache.
_TERMS_AT_ONCE = 64
_GROUPS_AT_ONCE = 256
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
        design = np.empty((folds.count, len(basis.centre), folds.rows.shape[1]), np.float32)

        def write(fold: int) -> None:
            basis.write(features[folds.rows[fold]], design[fold])

        list(on_every_core(write, range(folds.count), shared=features.size >= MANY_CELLS))
        prior = [_Prior(*(each.astype(np.float32) for each in groups)) for groups in basis.prior]
        training_rows = len(features) - folds.mask.sum(axis=1, keepdims=True)
        return partial(_refit, folds.xp.asarray(design), training_rows, prior)


class _Prior(NamedTuple):
    """What is assumed of some groups that have one number of terms. Their terms stand together, group by group.

    Attributes:
        kept: (sizes, groups, terms, 1) the share of a term's estimate that is kept, if its group has that size.
        log_odds: (sizes, groups, 1, 1) of that size, if every z-score were zero. The first size is absence.
    """

    kept: Array
    log_odds: Array


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """The `terms` that a fit may use, and their `prior`.

    `kinds` (terms,) are their places in `_KINDS`, and `centre` and `scale` (terms,) standardise them.
    """

    terms: SplineTerms
    kinds: Ints
    centre: Floats
    scale: Floats
    prior: list[_Prior]
    term_sums: "_TermSums"

    def write(self, features: Floats, design: Array) -> None:
        """Fill `design` (terms, n) with the standardised terms of `features` (n, d), in its own precision."""
        centre, scale = (each.astype(design.dtype)[:, None] for each in (self.centre, self.scale))
        for rows, curves in self.terms.curves(features):
            curves = curves.astype(design.dtype)
            for start in range(0, len(centre), _TERMS_AT_ONCE):
                some = slice(start, start + _TERMS_AT_ONCE)
                design[some, rows] = (curves[self.terms.products[some].T].prod(axis=0) - centre[some]) / scale[some]

    def moments(self, features: Floats, outcomes: Floats) -> Floats:
        """Return (..., terms) the sums of each standardised term times the `outcomes` (..., n)."""
        sums = sum(self.term_sums(curves, outcomes[..., rows]) for rows, curves in self.terms.curves(features))
        return np.asarray((sums - outcomes.sum(axis=-1, keepdims=True) * self.centre) / self.scale)


class _TermSums:
    """Sums the terms without writing them out.

    The terms of a kind pair a few first curves with a few products of the others, so one matrix product has them.
    """

    def __init__(self, products: Ints, kinds: Ints) -> None:
        self._count = len(kinds)
        self._tables = []
        for kind in np.unique(kinds):
            own = np.flatnonzero(kinds == kind)
            firsts, first_of = np.unique(products[own, 0], return_inverse=True)
            others, other_of = np.unique(products[own, 1:], axis=0, return_inverse=True)
            self._tables.append((own, firsts, first_of, others, other_of.ravel()))

    def __call__(self, curves: Floats, weights: Floats) -> Floats:
        """Return (..., terms) the sums of each product of the `curves` (curves, n) times the `weights` (..., n)."""
        sums = np.empty((*weights.shape[:-1], self._count))
        for own, firsts, first_of, others, other_of in self._tables:
            table = (curves[others].prod(axis=1) * weights[..., None, :]) @ curves[firsts].T
            sums[..., own] = table[..., other_of, first_of]
        return sums


def spline_basis(features: Floats, order: int) -> SplineBasis:
    """Return the basis for these features (n, d). It sees no reward, so folds share it as they share the encoders."""
    sample = features
    if len(features) > _MOST_ROWS:
        sample = features[stream(0, "splines").choice(len(features), _MOST_ROWS, replace=False)]
    return _basis_of_sample(sample.astype(np.float64).tobytes(), features.shape[1], order)


@lru_cache(maxsize=1)
def _basis_of_sample(rows: bytes, width: int, order: int) -> SplineBasis:
    """Make the basis of rows that come as bytes, which the cache can compare. An audit asks for it several times."""
    sample = np.frombuffer(rows).reshape(-1, width)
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

    term_sums = _TermSums(terms.products, kinds)
    sums = np.zeros((2, len(products)))
    for _, block in terms.curves(sample):
        sums += [term_sums(powers, np.ones(block.shape[1])) for powers in (block, block**2)]
    centre, mean_square = sums / len(sample)
    # A product of rare levels may hardly vary. Scaling it up would give a few rows a great say.
    return SplineBasis(terms, kinds, centre, np.sqrt(np.maximum(mean_square - centre**2, 1)), prior, term_sums)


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


class _Group(NamedTuple):
    """A group's terms, by their curves and their roughness, its place in `_KINDS`, and the odds that it is present."""

    products: list[list[int]]
    roughness: list[int]
    kind: int
    odds: float


def _groups(curve_of: dict[tuple[int, _Curve], int], ranked: list[int], order: int) -> tuple[Ints, Ints, list[_Prior]]:
    """Return the curves that each term multiplies (terms, 3), its place in `_KINDS` (terms,), and the prior.

    `curve_of` takes a column and a curve's name.
    """
    # The constant is a group too, so that there is one even if no feature varies.
    groups = [_Group([[0] * _MOST_ORDER], roughness=[1], kind=0, odds=1.0)]
    for number, kind in enumerate(_KINDS):
        width = len(kind.groups[0][0])
        choices = (
            list(product(combinations(ranked[: kind.most_features], width), kind.groups)) if width <= order else []
        )
        for columns, terms in choices:
            group = _Group([], [], number, kind.expected / len(choices))
            for names in terms:
                curves = [curve_of.get(pair, 0) for pair in zip(columns, names, strict=True)]
                if all(curves):
                    group.products.append(curves + [0] * (_MOST_ORDER - width))
                    group.roughness.append(math.prod(name for name in names if isinstance(name, int)))
            if group.products:
                groups.append(group)

    groups.sort(key=lambda group: len(group.products))
    products = np.array([curves for group in groups for curves in group.products])
    kinds = np.array([group.kind for group in groups for _ in group.products])
    by_terms = [list(alike) for _, alike in groupby(groups, lambda group: len(group.products))]
    starts = [(alike, start) for alike in by_terms for start in range(0, len(alike), _GROUPS_AT_ONCE)]
    return products, kinds, [_prior(alike[start : start + _GROUPS_AT_ONCE]) for alike, start in starts]


def _prior(groups: Sequence[_Group]) -> _Prior:
    """Return the prior of groups that have one number of terms."""
    shares = np.array([group.roughness for group in groups]) ** -_SMOOTHNESS
    variances = np.multiply.outer([0, *_SIZES], shares / shares.sum(axis=1, keepdims=True))
    odds = np.insert(np.outer(_SIZE_CHANCES, [group.odds for group in groups]), 0, 1, axis=0)
    log_odds = np.log(odds) - np.log1p(variances).sum(axis=2) / 2
    return _Prior((variances / (1 + variances))[..., None], log_odds[..., None, None])


def _shrinkage(z: Array, prior: Sequence[_Prior]) -> Array:
    """Return the share (terms, batch) of each estimate that the posterior keeps, given its `z` (terms, batch).

    Odds are taken against the largest size, whose own grow fastest with z, so none of them can overflow.
    """
    xp = namespace_of(z)
    shares = []
    start = 0
    for kept, log_odds in prior:
        _, groups, terms, _ = kept.shape
        squares = z[start : start + groups * terms].reshape(1, groups, terms, -1) ** 2
        start += groups * terms
        slopes = (kept[:-1] - kept[-1:]).mT / 2
        exponents = slopes * squares if terms == 1 else slopes @ squares  # NumPy's product is slow for one term
        exponents += log_odds[:-1] - log_odds[-1:]
        absent, small, medium = xp.exp(exponents)
        share = kept[1] * small
        share += kept[2] * medium
        share += kept[3]
        share /= absent + small + medium + 1
        shares.append(share.reshape(groups * terms, -1))
    return xp.concat(shares)


def _fit(basis: SplineBasis, features: Floats, delta: Floats, moments: Floats) -> SplineModel:
    """Return the ridge fit whose penalties give uncorrelated terms their `_shrinkage`. Correlated ones share credit.

    `moments` (terms,) are those of the centred effects.
    """
    n = len(delta)
    z = moments / (spread_or_one(delta) * n**0.5)
    kept = _shrinkage(z[:, None], basis.prior)[:, 0]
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


@kernel()
def _refit(design: Array, training_rows: Array, prior: Sequence[_Prior], delta: Array) -> Array:
    """Return out-of-fold scores for `delta` (folds, width, batch), given the `design` (folds, terms, width)."""
    xp = namespace_of(delta)
    moments = design @ delta
    total = moments.sum(axis=0)
    scores = []
    for fold, root in enumerate(xp.sqrt(training_rows)):  # one fold's terms stay in the CPU's cache
        z = total - moments[fold]
        z /= root
        z *= _shrinkage(z, prior)
        scores.append(design[fold].T @ z / root)
    return xp.stack(scores)
