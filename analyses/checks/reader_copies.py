"""Readers and queries that are copies of others. A rule then recalls a twin's scores, which looks like learning."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.cautions import Caution
from ...core.errors import listing
from ...core.readers import UtilityTensor
from ...core.records import TRANSIENT
from ...core.scores import ScoreTable
from ...core.seeds import stream
from .near_copies import components
from .repeats import repeats

#: Two readers are copies if 1 - their correlation is under this, and under `_SHARE_OF_TYPICAL` of a typical pair's.
_READER_GAP = 0.15
_SHARE_OF_TYPICAL = 0.2
_LEAST_MOVED_CELLS = 20
#: Two queries are copies if what sets their readers apart has this correlation, in at least `_LEAST_CELLS` cells.
_QUERY_CORRELATION = 0.9
_LEAST_CELLS = 8
_QUERIES_AT_ONCE = 1000
#: Copies among a smaller share of the queries are minor.
_MINOR_SHARE = 0.02


@dataclass(frozen=True, repr=False, kw_only=True)
class SuspectedCopies(Caution):
    """A `repeats` caution, with the places of the `readers` and of the `queries` that remain without the copies."""

    readers: Ints = field(metadata=TRANSIENT, compare=False)
    queries: Ints = field(metadata=TRANSIENT, compare=False)


def copied_readers(tensor: UtilityTensor) -> Iterator[SuspectedCopies]:
    """Yield a caution if some readers agree far more than readers do."""
    cells = tensor.utility.reshape(len(tensor.readers), -1)
    moved = np.abs(np.nan_to_num(cells)) > 0
    shared = moved.astype(np.float64) @ moved.T
    gaps = 1 - pd.DataFrame(cells.T).corr().to_numpy()
    first, second = np.triu_indices(len(cells), 1)
    known = (shared[first, second] >= _LEAST_MOVED_CELLS) & ~np.isnan(gaps[first, second])
    if not known.any():
        return
    first = first[known]
    second = second[known]
    gaps = gaps[first, second]
    close = gaps < max(min(_READER_GAP, _SHARE_OF_TYPICAL * float(np.median(gaps))), 1e-9)
    if not close.any():
        return
    labels = components(first[close], second[close], len(cells))
    sets = [sorted(np.array(tensor.readers)[labels == label].tolist()) for label in np.unique(labels)]
    named = "; ".join(listing(names) for names in sorted(sets) if len(names) > 1)
    yield SuspectedCopies(
        "repeats",
        f"Some readers have the same or nearly the same utilities: {named}. Keep one of each. If they are runs of one "
        "reader, give them one name and pass --repeat.",
        readers=_one_of_each(labels),
        queries=np.arange(len(tensor.queries)),
    )


def copied_queries(tensor: UtilityTensor) -> Iterator[SuspectedCopies]:
    """Yield a caution if queries repeat: by name, by its `unnamed` columns, or by their scores."""
    utility = np.nan_to_num(tensor.utility)
    count = len(tensor.queries)
    about = tensor.unnamed.reindex(list(tensor.queries)).reset_index(drop=True)
    if all(" " in label or not label.isascii() for label in tensor.queries):  # the queries are named by their text
        about = about.assign(query=tensor.queries)
    by_query = ScoreTable(
        systems=tensor.readers, scores=utility.mean(axis=2).T, arrival=np.arange(count), unnamed=about
    )
    suspected = next(repeats(by_query), None)
    labels = _alike_in_scores(utility)
    sign = "have the same or nearly the same utilities as another"
    columns: tuple[str, ...] = ()
    if suspected is not None and suspected.groups.max() <= labels.max():
        labels = suspected.groups
        columns = suspected.columns
        sign = f"are copies or near-copies of another in {listing(columns)}"
    involved = int(np.sum(np.bincount(labels)[labels] > 1))
    if involved:
        yield SuspectedCopies(
            "repeats",
            f"{involved:,} of {count:,} queries {sign}, so there may be only {labels.max() + 1:,}. Keep one of each. "
            "If they are runs of one query, give them one name and pass --repeat.",
            columns,
            minor=involved < _MINOR_SHARE * count,
            readers=np.arange(len(tensor.readers)),
            queries=_one_of_each(labels),
        )


def _one_of_each(labels: Ints) -> Ints:
    return np.sort(np.unique(labels, return_index=True)[1])


def _alike_in_scores(utility: Floats) -> Ints:
    """Return a label (queries,) that only copies share, unless chance explains such likeness.

    Chance is judged by shuffling each query's readers, which keeps its difficulty, and each reader's queries, which
    keeps its habits.
    """
    rng = stream(0, "copied queries")
    readers, count, _ = utility.shape
    labels = _linked_queries(utility)
    found = count - (labels.max() + 1)
    if found < 0.05 * count:
        return np.arange(count)
    places = np.indices((readers, count))
    shuffles = (
        utility[rng.permuted(places[0], axis=0), places[1]],
        utility[places[0], rng.permuted(places[1], axis=1)],
    )
    by_chance = max(count - (_linked_queries(each).max() + 1) for each in shuffles)
    return labels if found > 3 * by_chance + 3 else np.arange(count)


def _linked_queries(utility: Floats) -> Ints:
    """Join the queries in which what sets the readers apart is nearly the same, and return the labels."""
    count = utility.shape[1]
    apart = utility - utility.mean(axis=0)
    is_rich = np.sum(np.abs(apart) > 1e-9, axis=(0, 2)) >= _LEAST_CELLS
    is_rich &= np.sum(utility != 0, axis=(0, 2)) >= _LEAST_CELLS
    rich = np.flatnonzero(is_rich)
    if len(rich) < 2:
        return np.arange(count)
    vectors = apart[:, rich].transpose(1, 0, 2).reshape(len(rich), -1)
    vectors -= vectors.mean(axis=0)
    vectors = (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)).astype(np.float32)
    labels = np.arange(count)
    for start in range(0, len(rich), _QUERIES_AT_ONCE):
        own, other = np.nonzero(vectors[start : start + _QUERIES_AT_ONCE] @ vectors.T > _QUERY_CORRELATION)
        labels = components(labels[rich[start + own]], labels[rich[other]], count)[labels]
    return np.unique(labels, return_inverse=True)[1]
