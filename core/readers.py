"""The types that reader analyses accept, whether the scores are simulated or real."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Floats, Ints, Labels
from .errors import InputError, check_choice
from .rewards import RewardTable
from .seeds import scramble

#: Each operator's baseline condition.
BASELINES = {"loo": "full", "single": "closed_book"}
#: Utilities smaller than this are rounding, and count as zero.
TOLERANCE = 1e-9


def apply_operator(scores: Any, operator: str) -> Any:
    """Scores (..., 1 + documents), baseline first, to utilities (..., documents). NumPy or JAX."""
    change = scores[..., 1:] - scores[..., :1]
    return change if operator == "single" else -change


def pair_counts(utility: Floats) -> tuple[Floats, Floats, Floats]:
    """Per query (queries,), the pair cells where signs conflict, where both move, and where exactly one does."""
    helped, harmed, still = ((test).sum(axis=0) for test in (utility > 0, utility < 0, utility == 0))
    moved = helped + harmed
    conflict, both, one = (
        np.asarray(cells.sum(axis=1), dtype=np.float64)
        for cells in (helped * harmed, moved * (moved - 1) // 2, moved * still)
    )
    return conflict, both, one


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{at}" for at in range(count))


def _long(values: Floats, axes: dict[str, Sequence[Any]], name: str) -> pd.DataFrame:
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

    def __post_init__(self) -> None:
        r, q, d = len(self.readers), len(self.queries), len(self.documents)
        shapes = {"runs": (len(self.runs), r, q, d), "strata": (q,), "evidence_types": (q, d)}
        shapes |= {"scores": (len(self.runs), r, q, d + 1), "closed_book": (r, q)}
        for name, shape in shapes.items():
            if (part := getattr(self, name)) is not None and np.shape(part) != shape:
                raise InputError(f"{name} has shape {np.shape(part)}, where the labels call for {shape}.")
        if np.isinf(self.runs).any():
            raise InputError("A utility is infinite. Use NaN for a missing cell.")
        if self.scores is not None:
            check_choice("operator", self.operator, BASELINES)

    def __repr__(self) -> str:
        runs, readers, queries, documents = self.runs.shape
        return f"UtilityTensor({readers=}, {queries=}, {documents=}, {runs=}, operator={self.operator!r})"

    @property
    def utility(self) -> Floats:
        """(readers, queries, documents) from the first run that has each cell."""
        if len(self.runs) == 1:
            return self.runs.squeeze(0).copy()
        first = np.isnan(self.runs).argmin(axis=0)
        return np.take_along_axis(self.runs, first[None], axis=0).squeeze(0)

    def without_rounding(self, tolerance: float = TOLERANCE) -> "UtilityTensor":
        return replace(self, runs=np.where(np.abs(self.runs) <= tolerance, 0.0, self.runs))

    def take(self, readers: Ints, queries: Ints, documents: Ints) -> "UtilityTensor":
        conditions = np.concatenate([[0], documents + 1])

        def cells(part: Any) -> Any:
            last = documents if part.shape[-1] == len(self.documents) else conditions
            return part.take(readers, axis=1).take(queries, axis=2).take(last, axis=3)

        return UtilityTensor(
            runs=cells(self.runs),
            readers=tuple(self.readers[at] for at in readers),
            queries=tuple(self.queries[at] for at in queries),
            documents=tuple(self.documents[at] for at in documents),
            strata=None if self.strata is None else self.strata[queries],
            evidence_types=None if self.evidence_types is None else self.evidence_types[queries][:, documents],
            operator=self.operator,
            scores=None if self.scores is None else cells(self.scores),
            closed_book=None if self.closed_book is None else self.closed_book[readers][:, queries],
            answers=None if self.answers is None else cells(self.answers),
        )

    def sorted(self) -> "UtilityTensor":
        """In an order fixed by the content, so that neither labels nor the order of rows change a result."""
        utility = self.utility
        scaled = np.nan_to_num(utility / (np.nanmax(np.abs(utility), initial=0) or 1), nan=2).round(9)

        def by_moments(axes: tuple[int, int]) -> Ints:
            return np.lexsort([(part.sum(axis=axes)).round(6) for part in (scaled, scaled**2, scaled != 0)])

        readers, documents = by_moments((1, 2)), by_moments((0, 1))
        rows = scaled[readers][..., documents].transpose(1, 0, 2).reshape(len(self.queries), -1)
        queries = np.lexsort(rows.T)
        return self.take(readers, queries[scramble(np.sign(rows[queries]), len(queries))], documents)

    def to_frame(self) -> pd.DataFrame:
        """The long table that `snrfloor stability` reads: condition scores if known, or else utilities."""
        values, item, name, items = self.runs, "document", "utility", self.documents
        if self.scores is not None:
            values, item, name, items = self.scores, "condition", "score", (BASELINES[str(self.operator)], *items)
        axes = {"repeat": range(1, len(values) + 1), "reader": self.readers, "query": self.queries, item: items}
        frame = _long(values, axes, name)
        if self.answers is not None:
            frame["answer"] = self.answers.ravel()
        if self.evidence_types is not None:
            blank = np.full((len(self.queries), len(items) - len(self.documents)), "", dtype=object)
            frame["evidence_type"] = np.broadcast_to(np.hstack([blank, self.evidence_types]), values.shape).ravel()
        if self.closed_book is not None:
            closed = _long(self.closed_book, axes | {"repeat": [1], item: [BASELINES["single"]]}, name)
            frame = pd.concat([frame, closed], ignore_index=True)
        if self.strata is not None:
            frame["stratum"] = frame["query"].map(dict(zip(self.queries, self.strata, strict=True)))
        return frame if len(values) > 1 else frame.drop(columns="repeat")

    def to_rewards(self, reader: str) -> RewardTable:
        """One reader's gain from each document, grouped by query, for `snrfloor.audit`. Missing cells are left out."""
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
        frame = _long(self.scores, {"source": self.readers, "target": self.readers, "query": self.queries}, "score")
        if self.sets is not None:
            frame["documents"] = np.broadcast_to(self.sets[:, None], self.scores.shape).ravel()
        return frame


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
        """A document that a reader passed over has a row with no rank, which keeps the pool known."""
        rank = np.full((*self.lists.shape[:2], int(self.pool.max())), np.nan)
        reader, query, place = np.nonzero(self.lists >= 0)
        rank[reader, query, self.lists[reader, query, place]] = place + 1
        axes = {"reader": self.readers, "query": self.queries, "document": numbered("d", rank.shape[2])}
        frame = _long(rank, dict(axes), "rank")
        if self.strata is not None:
            frame["stratum"] = np.broadcast_to(self.strata[:, None], rank.shape).ravel()
        offered = np.arange(rank.shape[2]) < self.pool[:, None]
        return frame[np.broadcast_to(offered, rank.shape).ravel()].reset_index(drop=True)
