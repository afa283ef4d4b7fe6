"""Dollars and token counts as people write them."""

import re

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.values import parse_labels, to_labels, try_numbers
from ..tables.table import Column

_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"
#: In a count, a comma, a space of any width or an apostrophe can only separate thousands.
_SEPARATOR = re.compile(r"[,\s'\u2019]")
_COUNT = re.compile(rf"()([1-9]\d{{0,2}}(?:{_SEPARATOR.pattern}\d{{3}})+)")
#: Without a dollar sign or a decimal point, 1,169 might be a decimal comma.
_DOLLARS = re.compile(rf"(-?)(?:\$\s*({_THOUSANDS}(?:\.\d*)?|-?[\d.]+(?:[eE]-?\d+)?)|({_THOUSANDS}\.\d+))")


def try_amounts(column: Column, *, whole: bool) -> tuple[Floats, Bools]:
    """Return what `try_numbers` does, but read $0.25 as dollars, or if the amounts are `whole`, 1 169 as a count."""
    values, is_text = try_numbers(column)
    if not is_text.any():
        return values, is_text

    def plain(label: str) -> str:
        found = (_COUNT if whole else _DOLLARS).fullmatch(label)
        return label if found is None else _SEPARATOR.sub("", "".join(found.groups("")))

    values, unreadable = values.copy(), is_text.copy()
    values[is_text], unreadable[is_text] = parse_labels(np.array(list(map(plain, to_labels(column[is_text]))), object))
    return values, unreadable
