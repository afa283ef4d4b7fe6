"""Ranking metrics in which ties share their places, so that the order of candidates does not matter."""

import numpy as np
from scipy.stats import rankdata

from ...core.arrays import Bools, Floats

TOP = 10


def places(scores: Floats, present: Bools) -> tuple[Floats, Floats]:
    """(n, c) the first and last place that each candidate's tie takes, from 1. Padding comes last."""
    # Equal inputs can give scores that differ in the last bit, depending on where they lie in memory.
    keys = np.where(present, -scores.round(10), np.inf)
    return rankdata(keys, "min", axis=1), rankdata(keys, "max", axis=1)


def ndcg(scores: Floats, chosen: Bools, present: Bools) -> Floats:
    """(n,) NDCG@10 of slates (n, c), averaged over every way of breaking ties."""
    positions = np.arange(1, scores.shape[1] + 1)
    earned = np.concatenate([[0], np.cumsum((positions <= TOP) / np.log2(positions + 1))])
    first, last = (part.astype(np.int64) for part in places(scores, present))
    gains = (earned[last] - earned[first - 1]) / (last - first + 1)
    return np.asarray((gains * chosen).sum(axis=1) / earned[chosen.sum(axis=1)])


def auc_terms(scores: Floats, outcome: Bools) -> Floats:
    """(n,) terms whose mean is the AUC, and whose spread gives its standard error (DeLong et al., 1988)."""
    beaten, share = rankdata(scores.round(10)), outcome.mean()
    for side in (outcome, ~outcome):
        beaten[side] -= rankdata(scores[side].round(10))
    placement = np.where(outcome, beaten / (~outcome).sum(), 1 - beaten / outcome.sum())
    auc = placement[outcome].mean()
    return np.asarray(auc + (placement - auc) / np.where(outcome, share, 1 - share))
