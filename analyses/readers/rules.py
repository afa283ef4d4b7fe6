"""Pooled and reader-specific predictions of each cell's utility.

A rule predicts from one of two bases:
- profile: the document's position, evidence type and features and the query's stratum, known for any new query;
- peers: also the other readers' utilities on that query, which is what a stable geometry could be used for.

Queries come in blocks, and a rule learns from the first few. What does not depend on how many is worked out once.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ..policies.cell_means import shrunk_means
from ..policies.ridge import Ridge
from .document_features import DocumentFeatures, feature_weights
from .missing import mean_or_zero

#: These keep the consensus finite where readers share nothing, or where one has no noise of its own.
_LEAST_COMMON_VARIANCE = 1e-12
_LEAST_NOISE_SHARE = 0.01
#: A ridge penalty that only keeps the fit defined.
_NO_SHRINKAGE = 1e-6


class Predictions(NamedTuple):
    """Each cell's predicted utility (readers, queries, documents) under one rule for all, and under its reader's."""

    pooled: Floats
    specific: Floats


class UtilityPredictor(Protocol):
    """A basis. It is made from the utilities, what is known of their cells, and each query's block (queries,)."""

    def predict(self, blocks: int, asked: Bools, *, shrink: bool) -> Predictions:
        """Learn from this number of blocks, and predict the queries that are `asked` (queries,).

        `shrink` says whether to shrink what is learned about single readers.
        """
        ...


def _running_sums(values: Floats, codes: Ints, blocks: Ints) -> Floats:
    """Return (blocks, 3, readers, codes) the count, the sum and the sum of squares of the blocks up to each.

    `values` are (readers, queries, any), with NaN for a missing one, and their `codes` are (queries, any).
    """
    shape = (blocks.max() + 1, codes.max() + 1)
    places = (blocks[:, None] * shape[1] + codes).ravel()
    sums = []
    for own in values.reshape(len(values), -1):
        seen = ~np.isnan(own)
        at, own = (places, own) if seen.all() else (places[seen], own[seen])
        sums.append([np.bincount(at, each, shape[0] * shape[1]) for each in (None, own, own * own)])
    return np.reshape(sums, (len(values), 3, *shape)).transpose(2, 1, 0, 3).cumsum(axis=0)


def _usual_utility(sums: Floats) -> Floats:
    """Return (kinds,) the mean over all readers, from one block's `_running_sums` of the utilities."""
    counts, totals, _ = sums.sum(axis=1)
    return np.asarray(totals / np.maximum(counts, 1))


def _layered_means(sums: Floats, layers: list[Ints], *, shrink: bool) -> Floats:
    """Return each reader's mean (readers, codes), from one block's `_running_sums`.

    Each of the `layers` (codes,) merges some codes, and explains what the coarser ones left.
    """
    counts, totals, squares = sums
    means = np.zeros(counts.shape)
    for merged in layers:
        cells = np.arange(len(counts))[:, None] * (merged.max() + 1) + merged
        sizes, left = (np.bincount(cells.ravel(), each.ravel())[:, None] for each in (counts, totals - counts * means))
        left_squares = np.sum(squares - 2 * means * totals + counts * means**2)
        means += (shrunk_means(left, sizes, left_squares) if shrink else left / np.maximum(sizes, 1))[cells, 0]
    return means


def _merging(fine: Ints, coarse: Ints) -> Ints:
    """Return the `coarse` code of each of the `fine` codes, which are of one shape."""
    merged = np.zeros(fine.max() + 1, dtype=np.int64)
    merged[fine] = coarse
    return merged


class FittedProfile(NamedTuple):
    """What each kind of document predicts, and the weights of the features, for all readers and for each.

    `pooled` is (1, kinds) and `specific` (readers, kinds). `own_weights` (readers, d) add to the `weights` (1, d).
    """

    pooled: Floats
    specific: Floats
    weights: Floats
    own_weights: Floats


