"""TF-IDF of a few texts, and its projection, in NumPy.

The results equal scikit-learn's and SciPy's to the last bit on x86-64, because sums run in their order: over a text's
terms one by one, from the last in the vocabulary to the first. That matters, since a saved cutoff is the exact score
of an audited row. It also means that a text gets the same numbers alone as in any batch.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints

#: The tokens of format version 1: words and numbers; then single symbols, and single Chinese or Japanese characters.
#: Saved routers depend on this pattern. Newer ones use `prompts.terms`.
TOKEN = re.compile(r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")
_HASHES_KEPT = 2**15


class TermWeights(NamedTuple):
    """A sparse matrix of texts by terms. Each field is (entries,), and one text's entries stand together."""

    text: Ints
    term: Ints
    weight: Floats


def tokens(text: str) -> list[str]:
    """Return the text's tokens in lower case."""
    return TOKEN.findall(text.lower())


@lru_cache(maxsize=_HASHES_KEPT)
def hashed(term: str) -> str:
    """Return the 64-bit hash under which a router's file knows a term."""
    return hashlib.blake2b(term.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def tfidf(texts: Iterable[list[str]], vocabulary: Mapping[str, int], idf: Floats) -> TermWeights:
    """Return (1 + log count) x idf of each known token of each text, scaled so that a text has length one."""
    terms: list[int] = []
    lengths = []
    for found in texts:
        terms.extend(map(vocabulary.get, found, repeat(-1)))
        lengths.append(len(found))
    token_term = np.array(terms, dtype=np.int64)
    token_text = np.arange(len(lengths)).repeat(lengths)

    cells = (token_text * len(idf) + token_term)[token_term >= 0]
    distinct_cells, counts = np.unique(cells, return_counts=True)
    entry_text, entry_term = np.divmod(distinct_cells, len(idf))
    return weighted(entry_text, entry_term, counts, idf)


def weighted(text: Ints, term: Ints, counts: Ints, idf: Floats) -> TermWeights:
    """Return the TF-IDF of the `counts` (entries,), with the last entry first.

    The entries must be sorted by text and then by term.
    """
    text, term = text[::-1], term[::-1]
    weight = (1 + np.log(counts))[::-1] * idf[term]
    norms = np.sqrt(np.bincount(text, weight * weight))
    return TermWeights(text=text, term=term, weight=weight / norms[text])


def project(weights: TermWeights, components: Floats, centre: Floats, texts: int) -> Floats:
    """Return weights @ components (terms, d) - centre (d,), as (texts, d). A text with no entry gets zeros."""
    projected = np.zeros((texts, len(centre)))
    sizes = np.bincount(weights.text, minlength=texts)
    starts = len(weights.text) - sizes.cumsum()  # the last text's entries come first
    for size in set(sizes.tolist()) - {0}:
        # Texts with equally many terms make one dense block, (texts, size, d).
        (members,) = (sizes == size).nonzero()
        entries = starts[members, None] + np.arange(size)
        block = components.take(weights.term[entries], axis=0)
        block *= weights.weight[entries, None]
        projected[members] = block.sum(axis=1) - centre
    return projected
