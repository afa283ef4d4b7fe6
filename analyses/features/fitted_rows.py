"""Recognising the rows that a router was fitted on among new ones, from a small sample of their hashes.

A row is hashed in several ways: its scores with each of some keys, such as its id or its prompt, and its scores with
its plainer columns. Only the smallest hashes are kept, which are a random sample in any order of the rows (a bottom-k
sketch). New rows match some by chance, as when ids start again at 0 and scores are 0 or 1. So matches count only
where they are far more than chance gives.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ...core.arrays import Bools, Floats, Ints
from ...core.examples import by_name
from ...core.readers import UtilityTensor
from ...core.scores import ScoreTable
from ...core.values import try_numbers
from ...serving.profile import RowSketch

Hashes = NDArray[np.uint64]

#: Keys that are not among the user's columns: a row's id, its place in its file, and what its calls cost.
ID = "<id>"
PLACE = "<place>"
COST = "<cost>"
_MAY_BE_NUMBER = r"(?:[-+.0-9]*(?:[0-9]e[-+]?[0-9]+)?|true|false)"
_SKETCH_SIZE = 1024
_MOST_KEYS = 2
_MOST_COLUMNS_TRIED = 12
#: A row's scores are compared with those of the rows next to it in the order of a key, in blocks of this many.
_NEIGHBOURS = 8
#: Matches are believed if chance would give as many less often than this.
_LEVEL = 1e-5
#: Equal counts of each kind of row are believed below this chance: in a whole table, and in one end of a longer one.
_LEVEL_OF_WHOLE = 0.01
_LEVEL_OF_END = 0.001


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The `scores` (n, k) of some `systems`, with NaN where unseen, and the `columns` (n,) that could tell rows apart.

    `named` lists the columns that were given a part, and `is_whole` is false for a sample of a streamed input.
    """

    systems: tuple[str, ...]
    scores: Floats
    columns: Mapping[str, "pd.Series[Any]"]
    named: Sequence[str] = ()
    is_whole: bool = True

    @classmethod
    def of_table(cls, table: ScoreTable, systems: Sequence[str], id_column: str | None = None) -> "ScoredRows":
        """A streamed table has no `ids`, and may have their `id_column` among its extra ones."""
        places = [table.systems.index(name) for name in systems]
        scores = table.scores
        if table.observed is not None:  # estimated scores depend on the other rows
            scores = table.observed.as_read
            table = table.observed.table
        columns: dict[str, Any] = {}
        if table.ids is not None:
            columns[ID] = pd.Series(table.ids, dtype="string")
        elif id_column in table.extra:
            columns[ID] = table.extra[id_column]
        named = {name: frame[name] for frame in (table.extra, table.features) for name in by_name(frame)}
        columns |= {name: named[name] for name in table.text} | named
        columns |= {name: table.unnamed[name] for name in by_name(table.unnamed)}
        if table.costs is not None:
            columns[COST] = pd.Series(np.nansum(table.costs[:, places], axis=1))
        columns[PLACE] = pd.Series(table.arrival)
        return cls(tuple(systems), scores[:, places], columns, [*named], is_whole=not table.is_sample)

    @classmethod
    def of_tensor(cls, tensor: UtilityTensor, readers: Sequence[str]) -> "ScoredRows":
        """Each query is a row, whose scores do not depend on the order of its documents."""
        utility = np.sort(tensor.utility[[tensor.readers.index(name) for name in readers]], axis=-1)
        sums = [np.nansum(utility**power, axis=-1).round(6) for power in (1, 2)]
        return cls(tuple(readers), np.concatenate(sums).T, {ID: pd.Series(tensor.queries, dtype="string")})

    @cached_property
    def outcomes(self) -> Hashes:
        """(n,) a hash of each row's scores."""
        return reduce(_combined, map(_number_hashes, self.scores.T))

    def content(self, names: Sequence[str]) -> Hashes:
        """Return (n,) a hash of each row's scores and of its cells in these columns."""
        if not names:
            return self.outcomes
        return _combined(reduce(_combined, (_Cells(self.columns[name]).hashes for name in names)), self.outcomes)