class Profile:
    """Predicts from what is known before any call. Where readers are alike, their own parts shrink to nothing."""

    def __init__(self, utility: Floats, known: DocumentFeatures, blocks: Ints) -> None:
        self._utility, self._known, self._blocks = utility, known, blocks
        strata, kinds = known.layers[-1]
        own = utility - mean_or_zero(utility, axis=0)
        level = np.where(np.isnan(own).all(axis=2, keepdims=True), np.nan, mean_or_zero(own, axis=2))
        self._utilities = _running_sums(utility, kinds, blocks)
        self._levels = _running_sums(level, strata[:, None], blocks)
        self._tastes = _running_sums(own - level, kinds, blocks)
        self._strata = [_merging(strata, layer.strata) for layer in known.layers]
        self._kinds = [_merging(kinds, layer.kinds) for layer in known.layers]
        self._stratum_of_kind = _merging(kinds, strata[:, None])

    def fit(self, blocks: int, *, shrink: bool) -> FittedProfile:
        """Fit a reader's level in each stratum and its taste for each kind, and then the features to what is left."""
        pooled = _usual_utility(self._utilities[blocks - 1])[None]
        level = _layered_means(self._levels[blocks - 1], self._strata, shrink=shrink)[:, self._stratum_of_kind]
        specific = pooled + level + _layered_means(self._tastes[blocks - 1], self._kinds, shrink=shrink)
        if not self._known.columns:
            return FittedProfile(pooled, specific, np.empty((1, 0)), np.empty((len(specific), 0)))
        train = self._blocks < blocks
        features, kinds = self._known.features[train], self._known.layers[-1].kinds[train]
        shared = mean_or_zero(self._utility[:, train] - pooled[:, kinds], axis=0)
        own = self._utility[:, train] - specific[:, kinds] - shared
        weights = feature_weights(features, shared, shrink=True)
        return FittedProfile(pooled, specific, weights, feature_weights(features, own, shrink=shrink))

    def predict(self, blocks: int, asked: Bools, *, shrink: bool) -> Predictions:
        pooled, specific, weights, own_weights = self.fit(blocks, shrink=shrink)
        features, kinds = self._known.features[asked], self._known.layers[-1].kinds[asked]
        for_each = specific[:, kinds] + np.inner(weights + own_weights, features)
        return Predictions(np.broadcast_to(pooled[:, kinds] + np.inner(weights, features), for_each.shape), for_each)


class _Cells(NamedTuple):
    """Some cells' `utility` (readers, cells), which is 0 where it is not `seen`, and their `kinds` (cells,)."""

    utility: Floats
    seen: Floats
    kinds: Ints

    @staticmethod
    def of(utility: Floats, kinds: Ints) -> "_Cells":
        flat = utility.reshape(len(utility), -1)
        missing = np.isnan(flat)
        return _Cells(np.where(missing, 0, flat), 1.0 - missing, kinds.ravel())

    def design(self, usual: Floats) -> Floats:
        """Return (readers + 1, cells) each reader's excess over the `usual` (kinds,), or 0, and then a constant."""
        design = np.ones((len(self.utility) + 1, len(self.kinds)))
        np.subtract(self.utility, usual[self.kinds], out=design[:-1])
        design[:-1] *= self.seen
        return design


def consensus(excess: Floats, seen: Floats, products: Floats, counts: Floats) -> Floats:
    """Return each cell's best guess from the other readers' `excess` (readers, cells), which is 0 where not `seen`.

    It is the normal conditional mean, if all readers measure one thing and each adds noise of its own variance. Those
    variances come from each two readers' sum of `products` over their `counts` of training cells (readers, readers).
    """
    different = 1 - np.eye(len(excess))
    common_variance = max(np.sum(different * products) / max(np.sum(different * counts), 1), _LEAST_COMMON_VARIANCE)
    own_counts = np.diag(counts)
    variance = np.where(own_counts > 0, np.diag(products) / np.maximum(own_counts, 1), np.inf)
    precision = different / np.maximum(variance - common_variance, _LEAST_NOISE_SHARE * common_variance)
    agreed: Floats = precision @ excess
    agreed /= precision @ seen + 1 / common_variance
    return agreed


