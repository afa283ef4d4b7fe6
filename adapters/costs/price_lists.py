"""Reading a price list: a table, a mapping, or the lists of LiteLLM and OpenRouter as they are published."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from ...core.errors import InputError, check_number, listing
from ...core.storage import read_bytes
from ...core.tokens import LONG_PROMPT_RATE
from ...core.values import to_names
from ..tables.files import OpenFile, open_tables
from .amounts import try_amounts

#: The key of an entry that says what its prices are for.
UNIT = "unit"
_NAME = re.compile(r"(?i)(system|model|name)([ _](name|id))?")
_UNIT = re.compile(r"(?i)(.*[ _])?units?|per([ _]tokens?)?")
#: What states a unit in a title, which may also hold other numbers.
_UNIT_IN_TITLE = re.compile(r"(?i)(?:\bper |/ ?)\S+|\S+ tokens?\b|\bcents?\b")
_OTHER_UNIT = re.compile(r"(?i)(?:per[ _]|/ ?)(?:[2-9]|\d\d+)[ _]?[km](?![a-z])")
_KINDS = {
    "input": re.compile(r"(?i)(?!.*(cach|output|completion))(.*[^a-z])?(in|input|prompt)($|[^a-z])"),
    "output": re.compile(r"(?i)(?!.*cach)(.*[^a-z])?(out|output|completion)($|[^a-z])"),
    "cache_read": re.compile(r"(?i)(?!.*(writ|creat)).*cache"),
    "cache_write": re.compile(r"(?i)(?=.*cache).*(writ|creat)"),
}
_NOT_A_PRICE = re.compile(r"(?i)max|batch|above|image|audio|char|support|limit|context|window|length|ttl")
#: These names are taken before any that merely look like a price. LiteLLM's are in dollars a token.
_LITELLM = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
#: LiteLLM's way to write a key such as input_above_200000.
_LITELLM_LONG_PROMPT = re.compile(rf"({'|'.join(_LITELLM.values())})_above_(\d{{1,6}})k_tokens")
_OPENROUTER = {
    "prompt": "input",
    "completion": "output",
    "input_cache_read": "cache_read",
    "input_cache_write": "cache_write",
}
#: How many of each unit make a million tokens.
_UNITS = {
    1.0: re.compile(r"(?i)million|(?<![\d.])1[ _]?m(?![a-z])|mtok|(per[ _]?|/ ?)m(?![a-z])|1,?000,?000"),
    1e3: re.compile(r"(?i)thousand|(?<![\d.])1[ _]?k|ktok|(per[ _]?|/ ?)k(?![a-z])|(?<![\d.])1,?000(?![,\d])"),
    1e6: re.compile(r"(?i)(per[ _]|/ ?)token|^token$"),
}
CENTS = re.compile(r"(?i)(?<![a-z])cents?(?![a-z])|¢")
#: Real prices lie between about $0.01 and $600 a million tokens, and LiteLLM lists one of $9,710.
_LOWEST = 0.005
_HIGHEST = 10_000
_FORM = "A price list has the columns system, input and output, in dollars a million tokens."


def price_entries(source: Any, encoding: str | None) -> Mapping[str, Any]:
    """Return each system's entry in a price list. A unit that a title states is put into every entry."""
    if isinstance(source, Mapping):
        return {str(name): entry for name, entry in source.items()}
    if not isinstance(source, pd.DataFrame) and os.path.isfile(source):  # and not, say, one sheet of a workbook
        content = read_bytes(source)
        with suppress(ValueError, RecursionError):  # it is then a table of some other format
            by_system = json.loads(content)
            if isinstance(by_system, dict) and isinstance(by_system.get("data"), list):
                return _openrouter_entries(by_system["data"])
            if isinstance(by_system, dict) and not any(map(_NAME.fullmatch, by_system)):
                return by_system
    table = next(open_tables(source, ("input", "output"), encoding=encoding))
    frame = table.select([], None).frame
    name_columns = [name for name in frame if _NAME.fullmatch(str(name))]
    if not name_columns:
        raise InputError(f"No column of the price list names the system. {_FORM}")
    names = to_names(frame[name_columns[0]])
    if len(set(names)) < len(names):
        raise InputError(f"The price list has {listing(names[pd.Index(names).duplicated()])} twice. Keep one line.")
    stated = _UNIT_IN_TITLE.findall(table.table.title) if isinstance(table, OpenFile) else []
    title = {UNIT: " ".join(stated)} if stated else {}
    return {name: title | row for name, row in zip(names, frame.to_dict("records"), strict=True)}


