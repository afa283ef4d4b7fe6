"""Cutting a large input into parts that the reader can take, with all the rows of an example in one part."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...core.arrays import Labels
from ...core.errors import InputError
from ...core.limits import limit
from ...core.progress import track
from ...core.values import BadCells, CellError, to_names
from ..scores.requests import names_in
from ..tables.files import OpenFile, Part
from ..tables.parquet import refusing_damage, to_pandas
from ..tables.table import Body, Column, Table
from .database import Database, in_parallel, read_ahead, slices
from .files import ROW, CannotStream, LargeFile, LargeInput

T = TypeVar("T")
Hashes: TypeAlias = NDArray[np.uint64]
#: Some rows of a file, as `LargeFile.batches` yields them.
Batch: TypeAlias = tuple[LargeFile, Any]

_KEY = "key"
#: A part has at most the rows that may be held, over this.
_PARTS_IN_HELD_ROWS = 10
_PART_BYTES = 100_000_000
#: What a cell takes beyond its own bytes, once it is a Python object or has been copied a few times.
_CELL_OVERHEAD_BYTES = 32
#: A number that is worked out for a row takes eight bytes, in each of about three copies.
_BYTES_PER_NUMBER = 24
_FIRST_ROWS = 1000
#: So many hashes stay in the processor's cache between the steps that make them.
_HASHED_AT_ONCE = 1 << 16
_MOST_ROWS_OF_ONE_ID = 10_000
#: The label of a whole number that fits in 64 bits, or nearly always does.
_WHOLE_NUMBER = r"^(0|-?[1-9][0-9]{0,17}|-?[1-8][0-9]{18}|-?9[01][0-9]{17})$"
_LARGEST_WHOLE = 92 * 10**17 - 1


def mixed(numbers: NDArray[Any]) -> Hashes:
    """Return a hash of each whole number (n,), by the last step of SplitMix64. No two numbers share one."""
    hashes = numbers.astype(np.uint64)
    for start in range(0, len(hashes), _HASHED_AT_ONCE):
        block = hashes[start : start + _HASHED_AT_ONCE]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            block ^= block >> np.uint64(shift)
            block *= np.uint64(factor)
        block ^= block >> np.uint64(31)
    return hashes


def name_hashes(names: Labels | NDArray[Any]) -> Hashes:
    """Return a hash of each label or whole number (n,). The number 3 and the label "3" have the same one."""
    if names.dtype.kind in "iu":
        if names.min(initial=0) >= -_LARGEST_WHOLE and names.max(initial=0) <= _LARGEST_WHOLE:
            return mixed(names)
        names = names.astype(str).astype(object)
    hashes: Hashes = pd.util.hash_array(names, categorize=False)
    labels = pa.array(names, pa.large_string())
    is_whole = pc.match_substring_regex(labels, _WHOLE_NUMBER)
    hashes[is_whole.to_numpy(zero_copy_only=False)] = mixed(labels.filter(is_whole).cast(pa.int64()).to_numpy())
    return hashes


def cells_of(batch: Batch, column: str) -> Column:
    """Return a column that the batch has, as the reader would be given it."""
    file, table = batch
    with refusing_damage(file.name):
        return to_pandas(table[str(file.place_of(column))])


@dataclass(frozen=True, eq=False)
class Parts:
    """The columns at some `places` of each file of a `large` input.

    Attributes:
        key: a column whose equal cells must be in one part. Without it, parts come in the order of the rows.
        width: how many numbers are worked out for each row, such as a router's encoded features.
    """

    large: LargeInput
    places: Mapping[LargeFile, Sequence[int]]
    key: str | None = None
    width: int = 0

    @classmethod
    def for_reader(cls, large: LargeInput, read: Callable[[Part], object], width: int = 0) -> Self:
        """Return the parts with the columns that `read` asks for, when it is tried on the first rows of each file."""
        asked: dict[LargeFile, set[int]] = {file: set() for file in large.files}

        def body(file: LargeFile, places: dict[str, int]) -> Body:
            asked[file].update(places.values())
            return _body(file, _first_rows(file, set(places.values())), places)

        with suppress(InputError):  # the first rows may lack a system, and any real fault is met again
            read(_part([(file, partial(body, file), file.bulky) for file in asked]))
        return cls(large, {file: sorted(places) for file, places in asked.items()}, width=width)

    def only(self, columns: Collection[str]) -> Self:
        """Return the parts with no columns but these."""
        wanted = {file: set(map(file.place_of, columns)) for file in self.places}
        return replace(
            self, places={file: [at for at in own if at in wanted[file]] for file, own in self.places.items()}
        )

    def first_rows(self, file: LargeFile) -> Any:
        return _first_rows(file, self.places[file])

    @cached_property
    def row_bytes(self) -> float:
        """About the most memory that a row takes while it is read."""
        sizes = []
        for file, places in self.places.items():
            first = self.first_rows(file)
            own_bytes = max(first.nbytes / len(first), len(places) / len(file.header) * file.size / file.rows)
            sizes.append(own_bytes + _CELL_OVERHEAD_BYTES * len(places))
        return float(max(sizes))

    @property
    def size(self) -> int:
        """The number of rows in a part."""
        fitting = int(_PART_BYTES // (self.row_bytes + _BYTES_PER_NUMBER * self.width))
        return max(min(limit("held_rows") // _PARTS_IN_HELD_ROWS, fitting), 1)

    def batches(self, label: str) -> Iterator[Batch]:
        """Yield all rows in their order, and show progress under this `label`."""
        batches = ((file, table) for file, places in self.places.items() for table in file.batches(places, self.size))
        return with_progress(read_ahead(batches), sum(math.ceil(file.rows / self.size) for file in self.places), label)

    def keys(self, batch: Batch) -> Hashes:
        """Return (n,) a hash that an example's rows share. A row with an empty key is an example of its own."""
        rows = batch[1][ROW].to_numpy()
        if self.key is None:
            return mixed(rows)
        names = names_in(cells_of(batch, self.key))
        return np.where(names == "", mixed(~rows), name_hashes(names)) if names.dtype == object else name_hashes(names)

    def are_distinct(self, column: str, database: Database) -> bool:
        """Return whether every row has a name of its own in a column that all files have."""
        only = Parts(self.large, {file: [at] for file in self.places if (at := file.place_of(column)) is not None})

        def names(batch: Batch) -> NDArray[Any]:
            return names_in(cells_of(batch, column), to_names)

        def hashed(batch: Batch) -> Any:
            return pa.table({_KEY: name_hashes(names(batch))})

        try:
            last = -math.inf
            for own in map(names, only.batches("Checking ids")):
                if own.dtype == object or own[0].item() <= last or (own[1:] <= own[:-1]).any():
                    if not pd.Index(own).is_unique:
                        return False
                    break
                last = own[-1].item()
            else:  # numbers that only rise cannot repeat
                return True
            table = database.store(in_parallel(hashed, only.batches("Checking ids")))
        except CellError:
            return False
        repeats = f"SELECT count(*) - count(DISTINCT {_KEY}) FROM {table} WHERE "
        any_repeat = any(database.row(repeats + own)[0] for own in slices(_KEY, self.large.rows))
        database.drop(table)
        return not any_repeat

    def opened(self, batches: Iterable[Batch]) -> Part:
        """Return these rows as the reader takes them: by file, and in their order."""
        tables = defaultdict(list)
        for file, table in batches:
            if len(table):
                tables[file].append(table)
        files = []
        for file in sorted(tables, key=lambda file: file.start):
            table = pa.concat_tables(tables[file])
            rows = table[ROW].to_numpy()
            table = table if (rows[1:] > rows[:-1]).all() else table.sort_by(ROW)
            unread = [name for at, name in enumerate(file.header) if at not in self.places[file]]
            files.append((file, partial(_body, file, table), [*file.bulky, *unread]))
        return _part(files)

    def read(self, read: Callable[[Part], T], database: Callable[[], Database]) -> Iterator[T]:
        """Yield what `read` makes of each part, or refuse what it would refuse in the whole input.

        After a bad cell, the other parts are read only to find the first such cell and to count them.
        """

        def attempt(batches: list[Batch]) -> "T | _Fault":
            try:
                return read(self.opened(batches))
            except CellError as error:
                return _Fault(batches, error.cells, error.cells.count)
            except InputError as error:
                if self.key is None:
                    raise
                raise CannotStream(
                    f"A part of them is refused when it is read alone: {error} Keep only the examples that every "
                    "system ran on, or mend what that part shows"
                ) from None

        first = None
        parts = ([batch] for batch in self.batches("Reading parts")) if self.key is None else self._by_key(database())
        for made in in_parallel(attempt, parts):
            if isinstance(made, _Fault):
                first = made if first is None else first.or_earlier(made, attempt(first.batches + made.batches))
            elif first is None:
                yield made
        if first is not None:
            raise CellError.of(replace(first.cells, count=first.total))

    @contextmanager
    def refusing_as_whole(self, read: Callable[[Part], object], database: Database) -> Iterator[None]:
        """If `read` refuses a cell of a sample inside the block, refuse the first bad cell of all, with their count."""
        try:
            yield
        except CellError:
            for _ in self.read(read, lambda: database):
                pass
            raise

    def _by_key(self, database: Database) -> Iterator[list[Batch]]:
        """Yield parts of whole examples, once DuckDB has sorted the rows by a hash of their key."""
        files = list(self.places)
        schemas = {file: self.first_rows(file).schema for file in files}
        # Files share a column of the sorted table where they have the same type at the same place.
        fields = list(dict.fromkeys(field for schema in schemas.values() for field in schema))
        names = {field: ROW if field.name == ROW else f"c{at}" for at, field in enumerate(fields)}

        def keyed(batch: Batch) -> Any:
            file, table = batch
            columns = {
                name: (table[own.name] if own in schemas[file] else pa.nulls(len(table), own.type)).cast(_carrier(own))
                for own, name in names.items()
            }
            return pa.table({_KEY: self.keys(batch), **columns})

        def by_file(table: Any) -> list[Batch]:
            file_of = np.searchsorted([file.start for file in files], table[ROW].to_numpy(), side="right") - 1
            batches = []
            for at in np.unique(file_of).tolist():
                own, schema = table.filter(file_of == at), schemas[files[at]]
                batches.append(
                    (files[at], pa.table([own[names[each]].cast(each.type) for each in schema], schema.names))
                )
            return batches

        stored = database.store(in_parallel(keyed, self.batches("Sorting by id")))
        in_order = database.batches(f"FROM {stored} ORDER BY {_KEY}", self.size)
        waiting = next(in_order)
        for table in with_progress(in_order, math.ceil(self.large.rows / self.size), "Reading parts"):
            # The example that is cut in two joins the earlier part, and so does a short last batch.
            last = waiting[_KEY][-1].as_py()
            cut = int(np.searchsorted(table[_KEY].to_numpy(), np.uint64(last), side="right"))
            cut = len(table) if len(table) - cut < self.size / 2 else cut
            waiting = pa.concat_tables([waiting, table[:cut]])
            if cut < len(table):
                yield by_file(waiting)
                waiting = table[cut:]
            elif len(waiting) > 2 * self.size + _MOST_ROWS_OF_ONE_ID:
                place = self.large.place(waiting[ROW][-1].as_py())
                raise CannotStream(f"Too many rows share the {self.key!r} of {place}. Give each example its own id")
        yield by_file(waiting)
        database.drop(stored)


