"""Hypotheses with no language model: the history's own titles, clustered.

They hold nothing that the history does not. So they are the control for a language model, which must beat them
to show that it adds anything.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from ...core.arrays import Floats, Ints
from ...core.windows import FACETS, Hypotheses, Windows
from .prompts import FALLBACK, STRONG_ABOVE, WEAK_BELOW, strength

_TITLES = 3


def _clusters(vectors: Floats, most: int) -> list[Ints]:
    """Largest first, then latest. Each lists its rows of `vectors` (events, d) from the most central."""
    labels = fcluster(linkage(vectors, "ward"), most, "maxclust") if len(vectors) > 1 else np.ones(1)
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    groups.sort(key=lambda rows: (-len(rows), -rows[-1]))
    return [rows[np.argsort(-(vectors[rows] @ vectors[rows].mean(axis=0)).round(9), kind="stable")] for rows in groups]


def cluster_hypotheses(windows: Windows, vectors: Floats, shown: int) -> Hypotheses:
    """`vectors` is (items, d). A cluster's confidence is its share of the events, within the boundary rules."""
    found, titles = Hypotheses.blank(windows, shown), windows.items["text"].to_numpy()
    for at, (weak, strong) in enumerate(zip(*strength(windows, found), strict=True)):
        places = np.flatnonzero(found.shown[at])
        items, facets = windows.history[at, places], FACETS - int(weak)
        clusters = _clusters(vectors[items], facets)
        ceiling = WEAK_BELOW - 0.05 if weak else 1.0 if strong else STRONG_ABOVE
        for rank in range(facets):
            rows = clusters[min(rank, len(clusters) - 1)]  # too few clusters: the last stands in, with no confidence
            found.texts[at, rank] = "; ".join(list(dict.fromkeys(titles[items[rows]]))[:_TITLES])
            found.confidence[at, rank] = ceiling * len(rows) / len(items) * (rank < len(clusters))
            found.cited[at, rank, places[rows]] = True
        found.texts[at, facets:] = FALLBACK[windows.domain]
        found.summary[at] = "; ".join(dict.fromkeys(titles[items[rows[0]]] for rows in clusters))
    return found
