"""Seeded random samples of a large input's examples, for the checks. The size of a part changes none of them."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np
import pandas as pd

from ...core.arrays import Bools
from ...core.seeds import stream
from ..scores.requests import names_in
from ..tables.table import Column
from .database import in_parallel
from .files import CannotStream
from .parts import Batch, Hashes, Parts, cells_of, mixed, name_hashes

#: The names of the columns by whose values a sample is drawn. There are none for the sample of examples.
Columns: TypeAlias = tuple[str, ...]

SAMPLE_ROWS = 200_000
_SAMPLE_BYTES = 100_000_000
#: Each sample by value is at most this share of the sample of examples, and all together at most this many times it.
_EACH_BY_VALUE = 0.25
_ALL_BY_VALUE = 2
#: One that grows to this many times its size is given up: its values are so common that any sample shows them.
_OVERGROWN = 3


def sample_share(parts: Parts) -> float:
    """Return the share of an input's examples to sample."""
    return min(min(SAMPLE_ROWS, _SAMPLE_BYTES / parts.row_bytes) / parts.large.rows, 1.0)


def is_drawn(hashes: Hashes, share: float, seed: int) -> Bools:
    """Return which hashes (n,) are in a random `share` of all possible ones. None's luck depends on the others."""
    odd = stream(seed, "streamed sample").integers(2**64, dtype=np.uint64) | np.uint64(1)
    return np.asarray(hashes * odd + odd <= np.uint64(min(int(share * 2**64), 2**64 - 1)))


def value_hashes(columns: Sequence[Column]) -> Hashes:
    """Return (n,) a hash of each row's cells."""
    return reduce(_combined, map(_cell_hashes, columns))


def _combined(first: Hashes, second: Hashes) -> Hashes:
    return mixed(first) + second


def _cell_hashes(cells: Column) -> Hashes:
    """A whole number has the same hash whatever its type, which a gap elsewhere in its part can change."""
    if cells.dtype.kind == "f":
        numbers = cells.to_numpy(np.float64)
        with np.errstate(invalid="ignore"):
            whole = numbers.astype(np.int64)
        return mixed(np.where(whole == numbers, whole, numbers.view(np.int64)))
    if cells.dtype.kind in "mM":
        return mixed(pd.Index(cells).asi8)  # type: ignore[attr-defined]
    return name_hashes(names_in(cells))


def streaming_note(examples: int, sampled: int, on_the_sample: str) -> str:
    """Return the remark that the examples were streamed. `on_the_sample` names what saw only `sampled` of them."""
    if sampled == examples:
        return f"The {examples:,} examples were streamed."
    return (
        f"The {examples:,} examples were streamed. Every cell was validated, and counts and estimates are from all of "
        f"them, but {on_the_sample} saw a random {sampled:,} and can miss what is rare."
    )


def draw_samples(parts: Parts, by_value: Sequence[Columns], seed: int) -> dict[Columns, list[Batch]]:
    """Return the rows of a random share of the examples, and for some columns, of a share of their values.

    A sample of examples seldom holds both of two copies. One by value holds all the copies of whatever it holds.
    """
    share = sample_share(parts)
    value_share = share * min(_EACH_BY_VALUE, _ALL_BY_VALUE / max(len(by_value), 1))

    # Each file's first example is always taken, since the files and their first rows can settle an option.
    first_keys = np.concatenate([parts.keys((file, parts.first_rows(file)[:1])) for file in parts.places])

    def choose(batch: Batch, wanted: Sequence[Columns]) -> dict[Columns, Bools]:
        file, _ = batch
        keys = parts.keys(batch)
        chosen: dict[Columns, Bools] = {(): is_drawn(keys, share, seed) | np.isin(keys, first_keys)}
        hashes: dict[str, Hashes] = {}
        for names in wanted:
            if all(file.place_of(name) in parts.places[file] for name in names):
                hashes |= {name: value_hashes([cells_of(batch, name)]) for name in names if name not in hashes}
                chosen[names] = is_drawn(reduce(_combined, (hashes[name] for name in names)), value_share, seed)
        return chosen

    most = _OVERGROWN * value_share * parts.large.rows
    samples = _gathered(parts, choose, by_value if share < 1 else [], most)
    if parts.key is None or len(samples) == 1:
        return samples

    # An example's other rows may lack the column, or have another value in it.
    keys = {names: np.concatenate(list(map(parts.keys, batches))) for names, batches in samples.items() if names}
    any_key = np.unique(np.concatenate(list(keys.values())))

    def choose_whole(batch: Batch, wanted: Sequence[Columns]) -> dict[Columns, Bools]:
        own = parts.keys(batch)
        rows = np.flatnonzero(pd.Index(own).isin(any_key))
        return {names: np.bincount(rows[np.isin(own[rows], keys[names])], minlength=len(own)) > 0 for names in wanted}

    return _gathered(parts, choose_whole, list(keys), _OVERGROWN * most) | {(): samples[()]}


def _gathered(
    parts: Parts,
    choose: Callable[[Batch, Sequence[Columns]], Mapping[Columns, Bools]],
    by_value: Sequence[Columns],
    most: float,
) -> dict[Columns, list[Batch]]:
    """Return the rows that are chosen for each sample. One by value is left out if it has none, or over `most`."""
    sizes = dict.fromkeys([(), *by_value], 0)

    def take(batch: Batch) -> dict[Columns, Batch]:
        file, table = batch
        chosen = choose(batch, [names for names in by_value if sizes[names] <= most])
        return {names: (file, table.take(np.flatnonzero(rows))) for names, rows in chosen.items()}

    samples: dict[Columns, list[Batch]] = {(): []}
    for taken in in_parallel(take, parts.batches("Sampling")):
        for names, batch in taken.items():
            sizes[names] += len(batch[1])
            if sizes[()] > _OVERGROWN * SAMPLE_ROWS + parts.size:
                raise CannotStream(f"Too many rows share one {parts.key!r}. Give each example an id of its own")
            if names and sizes[names] > most:
                samples.pop(names, None)
            elif len(batch[1]):
                samples.setdefault(names, []).append(batch)
    return samples
