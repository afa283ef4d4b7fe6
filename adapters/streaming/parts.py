"""Cutting large files into parts that the readers of whole files can take, with every example in one part."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from ...core.cells import position
from ...core.errors import InputError
from ...core.limits import limit
from ...core.piles import ANY_HASH, KEY, deal
from ...core.progress import track
from ...core.values import CellError, to_labels
from ..tables.files import OpenFile, Part
from ..tables.parquet import refusing_damage, to_pandas
from ..tables.table import Body, Table
from .files import ROW, CannotStream, LargeFile, LargeInput
from .keys import label_hashes
from .refusals import read_or_refuse

T = TypeVar("T")

#: A part has at most the rows that may be held, over this.
_PARTS_IN_HELD_ROWS = 10
_PART_BYTES = 100_000_000
#: What a cell takes beyond its own bytes, once it is a Python object or has been copied a few times.
_CELL_OVERHEAD_BYTES = 64
#: A number that is worked out for a row takes eight bytes, in each of about three copies.
_BYTES_PER_NUMBER = 24
_FIRST_ROWS = 1000
_MOST_ROWS_OF_ONE_ID = 10_000


@dataclass(frozen=True)
class _Trial:
    """What reading the first rows of every file showed: the `places` of the columns asked for, and any `refusal`."""

    places: dict[LargeFile, list[int]]
    refusal: str | None


@dataclass(frozen=True, eq=False)
class PartReader(Generic[T]):
    """Yields what `read` makes of each part of the `large` input. It refuses what `read` would refuse in the whole.

    Attributes:
        by: a column whose equal cells must be in one part. Without it, parts come in the order of the rows.
        width: how many more numbers `read` holds for each row, such as a router's encoded features.
    """

    large: LargeInput
    read: Callable[[Part], T]
    by: str | None = None
    width: int = 0

    def __iter__(self) -> Iterator[T]:
        batches = ([batch] for batch in self._batches()) if self.by is None else self._dealt(self.by)
        with closing(track(range(math.ceil(self.large.rows / self.part_rows)), "Reading parts")) as steps:
            for made in read_or_refuse(batches, self._read_part):
                next(steps, None)
                yield made

    def _read_part(self, tables: Iterable[Any]) -> T:
        """Read one part. A refusal that names no cell, and that the first rows do not get, may hold only for it."""
        part = self._part(tables)
        try:
            return self.read(part)
        except CellError:
            raise
        except InputError as error:
            if self.by is None or str(error) == self._trial.refusal:
                raise
            raise CannotStream(
                "a part of them is refused when it is read alone",
                "Keep only the examples that every system ran on, or mend what that part shows",
                str(error),
            ) from None

    @cached_property
    def row_bytes(self) -> int:
        """About the most memory that a row takes while it is read."""
        sizes = []
        for file, places in self._trial.places.items():
            first = _first_rows(file, places)
            stored_share = len(places) / len(file.header)
            own_bytes = max(first.nbytes / len(first), stored_share * file.size / file.rows)
            sizes.append(own_bytes + _CELL_OVERHEAD_BYTES * len(places))
        return math.ceil(max(sizes))

    @cached_property
    def part_rows(self) -> int:
        fitting = _PART_BYTES // (self.row_bytes + _BYTES_PER_NUMBER * self.width)
        return max(min(limit("held_rows") // _PARTS_IN_HELD_ROWS, fitting), 1)

    @cached_property
    def _trial(self) -> _Trial:
        asked: dict[LargeFile, set[int]] = {file: set() for file in self.large.files}

        def first_body(file: LargeFile, places: dict[str, int]) -> Body:
            asked[file].update(places.values())
            return _body(file, _first_rows(file, list(dict.fromkeys(places.values()))), places)

        refusal = None
        try:
            self.read(self._opened({file: partial(first_body, file) for file in asked}))
        except InputError as error:  # the first rows may lack a system, and any real fault is met again
            refusal = str(error)
        if self.by is not None:
            for file, places in asked.items():
                places.add(position(file.header, self.by))
        return _Trial({file: sorted(places) for file, places in asked.items()}, refusal)

    def _batches(self) -> Iterator[Any]:
        for file, places in self._trial.places.items():
            yield from file.batches(places, self.part_rows)

    def _dealt(self, by: str) -> Iterator[list[Any]]:
        """Yield the tables of each pile, when rows are dealt by their cell in the column `by`."""
        place_in = {file: position(file.header, by) for file in self.large.files}
        kinds = [_first_rows(file, [at])[str(at)].type for file, at in place_in.items()]
        are_whole_numbers = all(map(pa.types.is_integer, kinds))

        def keyed() -> Iterator[Any]:
            for file, places in self._trial.places.items():
                for batch in file.batches(places, self.part_rows):
                    cells = batch[str(place_in[file])]
                    if are_whole_numbers:
                        labels = cells.fill_null(0).to_numpy().astype(np.int64)
                    else:
                        with refusing_damage(file.name):
                            labels = to_labels(to_pandas(cells))
                    yield batch.append_column(KEY, pa.array(label_hashes(labels)))

        for pile in deal(keyed(), ANY_HASH, rows=self.large.rows, size=self.part_rows):
            if pile.oversized and pile.rows > _MOST_ROWS_OF_ONE_ID:
                place = self.large.place(next(pile.tables())[ROW][0].as_py())
                raise CannotStream(
                    f"{pile.rows:,} rows have the same {by!r} as {place}", "Give each example an id of its own"
                )
            yield list(pile.tables())

    def _part(self, tables: Iterable[Any]) -> Part:
        """Return the part that has the rows of these tables, each of which is in order."""
        files = self.large.files
        starts = np.array([file.start for file in files], dtype=np.uint64)
        pieces = defaultdict(list)
        for table in tables:
            cuts = [*np.searchsorted(table[ROW].to_numpy(), starts), len(table)]
            for at in np.flatnonzero(np.diff(cuts)).tolist():
                pieces[at].append(table.slice(cuts[at], cuts[at + 1] - cuts[at]))
        rows_of = {files[at]: _in_order(pa.concat_tables(pieces[at])) for at in sorted(pieces)}
        return self._opened({file: partial(_body, file, rows) for file, rows in rows_of.items()})

    def _opened(self, bodies: dict[LargeFile, Any]) -> Part:
        opened = []
        for file, body in bodies.items():
            table = Table(header=file.header, unit="row", body=body, only_if_named=file.bulky)
            opened.append(OpenFile(name=file.name, label=file.label, sha256="", table=table, warnings=()))
        return Part(opened, [file.start for file in bodies])


def _first_rows(file: LargeFile, places: Sequence[int]) -> Any:
    with closing(file.batches(places, _FIRST_ROWS)) as batches:
        return next(batches)


def _in_order(table: Any) -> Any:
    rows = table[ROW].to_numpy()
    return table.combine_chunks() if (rows[1:] > rows[:-1]).all() else table.sort_by(ROW)


def _body(file: LargeFile, rows: Any, places: dict[str, int]) -> Body:
    """Return columns of some of a file's `rows`. Only advice on options asks for one that is not held: it is empty."""
    held = {name: rows[str(at)] for name, at in places.items() if str(at) in rows.column_names}
    with refusing_damage(file.name):
        columns = {name: to_pandas(held.get(name, pa.nulls(len(rows)))) for name in places}
    return Body(rows[ROW].to_numpy().astype(np.int64) - file.start + 1, columns)
