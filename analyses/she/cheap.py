"""What is known of a window before any call: its cheap features and its slices. None reads a label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.utils.extmath import svd_flip

from ...core.arrays import Floats, Ints
from ...core.errors import check_number, check_whole
from ...core.windows import PADDING, Windows
from .blocks import EmbeddedWindows

TASTES = ("taste_1", "taste_2", "taste_3", "taste_4")
#: What a gate may read. The tastes are left out, since they mean nothing before a run.
FEATURES = ("log_history", "categories", "top_share", "diversity", "coherence")
SLATE_FEATURES = ("candidates", "margin")


@dataclass(frozen=True, kw_only=True)
class Slices:
    """Where slices begin. Table 6 of arXiv 2608.10441 gives `sparse`, and a `multi_intent` for each dataset.

    Attributes:
        sparse, long: a history of at most, and of at least, this many events.
        multi_intent: at least this many categories.
        determinate: one category holds at least this share of the events.
        diverse: at least this many subcategories per event.
    """

    sparse: int = 5
    long: int = 20
    multi_intent: int = 3
    determinate: float = 0.5
    diverse: float = 0.5

    def __post_init__(self) -> None:
        for name in ("sparse", "long", "multi_intent"):
            check_whole(name, getattr(self, name), 0)
        for name in ("determinate", "diverse"):
            check_number(name, getattr(self, name), 0, 1)


def _events_per(column: str, windows: Windows) -> list[Ints]:
    """Return, for each window, how many of its events are in each of its categories or subcategories."""
    codes = windows.codes(column, windows.history)
    return [np.unique(row[row != PADDING], return_counts=True)[1] for row in codes]


def _margin(space: EmbeddedWindows) -> Floats:
    """Return (n,) by how much the candidate that best matches the history beats the second best."""
    matches = space.match(space.pooled)[..., 0]
    ordered = np.sort(np.where(space.windows.offered, matches, -np.inf), axis=1)
    return np.asarray(ordered[:, -1] - ordered[:, -2])


def _tastes(space: EmbeddedWindows, catalogue: Floats) -> Floats:
    """Return (n, at most 4) where each history lies on the main axes of the catalogue."""
    left, _, axes = np.linalg.svd(catalogue - catalogue.mean(axis=0), full_matrices=False)
    _, axes = svd_flip(left, axes)  # an axis's sign is arbitrary, and this fixes it
    return np.asarray(space.pooled @ axes[: len(TASTES)].T)


def cheap_features(space: EmbeddedWindows, catalogue: Floats) -> pd.DataFrame:
    """Return a row of features for each window.

    The tastes place a history on the main axes of `catalogue` (items, d), which no event has a part in.
    """
    windows = space.windows
    per_category = _events_per("category", windows)
    per_subcategory = _events_per("subcategory", windows)
    columns = {
        "log_history": np.log(windows.lengths),
        "categories": [len(counts) for counts in per_category],
        "top_share": [counts.max() / counts.sum() for counts in per_category],
        "diversity": [len(counts) / counts.sum() for counts in per_subcategory],
        "coherence": np.linalg.norm(space.pooled, axis=1),
    }
    if windows.ranked:
        columns["candidates"] = windows.offered.sum(axis=1)
        columns["margin"] = _margin(space)
    columns |= dict(zip(windows.known_names, windows.known.T, strict=True))
    columns |= dict(zip(TASTES, _tastes(space, catalogue).T, strict=False))
    return pd.DataFrame(columns, dtype=np.float64).round(9)


def slice_table(space: EmbeddedWindows, features: pd.DataFrame, limits: Slices) -> pd.DataFrame:
    """Return a row for each window, with a column of True and False for each slice."""
    return pd.DataFrame(
        {
            "sparse": space.windows.lengths <= limits.sparse,
            "long": space.windows.lengths >= limits.long,
            "multi_intent": features["categories"] >= limits.multi_intent,
            "determinate": features["top_share"] >= limits.determinate,
            "diverse": features["diversity"] >= limits.diverse,
        }
    )
