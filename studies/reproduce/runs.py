"""What the ledger asks of a finished run, whatever its dataset."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from .origin import Origin
from .result import ReaderFigures, RecommenderFigures
from .settings import ReproductionSettings

#: A run with this share of the paper's data counts as one of its size, since calls fail and readers are excluded.
FULL_SIZE = 0.85


class Run(ABC):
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
    def with_medians(self) -> "Run | None":
        """The same run analysed with the paper's medians, where those figures are shown beside ours."""
        return None

    def figures(self) -> Sequence[RecommenderFigures | ReaderFigures]:
        """Return what the report draws of the run itself."""
        return ()
