"""What is known of a window before any call: its cheap features and its slices. None reads a label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.utils.extmath import svd_flip

from ...core.arrays import Floats
from ...core.errors import check_number, check_whole
from .blocks import Space

TASTES = ("taste_1", "taste_2", "taste_3", "taste_4")
#: What a gate may read. The tastes are left out, since they mean nothing before a run.
FEATURES = ("log_history", "categories", "top_share", "diversity", "coherence")
SLATE_FEATURES = ("candidates", "margin")


@dataclass(frozen=True, kw_only=True)
class Slices:
    """The thresholds. Table 6 of arXiv 2608.10441 gives `sparse`, and a `multi_intent` for each dataset.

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


def cheap_features(space: Space, catalogue: Floats) -> pd.DataFrame:
    """The tastes place a history on the main axes of `catalogue` (items, d), which no event has a part in."""
    windows = space.windows
    counts = {
        column: [np.unique(row[row >= 0], return_counts=True)[1] for row in windows.codes(column, windows.history)]
        for column in ("category", "subcategory")
    }
    columns = {
        "log_history": np.log(windows.lengths),
        "categories": [len(each) for each in counts["category"]],
        "top_share": [each.max() / each.sum() for each in counts["category"]],
        "diversity": [len(each) / each.sum() for each in counts["subcategory"]],
        "coherence": np.linalg.norm(space.pooled, axis=1),
    }
    if windows.ranked:
        matches = np.sort(np.where(windows.slate >= 0, space.match(space.pooled)[..., 0], -np.inf), axis=1)
        columns |= {"candidates": (windows.slate >= 0).sum(axis=1), "margin": matches[:, -1] - matches[:, -2]}
    left, _, axes = np.linalg.svd(catalogue - catalogue.mean(axis=0), full_matrices=False)
    tastes = space.pooled @ svd_flip(left, axes)[1][: len(TASTES)].T
    columns |= dict(zip(windows.known_names, windows.known.T, strict=True))
    columns |= dict(zip(TASTES, tastes.T, strict=False))
    return pd.DataFrame(columns, dtype=np.float64).round(9)


def slice_table(space: Space, features: pd.DataFrame, limits: Slices) -> pd.DataFrame:
    """One column of True and False for each slice."""
    return pd.DataFrame(
        {
            "sparse": space.windows.lengths <= limits.sparse,
            "long": space.windows.lengths >= limits.long,
            "multi_intent": features["categories"] >= limits.multi_intent,
            "determinate": features["top_share"] >= limits.determinate,
            "diverse": features["diversity"] >= limits.diverse,
        }
    )
