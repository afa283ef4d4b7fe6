"""Price lists, which give each system's dollars for a million input and output tokens."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import pandas as pd

from ...core.arrays import Floats
from ...core.cells import matches, to_label, to_number
from ...core.errors import InputError, check_number, listing
from ...core.storage import read_bytes
from ...core.values import to_names
from ..tables.files import open_tables

Price = TypeVar("Price")
Count = TypeVar("Count", float, Floats)
#: Each system's dollars for a million tokens, under "input", "output", and any of "cache_read" and "cache_write".
TokenPrices = dict[str, dict[str, float]]

MILLION = 1e6
_NAME = re.compile(r"(?i)(system|model|name)([ _](name|id))?")
_SIDES = {
    "input": re.compile(r"(?i)(^|[^a-z])(in|input|prompt)($|[^a-z])"),
    "output": re.compile(r"(?i)(^|[^a-z])(out|output|completion)($|[^a-z])"),
}
_NOT_A_PRICE = re.compile(r"(?i)max|cache|batch|above|image|audio|char")
_PER_TOKEN = re.compile(r"(?i)(per[ _]|/ ?)token")
_PER_THOUSAND = re.compile(r"(?i)1k|per[ _]?k|thousand|1,?000(?![,0])")
_USUAL_COLUMNS = ("input", "output")
_FORM = "A price list has the columns system, input and output, in dollars a million tokens."


def token_prices(source: Any, systems: Sequence[str], encoding: str | None) -> TokenPrices:
    """Return the systems' prices from a table, a JSON object by system, or a mapping by system."""
    entries = for_systems(_entries(source, encoding), systems, "Add it to the price list")
    return {system: _both_prices(system, entry) for system, entry in entries.items()}


def dollars_for_tokens(
    price: Mapping[str, float],
    tokens_in: Count,
    tokens_out: Count,
    cached: Count | float = 0,
    written: Count | float = 0,
) -> Count:
    """Return what calls cost at one system's `price`.

    `tokens_in` includes those that were read from the cache and `written` to it, which cost as much as the rest unless
    the price says otherwise. `tokens_out` includes reasoning.
    """
    dollars = (
        (tokens_in - cached - written) * price["input"]
        + cached * price.get("cache_read", price["input"])
        + written * price.get("cache_write", price["input"])
        + tokens_out * price["output"]
    )
    return dollars / MILLION


def for_systems(prices: Mapping[str, Price], systems: Sequence[str], remedy: str) -> dict[str, Price]:
    """Return each system's entry in `prices`, refusing a system that has none."""
    names = list(prices)
    places = {system: matches(names, system) or matches(names, _without_provider(system)) for system in systems}
    lacking = [system for system, found in places.items() if len(found) != 1]
    if lacking:
        raise InputError(
            f"There is no price for {listing(lacking)}, only for {listing(names)}. {remedy}, or name the systems to "
            "keep with --systems."
        )
    return {system: prices[names[found[0]]] for system, found in places.items()}


def _without_provider(system: str) -> str:
    """Return a name as a price list has it, where a log puts its provider first: openai/NAME or openai:NAME."""
    return re.split(r"[/:]", system, maxsplit=1)[-1]


def _entries(source: Any, encoding: str | None) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return {str(name): entry for name, entry in source.items()}
    if not isinstance(source, pd.DataFrame) and os.path.isfile(source):  # and not, say, one sheet of a workbook
        content = read_bytes(source)
        with suppress(ValueError, RecursionError):  # it is then a table of some other format
            by_system = json.loads(content)
            if isinstance(by_system, dict) and not any(map(_NAME.fullmatch, by_system)):
                return by_system
    table = next(open_tables(source, _USUAL_COLUMNS, encoding=encoding))
    frame = table.select([], None).frame
    name_columns = [name for name in frame if _NAME.fullmatch(str(name))]
    if not name_columns:
        raise InputError(f"No column of the price list names the system. {_FORM}")
    names = to_names(frame[name_columns[0]])
    if len(set(names)) < len(names):
        raise InputError(f"The price list has {listing(names[pd.Index(names).duplicated()])} twice. Keep one line.")
    return dict(zip(names, frame.to_dict("records"), strict=True))


def _both_prices(system: str, entry: Any) -> dict[str, float]:
    if isinstance(entry, list | tuple) and len(entry) == len(_SIDES):
        entry = dict(zip(_SIDES, entry, strict=True))
    if not isinstance(entry, Mapping):
        raise InputError(f"The price of {system!r} is not an input and an output price. {_FORM}")
    return {side: _price(system, entry, side) for side in _SIDES}


def _price(system: str, entry: Mapping[Any, Any], side: str) -> float:
    """Return dollars a million tokens. A key that says it is per token or per thousand is taken at its word."""
    keys = [key for key in entry if _SIDES[side].search(str(key)) and not _NOT_A_PRICE.search(str(key))]
    if len(keys) != 1:
        raise InputError(f"Among {listing(entry)}, there is not exactly one {side} price for {system!r}. {_FORM}")
    [key] = keys
    dollars = to_number(to_label(entry[key]).removeprefix("$"))
    if dollars is None:
        raise InputError(f"The {side} price of {system!r} is {entry[key]!r}. Write it as a plain number.")
    check_number(f"The {side} price of {system!r}", dollars, 0)
    if _PER_TOKEN.search(key):
        return dollars * MILLION
    if _PER_THOUSAND.search(key):
        return dollars * 1000
    return dollars