class Peers:
    """Predicts from the other readers' utilities on the same cell.

    The pooled rule is one regression for all readers, on each other reader's excess, a constant and their consensus.
    It already allows for missing, noisy and biased sources. What is left for the specific rule is only who resembles
    whom, and a reader's own level and scale.
    """

    def __init__(self, utility: Floats, known: DocumentFeatures, blocks: Ints) -> None:
        self._utility, self._kinds = utility, known.layers[-1].kinds
        self._utilities = _running_sums(utility, self._kinds, blocks)
        in_order = np.argsort(blocks, kind="stable")
        self._cells = _Cells.of(utility[:, in_order], self._kinds[in_order])
        self._ends = np.bincount(blocks).cumsum() * utility.shape[2]
        self._gaps = [np.flatnonzero(own == 0) for own in self._cells.seen]

    def predict(self, blocks: int, asked: Bools, *, shrink: bool) -> Predictions:
        readers = len(self._utility)
        usual = _usual_utility(self._utilities[blocks - 1])
        end = self._ends[blocks - 1]
        train = _Cells(self._cells.utility[:, :end], self._cells.seen[:, :end], self._cells.kinds[:end])
        design = train.design(usual)
        products, counts = design @ design.T, train.seen @ train.seen.T
        agreed = consensus(design[:-1], train.seen, products[:-1, :-1], counts)
        agreed *= train.seen

        # Each reader's X'X (readers, readers + 2, readers + 2) on its own cells, with its consensus last.
        grams = np.empty((readers, readers + 2, readers + 2))
        for reader, gaps in enumerate(self._gaps):
            unseen = design[:, gaps[gaps < end]]
            grams[reader, :-1, :-1] = products - np.inner(unseen, unseen)
        grams[:, -1, :-1] = grams[:, :-1, -1] = agreed @ design.T
        grams[:, -1, -1] = np.vecdot(agreed, agreed)
        pooled_weights = _pooled_weights(grams)
        own_weights = _own_weights(grams, pooled_weights, Ridge(None if shrink else _NO_SHRINKAGE))

        cells = _Cells.of(self._utility[:, asked], self._kinds[asked])
        design = cells.design(usual)
        agreed = consensus(design[:-1], cells.seen, products[:-1, :-1], counts)
        pooled = usual[cells.kinds] + pooled_weights[:, :-1] @ design + pooled_weights[:, -1:] * agreed
        shape = (readers, -1, self._utility.shape[2])
        return Predictions(pooled.reshape(shape), (pooled + own_weights @ design).reshape(shape))


def _pooled_weights(grams: Floats) -> Floats:
    """Return the one regression's weights (readers, readers + 2), with 0 for each reader's own excess."""
    reader = np.arange(len(grams))
    is_input = 1 - np.eye(*grams.shape[:2])
    gram = np.einsum("ri,rij,rj->ij", is_input, grams, is_input)
    moments = (is_input * grams[reader, reader]).sum(axis=0)
    return np.asarray(is_input * np.linalg.lstsq(gram, moments, rcond=1e-10)[0])


def _own_weights(grams: Floats, pooled_weights: Floats, ridge: Ridge) -> Floats:
    """Return each reader's ridge weights (readers, readers + 1) for what the `pooled_weights` leave of its excess."""
    readers = len(grams)
    left = np.eye(*pooled_weights.shape) - pooled_weights
    moments = np.vecdot(grams, left[:, None])
    cells = np.maximum(grams[:, readers, readers], 1)
    mean = moments[:, readers] / cells

    reader = np.arange(readers)[:, None]
    others = np.nonzero(1 - np.eye(readers))[1].reshape(readers, -1)
    among_others = grams[reader[..., None], others[..., None], others[:, None]]
    centre = grams[reader, readers, others] / cells[:, None]
    # The variance is that of all the others' values together.
    variance = np.trace(among_others, axis1=1, axis2=2) / (readers - 1) / cells - centre.mean(axis=1) ** 2
    spread = np.sqrt(np.where(variance < _LEAST_COMMON_VARIANCE, 1, variance))[:, None]
    slopes = ridge.weights(
        gram=(among_others - cells[:, None, None] * centre[..., None] * centre[:, None]) / spread[..., None] ** 2,
        moments=((moments[reader, others] - (cells * mean)[:, None] * centre) / spread)[..., None],
        sum_of_squares=(np.vecdot(moments, left) - cells * mean**2)[:, None],
        rows=cells,
    )[..., 0]
    weights = np.zeros((readers, readers + 1))
    weights[reader, others] = slopes / spread
    weights[:, -1] = mean - np.vecdot(centre, slopes / spread)
    return np.where(cells[:, None] > readers, weights, 0)  # fewer cells cannot fit a weight for each source


BASES: dict[str, Callable[[Floats, DocumentFeatures, Ints], UtilityPredictor]] = {"profile": Profile, "peers": Peers}
