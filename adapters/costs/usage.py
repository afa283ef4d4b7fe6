"""What a call used and was charged, as a reply states it and as a table's columns hold it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

#: The columns that count the input tokens which were read from a cache, and written to one.
CACHE_TOKENS = ("tokens_cached", "tokens_written")
TOKENS = ("tokens_in", "tokens_out", *CACHE_TOKENS)
#: The column of the dollars that the provider itself said it charged.
CHARGE = "provider_charge"
#: In an evaluation tool's log, the column that lists a sample's calls, unless it made just one, of its own model.
ITEMISED = "itemised_usage"


class Item(NamedTuple):
    """One of the calls behind a row, which the row pays for `times` times. The system's own has no `model`."""

    model: str
    tokens_in: float
    tokens_out: float
    tokens_cached: float
    tokens_written: float
    charge: float | None = None
    times: float = 1


def as_cell(calls: Sequence[Item]) -> str | None:
    """Return a row's calls as the column `ITEMISED` holds them, or None if its other columns say as much."""
    is_plain = len(calls) == 1 and not calls[0].model and calls[0].times == 1
    return None if is_plain or not calls else json.dumps(calls)


def items_in(cells: Iterable[str]) -> Iterator[tuple[int, Item]]:
    """Yield each call that the column `ITEMISED` lists, with the place of its row."""
    return ((row, Item(*fields)) for row, cell in enumerate(cells) if cell for fields in json.loads(cell))