def with_unit_stated(prices: Mapping[str, Mapping[str, float]]) -> dict[str, Any]:
    """Return prices that have already been read, as entries that are not doubted when they are read again."""
    return {system: {**price, UNIT: "per million tokens"} for system, price in prices.items()}


def _openrouter_entries(models: list[Any]) -> dict[str, Any]:
    priced = [each for each in models if isinstance(each, dict) and isinstance(each.get("pricing"), dict)]
    return {
        str(each.get("id")): {UNIT: "per token"} | {ours: each["pricing"].get(key) for key, ours in _OPENROUTER.items()}
        for each in priced
    }


def _as_key(header: Any) -> str:
    """Return a header such as "Input above 200K" as input_above_200000."""
    return re.sub(r"(?<=\d)k$", "000", re.sub(r"[\s-]+", "_", str(header).lower().replace(",", "")))


def _litellm_entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    kind_of = {key: kind for kind, key in _LITELLM.items()}
    long_rates = filter(None, (_LITELLM_LONG_PROMPT.fullmatch(str(key)) for key in entry))
    return {
        UNIT: "per token",
        **{kind: entry.get(key) for kind, key in _LITELLM.items()},
        **{f"{kind_of[found[1]]}_above_{found[2]}000": entry[found[0]] for found in long_rates},
    }


def entry_price(system: str, entry: Any) -> dict[str, float]:
    """Return an entry's dollars a million tokens: input and output, and any for the cache or for long prompts."""
    if isinstance(entry, list | tuple) and len(entry) == 2:
        entry = dict(zip(("input", "output"), entry, strict=True))
    if not isinstance(entry, Mapping):
        raise InputError(f"The price of {system!r} is not an input and an output price. {_FORM}")
    if _LITELLM["input"] in entry and _LITELLM["output"] in entry:
        entry = _litellm_entry(entry)
    unit = " ".join(str(value) for key, value in entry.items() if _UNIT.fullmatch(str(key)))
    keys_of = {
        kind: [key for key in entry if pattern.match(str(key)) and not _NOT_A_PRICE.search(str(key))]
        for kind, pattern in _KINDS.items()
    }
    keys_of |= {kind: [key] for key in entry if LONG_PROMPT_RATE.fullmatch(kind := _as_key(key))}
    price = {}
    for kind, keys in keys_of.items():
        is_usual = kind in ("input", "output")
        if len(keys) > 1 or (not keys and is_usual):
            raise InputError(f"Among {listing(entry)}, there is not exactly one {kind} price for {system!r}. {_FORM}")
        what = f"The {kind} price of {system!r}"
        amounts, is_text = try_amounts(pd.Series([entry[key] for key in keys], dtype=object), whole=False)
        if not is_usual and pd.isna(amounts).all():  # such as a dash for a model with no cache
            continue
        if is_text[0] or pd.isna(amounts[0]):
            raise InputError(f"{what} is {entry[keys[0]]!r}. Write it as a plain number.")
        check_number(what, float(amounts[0]), 0)
        labels = [unit] if LONG_PROMPT_RATE.fullmatch(kind) else [str(keys[0]), unit]
        price[kind] = _per_million(what, float(amounts[0]), labels, is_usual=is_usual)
        if kind == "input" and not unit_factors(unit):  # a cache's price is in the unit of the input's
            unit = f"{unit} {keys[0]}"
    return price


def unit_factors(text: str) -> list[float]:
    """Return, for each unit that the text states, how many of it make a million tokens."""
    return [factor for factor, pattern in _UNITS.items() if pattern.search(text.strip())]


def _per_million(what: str, amount: float, labels: list[str], *, is_usual: bool) -> float:
    """Return dollars a million tokens, in the unit of the first of the `labels` that states one."""
    stated = next(filter(None, map(unit_factors, labels)), [])
    if len(stated) > 1 or any(map(_OTHER_UNIT.search, labels)):
        raise InputError(f"{what} is in no one known unit: {listing(labels)}. State it per token, per 1K or per 1M.")
    dollars = amount * (stated[0] if stated else 1) / (100 if any(map(CENTS.search, labels)) else 1)
    if dollars > _HIGHEST:
        raise InputError(f"{what} would be ${dollars:,.0f} a million tokens, far above any real one. Check its unit.")
    if is_usual and not stated and 0 < dollars < _LOWEST:
        fitting = "1K tokens" if dollars * 1000 >= _LOWEST * 4 else "token"
        raise InputError(
            f"{what} would be ${dollars:g} a million tokens, far below any real one. Dollars per {fitting} would fit. "
            f"Add a column called unit, with 'per {fitting}', or with 'per 1M tokens' if the price is right."
        )
    return dollars