class _Cells:
    """A column's cells, which are the same whether a file or a DataFrame gave them."""

    def __init__(self, column: "pd.Series[Any]") -> None:
        self._is_text = np.zeros(len(column), dtype=bool)
        if column.dtype.kind not in "biuf":
            column = column.astype("string[pyarrow]").fillna("").str.strip()
            self._is_text = ~column.str.fullmatch(_MAY_BE_NUMBER, case=False).to_numpy(bool)  # parsing text is slow
        self._numbers = np.full(len(column), np.nan)
        rest = ~self._is_text
        self._numbers[rest], self._is_text[rest] = try_numbers(column[rest])
        self._texts = column[self._is_text].astype("string[pyarrow]")
        self.hashes = _number_hashes(self._numbers)
        self.hashes[self._is_text] = pd.util.hash_array(self._texts.to_numpy(object), categorize=False)

    def ranks(self) -> Ints:
        """Return (n,) a number that rises with each cell. Text follows the numbers, and q9 comes before q10."""
        ranks = np.unique(self._numbers, return_inverse=True)[1]
        texts = self._texts
        ranks[self._is_text] = texts.str.len().to_numpy(np.int64) * len(ranks) + texts.rank(method="min").to_numpy(
            np.int64
        )
        return ranks


def _number_hashes(numbers: Floats) -> Hashes:
    """Fractions count to single precision, which writing them to a file and reading them back does not change."""
    with np.errstate(over="ignore"):
        rounded = np.where(numbers == numbers.round(), numbers, numbers.astype(np.float32))
    return pd.util.hash_array(np.where(np.isnan(rounded), np.nan, rounded + 0.0))


def _combined(first: Hashes, second: Hashes) -> Hashes:
    return pd.util.hash_array(first * np.uint64(3) + second)


def _salted(hashes: Hashes, salt: float, way: int) -> Ints:
    """Return (n,) 32-bit hashes that are particular to one router, and to one `way` of hashing its rows."""
    return (pd.util.hash_array(hashes + np.uint64(int(salt) + way)) >> np.uint64(32)).astype(np.int64)


def _checksum(content: Hashes) -> float:
    """Return a hash of the rows (n,) that is the same in any order, and that JSON holds exactly."""
    return float(content.sum() >> np.uint64(12))


def _occurring(hashes: Hashes, times: int) -> Hashes:
    distinct, counts = np.unique(hashes, return_counts=True)
    return np.asarray(distinct[counts == times])


def sketch_of(fitted: ScoredRows) -> RowSketch:
    """Return what a router keeps in order to recognise these rows."""
    keys: dict[str, Hashes] = {}
    plain = []
    users = (name for name in fitted.columns if name not in (COST, PLACE))
    for name in [*islice(users, _MOST_COLUMNS_TRIED), COST]:
        if name in fitted.columns and len(keys) < _MOST_KEYS:
            hashes = _Cells(fitted.columns[name]).hashes
            if len(_occurring(hashes, 1)) >= len(hashes) / 2:
                keys[name] = hashes
            elif name in fitted.named:
                plain.append(name)
    if not keys.keys() - {COST} and PLACE in fitted.columns:
        keys[PLACE] = _Cells(fitted.columns[PLACE]).hashes

    content = fitted.content(plain)
    checksum = _checksum(content)
    ways = [content, *(_combined(own, fitted.outcomes) for own in keys.values())]
    unique = [_salted(_occurring(own, 1), checksum, way) for way, own in enumerate(ways)]
    every = np.sort(np.concatenate(unique))
    return RowSketch(
        systems=fitted.systems,
        keys=tuple(keys),
        plain=tuple(plain),
        rows=float(len(content)),
        pairs=float(len(_occurring(content, 2))),
        checksum=checksum,
        share=min(_SKETCH_SIZE / max(len(every), 1), 1.0),
        hashes=every[:_SKETCH_SIZE],
    )


