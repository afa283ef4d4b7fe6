"""A number for each example, read a part at a time, so that one estimator serves arrays and files of any length."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats, Ints


class Section(NamedTuple):
    """Some `parts` that share no group with any other part. Their group codes are below `groups`."""

    parts: range
    groups: int


class GroupSizes(NamedTuple):
    """Sums over the groups, where a group of m examples has m (m - 1) ordered pairs."""

    groups: int
    pairs: float
    squared_sizes: float
    sizes_by_pairs: float
    squared_pairs: float


@dataclass(frozen=True, eq=False)
class Parts:
    """How `n` examples are cut into `count` parts.

    Attributes:
        group_codes: takes a part's number, and returns its examples' groups. None if examples are independent.
        sections: with groups, the runs of parts within which those codes hold.
    """

    n: int
    count: int
    group_codes: Callable[[int], Ints] | None = None
    sections: Sequence[Section] = ()

    @staticmethod
    def whole(n: int, groups: Ints | None) -> "Parts":
        """Return the one part of examples that are all in memory, with their `groups` (n,)."""
        if groups is None:
            return Parts(n, 1)
        return Parts(n, 1, lambda part: groups, [Section(range(1), int(groups.max(initial=-1)) + 1)])

    @property
    def grouped(self) -> bool:
        return self.group_codes is not None

    @property
    def units(self) -> int:
        """The number of independent examples or groups."""
        return self.group_sizes.groups if self.grouped else self.n

    def by_group(self, weights: Callable[[int], Any]) -> Iterator[tuple[Floats, Floats]]:
        """Yield the sizes of a section's groups, and each group's sum of the `weights` of its part's examples."""
        assert self.group_codes is not None
        for section in self.sections:
            sizes = np.zeros(section.groups)
            sums = np.zeros(section.groups)
            for part in section.parts:
                codes = self.group_codes(part)
                sizes += np.bincount(codes, minlength=section.groups)
                sums += np.bincount(codes, weights(part), minlength=section.groups)
            present = sizes > 0
            yield sizes[present], sums[present]

    @cached_property
    def group_sizes(self) -> GroupSizes:
        totals = np.zeros(len(GroupSizes._fields))
        for sizes, _ in self.by_group(lambda part: None):
            pairs = sizes * (sizes - 1)
            totals += np.array([len(sizes), pairs.sum(), sizes @ sizes, sizes @ pairs, pairs @ pairs])
        return GroupSizes(int(totals[0]), *totals[1:].tolist())

    @property
    def equal_groups(self) -> float:
        """How many equal groups the groups are worth, at worst."""
        return self.n**2 / self.group_sizes.squared_sizes


@dataclass(frozen=True, eq=False)
class Values:
    """A number for each example. `part` takes a part's number and returns its values. Iterating yields them all.

    Arithmetic works as on arrays. With several parts it is put off until a part is read, so it takes no memory.
    """

    parts: Parts
    part: Callable[[int], Floats]

    @staticmethod
    def held(parts: Parts, array: Floats) -> "Values":
        """Return the values (n,) of examples that are in one part."""
        return Values(parts, lambda part: array)

    @staticmethod
    def of(values: "Floats | Values", groups: Ints | None = None) -> "Values":
        """Return an array (n,) with its `groups` (n,) as one part. `Values` already know their groups."""
        if isinstance(values, Values):
            return values
        return Values.held(Parts.whole(len(values), groups), values)

    def __len__(self) -> int:
        return self.parts.n

    def __iter__(self) -> Iterator[Floats]:
        return map(self.part, range(self.parts.count))

    def map(self, function: Callable[..., Any], *others: "Values") -> "Values":
        """Return what the function makes of each part of these values, and the same part of the `others`."""

        def part(number: int) -> Floats:
            return np.asarray(function(*(each.part(number) for each in (self, *others))))

        return Values.held(self.parts, part(0)) if self.parts.count == 1 else Values(self.parts, part)

    def _combined(self, operation: Callable[[Any, Any], Any], other: "Values | float") -> "Values":
        if isinstance(other, Values):
            return self.map(operation, other)
        return self.map(lambda part: operation(part, other))

    def __add__(self, other: "Values | float") -> "Values":
        return self._combined(operator.add, other)

    def __sub__(self, other: "Values | float") -> "Values":
        return self._combined(operator.sub, other)

    def __mul__(self, other: "Values | float") -> "Values":
        return self._combined(operator.mul, other)

    def __truediv__(self, other: float) -> "Values":
        return self._combined(operator.truediv, other)

    def __neg__(self) -> "Values":
        return self.map(lambda part: 0.0 - part)  # a zero stays 0.0, and is never printed as -0.0

    def total(self, term: Callable[[Floats], Any]) -> float:
        """Return the sum of the number that `term` gives for each part."""
        return math.fsum(float(term(part)) for part in self)

    @cached_property
    def mean(self) -> float:
        return self.total(np.sum) / len(self)

    @cached_property
    def squares(self) -> float:
        """The sum of squared distances from the mean."""
        return (self - self.mean).total(lambda residuals: residuals @ residuals)

    @property
    def sd(self) -> float:
        return math.sqrt(self.squares / (len(self) - 1))

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The lowest value and the highest."""
        lows, highs = zip(*((part.min(), part.max()) for part in self), strict=True)
        return float(min(lows)), float(max(highs))

    @property
    def span(self) -> float:
        """The distance from the lowest value to the highest."""
        low, high = self.bounds
        return high - low

    @property
    def size(self) -> float:
        """The largest distance from zero."""
        return max(map(abs, self.bounds))

    @cached_property
    def skewness(self) -> float:
        if self.span == 0:
            return 0.0
        centred = (self - self.mean) / self.span  # the powers of these cannot overflow
        squares = centred.total(lambda part: part @ part)
        cubes = centred.total(lambda part: part * part @ part)
        return float(math.sqrt(len(self)) * cubes / squares**1.5)
