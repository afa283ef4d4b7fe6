"""Choosing and ordering the documents of a leave-one-out query."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from .questions import SUPPORTING, Question

# BM25's usual constants: how soon repeats of a term stop counting, and how much a passage's length counts against it.
_K1 = 1.5
_B = 0.75


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def bm25(question: Question) -> Floats:
    """Return (passages,) Okapi BM25 scores with Lucene's idf. The corpus is the question's own passages."""
    bags = [Counter(_words(passage.whole)) for passage in question.passages]
    terms = _words(question.text)
    counts = np.array([[bag[term] for term in terms] for bag in bags], dtype=np.float64)
    lengths = np.array([bag.total() for bag in bags])
    if not lengths.any():
        return np.zeros(len(bags))
    passages_with_term = (counts > 0).sum(axis=0)
    idf = np.log1p((len(bags) - passages_with_term + 0.5) / (passages_with_term + 0.5))
    damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
    saturated = counts * (_K1 + 1) / (counts + damping[:, None])
    return np.asarray(saturated @ idf)


def top_passages(question: Question, relevance: Floats, count: int, *, every_support: bool) -> Question:
    """Return the question with its `count` passages of highest `relevance` (passages,), best first.

    Supporting ones push out the least relevant others. A multi-hop question needs `every_support`. Elsewhere any one
    holds the answer, and only the best is forced in.
    """
    ranked = [question.passages[at] for at in np.argsort(-relevance, kind="stable")]
    supporting = [at for at, passage in enumerate(ranked) if passage.kind == SUPPORTING]
    forced = supporting[:count] if every_support else supporting[:1]
    others = [at for at in range(len(ranked)) if at not in forced]
    kept = sorted(forced + others[: count - len(forced)])
    return replace(question, passages=tuple(ranked[at] for at in kept))
