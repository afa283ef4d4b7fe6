"""What every policy does, and what it may declare about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple, Protocol, runtime_checkable

from ...core.arrays import Floats
from ...serving.models import EffectModel
from ..backends import Array
from ..inference.folds import Folds
from .views import Reads, View

#: Out-of-fold scores for a batch of outcomes: (folds, width, batch) in and out, laid out as in `Folds`.
#: Outcomes are centred, of unit variance and zero on padding. Scores on padding mean nothing.
#: Both are arrays of the library `Folds.xp`.
Refit = Callable[[Array], Array]


class HeldOutFit(NamedTuple):
    """A model, and its scores (unseen,) of the rows that it was not fitted on."""

    model: EffectModel
    unseen_scores: Floats


class Policy(ABC):
    """Learns where the call helps. A subclass writes `fit`, and overrides the rest only where it differs."""

    #: The view of the table whose matrix it gets as `features`.
    reads: ClassVar[Reads] = Reads.FEATURES
    #: Whether it may pick features by their place. It then gets them in the order that the user named them in.
    reads_by_position: ClassVar[bool] = False

    @abstractmethod
    def fit(self, features: Floats, delta: Floats) -> EffectModel:
        """Return the model learned from features (n, d) and effects (n,). One of `serving.models` can be saved."""

    def fit_before_each(self, features: Floats, delta: Floats, folds: Folds, first: int) -> Iterator[HeldOutFit]:
        """Yield, for each fold from `first` on, the fit to the folds before it. Override it to share work."""
        for fold in range(first, folds.count):
            seen = folds.labels < fold
            model = self.fit(features[seen], delta[seen])
            yield HeldOutFit(model, model.score(features[~seen]))

    def contrasts(self, view: View) -> int | None:
        """Return how many directions it searches, which sets its routing floor. None means no closed form."""
        return None

    def cell_count(self, view: View) -> int:
        """Return how many cells it divides the rows into. A default audit skips it if they would be too small."""
        return 1

    @property
    def batched(self) -> bool:
        """Whether it has `prepare`, as `Batched` describes, and so gets the refit test and not the sequential one."""
        return isinstance(self, Batched)

    @property
    def by_default(self) -> bool:
        """Whether an audit that names no policies tries it, once it is registered.

        One that is not batched must be asked for, since it would make the positive controls too slow to run unasked.
        """
        return self.batched


@runtime_checkable
class Batched(Protocol):
    """A policy that can be refitted on many outcomes at once. Its refit may be called from several threads."""

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        """Do once whatever depends only on features (n, d) and folds, and return the refit."""
        ...


@runtime_checkable
class Direct(Protocol):
    """A `Refit` with a shorter way to the test's statistic on independent rows."""

    def statistic(self, delta: Array) -> Array:
        """Return the `studentised` statistic (2, batch) of outcomes (folds, width, batch)."""
        ...


def spread_or_one(values: Floats) -> float:
    """Return the standard deviation, or 1 for constant values, so that it is safe to divide by."""
    spread = float(values.std())
    return spread if spread > 0 else 1.0
