"""Text and numbers as they appear in verdicts and reports."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .records import Estimate

#: A system's name is shortened if some have more characters than this.
_LONG_NAME = 28


def printable(text: str) -> str:
    """Return the text with "?" for each control character that would steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def signed(value: float) -> str:
    """Return the value with its sign, to three significant figures, or whole from a thousand up."""
    if value == 0:
        return "0"
    return f"{value:+.3g}" if abs(value) < 1000 else f"{value:+,.0f}"


def with_interval(value: "Estimate") -> str:
    """Return the estimate and its interval, such as "+0.12 [+0.1, +0.14]"."""
    return f"{signed(value.estimate)} [{signed(value.ci[0])}, {signed(value.ci[1])}]"


def number(value: float | None) -> str:
    """Return the value to three significant figures, or "n/a" if it is undefined."""
    if value is None or not math.isfinite(value):
        return "n/a"
    return f"{value:.3g}"


def p_text(p_value: float | None) -> str:
    """Return a p-value as a phrase, such as "p = 0.03"."""
    if p_value is not None and p_value < 1e-6:
        return "p < 1e-6"
    return f"p = {number(p_value)}"


def count(value: float) -> str:
    """Return a whole number with commas, or "unbounded"."""
    return f"{value:,.0f}" if math.isfinite(value) else "unbounded"


def money(amount: float) -> str:
    """Return an amount to the cent, or to three significant figures below one."""
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.3g}"


def rounded(value: float) -> int:
    """Round up to two significant figures."""
    digits = math.floor(math.log10(max(value, 1))) + 1
    step = 10 ** max(digits - 2, 0)
    return int(math.ceil(value / step) * step)


def joined(parts: Sequence[str], conjunction: str = "and") -> str:
    """Return the parts as a list in a sentence, such as "a, b and c"."""
    *others, last = parts
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Return each name without its path, and without the words that all start or end with, if some name is long.

    >>> list(short_names(["accounts/acme/models/llama-8b-instruct", "meta/llama-70b-instruct"]).values())
    ['llama-8b', 'llama-70b']
    """
    short = list(names)
    tails = [re.sub(r"^([\w.@:~-]*/)+", "", name) for name in names]
    if max(map(len, short)) > _LONG_NAME and all(tails) and len(set(tails)) == len(names):
        short = tails
    if max(map(len, names)) > _LONG_NAME:
        words = [re.split(r"(?<=[-_/: ])|(?=[-_/: ])", name) for name in short]
        fewest = min(map(len, words))
        # Two words are left at the least, since a size alone, such as "8b", names nothing.
        end = min(_shared([each[::-1] for each in words]), max(fewest - 3, 0))
        start = min(_shared(words), max(fewest - end - 3, 0))
        trimmed = ["".join(each[start : len(each) - end]).strip("-_/: ") for each in words]
        short = trimmed if all(trimmed) and len(set(trimmed)) == len(names) else short
    return dict(zip(names, short, strict=True))


def _shared(lists: Sequence[Sequence[str]]) -> int:
    """Return how many items all the lists start with."""
    return next((at for at, items in enumerate(zip(*lists, strict=False)) if len(set(items)) > 1), min(map(len, lists)))
