"""A saved rule from `stability`: for a reader and its candidate documents, their order and which to include."""

import copy
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Bools, Floats, Ints, Labels
from ..core.errors import InputError
from .columns import COLUMNS, Column, encode
from .profile import RowSketch
from .rows import ManyRows, Rows, as_rows
from .stored import Saved, require, require_shape, write_fields, write_part

#: The row of a rule's tables that serves every reader alike.
POOLED = 0
NAMED_PARTS = ("reader", "query", "evidence_type", "stratum")
#: A predicted utility no larger than this is rounding.
_NO_HELP = 1e-12


class Ranked(NamedTuple):
    """For each candidate (n,): its `rank` from 1 within its query, whether to `include` it, and its `utility`."""

    rank: Ints
    include: Bools
    utility: Floats


@dataclass(frozen=True)
class Kinds:
    """The kinds of document that were seen, each a position, an evidence type and a stratum. "" is any."""

    positions: tuple[str, ...]
    types: tuple[str, ...]
    strata: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.positions)

    def nearest(self, position: str, evidence_type: str, stratum: str) -> Bools:
        """Return which kinds (kinds,) are most like this one. For a kind that was seen, that is itself alone."""
        alike = np.ones(len(self), dtype=bool)
        for labels, label in ((self.types, evidence_type), (self.strata, stratum), (self.positions, position)):
            narrower = alike & (np.array(labels, dtype=object) == label)
            if narrower.any():
                alike = narrower
        return alike


@dataclass(frozen=True)
class UtilityRule:
    """Predicts a utility from a document's kind and features. Row 0 is pooled, and any later rows are the readers'."""

    by_kind: Floats
    weights: Floats

    @property
    def is_specific(self) -> bool:
        return len(self.by_kind) > 1

    def check(self, readers: int, kinds: int, width: int) -> None:
        require(self.by_kind.ndim == 2, "'by_kind' is not a table of numbers")
        rows = 1 + readers if self.is_specific else 1
        require_shape("by_kind", self.by_kind, rows, kinds)
        require_shape("weights", self.weights, rows, width)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Ranker(Saved):
    """Ranks a reader's candidate documents and says which to include. An unknown reader gets the pooled rule.

    Attributes:
        documents: the labels of the positions, in order.
        names: the user's column for each of the `NAMED_PARTS`.
        label_columns: the columns that together name a document's position.
        layout: the options that the study's table was read with, for `evaluate`.
        fitted_rows: what recognises the study's queries, unless its file lacks that.
    """

    readers: tuple[str, ...]
    documents: tuple[str, ...]
    kinds: Kinds
    columns: tuple[Column, ...]
    ranking: UtilityRule
    inclusion: UtilityRule
    names: Mapping[str, str]
    label_columns: tuple[str, ...]
    layout: Mapping[str, Any]
    fitted_rows: RowSketch | None = None

    kind = "ranker"

    def __repr__(self) -> str:
        return f"Ranker(readers={len(self.readers)}, needs={self.needs})"

    @property
    def needs(self) -> tuple[str, ...]:
        """The columns that every candidate must have."""
        parts = {"evidence_type": self.kinds.types, "stratum": self.kinds.strata}
        of_kinds = [self.names[part] for part, labels in parts.items() if any(labels)]
        return tuple(dict.fromkeys([*of_kinds, *(column.reads for column in self.columns)]))

    def decide(self, candidates: ManyRows, reader: str | None = None) -> Ranked:
        """Rank a DataFrame or a list of dicts, with a row for each candidate in the order of retrieval.

        They are one query's, for this `reader`. Or they have the columns that name each row's query and reader.
        """
        rows = as_rows(candidates)
        if len(rows) == 0:
            return Ranked(np.empty(0, dtype=np.int64), np.empty(0, dtype=bool), np.empty(0))
        readers = self.readers_of(rows, reader)
        queries = rows.optional_labels(self.names["query"])
        lists = list(zip(readers, [""] * len(rows) if queries is None else queries, strict=True))
        positions = self._positions(rows, lists)

        def own_utilities(rule: UtilityRule) -> Floats:
            return np.asarray(self.utilities(rule, rows, positions)[self.rows_for(rule, readers), np.arange(len(rows))])

        best_first = np.argsort(-own_utilities(self.ranking), kind="stable")
        rank = np.empty(len(rows), dtype=np.int64)
        rank[best_first] = 1 + _count_before([lists[at] for at in best_first])
        utility = own_utilities(self.inclusion)
        return Ranked(rank=rank, include=utility > _NO_HELP, utility=utility)

    def readers_of(self, rows: Rows, reader: str | None) -> Labels:
        """Return each row's reader (n,). Only a reader-specific rule needs to be told it."""
        readers = rows.optional_labels(self.names["reader"]) if reader is None else np.full(len(rows), reader, object)
        if readers is not None:
            return readers
        if self.ranking.is_specific or self.inclusion.is_specific:
            raise InputError(f"This rule depends on the reader. Name it, or add the column {self.names['reader']!r}.")
        return np.full(len(rows), "", dtype=object)

    def rows_for(self, rule: UtilityRule, readers: Labels) -> Ints:
        """Return the row of the rule's tables (n,) that serves each of these readers."""
        own_rows = {name: row for row, name in enumerate(self.readers, 1)} if rule.is_specific else {}
        return np.array([own_rows.get(name, POOLED) for name in readers])

    def utilities(self, rule: UtilityRule, rows: Rows, positions: Labels) -> Floats:
        """Return what each row of the rule's tables predicts for each candidate at these positions, (rows, n)."""
        unused = np.full(len(rows), "", dtype=object)
        types = rows.labels(self.names["evidence_type"]) if any(self.kinds.types) else unused
        strata = rows.labels(self.names["stratum"]) if any(self.kinds.strata) else unused
        kinds = list(zip(positions, types, strata, strict=True))
        of_kind = {kind: rule.by_kind[:, self.kinds.nearest(*kind)].mean(axis=1) for kind in set(kinds)}
        predicted = np.column_stack([of_kind[kind] for kind in kinds])
        if self.columns:
            predicted += rule.weights @ encode(self.columns, rows).T
        return predicted

    def _positions(self, rows: Rows, lists: list[tuple[str, str]]) -> Labels:
        """Return each candidate's position (n,): its own label if all labels are known, and otherwise its place."""
        for names in (self.label_columns, ("document",)):
            parts = [labels for name in names if (labels := rows.optional_labels(name)) is not None]
            own = ["/".join(each) for each in zip(*parts, strict=True)]
            if own and set(own) <= set(self.documents):
                return np.array(own, dtype=object)
        places = np.minimum(_count_before(lists), len(self.documents) - 1)
        return np.asarray(np.array(self.documents, dtype=object)[places])

    def _content(self) -> dict[str, Any]:
        return {
            "readers": list(self.readers),
            "documents": list(self.documents),
            "kinds": write_fields(self.kinds),
            "fitted_rows": None if self.fitted_rows is None else write_fields(self.fitted_rows),
            "columns": [write_part(column, COLUMNS) for column in self.columns],
            "ranking": write_fields(self.ranking),
            "inclusion": write_fields(self.inclusion),
            "names": dict(self.names),
            "label_columns": list(self.label_columns),
            "layout": copy.deepcopy(dict(self.layout)),
        }


def _count_before(keys: list[tuple[str, str]]) -> Ints:
    """Return how many earlier entries (n,) have the same key."""
    seen: Counter[tuple[str, str]] = Counter()
    counts = []
    for key in keys:
        counts.append(seen[key])
        seen[key] += 1
    return np.array(counts)
