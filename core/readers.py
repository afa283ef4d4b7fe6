"""The types that reader analyses accept, whether the scores are simulated or real."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from . import encoding
from .arrays import Floats, Ints, Labels
from .errors import InputError, check_choice
from .notes import Notes
from .records import marked
from .rewards import RewardTable
from .seeds import scramble

#: Each operator's baseline condition.
BASELINES = {"loo": "full", "single": "closed_book"}
#: Utilities smaller than this are rounding, and count as zero.
TOLERANCE = 1e-9


def apply_operator(scores: Any, operator: str) -> Any:
    """Return utilities (..., documents) from NumPy or JAX scores (..., 1 + documents), whose baseline is first."""
    change = scores[..., 1:] - scores[..., :1]
    return change if operator == "single" else -change


def pair_counts(utility: Floats) -> tuple[Floats, Floats, Floats]:
    """Count each query's (reader pair, document) cells in `utility` (readers, queries, documents).

    Returns three (queries,) counts: where the two signs conflict, where both readers move, and where exactly one does.
    """
    helped = np.sum(utility > 0, axis=0)
    harmed = np.sum(utility < 0, axis=0)
    unmoved = np.sum(utility == 0, axis=0)
    moved = helped + harmed
    conflict = (helped * harmed).sum(axis=1).astype(np.float64)
    both_move = (moved * (moved - 1) // 2).sum(axis=1).astype(np.float64)
    one_moves = (moved * unmoved).sum(axis=1).astype(np.float64)
    return conflict, both_move, one_moves


def largest_size(values: Floats) -> float:
    """Return the largest absolute value, ignoring NaN, as a scale to divide by. It is 1 if all are zero or NaN."""
    largest = float(np.nanmax(np.abs(values), initial=0))
    return largest if largest > 0 else 1.0


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Return labels such as r0, r1, r2."""
    return tuple(f"{prefix}{at}" for at in range(count))


