"""When a measurement bears a claim out. Each rule says in words what it checks, for the ledger."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from itertools import product

from .measured import Measured

ALPHA = 0.05


class Outcome(Enum):
    """What a rule makes of a measurement."""

    HOLDS = "holds"
    FAILS = "fails"
    OPEN = "open"


class Subject(Enum):
    """What a rule is about, which chooses the words of a status."""

    DIRECTION = auto()
    SIZE = auto()
    PRINTED_FIGURE = auto()


class Criterion(ABC):
    """A condition under which a measurement bears a claim out."""

    @property
    @abstractmethod
    def text(self) -> str:
        """The condition, in words that follow "Holds if"."""

    @abstractmethod
    def judge(self, measured: Measured, *, full_size: bool) -> Outcome:
        """Return the outcome. `full_size` says whether the run is as large as the paper's."""

    @property
    def subject(self) -> Subject:
        """What the rule is about."""
        return Subject.DIRECTION

    def note_if_open(self, measured: Measured) -> str:
        """Return what can still be said of a measurement that decides nothing, or ""."""
        return ""


@dataclass(frozen=True)
class Between(Criterion):
    """Holds if the whole interval is inside, and fails if none of it is.

    Attributes:
        about_size: the claim is about a size, not a direction.
        needs_full_size: too little data would also put the figure inside, so only a run of full size can bear it out.
    """

    low: float = -math.inf
    high: float = math.inf
    about_size: bool = False
    needs_full_size: bool = False

    @property
    def text(self) -> str:
        if math.isinf(self.low):
            text = f"our interval is below {self.high:.3g}"
        elif math.isinf(self.high):
            text = f"our interval is above {self.low:.3g}"
        else:
            text = f"our interval is between {self.low:.3g} and {self.high:.3g}"
        if self.needs_full_size:
            text += ", in a run of the paper's size"
        return text

    @property
    def subject(self) -> Subject:
        return Subject.SIZE if self.about_size else Subject.DIRECTION

    def judge(self, measured: Measured, *, full_size: bool) -> Outcome:
        if measured.interval is None:
            return Outcome.OPEN
        low, high = measured.interval
        if high < self.low or low > self.high:
            return Outcome.FAILS
        if self.needs_full_size and not full_size:
            return Outcome.OPEN
        return Outcome.HOLDS if self.low < low and high < self.high else Outcome.OPEN

    def note_if_open(self, measured: Measured) -> str:
        side = "agrees" if self.low < measured.value < self.high else "does not agree"
        return f"Our estimate {side}, and an estimate alone decides nothing."


POSITIVE = Between(low=0)
NEGATIVE = Between(high=0)


def near(value: float) -> Between:
    """Return the rule that a size is within a factor of two of `value`."""
    return Between(value / 2, value * 2, about_size=True)


def near_share(share: float) -> Between:
    """Return the rule that a share is within a factor of two of `share`, in the odds."""
    odds = share / (1 - share)
    return Between(odds / (2 + odds), 2 * odds / (1 + 2 * odds), about_size=True)


class _Detected(Criterion):
    """A test that does not reject shows nothing, so this never fails."""

    @property
    def text(self) -> str:
        return f"its test gives p at most {ALPHA}"

    def judge(self, measured: Measured, *, full_size: bool) -> Outcome:
        detected = measured.p_value is not None and measured.p_value <= ALPHA
        return Outcome.HOLDS if detected else Outcome.OPEN


class _Undetected(Criterion):
    """The claim is that the paper's amount of data shows nothing. A smaller run would say that of anything."""

    @property
    def text(self) -> str:
        return "nothing is detected in a run of the paper's size"

    def judge(self, measured: Measured, *, full_size: bool) -> Outcome:
        if measured.p_value is not None:
            detected = measured.p_value <= ALPHA
        elif measured.interval is not None:
            detected = not measured.interval[0] <= 0 <= measured.interval[1]
        else:
            return Outcome.OPEN
        if detected:
            return Outcome.FAILS
        return Outcome.HOLDS if full_size else Outcome.OPEN


DETECTED = _Detected()
UNDETECTED = _Undetected()


@dataclass(frozen=True)
class RoundsTo(Criterion):
    """Holds if our value rounds to the printed one. Open means that only the rounding of the inputs could make it."""

    printed: str

    @property
    def text(self) -> str:
        return "our value rounds to the published one"

    @property
    def subject(self) -> Subject:
        return Subject.PRINTED_FIGURE

    def judge(self, measured: Measured, *, full_size: bool) -> Outcome:
        low, high = _unrounded(self.printed)
        if low <= measured.value <= high:
            return Outcome.HOLDS
        if measured.interval is not None and measured.interval[0] <= high and measured.interval[1] >= low:
            return Outcome.OPEN
        return Outcome.FAILS


def _unrounded(printed: str) -> tuple[float, float]:
    """Return the range that rounds to a printed figure. Zeros that end a whole number are digits, unless it is 4e4."""
    exact = Decimal(printed)
    last_place = int(exact.as_tuple().exponent)
    half_step = Decimal("0.5").scaleb(last_place)
    return float(exact - half_step), float(exact + half_step)


def computed(formula: Callable[..., float], inputs: Sequence[str | float]) -> Measured:
    """Return `formula` at the paper's inputs. One given as text was rounded for print, and the interval allows that."""
    as_printed = [float(each) if isinstance(each, str) else each for each in inputs]
    extremes = [_unrounded(each) if isinstance(each, str) else (each,) for each in inputs]
    at_corners = [formula(*corner) for corner in product(*extremes)]
    low = min(at_corners)
    high = max(at_corners)
    return Measured(formula(*as_printed), (low, high), uncertainty="exact" if low == high else "rounding of the inputs")
