"""Points in users' histories with what came next, and the hypotheses that were written about them."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd

from .arrays import Bools, Floats, Ints, Labels

NEWS = "news"
SHOPPING = "shopping"
DOMAINS = (NEWS, SHOPPING)
#: Fills the end of a history or a slate that is shorter than the others.
PADDING = -1
#: Hypotheses for each window.
FACETS = 3


class _ByWindow:
    """Base of the dataclasses whose arrays all have one row for each window."""

    def take(self, rows: Ints | Bools) -> Self:
        """Return a copy with only these windows."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        taken = {name: part[rows] for name, part in parts.items() if isinstance(part, np.ndarray)}
        return replace(self, **taken)  # type: ignore[type-var]


@dataclass(frozen=True, eq=False, kw_only=True)
class Windows(_ByWindow):
    """n windows. Items are row numbers of `items`, and `PADDING` fills the end of a history or a slate.

    A window is followed either by a slate, of which some items were chosen, or by one yes-or-no outcome. Then the
    slate is empty and `chosen` has one column.

    Attributes:
        items: the columns text, category and subcategory.
        ids: (n,) a number for each window, which holds nothing of the dataset's content.
        users: (n,) a number for each window's user.
        history, actions: (n, h) the latest events, oldest first.
        lengths: (n,) events in the whole history, which may be more than h.
        slate, chosen: (n, c).
        popularity: (n, c, 2) earlier choices, by anyone, of the candidate and of its subcategory.
        known: (n, k) further numbers known when the window ends, named by `known_names`.
    """

    domain: str
    items: pd.DataFrame
    ids: Ints
    users: Ints
    history: Ints
    actions: Labels
    lengths: Ints
    slate: Ints
    chosen: Bools
    popularity: Floats
    known: Floats
    known_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def ranked(self) -> bool:
        """Whether windows are followed by slates, and not by a yes-or-no outcome."""
        return self.slate.size > 0

    @property
    def offered(self) -> Bools:
        """(n, c) which places of the slates hold a candidate."""
        return np.asarray(self.slate != PADDING)

    @property
    def outcome(self) -> Bools:
        """(n,) the yes-or-no outcome of windows that are not `ranked`."""
        return self.chosen[:, 0]

    def codes(self, column: str, items: Ints) -> Ints:
        """Return the category or subcategory of `items` (any shape) as numbers, with the padding kept."""
        by_item, _ = pd.factorize(self.items[column], sort=True)
        return np.where(items == PADDING, PADDING, by_item[items])


@dataclass(frozen=True, eq=False, kw_only=True)
class Hypotheses(_ByWindow):
    """What a generator wrote about n windows: one summary under scheme A, and three hypotheses under scheme B.

    Attributes:
        summary: (n,) scheme A's text.
        texts, confidence: (n, 3) scheme B's hypotheses, best first.
        cited: (n, 3, h) the events that each hypothesis gives as its evidence.
        shown: (n, h) the events that the generator saw.
        valid: (n,) whether the window has a usable answer.
    """

    summary: Labels
    texts: Labels
    confidence: Floats
    cited: Bools
    shown: Bools
    valid: Bools

    @classmethod
    def blank(cls, windows: Windows, most: int) -> "Hypotheses":
        """Return hypotheses to be filled in, by a generator that sees the latest `most` events."""
        n, width = windows.history.shape
        present = windows.history != PADDING
        place_from_end = present[:, ::-1].cumsum(axis=1)[:, ::-1]
        return cls(
            summary=np.full(n, "", dtype=object),
            texts=np.full((n, FACETS), "", dtype=object),
            confidence=np.zeros((n, FACETS)),
            cited=np.zeros((n, FACETS, width), dtype=bool),
            shown=present & (place_from_end <= most),
            valid=np.ones(n, dtype=bool),
        )