def _long_frame(values: Floats, axes: Mapping[str, Sequence[Any]], name: str) -> pd.DataFrame:
    """Return a row for each cell of `values`, with a column of labels per axis and the value under `name`."""
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame({name: values.ravel()}, index=index).reset_index()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UtilityTensor:
    """How much each document changes each reader's score on each query. NaN is missing, and never zero.

    Attributes:
        runs: (runs, readers, queries, documents) utilities. Most data have one run.
        readers, queries, documents: labels. A document label names a position, shared by all queries.
        strata: (queries,) labels that split halves are balanced on.
        evidence_types: (queries, documents) labels such as supporting or misleading.
        operator, scores: "loo" or "single", and the (runs, readers, queries, 1 + documents) condition scores
            behind the utilities, baseline first, when they are known.
        closed_book: (readers, queries) scores with no evidence, when known for leave-one-out data.
        answers: the answers' text, shaped like `scores` (or like `runs` without them).
        features: what rules may learn from, with a row for each query and document, a query's rows together.
        text: names of the features that hold free text.
        unnamed: the columns of its files that play no part and that describe a query, indexed by query, for the checks.
        notes: what reading it showed, which every result repeats.
        simulated: whether `simulate` drew it. Only provenance reads this.

    >>> tensor = UtilityTensor(
    ...     runs=np.array([[[[0.5, 0.0]], [[-0.5, np.nan]]]]),
    ...     readers=("small", "large"),
    ...     queries=("q1",),
    ...     documents=("first", "second"),
    ... )
    >>> tensor.utility.shape
    (2, 1, 2)
    >>> tensor.to_frame()
      reader query document  utility
    0  small    q1    first      0.5
    1  small    q1   second      0.0
    2  large    q1    first     -0.5
    3  large    q1   second      NaN
    """

    runs: Floats
    readers: tuple[str, ...]
    queries: tuple[str, ...]
    documents: tuple[str, ...]
    strata: Labels | None = None
    evidence_types: Labels | None = None
    operator: str | None = None
    scores: Floats | None = None
    closed_book: Floats | None = None
    answers: Labels | None = None
    features: pd.DataFrame | None = None
    text: tuple[str, ...] = ()
    unnamed: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: Notes = field(default_factory=Notes)
    simulated: bool = False

    def __post_init__(self) -> None:
        runs = len(self.runs)
        readers = len(self.readers)
        queries = len(self.queries)
        documents = len(self.documents)
        shapes = {
            "runs": (runs, readers, queries, documents),
            "strata": (queries,),
            "evidence_types": (queries, documents),
            "scores": (runs, readers, queries, 1 + documents),
            "closed_book": (readers, queries),
        }
        for name, shape in shapes.items():
            part = getattr(self, name)
            if part is not None and np.shape(part) != shape:
                raise InputError(f"{name} has shape {np.shape(part)}, where the labels call for {shape}.")
        if self.features is not None and len(self.features) != queries * documents:
            raise InputError(f"features needs a row for each query and document, {queries * documents:,} in all.")
        if np.isinf(self.runs).any():
            raise InputError("A utility is infinite. Use NaN for a missing cell.")
        if self.scores is not None:
            check_choice("operator", self.operator, BASELINES)

    def __repr__(self) -> str:
        runs, readers, queries, documents = self.runs.shape
        return f"UtilityTensor({readers=}, {queries=}, {documents=}, {runs=}, operator={self.operator!r})"

    @property
    def utility(self) -> Floats:
        """The (readers, queries, documents) utilities, each from the first run that has it."""
        if len(self.runs) == 1:
            return self.runs.squeeze(0).copy()
        first = np.isnan(self.runs).argmin(axis=0)
        return np.take_along_axis(self.runs, first[None], axis=0).squeeze(0)

    def without_rounding(self, tolerance: float = TOLERANCE) -> "UtilityTensor":
        """Return the tensor with utilities no larger than `tolerance` set to zero."""
        return replace(self, runs=np.where(np.abs(self.runs) <= tolerance, 0.0, self.runs))

    def negated(self) -> "UtilityTensor":
        """Return the tensor with the sign of every score and utility changed, which turns losses into rewards."""
        return replace(
            self,
            runs=0.0 - self.runs,  # a plain minus would turn 0.0 into -0.0
            scores=None if self.scores is None else 0.0 - self.scores,
            closed_book=None if self.closed_book is None else 0.0 - self.closed_book,
        )

    def take(self, readers: Ints, queries: Ints, documents: Ints) -> "UtilityTensor":
        """Return the tensor of the readers, queries and documents at these places, in this order."""
        conditions = np.concatenate([[0], documents + 1])  # the baseline stays first

        def cells(part: Any) -> Any:
            items = documents if part.shape[-1] == len(self.documents) else conditions
            return part.take(readers, axis=1).take(queries, axis=2).take(items, axis=3)

        feature_rows = (queries[:, None] * len(self.documents) + documents).ravel()
        return replace(
            self,
            runs=cells(self.runs),
            readers=tuple(self.readers[at] for at in readers),
            queries=tuple(self.queries[at] for at in queries),
            documents=tuple(self.documents[at] for at in documents),
            strata=None if self.strata is None else self.strata[queries],
            evidence_types=None if self.evidence_types is None else self.evidence_types[queries][:, documents],
            scores=None if self.scores is None else cells(self.scores),
            closed_book=None if self.closed_book is None else self.closed_book[readers][:, queries],
            answers=None if self.answers is None else cells(self.answers),
            features=None if self.features is None else self.features.iloc[feature_rows].reset_index(drop=True),
        )

    def sorted(self) -> "UtilityTensor":
        """Return the tensor in an order fixed by its content, so that labels and row order change no result."""
        utility = self.utility
        missing = 2  # outside the scaled utilities, which run from -1 to 1
        scaled = np.nan_to_num(utility / largest_size(utility), nan=missing).round(9)

        def order_by_moments(summed_axes: tuple[int, int]) -> Ints:
            return np.lexsort([part.sum(axis=summed_axes).round(6) for part in (scaled, scaled**2, scaled != 0)])

        readers = order_by_moments((1, 2))
        documents = order_by_moments((0, 1))
        query_rows = scaled[readers][..., documents].transpose(1, 0, 2).reshape(len(self.queries), -1)
        by_content = np.lexsort(query_rows.T)
        queries = by_content[scramble(np.sign(query_rows[by_content]), len(by_content))]
        return self.take(readers, queries, documents)

    def to_frame(self) -> pd.DataFrame:
        """Return the long table that `snrfloor stability` reads: condition scores if known, or else utilities."""
        axes: dict[str, Sequence[Any]] = {
            "repeat": range(1, len(self.runs) + 1),
            "reader": self.readers,
            "query": self.queries,
        }
        if self.scores is None:
            values = self.runs
            item_column = "document"
            value_column = "utility"
            items = self.documents
        else:
            values = self.scores
            item_column = "condition"
            value_column = "score"
            items = (BASELINES[str(self.operator)], *self.documents)
        frame = _long_frame(values, axes | {item_column: items}, value_column)
        if self.answers is not None:
            frame["answer"] = self.answers.ravel()
        if self.evidence_types is not None:
            of_baseline = np.full((len(self.queries), len(items) - len(self.documents)), "", dtype=object)
            types = np.hstack([of_baseline, self.evidence_types])
            frame["evidence_type"] = np.broadcast_to(types, values.shape).ravel()
        if self.closed_book is not None:
            closed_axes = {**axes, "repeat": [1], item_column: [BASELINES["single"]]}
            closed_book = _long_frame(self.closed_book, closed_axes, value_column)
            frame = pd.concat([frame, closed_book], ignore_index=True)
        if self.strata is not None:
            frame["stratum"] = frame["query"].map(dict(zip(self.queries, self.strata, strict=True)))
        if self.features is not None:
            cells = pd.MultiIndex.from_product([self.queries, self.documents])
            frame = frame.join(self.features.set_axis(cells), on=["query", item_column])
        return marked(frame if len(self.runs) > 1 else frame.drop(columns="repeat"), simulated=self.simulated)

    def encoded_features(self) -> Floats:
        """Return the features as a matrix (queries x documents, d), in which a query's rows are together."""
        if self.features is None or self.features.columns.empty:
            return np.empty((len(self.queries) * len(self.documents), 0))
        return np.asarray(encoding.encoder(self.features, self.text))

    def to_rewards(self, reader: str) -> RewardTable:
        """Return one reader's gain from each scored document, grouped by query, for `snrfloor.audit`."""
        check_choice("reader", reader, self.readers)
        utility = self.utility[self.readers.index(reader)]
        query, document = np.nonzero(~np.isnan(utility))
        features = {"document": np.array(self.documents, dtype=object)[document]}
        if self.evidence_types is not None:
            features["evidence_type"] = self.evidence_types[query, document]
        if self.strata is not None:
            features["stratum"] = self.strata[query]
        groups = np.array(self.queries, dtype=object)[query]
        return RewardTable(delta=utility[query, document], features=pd.DataFrame(features), groups=groups)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TransferScores:
    """Each target reader's score with the documents that each source reader chose.

    Attributes:
        scores: (sources, targets, queries), NaN where missing.
        sets: (sources, queries) each chosen set, as its document labels joined by "|", if known.
    """

    scores: Floats
    readers: tuple[str, ...]
    queries: tuple[str, ...]
    sets: Labels | None = None

    def __repr__(self) -> str:
        return f"TransferScores(readers={len(self.readers)}, queries={len(self.queries)})"

    def to_frame(self) -> pd.DataFrame:
        """Return the long table that `--transfer` reads."""
        axes = {"source": self.readers, "target": self.readers, "query": self.queries}
        frame = _long_frame(self.scores, axes, "score")
        if self.sets is not None:
            frame["documents"] = np.broadcast_to(self.sets[:, None], self.scores.shape).ravel()
        return frame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProbeScores:
    """Each reader's scores (readers, items) on a behavioural probe, NaN where missing."""

    scores: Floats
    readers: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PreferenceLists:
    """Each reader's chosen documents for each query, best first.

    Attributes:
        lists: (readers, queries, longest) document numbers within the query, padded with -1. An empty list is
            a missing one.
        pool: (queries,) how many documents there were to choose from.
    """

    lists: Ints
    pool: Ints
    readers: tuple[str, ...]
    queries: tuple[str, ...]
    strata: Labels | None = None

    def __repr__(self) -> str:
        return f"PreferenceLists(readers={len(self.readers)}, queries={len(self.queries)})"

    def to_frame(self) -> pd.DataFrame:
        """Return the long table that `snrfloor list-stability` reads.

        A document that a reader passed over has a row with no rank, which keeps the pool known.
        """
        rank = np.full((*self.lists.shape[:2], int(self.pool.max())), np.nan)
        reader, query, place = np.nonzero(self.lists >= 0)
        rank[reader, query, self.lists[reader, query, place]] = place + 1
        axes = {"reader": self.readers, "query": self.queries, "document": numbered("d", rank.shape[2])}
        frame = _long_frame(rank, axes, "rank")
        if self.strata is not None:
            frame["stratum"] = np.broadcast_to(self.strata[:, None], rank.shape).ravel()
        offered = np.arange(rank.shape[2]) < self.pool[:, None]
        return frame[np.broadcast_to(offered, rank.shape).ravel()].reset_index(drop=True)