def fitted_share(sketch: RowSketch, new: ScoredRows) -> float:
    """Return about what share of the `new` rows were fitted on, which is 0 unless some are shown to have been."""
    keys = {way: name for way, name in enumerate(sketch.keys, 1) if name in new.columns}
    counts = [_matched_by_key(sketch, new, [name], way) for way, name in keys.items()]
    if set(sketch.plain) <= set(new.columns):
        content = new.content(sketch.plain)
        # Plain columns may together number the rows, as a user and a turn do, so they have to pass as a key too.
        if (count := _matched_by_content(sketch, content)) and (
            not sketch.plain or _matched_by_key(sketch, new, sketch.plain, 0)
        ):
            counts.append(count)
        if new.is_whole and sketch.keys == (PLACE,):
            counts += _whole_table_in(sketch, content[np.argsort(new.columns[PLACE].to_numpy())])
    return min(max(counts, default=0.0) / len(new.scores), 1.0)


def _is_kept(sketch: RowSketch, hashes: Hashes, way: int) -> Bools:
    salted = _salted(hashes, sketch.checksum, way)
    is_kept: Bools = salted <= sketch.hashes.max(initial=-1)
    is_kept[is_kept] = np.isin(salted[is_kept], sketch.hashes)
    return is_kept


def _matched_by_key(sketch: RowSketch, new: ScoredRows, key: Sequence[str], way: int) -> float:
    """Return about how many rows have the key and the scores of a fitted one, or 0 if chance could explain them.

    Chance is measured by giving each row its neighbours' scores. Those are as alike as a sorted file, or a feature that
    predicts the scores, can make them.
    """
    columns = [_Cells(new.columns[name]) for name in key]
    order = np.lexsort([each.ranks() for each in reversed(columns)])
    keys = reduce(_combined, (each.hashes for each in columns))[order]
    outcomes = new.outcomes[order]
    places = np.arange(len(order))
    starts = places - places % _NEIGHBOURS
    sizes = np.minimum(len(order) - starts, _NEIGHBOURS)
    lent = (outcomes[starts + (places - starts + shift) % sizes] for shift in range(_NEIGHBOURS))
    matches = np.array([_is_kept(sketch, _combined(keys, scores), way) for scores in lent])
    chance = matches.mean(axis=0)
    tells = (chance > 0) & (chance < 1)
    trials, found, expected = int(tells.sum()), int(matches[0, tells].sum()), float(chance[tells].sum())
    if found <= expected or special.bdtrc(found - 1, trials, expected / trials) >= _LEVEL:
        return 0.0
    return (found - expected) / (trials - expected) * np.count_nonzero(chance) / sketch.share


def _matched_by_content(sketch: RowSketch, content: Hashes) -> float:
    """Return about how many rows repeat a fitted one that had no twin, or 0 if chance could explain them.

    New rows do so about as often as fitted rows had exactly one twin (Good and Turing's estimate).
    """
    found = len(np.unique(content[_is_kept(sketch, content, 0)]))
    odds = 2 * sketch.share * len(content) / sketch.rows
    if found == 0 or special.bdtrc(found - 1, found + int(sketch.pairs), odds / (1 + odds)) >= _LEVEL:
        return 0.0
    return (found - odds * sketch.pairs) / sketch.share


def _whole_table_in(sketch: RowSketch, content: Hashes) -> Iterator[float]:
    """Yield the number of fitted rows, if the first or the last rows (n,) have just their count of each kind."""
    rows = int(sketch.rows)
    level = _LEVEL_OF_WHOLE if len(content) == rows else _LEVEL_OF_END
    for end in (content[:rows], content[-rows:]):
        if len(end) == rows and _checksum(end) == sketch.checksum:
            counts = np.unique(end, return_counts=True)[1]
            log_chance = math.lgamma(rows + 1) + np.sum(counts * np.log(counts / rows) - special.gammaln(counts + 1))
            if log_chance < math.log(level):
                yield float(rows)
