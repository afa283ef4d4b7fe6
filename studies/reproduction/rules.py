"""When a measurement bears a claim out. Each rule says in words what it checks, for the ledger."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from itertools import product
from typing import Protocol

from .measured import Measured

ALPHA = 0.05
#: A run with this share of the paper's data counts as one of its size, since calls fail and readers are excluded.
FULL_SIZE = 0.85


class Outcome(Enum):
    HOLDS = "holds"
    FAILS = "fails"
    OPEN = "open"


class Rule(Protocol):
    @property
    def text(self) -> str: ...

    def judge(self, found: Measured, *, full_size: bool) -> Outcome:
        """`full_size` says whether the run is as large as the paper's."""
        ...


@dataclass(frozen=True)
class Between:
    """Holds if the whole interval is inside, and fails if none of it is.

    Attributes:
        size: the claim is about a size, not a direction.
        thin: too little data would also put the figure inside, so only a run of full size can bear it out.
    """

    low: float = -math.inf
    high: float = math.inf
    size: bool = False
    thin: bool = False

    @property
    def text(self) -> str:
        where = f"between {self.low:.3g} and {self.high:.3g}"
        if math.isinf(self.low) or math.isinf(self.high):
            where = f"below {self.high:.3g}" if math.isinf(self.low) else f"above {self.low:.3g}"
        return f"our interval is {where}" + ", in a run of the paper's size" * self.thin

    def judge(self, found: Measured, *, full_size: bool) -> Outcome:
        low, high = found.interval or (-math.inf, math.inf)
        if high < self.low or low > self.high:
            return Outcome.FAILS
        holds = self.low < low and high < self.high and (full_size or not self.thin)
        return Outcome.HOLDS if holds else Outcome.OPEN


POSITIVE, NEGATIVE = Between(low=0), Between(high=0)


def near(value: float) -> Between:
    """Within a factor of two."""
    return Between(value / 2, value * 2, size=True)


def near_share(share: float) -> Between:
    """Within a factor of two in the odds."""
    odds = share / (1 - share)
    return Between(odds / (2 + odds), 2 * odds / (1 + 2 * odds), size=True)


class _Detected:
    """A test that does not reject shows nothing, so this never fails."""

    text = f"its test gives p at most {ALPHA}"

    def judge(self, found: Measured, *, full_size: bool) -> Outcome:
        return Outcome.HOLDS if found.p_value is not None and found.p_value <= ALPHA else Outcome.OPEN


class _Undetected:
    """The claim is that the paper's amount of data shows nothing. A smaller run would say that of anything."""

    text = "nothing is detected in a run of the paper's size"

    def judge(self, found: Measured, *, full_size: bool) -> Outcome:
        if found.p_value is not None:
            detected = found.p_value <= ALPHA
        elif found.interval is not None:
            detected = not found.interval[0] <= 0 <= found.interval[1]
        else:
            return Outcome.OPEN
        return Outcome.FAILS if detected else Outcome.HOLDS if full_size else Outcome.OPEN


DETECTED, UNDETECTED = _Detected(), _Undetected()


def rounds_from(printed: str) -> tuple[float, float]:
    """The numbers that round to a printed figure. Zeros that end a whole number count as digits, unless it is 4e4."""
    exact = Decimal(printed)
    half = Decimal(5).scaleb(int(exact.as_tuple().exponent) - 1)
    return float(exact - half), float(exact + half)


def computed(formula: Callable[..., float], *inputs: str | float) -> Measured:
    """`formula` at the paper's inputs. One given as text was rounded for print, and the interval allows for that."""
    ends = [rounds_from(each) if isinstance(each, str) else (each,) for each in inputs]
    corners = [formula(*corner) for corner in product(*ends)]
    exact = min(corners) == max(corners)
    return Measured(
        formula(*(float(each) if isinstance(each, str) else each for each in inputs)),
        (min(corners), max(corners)),
        "exact" if exact else "rounding of the inputs",
    )


@dataclass(frozen=True)
class RoundsTo:
    """Open means that only the rounding of the inputs could make it agree."""

    printed: str
    text: str = "our value rounds to the published one"

    def judge(self, found: Measured, *, full_size: bool) -> Outcome:
        low, high = rounds_from(self.printed)
        if low <= found.value <= high:
            return Outcome.HOLDS
        least, most = found.interval or (found.value, found.value)
        return Outcome.OPEN if least <= high and most >= low else Outcome.FAILS
