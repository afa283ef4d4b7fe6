"""Which windows are taken from a dataset, and how they are packed into arrays."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.errors import check_choice, check_number, check_whole
from ...core.windows import DOMAINS, SHOPPING, Windows

UNNAMED = "uncategorised"


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """docs/recommenders.md describes each setting. One that is None takes its dataset's default."""

    size: int | None = None
    stride: int = 1
    candidates: int | None = None
    shortest: int | None = None
    longest: int = 50
    horizon_minutes: float = 10.0
    domain: str = SHOPPING
    columns: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, least in (("size", 1), ("stride", 1), ("candidates", 2), ("shortest", 1), ("longest", 1)):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), least, None if name in ("size", "stride") else 1000)
        check_number("horizon_minutes", self.horizon_minutes, 0, strict=True)
        check_choice("domain", self.domain, DOMAINS)


@dataclass(frozen=True)
class Window:
    """One row of `Windows`, with its whole history."""

    id: int
    user: str
    history: Sequence[int]
    actions: Sequence[str]
    chosen: Sequence[bool]
    slate: Sequence[int] = ()
    time: float = 0.0
    known: Sequence[float] = ()


def lottery(seed: int, *names: object) -> int:
    """A random number that depends on the names alone, so that other rows of a file cannot change it."""
    return int.from_bytes(hashlib.blake2b(repr((seed, *names)).encode(), digest_size=8).digest())


def catalogue(rows: Sequence[tuple[str, str, str]]) -> pd.DataFrame:
    """From text, category and subcategory. A missing subcategory falls back to the category."""
    filled = [(" ".join(text.split()), kind or UNNAMED, sub) for text, kind, sub in rows]
    nested = [(text, kind, f"{kind}/{sub}" if sub else kind) for text, kind, sub in filled]
    return pd.DataFrame(nested, columns=["text", "category", "subcategory"], dtype=object)


def _padded(rows: Sequence[Sequence[Any]], fill: Any, dtype: Any) -> Any:
    packed = np.full((len(rows), max(map(len, rows), default=0)), fill, dtype=dtype)
    for at, row in enumerate(rows):
        packed[at, : len(row)] = row
    return packed


def _earlier(keys: Ints, times: Any, wanted: Ints, before: Any) -> Ints:
    """(n, c) how many events with each `wanted` key came strictly before the row's time `before` (n,)."""
    moments = np.unique(times)
    span = len(moments) + 1
    events = np.sort(keys * span + np.searchsorted(moments, times))
    ends = wanted * span + np.searchsorted(moments, before)[:, None]
    return np.asarray(np.searchsorted(events, ends) - np.searchsorted(events, wanted * span))


def pack(
    rows: Sequence[Window],
    items: pd.DataFrame,
    domain: str,
    longest: int,
    choices: tuple[Any, Any] = ((), ()),
    known_names: tuple[str, ...] = (),
) -> Windows:
    """`choices` are the item and the time of everything that anyone chose, from which popularity is counted."""
    slate, ends = _padded([row.slate for row in rows], -1, np.int64), np.array([row.time for row in rows])
    picked, times = np.asarray(choices[0], dtype=np.int64), np.asarray(choices[1], dtype=np.float64)
    kinds = pd.factorize(items["subcategory"])[0]
    counts = [_earlier(picked, times, slate, ends), _earlier(kinds[picked], times, kinds[slate], ends)]
    return Windows(
        domain=domain,
        items=items,
        ids=np.array([row.id for row in rows], dtype=np.int64),
        users=pd.factorize(np.array([row.user for row in rows], dtype=object))[0].astype(np.int64),
        history=_padded([row.history[-longest:] for row in rows], -1, np.int64),
        actions=_padded([row.actions[-longest:] for row in rows], "", object),
        lengths=np.array([len(row.history) for row in rows], dtype=np.int64),
        slate=slate,
        chosen=_padded([row.chosen for row in rows], False, bool),
        popularity=np.stack(counts, axis=-1) * (slate >= 0)[..., None].astype(np.float64),
        known=_padded([row.known for row in rows], 0, np.float64),
        known_names=known_names,
    )
