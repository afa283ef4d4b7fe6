"""The sums over examples that an interval needs, wherever the examples are."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .arrays import Floats, Ints

#: A number for each example: an array (n,), or a column of a streamed input. Such a column has the arithmetic of an
#: array (+, -, * and /), knows its examples' groups, and has its `Summary` as the attribute `summary`.
Values: TypeAlias = Any

#: With fewer rows or groups than this away from the most common value, the t interval is too narrow to act on.
FEW_CHANGED = 30


class GroupSizes(NamedTuple):
    """Sums over the groups, where a group of m examples has m (m - 1) ordered pairs."""

    groups: int
    pairs: float
    squared_sizes: float
    sizes_by_pairs: float
    squared_pairs: float


class Summary(ABC):
    """Sums of one number over the examples. Each is worked out when it is first asked for."""

    @property
    @abstractmethod
    def n(self) -> int:
        """The number of examples."""

    @property
    @abstractmethod
    def mean(self) -> float: ...

    @property
    @abstractmethod
    def squares(self) -> float:
        """The sum of squared distances from the mean."""

    @property
    @abstractmethod
    def skewness(self) -> float:
        """The third standardised moment, or 0 for a constant."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """The lowest value and the highest."""

    @property
    @abstractmethod
    def signs(self) -> tuple[int, int]:
        """The number of examples below zero, and above it."""

    @property
    @abstractmethod
    def group_sizes(self) -> GroupSizes | None:
        """None if the examples are independent."""

    @property
    @abstractmethod
    def between_groups(self) -> float:
        """The sum over groups of (the group's total distance from the mean)^2 / (1 - its share of the examples)."""

    @property
    @abstractmethod
    def changed(self) -> int:
        """The examples, or groups, with other than the most common value. Counting may stop at `FEW_CHANGED`."""

    @property
    def units(self) -> int:
        """The number of independent examples or groups."""
        return self.n if self.group_sizes is None else self.group_sizes.groups

    @property
    def equal_groups(self) -> float:
        """How many equal groups the examples are worth, at worst."""
        return self.n if self.group_sizes is None else self.n**2 / self.group_sizes.squared_sizes

    @property
    def sd(self) -> float:
        return math.sqrt(self.squares / (self.n - 1))

    @property
    def span(self) -> float:
        """The distance from the lowest value to the highest."""
        low, high = self.bounds
        return high - low

    @property
    def size(self) -> float:
        """The largest distance from zero."""
        return max(map(abs, self.bounds))


class ArraySummary(Summary):
    """The summary of `values` (n,) in memory, with their `groups` (n,)."""

    def __init__(self, values: Floats, groups: Ints | None) -> None:
        self._values = values
        self._groups = groups

    @property
    def n(self) -> int:
        return len(self._values)

    @cached_property
    def mean(self) -> float:
        return float(np.sum(self._values)) / self.n

    @cached_property
    def _residuals(self) -> Floats:
        return self._values - self.mean

    @cached_property
    def squares(self) -> float:
        return float(self._residuals @ self._residuals)

    @cached_property
    def skewness(self) -> float:
        if self.span == 0:
            return 0.0
        centred = self._residuals / self.span  # the powers of these cannot overflow
        return float(math.sqrt(self.n) * (centred * centred @ centred) / (centred @ centred) ** 1.5)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        return float(self._values.min()), float(self._values.max())

    @property
    def signs(self) -> tuple[int, int]:
        return int(np.count_nonzero(self._values < 0)), int(np.count_nonzero(self._values > 0))

    @cached_property
    def _sizes(self) -> Floats:
        """Each group code's number of examples, which may be zero."""
        assert self._groups is not None
        return np.bincount(self._groups).astype(np.float64)

    @cached_property
    def group_sizes(self) -> GroupSizes | None:
        if self._groups is None:
            return None
        sizes = self._sizes
        pairs = sizes * (sizes - 1)
        sums = (pairs.sum(), sizes @ sizes, sizes @ pairs, pairs @ pairs)
        return GroupSizes(int(np.count_nonzero(sizes)), *map(float, sums))

    @property
    def between_groups(self) -> float:
        assert self._groups is not None
        return float(np.sum(np.bincount(self._groups, self._residuals) ** 2 / (1 - self._sizes / self.n)))

    @cached_property
    def changed(self) -> int:
        above = self._residuals > 0
        if min(self._units_among(above), self._units_among(~above)) >= FEW_CHANGED:  # this saves sorting them
            return FEW_CHANGED
        distinct, counts = np.unique(self._values, return_counts=True)
        return self._units_among(self._values != distinct[counts.argmax()])

    def _units_among(self, chosen: Any) -> int:
        return int(np.count_nonzero(chosen if self._groups is None else np.bincount(self._groups[chosen])))


def summarise(values: Values, groups: Ints | None = None) -> Summary:
    """Return the summary of an array (n,) with its `groups` (n,), or of a streamed column. A summary stays as it is."""
    if isinstance(values, np.ndarray):
        return ArraySummary(values, groups)
    return values if isinstance(values, Summary) else values.summary
