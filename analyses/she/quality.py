"""Are the hypotheses good on their own terms: faithful, distinct and calibrated?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from ...core.arrays import Bools, Floats, Ints
from ...core.records import Estimate, Record
from ...core.windows import FACETS
from ..inference.intervals import mean_interval
from .blocks import Embedded, Space
from .heads import held_out
from .metrics import places

BINS = 6


@dataclass(frozen=True, repr=False)
class Calibration(Record):
    """Each of the `bins` is its count, its mean confidence and its rate of the outcome."""

    ece: float
    brier: float
    bins: tuple[tuple[int, float, float], ...]


@dataclass(frozen=True, repr=False)
class Quality(Record):
    """A measure is None where fewer than two users' windows have it.

    Attributes:
        faithfulness: cosine with the cited events less cosine with the others, in `faithfulness_windows` windows.
        distinctiveness: 1 - cosine between a window's hypotheses.
        unknown_words: the share of hypotheses with no word that the encoder knows. They are in neither measure.
        constant_brier: of always saying the training folds' rate. Calibrated confidences that do not beat it tell
            nothing, however low their ECE.
    """

    faithfulness: Estimate | None
    faithfulness_windows: int
    distinctiveness: Estimate | None
    unknown_words: float
    raw: Calibration
    isotonic: Calibration
    constant_brier: float


def calibration(confidence: Floats, outcome: Bools) -> Calibration:
    """Bins of equal frequency, as far as ties allow: equal confidences always share a bin."""
    edges = np.quantile(confidence, np.arange(1, BINS) / BINS, method="inverted_cdf")
    labels = np.searchsorted(edges, confidence)
    bins = [(int(own.sum()), float(confidence[own].mean()), float(outcome[own].mean())) for own in held_out(labels)]
    ece = sum(size * abs(said - seen) for size, said, seen in bins) / len(outcome)
    return Calibration(ece, float(np.mean((confidence - outcome) ** 2)), tuple(bins))


def _mean(values: Floats, where: Bools, axis: int) -> Floats:
    """NaN where there is nothing to average."""
    counts = where.sum(axis=axis)
    return np.where(counts, np.where(where, values, 0).sum(axis=axis) / np.maximum(counts, 1), np.nan)


def quality_table(space: Space, embedded: Embedded, hit_share: float) -> pd.DataFrame:
    """One row per window. The first hypothesis comes true if a purchase follows, or if it ranks a choice high.

    High is within the top `hit_share` of the slate, so that a short slate is no easier than a long one.
    """
    windows, found, facets = space.windows, embedded.hypotheses, embedded.facets
    known = np.linalg.norm(facets, axis=-1) > 0
    cosines = space.cosines(windows.history, facets).transpose(0, 2, 1)
    gaps = _mean(cosines, found.cited, 2) - _mean(cosines, found.shown[:, None] & ~found.cited, 2)
    one, other = np.triu_indices(FACETS, 1)
    outcome = windows.chosen[:, 0]
    if windows.ranked:
        first, last = places(space.match(facets[:, 0])[..., 0], windows.slate >= 0)
        outcome = (
            (first + last - 1 <= 2 * hit_share * (windows.slate >= 0).sum(axis=1, keepdims=True)) & windows.chosen
        ).any(axis=1)
    apart = 1 - (facets[:, one] * facets[:, other]).sum(axis=-1)
    return pd.DataFrame(
        {
            "faithfulness": _mean(gaps, known & ~np.isnan(gaps), 1),
            "distinctiveness": _mean(apart, known[:, one] & known[:, other], 1),
            "unknown_words": 1 - known.mean(axis=1),
            "confidence": found.confidence[:, 0],
            "outcome": outcome.astype(np.int64),
        }
    )


def judge_quality(table: pd.DataFrame, users: Ints, folds: Ints, alpha: float) -> Quality:
    def measure(name: str) -> Estimate | None:
        has = table[name].notna().to_numpy()
        return mean_interval(table[name].to_numpy()[has], users[has], alpha) if len(set(users[has])) > 1 else None

    said, outcome = table["confidence"].to_numpy(), table["outcome"].to_numpy()
    mapped, constant = np.zeros((2, len(table)))
    for held in held_out(folds):
        mapped[held] = IsotonicRegression(out_of_bounds="clip").fit(said[~held], outcome[~held]).predict(said[held])
        constant[held] = outcome[~held].mean()
    return Quality(
        measure("faithfulness"),
        int(table["faithfulness"].count()),
        measure("distinctiveness"),
        float(table["unknown_words"].mean()),
        calibration(said, outcome),
        calibration(mapped, outcome),
        float(np.mean((constant - outcome) ** 2)),
    )
