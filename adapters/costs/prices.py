"""Each system's prices, from a price list or from its provider's."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.tokens import tier_starts
from .listed import list_price, list_source
from .names import own_places, price_places
from .price_lists import entry_price, price_entries

Price = TypeVar("Price")
#: Each system's dollars for a million tokens, under "input", "output", and any of "cache_read" and "cache_write".
#: A key such as "input_above_200000" has the price in a longer prompt, and "flex_factor" a service tier's multiple.
TokenPrices = dict[str, dict[str, float]]


def token_prices(
    source: Any, systems: Sequence[str], encoding: str | None, *, listed: bool = False, notes: Notes | None = None
) -> TokenPrices:
    """Return the systems' prices from a price list. With `listed`, the rest come from their providers' lists."""
    entries = price_entries(source, encoding)
    from_lists = {system: list_price(system) for system in systems if listed and not own_places(list(entries), system)}
    if unknown := [system for system, price in from_lists.items() if price is None]:
        raise InputError(
            f"There is no list price for {listing(unknown)}. A model that anyone can host needs its provider in its "
            "name, such as groq/NAME. Or give its price with --prices, which overrides the lists model by model."
        )
    own = for_systems(entries, [system for system in systems if system not in from_lists], "Add it to the price list")
    prices = {system: from_lists.get(system) or entry_price(system, own[system]) for system in systems}
    whose = os.path.basename(source) if isinstance(source, str | os.PathLike) else "your prices"
    for origin, priced in ((whose, own), (list_source() if from_lists else "", from_lists)):
        if notes is not None and priced:
            each = "; ".join(f"{system} {_in_words(prices[system])}" for system in priced)
            notes.remark(f"Dollars a million tokens, by {origin}: {each}.")
    return prices


def has_price(source: Any, model: str, encoding: str | None, *, listed: bool) -> bool:
    """Return whether `token_prices` has a price for the model."""
    try:
        token_prices(source, [model], encoding, listed=listed)
    except InputError:
        return False
    return True


def _in_words(price: Mapping[str, float]) -> str:
    kinds = {"input": "in", "output": "out", "cache_read": "cached", "cache_write": "to cache"}

    def rates(ending: str) -> str:
        return ", ".join(f"{price[kind + ending]:.6g} {word}" for kind, word in kinds.items() if kind + ending in price)

    longer = (f" (above {start:,} tokens, {rates(f'_above_{start}')})" for start in tier_starts(price))
    return rates("") + "".join(longer)


def for_systems(prices: Mapping[str, Price], systems: Sequence[str], remedy: str) -> dict[str, Price]:
    """Return each system's entry in `prices`, refusing a system that has none."""
    names = list(prices)
    places = {system: price_places(names, system) for system in systems}
    lacking = [system for system, found in places.items() if len(found) != 1]
    if lacking:
        raise InputError(
            f"There is no price for {listing(lacking)}, only for {listing(names)}. {remedy}, or name the systems to "
            "keep with --systems."
        )
    return {system: prices[names[found[0]]] for system, found in places.items()}
