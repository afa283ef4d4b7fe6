"""PRISM's figures in arXiv 2608.17781. Its lists are not stored, so they are read from the run's own result."""

from .measured import NULL_BAND, SPLITS, Measured, ranged
from .origin import StoredNull, StoredReliability
from .runs import FULL_SIZE, Run

_PAPER_QUERIES = 7791


def _of_splits(stored: StoredReliability) -> Measured:
    return ranged(stored.reliability, stored.split_range, SPLITS)


def _of_null(stored: StoredNull) -> Measured:
    return ranged(stored.null_median, stored.null_band, NULL_BAND, stored.p_value)


class ListRun(Run):
    """A run on preference lists. Its figures are of rank-biased overlap, unless a geometry is named."""

    @property
    def size(self) -> str:
        return f"{self.origin.about.queries:,} queries"

    @property
    def full_size(self) -> bool:
        return self.origin.about.queries >= FULL_SIZE * _PAPER_QUERIES

    def reliability(self, geometry: str) -> Measured:
        """Return the split-half reliability of "rbo" or "jaccard"."""
        return _of_splits(self.origin.about.geometries[geometry])

    def size_matched(self) -> Measured:
        """Return the reliability among lists of one size."""
        return _of_splits(self.origin.about.geometries["rbo"].size_matched)

    def identity_shuffle(self) -> Measured:
        """Return the median of that null, with the p-value of the observed reliability against it."""
        return _of_null(self.origin.about.geometries["rbo"].identity_shuffle)

    def order_shuffle(self) -> Measured:
        """Return the median of that null, with the p-value of the observed reliability against it."""
        return _of_null(self.origin.about.geometries["rbo"].order_shuffle)
