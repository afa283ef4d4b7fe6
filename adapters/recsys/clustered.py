"""Hypotheses with no language model: the history's own titles, clustered.

They hold nothing that the history does not. So they are the control for a language model, which must beat them
to show that it adds anything.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from ...core.arrays import Floats, Ints
from ...core.windows import FACETS, Hypotheses, Windows
from .prompts import FALLBACK, STRONG_ABOVE, WEAK_BELOW, strength

#: Titles in one hypothesis.
_TITLES = 3
#: Distances that agree to this many decimals are equal.
_DECIMALS = 9
#: The most confidence that a weak window gets, a step under what the boundary rule allows.
_WEAK_CEILING = WEAK_BELOW - 0.05


def _clusters(vectors: Floats, most: int) -> list[Ints]:
    """Return at most `most` clusters of `vectors` (events, d), the largest first and then the latest.

    Each lists its rows from the most central.
    """
    labels = _ward_labels(vectors, most)
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    clusters.sort(key=lambda rows: (len(rows), rows[-1]), reverse=True)
    return [rows[_most_central_first(vectors[rows])] for rows in clusters]


def _ward_labels(vectors: Floats, most: int) -> Ints:
    """Return each row's cluster (events,), from cutting Ward's tree at the least height that leaves at most `most`.

    Titles are often equally far apart. Distances are rounded, so that the last bits of the vectors, which differ
    between machines and even between runs, cannot break those ties.
    """
    if len(vectors) <= most:
        return np.arange(len(vectors))
    tree = linkage(pdist(vectors).round(_DECIMALS), "ward")
    heights = tree[:, 2]
    return np.asarray(fcluster(tree, heights[-most], "distance"))  # "maxclust" differs between SciPy's releases


def _most_central_first(vectors: Floats) -> Ints:
    closeness = (vectors @ vectors.mean(axis=0)).round(_DECIMALS)  # rounded, so that equal titles tie
    return np.argsort(-closeness, kind="stable")


def _ceiling(*, weak: bool, strong: bool) -> float:
    """Return the highest confidence that the boundary rules leave a window."""
    if weak:
        return _WEAK_CEILING
    return 1.0 if strong else STRONG_ABOVE


def cluster_hypotheses(windows: Windows, vectors: Floats, shown: int) -> Hypotheses:
    """Return hypotheses made from each window's latest `shown` events, whose items have `vectors` (items, d).

    A cluster's confidence is its share of the events, within the boundary rules.
    """
    hypotheses = Hypotheses.blank(windows, shown)
    titles = windows.items["text"].to_numpy()
    weak, strong = strength(windows, hypotheses)
    for window in range(len(windows)):
        places = np.flatnonzero(hypotheses.shown[window])
        items = windows.history[window, places]
        facets = FACETS - 1 if weak[window] else FACETS  # a weak window's last hypothesis is the fixed label
        clusters = _clusters(vectors[items], facets)
        ceiling = _ceiling(weak=weak[window], strong=strong[window])
        for rank in range(facets):
            if rank < len(clusters):
                rows = clusters[rank]
                hypotheses.confidence[window, rank] = ceiling * len(rows) / len(items)
            else:  # too few clusters: the last stands in, with no confidence
                rows = clusters[-1]
            distinct_titles = list(dict.fromkeys(titles[items[rows]]))
            hypotheses.texts[window, rank] = "; ".join(distinct_titles[:_TITLES])
            hypotheses.cited[window, rank, places[rows]] = True
        hypotheses.texts[window, facets:] = FALLBACK[windows.domain]
        central_titles = [titles[items[rows[0]]] for rows in clusters]
        hypotheses.summary[window] = "; ".join(dict.fromkeys(central_titles))
    return hypotheses
