"""Choosing and ordering the documents of a leave-one-out query."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from .questions import SUPPORTING, Question

_K1, _B = 1.5, 0.75


def bm25(question: Question) -> Floats:
    """(passages,) Okapi BM25 with Lucene's idf. The corpus is the question's own passages."""
    bags = [Counter(re.findall(r"\w+", each.whole.casefold())) for each in question.passages]
    terms = re.findall(r"\w+", question.text.casefold())
    counts = np.array([[bag[term] for term in terms] for bag in bags], dtype=np.float64)
    lengths, holding = np.array([bag.total() for bag in bags]), (counts > 0).sum(axis=0)
    damping = _K1 * (1 - _B + _B * lengths / (lengths.mean() or 1))
    idf = np.log1p((len(bags) - holding + 0.5) / (holding + 0.5))
    return np.asarray((counts * (_K1 + 1) / (counts + damping[:, None])) @ idf)


def top_passages(question: Question, relevance: Floats, count: int, *, every_support: bool) -> Question:
    """The `count` most relevant passages, best first. Supporting ones push out the least relevant others.

    A multi-hop question needs `every_support`. Elsewhere any one holds the answer, and only the best is forced in.
    """
    ranked = [question.passages[at] for at in np.argsort(-relevance, kind="stable")]
    needed = [at for at, each in enumerate(ranked) if each.kind == SUPPORTING][: count if every_support else 1]
    others = [at for at in range(len(ranked)) if at not in needed][: count - len(needed)]
    return replace(question, passages=tuple(ranked[at] for at in sorted(needed + others)))
