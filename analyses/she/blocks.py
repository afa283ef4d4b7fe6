"""What a ranker sees of each candidate. Every block is (n, c, k), and none reads a label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.windows import PADDING, Hypotheses, Windows

#: Vectors are divided by at least this, so that one of zeros stays zero.
_LEAST_NORM = 1e-12


@dataclass(frozen=True, eq=False)
class EmbeddedWindows:
    """Windows with their `items` (items, d) as unit vectors."""

    windows: Windows
    items: Floats

    @cached_property
    def pooled(self) -> Floats:
        """(n, d) the mean of each history's vectors."""
        return np.array([self.items[row[row != PADDING]].mean(axis=0) for row in self.windows.history])

    def cosines(self, items: Ints, vectors: Floats) -> Floats:
        """Return (n, m, k) cosines between each window's `items` (n, m) and its `vectors` (n, k, d)."""
        units = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _LEAST_NORM)
        return np.array([self.items[row] @ own.T for row, own in zip(items, units, strict=True)])

    def match(self, vectors: Floats) -> Floats:
        """Return (n, c, 1) each candidate's cosine with its window's one vector (n, d)."""
        return self.cosines(self.windows.slate, vectors[:, None])


@dataclass(frozen=True, eq=False)
class Embedded:
    """Hypotheses with their `facets` (n, 3, d) and `summary` (n, d) in the items' space."""

    hypotheses: Hypotheses
    facets: Floats
    summary: Floats


def she_block(cosines: Floats, confidence: Floats) -> Floats:
    """Return (n, c, 4) how each candidate matches its window's hypotheses, from `cosines` (n, c, 3).

    The columns are the best match, the best match weighted by `confidence` (n, 3), the mean match, and the
    confidence of the facet that matches best. Of facets that match equally, the first is the best.
    """
    best_facet = cosines.round(10).argmax(axis=-1)
    columns = [
        cosines.max(axis=-1),
        (confidence[:, None] * cosines).max(axis=-1),
        cosines.mean(axis=-1),
        np.take_along_axis(confidence, best_facet, axis=1),
    ]
    return np.stack(columns, axis=-1)


def less_slate_mean(block: Floats, offered: Bools) -> Floats:
    """Return `block` (n, c, k) less its mean over each slate's `offered` (n, c) candidates."""
    counted = offered[..., None]
    totals = np.where(counted, block, 0).sum(axis=1, keepdims=True)
    return np.asarray(block - totals / counted.sum(axis=1, keepdims=True))


def popularity(windows: Windows) -> Floats:
    """Return (n, c, 2) log counts of earlier choices of the item and of its subcategory.

    Each slate's mean is taken out, since counts grow with time.
    """
    return less_slate_mean(np.log1p(windows.popularity), windows.offered)


def id_pair(windows: Windows) -> Floats:
    """Return (n, c, 2) the item's popularity, and the share of the history that is in its subcategory."""
    past = windows.codes("subcategory", windows.history)
    candidates = windows.codes("subcategory", windows.slate)
    alike = (candidates[:, :, None] == past[:, None, :]).sum(axis=-1)
    share = alike / (past != PADDING).sum(axis=1, keepdims=True)
    return np.stack([popularity(windows)[..., 0], share], axis=-1)
