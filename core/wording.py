"""Text and numbers as they appear in verdicts and reports."""

import math
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .records import Estimate


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def signed(value: float) -> str:
    if value == 0:
        return "0"
    return f"{value:+.3g}" if abs(value) < 1000 else f"{value:+,.0f}"


def with_interval(value: "Estimate") -> str:
    return f"{signed(value.estimate)} [{signed(value.ci[0])}, {signed(value.ci[1])}]"


def number(value: float | None) -> str:
    return "n/a" if value is None or not math.isfinite(value) else f"{value:.3g}"


def p_text(p_value: float | None) -> str:
    return "p < 1e-6" if p_value is not None and p_value < 1e-6 else f"p = {number(p_value)}"


def count(value: float) -> str:
    return f"{value:,.0f}" if math.isfinite(value) else "unbounded"


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.3g}"


def rounded(value: float) -> int:
    """Rounded up to two significant figures."""
    step = 10 ** max(math.floor(math.log10(max(value, 1))) - 1, 0)
    return int(math.ceil(value / step) * step)
