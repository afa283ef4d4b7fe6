"""Fitting the encoder of free text: TF-IDF on its leading singular vectors, and measures of each text's shape."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from ...core.arrays import Bools, Floats
from ...core.errors import InputError
from ...core.values import to_labels
from ...serving import prompts
from ...serving.columns import PromptColumn
from ...serving.text import hashed, weighted
from .axes import leading_axes, scaled_axes, spreads

TEXT_DIMENSIONS = 64
TEXT_VOCABULARY = 5000
#: Above this many rows, a projection of text fits new rows about as well as its own.
SMALL_CORPUS = 5000


def numbered_terms(texts: Iterable[str], split: Callable[[str], list[str]]) -> tuple[Any, Any, list[str]]:
    """Return the number (terms,) of each term of each text, where each text starts (texts + 1,), and the vocabulary."""
    number_of: dict[str, int] = defaultdict(count().__next__)
    numbers = array("q")
    starts = [0]
    for text in texts:
        numbers.fromlist(list(map(number_of.__getitem__, split(text))))
        starts.append(len(numbers))
    return np.asarray(numbers), np.array(starts), list(number_of)


class _Corpus(NamedTuple):
    """Distinct texts: the sparse `counts` (texts, terms) of the `vocabulary`, and their `shapes` (texts, 4)."""

    counts: Any
    vocabulary: list[str]
    shapes: Floats


def _read(texts: tuple[str, ...]) -> _Corpus:
    numbers, starts, vocabulary = numbered_terms(texts, prompts.terms)
    counts = scipy.sparse.csr_array((np.ones(len(numbers)), numbers, starts), shape=(len(texts), len(vocabulary)))
    counts.sum_duplicates()
    return _Corpus(counts, vocabulary, np.array([prompts.shape(text) for text in texts]))


#: A small corpus is fitted again for each fold, and in a plan for each simulated table.
_read_once = lru_cache(maxsize=2)(_read)


def encoded_text(
    values: "pd.Series[Any]", dimensions: int = TEXT_DIMENSIONS, fitted_on: Bools | None = None
) -> tuple[PromptColumn, Floats]:
    """Return the encoder of all the texts, or of those that it is `fitted_on` (n,), and all the texts encoded (n, d).

    The projections share one scale, so that a policy gives most weight to the ways in which texts differ most.
    """
    text_of_row, texts = pd.factorize(to_labels(values), sort=True)
    corpus = (_read_once if len(texts) <= SMALL_CORPUS else _read)(tuple(texts))
    fitted = text_of_row if fitted_on is None else text_of_row[fitted_on]
    copies = np.bincount(fitted, minlength=len(texts)).astype(np.float64)

    rows_with_term = copies @ corpus.counts.sign()
    common = np.flatnonzero(rows_with_term >= 2)
    if len(common) == 0:
        raise InputError(
            f"No word of the text column {values.name!r} appears in two rows, so nothing can be learned "
            "from it. Name the column that holds the prompts."
        )
    common = common[np.argsort(-(copies @ corpus.counts)[common], kind="stable")[:TEXT_VOCABULARY]]
    hashes = np.array([hashed(corpus.vocabulary[term]) for term in common.tolist()])
    by_hash = np.argsort(hashes)  # any other order would give away something of the terms
    idf = 1 + np.log((1 + len(fitted)) / (1 + rows_with_term[common[by_hash]]))
    weights = _tfidf(corpus.counts[:, common[by_hash]], idf)

    axes = leading_axes(scipy.sparse.diags_array(np.sqrt(copies)) @ weights, dimensions).T
    components = scaled_axes(axes, (weights @ axes)[fitted])
    projected = weights @ components
    shapes = corpus.shapes[fitted]
    column = PromptColumn(
        name=str(values.name),
        terms=tuple(hashes[by_hash].tolist()),
        idf=idf,
        components=components,
        centre=projected[fitted].mean(axis=0),
        shape_low=shapes.min(axis=0),
        shape_high=shapes.max(axis=0),
        shape_centre=shapes.mean(axis=0),
        shape_scale=spreads(shapes),
    )
    matrix = np.hstack([projected - column.centre, column.standard_shapes(corpus.shapes)])
    matrix[np.diff(weights.indptr) == 0] = 0
    return column, matrix[text_of_row]


def _tfidf(counts: Any, idf: Floats) -> Any:
    """Return the sparse TF-IDF (texts, terms), with each text's terms in the order in which a router adds them up."""
    entries = counts.sorted_indices().tocoo()
    _, term, weight = weighted(entries.row, entries.col, entries.data, idf)  # the last text comes first
    starts = np.append(0, np.diff(counts.indptr)[::-1].cumsum())
    return scipy.sparse.csr_array((weight, term, starts), shape=counts.shape)[::-1]
