"""What every RAG dataset is read into, and the ranking of a question's passages."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ..datasets.reading import Ineligible

# The kinds of passage.
SUPPORTING = "supporting"
MISLEADING = "misleading"
NOISE = "noise"
#: The single-document design: the first documents of each type, in file order.
TYPED_DESIGN = {"support1": SUPPORTING, "support2": SUPPORTING, "mislead1": MISLEADING, "noise1": NOISE}
# BM25's usual constants: how soon repeats of a term stop counting, and how much a passage's length counts against it.
_K1 = 1.5
_B = 0.75


@dataclass(frozen=True)
class Passage:
    """A document that a reader may be shown. `answer` is what it claims, where the dataset says."""

    text: str
    kind: str
    title: str = ""
    answer: str = ""

    @property
    def whole(self) -> str:
        """The title and the text, as a reader sees them."""
        return ": ".join(part for part in (self.title, self.text) if part)


@dataclass(frozen=True)
class RagQuestion:
    """A question with its right answers, `gold`, and its passages.

    `options` are a forced choice's A and B, if the dataset allows one. A `claim` is to be judged true or false.
    """

    id: str
    text: str
    gold: tuple[str, ...]
    passages: tuple[Passage, ...]
    stratum: str = ""
    options: tuple[str, ...] = ()
    claim: bool = False

    @property
    def right_option(self) -> str:
        """The right one of the `options`, which is the first supporting passage's answer."""
        return self.passages[0].answer

    def trimmed(self, words: int) -> "RagQuestion":
        """Return the question with every passage cut to its first `words`, the title included."""
        cut = (replace(each, title="", text=" ".join(each.whole.split()[:words])) for each in self.passages)
        return replace(self, passages=tuple(cut))


def typed_places(kinds: Sequence[str], *, any_four: bool = False) -> list[int]:
    """Return where the design's four documents stand among a query's, or raise `Ineligible` if it lacks one.

    With `any_four`, the first four stand in for them, whatever their kinds.
    """
    if any_four:
        if len(kinds) < len(TYPED_DESIGN):
            raise Ineligible("fewer than four documents")
        return list(range(len(TYPED_DESIGN)))
    places = []
    for kind, count in Counter(TYPED_DESIGN.values()).items():
        found = [at for at, each in enumerate(kinds) if each == kind][:count]
        if len(found) < count:
            raise Ineligible(f"fewer than two {kind} documents" if count > 1 else f"no {kind} document")
        places += found
    return places


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def bm25(question: RagQuestion) -> Floats:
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


def top_passages(question: RagQuestion, relevance: Floats, count: int, *, supports: int) -> RagQuestion:
    """Return the question with its `count` passages of highest `relevance` (passages,), best first.

    The best `supports` of the supporting ones push out the least relevant others.
    """
    ranked = [question.passages[at] for at in np.argsort(-relevance, kind="stable")]
    supporting = [at for at, passage in enumerate(ranked) if passage.kind == SUPPORTING]
    forced = supporting[: min(supports, count)]
    others = [at for at in range(len(ranked)) if at not in forced]
    kept = sorted(forced + others[: count - len(forced)])
    return replace(question, passages=tuple(ranked[at] for at in kept))
