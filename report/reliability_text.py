"""Reliabilities and their ranges, as text."""

from ..analyses.readers.reliability import Reliability, Spread


def two_decimals(value: float | None) -> str:
    """Return a correlation as text."""
    return "undefined" if value is None else f"{value:z.2f}"


def ranged_text(value: float | None, ends: tuple[float, float] | None) -> str:
    """Return it with its range in brackets, if it has one."""
    if ends is None:
        return two_decimals(value)
    low, high = ends
    return f"{two_decimals(value)} ({two_decimals(low)} to {two_decimals(high)})"


def reliability_text(each: Reliability) -> str:
    """Return a reliability with the range of its splits."""
    return ranged_text(each.reliability, each.split_range)


def spread_text(each: Spread) -> str:
    """Return a median over splits with their range."""
    return ranged_text(each.median, each.split_range)
