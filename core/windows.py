"""Points in users' histories with what came next, and the hypotheses that were written about them."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd

from .arrays import Bools, Floats, Ints, Labels

NEWS, SHOPPING = DOMAINS = ("news", "shopping")
#: Hypotheses for each window.
FACETS = 3


class _ByWindow:
    def take(self, rows: Ints | Bools) -> Self:
        """Only these windows."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        taken = {name: part[rows] for name, part in parts.items() if isinstance(part, np.ndarray)}
        return replace(self, **taken)  # type: ignore[type-var]


@dataclass(frozen=True, eq=False, kw_only=True)
class Windows(_ByWindow):
    """n windows. Items are row numbers of `items`, and -1 pads the end of a history or a slate.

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
        return self.slate.size > 0

    def codes(self, column: str, items: Ints) -> Ints:
        """The category or subcategory of `items` as a number, with the padding kept."""
        return np.where(items >= 0, pd.factorize(self.items[column], sort=True)[0][items], -1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Hypotheses(_ByWindow):
    """Scheme A's `summary` (n,), and scheme B's `texts` and `confidence` (n, 3) with the events `cited` (n, 3, h).

    `shown` (n, h) marks the events that the generator saw. A window that is not `valid` has no usable answer.
    """

    summary: Labels
    texts: Labels
    confidence: Floats
    cited: Bools
    shown: Bools
    valid: Bools

    @classmethod
    def blank(cls, windows: Windows, most: int) -> "Hypotheses":
        """To be filled in, by a generator that sees the latest `most` events."""
        n, width = windows.history.shape
        present = windows.history >= 0
        return cls(
            summary=np.full(n, "", dtype=object),
            texts=np.full((n, FACETS), "", dtype=object),
            confidence=np.zeros((n, FACETS)),
            cited=np.zeros((n, FACETS, width), dtype=bool),
            shown=present & (present[:, ::-1].cumsum(axis=1)[:, ::-1] <= most),
            valid=np.ones(n, dtype=bool),
        )
