"""What the ledger asks of a finished run. PRISM's lists are not stored, so its figures come from its result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from .measured import NULL_BAND, SPLITS, Measured, ranged
from .origin import Origin, StoredNull, StoredReliability
from .result import ReaderFigures, RecommenderFigures
from .settings import ReproductionSettings

#: A run with this share of the paper's data counts as one of its size, since calls fail and readers are excluded.
FULL_SIZE = 0.85
_PAPER_QUERIES = 7791


class FinishedRun(ABC):
    """A finished run. A subclass adds a method for each figure that claims ask of it.

    Such a method returns None if the run lacks the experiment, so that the ledger can try the next run.
    """

    def __init__(self, origin: Origin, settings: ReproductionSettings) -> None:
        self.origin = origin
        self._settings = settings

    @property
    @abstractmethod
    def size(self) -> str:
        """How much data it has, in words."""

    @property
    @abstractmethod
    def full_size(self) -> bool:
        """Whether it has about as much data as the paper's run."""

    @property
    def title(self) -> str:
        """Its folder and its size."""
        return f"{self.origin.name} ({self.size})"

    @property
    def with_medians(self) -> "FinishedRun | None":
        """The same run analysed with the paper's medians, where those figures are shown beside ours."""
        return None

    def figures(self) -> Sequence[RecommenderFigures | ReaderFigures]:
        """Return what the report draws of the run itself."""
        return ()


def _of_splits(stored: StoredReliability) -> Measured:
    return ranged(stored.reliability, stored.split_range, SPLITS)


def _of_null(stored: StoredNull) -> Measured:
    return ranged(stored.null_median, stored.null_band, NULL_BAND, stored.p_value)


class ListRun(FinishedRun):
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
