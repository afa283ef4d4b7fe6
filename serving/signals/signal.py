"""A signal: how it is found in a reply, and how a plan reads it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ..stored import LARGEST

#: A signal's effect on the scores is a line in its rank, which bends at these ranks.
_BENDS = np.array([0, 1 / 3, 2 / 3])


def as_numbers(values: Sequence[Any]) -> Floats:
    """Return (m,) the numbers that one request's replies brought, with NaN for None."""
    numbers = np.empty(len(values))
    for at, value in enumerate(values):
        try:
            numbers[at] = math.nan if value is None else float(value or 0)
        except (TypeError, ValueError):
            raise InputError(f"A confidence or another signal is a number or None, not {value!r}.") from None
    return numbers


def ordered(values: Floats) -> Floats:
    """Return the values as finite numbers in the same order. A gap is below any that was finite."""
    return np.clip(np.where(np.isnan(values), -LARGEST, values), -2 * LARGEST, 2 * LARGEST)


def ranks(values: Floats, knots: Floats) -> Floats:
    """Return (n, 3) the last reply's rank among the `knots`, as a bent line. Only a signal's order matters."""
    last = ordered(values[:, -1])
    rank = (knots.searchsorted(last) + knots.searchsorted(last, side="right")) / (2 * len(knots))
    return np.asarray(np.maximum(rank[:, None] - _BENDS, 0))


@dataclass(frozen=True)
class Signal:
    """Something that is known once a system has replied.

    Attributes:
        name: its key in a table's `signals` and in a reply's dict.
        of_reply: finds it in a chat completion's JSON, given a router's `layout`. It gives None if it is not there.
        numbers: turns its values in one request's m replies into numbers (m,).
        columns: returns the regressors (n, any) that the last of m replies adds, from the replies' numbers (n, m) and
            some quantiles of the last system's own. Saved routers' weights depend on them.
    """

    name: str
    of_reply: Callable[[Mapping[str, Any], Mapping[str, Any]], Any] | None = None
    numbers: Callable[[Sequence[Any]], Floats] = as_numbers
    columns: Callable[[Floats, Floats], Floats] = ranks
