"""What tokens cost at a system's prices."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from .arrays import Floats

_MILLION = 1e6
Count = TypeVar("Count", float, Floats)
#: The key of the price of a kind of token in a prompt of more than so many.
LONG_PROMPT_RATE = re.compile(r"(input|output|cache_read|cache_write)_above_(\d{1,9})")
#: The service tiers that cost a model's standard prices, and what OpenAI's others usually cost, as multiples of those.
STANDARD_TIERS = ("", "default", "auto", "standard", "on_demand")
USUAL_TIER_FACTORS = {"priority": 2.0, "fast": 2.0, "ultrafast": 6.0, "flex": 0.5}


def tier_starts(price: Mapping[str, float]) -> list[int]:
    """Return the lengths of a prompt above which some price changes, in rising order."""
    return sorted({int(found[2]) for found in map(LONG_PROMPT_RATE.fullmatch, price) if found})


def dollars_for_tokens(
    price: Mapping[str, float],
    tokens_in: Count,
    tokens_out: Count,
    cached: Count | float = 0,
    written: Count | float = 0,
) -> Count:
    """Return what calls cost at one system's `price`.

    `tokens_in` includes those that were read from the cache and `written` to it, which cost as much as the rest unless
    the price says otherwise. `tokens_out` includes reasoning. A long prompt's prices hold for all of its call.
    """

    def rate(kind: str) -> Any:
        kind = kind if kind in price else "input"
        found: Any = price[kind]
        for start in tier_starts(price):
            found = np.where(tokens_in > start, price.get(f"{kind}_above_{start}", found), found)
        return found

    dollars: Count = (
        (tokens_in - cached - written) * rate("input")
        + cached * rate("cache_read")
        + written * rate("cache_write")
        + tokens_out * rate("output")
    )
    return dollars / _MILLION
