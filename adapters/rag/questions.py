"""What every RAG dataset is read into."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..datasets.reading import Ineligible

# The kinds of passage.
SUPPORTING = "supporting"
MISLEADING = "misleading"
NOISE = "noise"
#: The single-document design: the first documents of each type, in file order.
TYPED_DESIGN = {"support1": SUPPORTING, "support2": SUPPORTING, "mislead1": MISLEADING, "noise1": NOISE}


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
class Question:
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

    def trimmed(self, words: int) -> "Question":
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
