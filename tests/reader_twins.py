"""Slow, obvious versions of the reader estimators. They share no code with the package."""

from itertools import combinations

import numpy as np
from scipy import stats


def spearman(a, b, least=2):
    a, b = np.round(a, 9), np.round(b, 9)
    both = ~np.isnan(a) & ~np.isnan(b)
    if both.sum() < least or len(set(a[both])) < 2 or len(set(b[both])) < 2:
        return np.nan
    return stats.spearmanr(a[both], b[both]).statistic


def query_distance(a, b, geometry):
    """The distance and its weight when pooling, or None if it is undefined."""
    cells = [(x, y) for x, y in zip(a, b, strict=True) if not np.isnan(x) and not np.isnan(y)]
    if geometry == "ordinal":
        return None if np.isnan(rho := spearman(a, b)) else (1 - rho, 1)
    if geometry == "signed":
        cells = [(x, y) for x, y in cells if x != 0 and y != 0]
    if not cells:
        return None
    return np.mean([np.sign(x) != np.sign(y) for x, y in cells]), len(cells) if geometry == "signed" else 1


def query_distances(utility, geometry):
    """[pair][query]"""
    return [[query_distance(x, y, geometry) for x, y in zip(a, b, strict=True)] for a, b in combinations(utility, 2)]


def aggregated(per_query, members, aggregate):
    result = []
    for pair in per_query:
        known = [each for each, member in zip(pair, members, strict=True) if member and each is not None]
        values, weights = zip(*known, strict=True) if known else ([np.nan], [1])
        result.append(np.median(values) if aggregate == "median" else np.average(values, weights=weights))
    return np.array(result)


def split_correlations(per_query, halves, aggregate):
    return np.array(
        [spearman(aggregated(per_query, h, aggregate), aggregated(per_query, ~h, aggregate), 3) for h in halves.T]
    )


def nearest_kept(first, second, readers):
    """Per reader, the chance that both halves name the same nearest reader when ties are broken at random."""
    chances = []
    for reader in range(readers):
        nearest = []
        for half in (first, second):
            own = {
                sum(pair) - reader: round(value, 9)
                for pair, value in zip(combinations(range(readers), 2), half, strict=True)
                if reader in pair and not np.isnan(value)
            }
            nearest.append({other for other, value in own.items() if value == min(own.values())})
        if all(nearest):
            chances.append(len(nearest[0] & nearest[1]) / (len(nearest[0]) * len(nearest[1])))
    return chances


def rbo(a, b, p=0.9):
    """Webber, Moffat and Zobel (2010), equation 32, term by term."""
    short, long = sorted((a, b), key=len)
    s, n = len(short), len(long)
    overlap = [len(set(short[:depth]) & set(long[:depth])) for depth in range(n + 1)]
    seen = sum(overlap[d] / d * p**d for d in range(1, n + 1))
    unseen = sum(overlap[s] * (d - s) / (s * d) * p**d for d in range(s + 1, n + 1))
    return (1 - p) / p * (seen + unseen) + ((overlap[n] - overlap[s]) / n + overlap[s] / s) * p**n
