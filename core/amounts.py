"""Dollars, shares and scores with their intervals, rounded to what the interval supports."""

import math
from collections.abc import Callable

from .records import Estimate
from .wording import signed

#: An interval that is narrower than this share of its estimate is rounding, and is not shown.
_EXACT = 1e-9


def dollars(amount: float) -> str:
    """Return an amount such as $1,200, $4.50 or $0.00031."""
    sign = "-" if amount < 0 else ""
    size = abs(amount)
    if size >= 10 or size == round(size):
        return f"{sign}${size:,.0f}"
    whole, _, decimals = f"{size:.{max(2, 2 - math.floor(math.log10(size)))}f}".partition(".")
    return f"{sign}${whole}.{decimals.rstrip('0'):0<2}"


def dollars_between(value: Estimate) -> str:
    """Return an amount with its interval, such as "$450 [430, 470]"."""
    if _is_exact(value):
        return dollars(value.estimate)
    decimals = _decimals(value)
    if value.estimate < 100 and decimals == 1:
        decimals = 2
    return f"${_between(value, decimals)}".replace("$-", "-$")


def percent_between(value: Estimate, decimals: int = 0) -> str:
    """Return a share with its interval, such as "97% [95, 99]", to at least `decimals` places."""
    percent = value.times(100)
    if _is_exact(value):
        return f"{percent.estimate:.3g}%"
    return _between(percent, max(min(_decimals(percent), 1), decimals), unit="%")


def score_between(value: Estimate) -> str:
    """Return a score with its interval, such as "0.846 [0.829, 0.863]"."""
    if _is_exact(value):
        return f"{value.estimate:.4g}"
    return _between(value, _decimals(value) + 1)


def change_between(value: Estimate, unit: str = "", decimals: int | None = None) -> str:
    """Return a difference with its interval, such as "+0.025 [-0.008, +0.058]", to at least `decimals` places.

    Up to two more are given where rounding would hide which side of zero the interval ends on.
    """
    if not all(map(math.isfinite, value.ci)):
        return f"{value.estimate:+.3g}{unit} [unbounded]"
    if _is_exact(value):
        return f"{signed(value.estimate)}{unit}"
    places = _decimals(value) + 1 if decimals is None else max(decimals, _decimals(value))
    for _ in range(2):
        if any(end != 0 and round(end, places) == 0 for end in value.ci):
            places += 1
    return _between(value, places, unit, sign="+")


def roughly(value: Estimate, between: Callable[[Estimate], str] = score_between) -> str:
    """Return the estimate alone, as `between` writes and rounds it."""
    return between(value).partition(" [")[0]


def requests(volume: float) -> str:
    """Return the words that say how many requests an amount is for."""
    if volume == 1:
        return "a request"
    return "per million requests" if volume == 1e6 else f"on {volume:,.0f} requests"


def _is_exact(value: Estimate) -> bool:
    low, high = value.ci
    return not math.isfinite(high - low) or high - low <= _EXACT * abs(value.estimate) or high - low < 1e-15


def _decimals(value: Estimate) -> int:
    """Return the decimal place of the first figure of half the interval's width. It is negative for tens and up."""
    low, high = value.ci
    return -math.floor(math.log10((high - low) / 2))


def _between(value: Estimate, decimals: int, unit: str = "", sign: str = "") -> str:
    form = f"{sign}z,.{max(decimals, 0)}f"
    estimate, low, high = (format(round(each, decimals), form) for each in (value.estimate, *value.ci))
    return f"{estimate}{unit} [{low}, {high}]"
