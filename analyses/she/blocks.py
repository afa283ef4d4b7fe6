"""What a ranker sees of each candidate. Every block is (n, c, k), and none reads a label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.windows import Hypotheses, Windows


@dataclass(frozen=True, eq=False)
class Space:
    """Windows with their `items` (items, d) as unit vectors."""

    windows: Windows
    items: Floats

    @cached_property
    def pooled(self) -> Floats:
        """(n, d) the mean of each history's vectors."""
        return np.array([self.items[row[row >= 0]].mean(axis=0) for row in self.windows.history])

    def cosines(self, items: Ints, vectors: Floats) -> Floats:
        """(n, m, k) between each window's `items` (n, m) and its `vectors` (n, k, d)."""
        units = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
        return np.array([self.items[row] @ own.T for row, own in zip(items, units, strict=True)])

    def match(self, vectors: Floats) -> Floats:
        """Each candidate's cosine with its window's one vector (n, d)."""
        return self.cosines(self.windows.slate, vectors[:, None])


@dataclass(frozen=True, eq=False)
class Embedded:
    """Hypotheses with their `facets` (n, 3, d) and `summary` (n, d) in the items' space."""

    hypotheses: Hypotheses
    facets: Floats
    summary: Floats


def she_block(cosines: Floats, confidence: Floats) -> Floats:
    """The best match, the best match weighted by confidence, the mean match, and the best facet's confidence.

    `cosines` is (n, c, 3) and `confidence` is (n, 3). Of facets that match equally, the first is the best.
    """
    weights = np.broadcast_to(confidence[:, None], cosines.shape)
    best = np.take_along_axis(weights, cosines.round(10).argmax(axis=-1)[..., None], axis=-1)[..., 0]
    return np.stack([cosines.max(axis=-1), (weights * cosines).max(axis=-1), cosines.mean(axis=-1), best], axis=-1)


def popularity(windows: Windows) -> Floats:
    """Log counts of earlier choices of the item and of its subcategory, less the slate's mean, since counts grow."""
    logs, present = np.log1p(windows.popularity), (windows.slate >= 0)[..., None]
    return np.asarray(logs - (logs * present).sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True))


def id_pair(windows: Windows) -> Floats:
    """The item's popularity, and the share of the history that is in its subcategory."""
    past, offered = (windows.codes("subcategory", items) for items in (windows.history, windows.slate))
    share = (offered[:, :, None] == past[:, None, :]).sum(axis=-1) / (past >= 0).sum(axis=1, keepdims=True)
    return np.stack([popularity(windows)[..., 0], share], axis=-1)