@dataclass(frozen=True)
class _Fault:
    """A part's `batches`, the `cells` that it was refused for, and the `total` of such cells in all parts so far."""

    batches: list[Batch]
    cells: BadCells
    total: int

    def or_earlier(self, other: "_Fault", of_both: object) -> "_Fault":
        """Return the fault that the reader meets first in both parts. If one check finds both, their totals add up."""
        if not isinstance(of_both, _Fault):
            return self
        earlier = self if of_both.cells.place == self.cells.place else other
        if of_both.cells.count == self.cells.count + other.cells.count:
            return replace(earlier, total=self.total + other.total)
        return earlier


def with_progress(steps: Iterable[T], expected: int, label: str) -> Iterator[T]:
    """Yield the steps, and show progress as if they were the `expected` number."""
    with closing(track(range(expected), label)) as progress:
        for step in steps:
            next(progress, None)
            yield step


def _carrier(field: Any) -> Any:
    """Return a type that DuckDB hands back unchanged, and that a column can be cast to and from."""
    if pa.types.is_temporal(field.type):
        return pa.int64() if field.type.bit_width == 64 else pa.int32()
    return field.type


def _first_rows(file: LargeFile, places: Collection[int]) -> Any:
    with closing(file.batches(places, _FIRST_ROWS)) as batches:
        return next(batches)


def _part(files: Sequence[tuple[LargeFile, Callable[[dict[str, int]], Body], Collection[str]]]) -> Part:
    """Return the part of these files, each with the means to read it and the columns not to read unasked."""
    opened = []
    for file, body, only_if_named in files:
        table = Table(header=file.header, unit="row", body=body, only_if_named=only_if_named)
        opened.append(OpenFile(name=file.name, label=file.label, sha256="", table=table, warnings=(), is_part=True))
    return Part(opened, [file.start for file, _, _ in files])


def _body(file: LargeFile, table: Any, places: dict[str, int]) -> Body:
    """Return columns of some of a file's rows. One that plays no part, and so was not read, is left empty."""
    with refusing_damage(file.name):
        columns = {
            name: to_pandas(table[str(at)] if str(at) in table.column_names else pa.nulls(len(table), pa.float32()))
            for name, at in places.items()
        }
    return Body(table[ROW].to_numpy() - (file.start - 1), columns)
