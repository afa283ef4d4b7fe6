"""Ranking metrics in which ties share their places, so that the order of candidates does not matter."""

import numpy as np
from scipy.special import comb
from scipy.stats import rankdata

from ...core.arrays import Bools, Floats, Ints

TOP = 10
#: Scores are rounded to this many decimals. Equal inputs can give scores that differ in the last bit, depending on
#: where they lie in memory.
_DECIMALS = 10


def places(scores: Floats, offered: Bools) -> tuple[Ints, Ints]:
    """Return (n, c) the first and the last place that each candidate's tie takes, from 1. Padding comes last."""
    keys = np.where(offered, -scores.round(_DECIMALS), np.inf)
    first = rankdata(keys, "min", axis=1).astype(np.int64)
    last = rankdata(keys, "max", axis=1).astype(np.int64)
    return first, last


def ndcg(scores: Floats, chosen: Bools, offered: Bools) -> Floats:
    """Return (n,) the NDCG@10 of slates (n, c), averaged over every way of breaking ties."""
    positions = np.arange(1, scores.shape[1] + 1)
    discounts = np.where(positions <= TOP, 1 / np.log2(positions + 1), 0)
    total_up_to = np.concatenate([[0], np.cumsum(discounts)])
    first, last = places(scores, offered)
    mean_discount = (total_up_to[last] - total_up_to[first - 1]) / (last - first + 1)
    ideal = total_up_to[chosen.sum(axis=1)]
    return np.asarray(np.where(chosen, mean_discount, 0).sum(axis=1) / ideal)


def auc_terms(scores: Floats, outcome: Bools) -> Floats:
    """Return (n,) terms whose mean is the AUC, and whose spread gives its standard error (DeLong et al., 1988)."""
    scores = scores.round(_DECIMALS)
    # A rank among all, less the rank within its own class, counts the other class's lower scores.
    others_below = rankdata(scores)
    others_below[outcome] -= rankdata(scores[outcome])
    others_below[~outcome] -= rankdata(scores[~outcome])
    # The share of the other class against which each window is in the right order.
    placement = np.where(outcome, others_below / (~outcome).sum(), 1 - others_below / outcome.sum())
    auc = placement[outcome].mean()
    class_share = np.where(outcome, outcome.mean(), 1 - outcome.mean())
    return np.asarray(auc + (placement - auc) / class_share)


def recall(scores: Floats, chosen: Bools, offered: Bools) -> Floats:
    """Return (n,) the Recall@10 of slates (n, c), averaged over every way of breaking ties."""
    first, last = places(scores, offered)
    chance_in_top = np.clip((TOP - first + 1) / (last - first + 1), 0, 1)
    return np.asarray(np.where(chosen, chance_in_top, 0).sum(axis=1) / chosen.sum(axis=1))


def reciprocal_rank(scores: Floats, chosen: Bools, offered: Bools) -> Floats:
    """Return (n,) one over the place of each slate's best chosen candidate, averaged over the ways to break ties."""
    first, _ = places(scores, offered)
    start = np.where(chosen, first, scores.shape[1]).min(axis=1, keepdims=True)
    in_tie = first == start
    tied = in_tie.sum(axis=1, keepdims=True)
    hits = (in_tie & chosen).sum(axis=1, keepdims=True)
    misses_before = np.arange(scores.shape[1])
    chance = comb(tied - 1 - misses_before, hits - 1) / comb(tied, hits)
    return np.asarray((chance / (start + misses_before)).sum(axis=1))
