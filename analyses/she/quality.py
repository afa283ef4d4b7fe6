"""Are the hypotheses good on their own terms: faithful, distinct and calibrated?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from ...core.arrays import Bools, Floats, Ints
from ...core.records import Estimate, Record
from ...core.windows import FACETS
from ..inference.intervals import mean_interval
from .blocks import Embedded, EmbeddedWindows
from .heads import held_out
from .metrics import places

BINS = 6
BY_CATEGORY = "category_faithfulness"


@dataclass(frozen=True, repr=False)
class Calibration(Record):
    """Each of the `bins` is its count, its mean confidence and its rate of the outcome."""

    ece: float
    brier: float
    bins: tuple[tuple[int, float, float], ...]


@dataclass(frozen=True, repr=False)
class HypothesisQuality(Record):
    """A measure is None where fewer than two users' windows have it.

    Attributes:
        faithfulness: cosine with the cited events less cosine with the others, in `faithfulness_windows` windows.
        distinctiveness: 1 - cosine between a window's hypotheses.
        unknown_words: the share of hypotheses with no word that the encoder knows. They are in neither measure.
        constant_brier: of always saying the training folds' rate. Calibrated confidences that do not beat it tell
            nothing, however low their ECE.
        category_faithfulness: the paper's measure, with each event as the name of its category and not its title.
    """

    faithfulness: Estimate | None
    faithfulness_windows: int
    distinctiveness: Estimate | None
    unknown_words: float
    raw: Calibration
    isotonic: Calibration
    constant_brier: float
    category_faithfulness: Estimate | None = None


def calibration(confidence: Floats, outcome: Bools) -> Calibration:
    """Compare `confidence` (n,) with the `outcome` (n,), in bins of equal frequency as far as ties allow.

    Equal confidences always share a bin.
    """
    edges = np.quantile(confidence, np.arange(1, BINS) / BINS, method="inverted_cdf")
    labels = np.searchsorted(edges, confidence)
    bins = []
    for label in np.unique(labels):
        inside = labels == label
        bins.append((int(inside.sum()), float(confidence[inside].mean()), float(outcome[inside].mean())))
    ece = sum(size * abs(said - seen) for size, said, seen in bins) / len(outcome)
    return Calibration(ece=ece, brier=_brier(confidence, outcome), bins=tuple(bins))


def _brier(confidence: Floats, outcome: Bools) -> float:
    return float(np.mean((confidence - outcome) ** 2))


def _mean_where(values: Floats, where: Bools) -> Floats:
    """Return the mean over the last axis of the marked values, or NaN where none is marked."""
    counts = where.sum(axis=-1)
    totals = np.where(where, values, 0).sum(axis=-1)
    return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)


def _faithfulness(space: EmbeddedWindows, embedded: Embedded, readable: Bools, counted: Bools) -> Floats:
    """Return (n,) how much closer the `readable` (n, 3) hypotheses are to their cited events than to the others.

    Only the events that are `counted` (n, h) take part.
    """
    cited = embedded.hypotheses.cited & counted[:, None]
    uncited = (embedded.hypotheses.shown & counted)[:, None] & ~cited
    cosines = space.cosines(space.windows.history, embedded.facets).transpose(0, 2, 1)  # (n, 3, h)
    gaps = _mean_where(cosines, cited) - _mean_where(cosines, uncited)
    return _mean_where(gaps, readable & ~np.isnan(gaps))


def _distinctiveness(facets: Floats, readable: Bools) -> Floats:
    """Return (n,) the mean of 1 - cosine over the pairs of a window's `readable` (n, 3) `facets` (n, 3, d)."""
    one, other = np.triu_indices(FACETS, 1)
    distances = 1 - (facets[:, one] * facets[:, other]).sum(axis=-1)
    return _mean_where(distances, readable[:, one] & readable[:, other])


def _came_true(space: EmbeddedWindows, first_facet: Floats, hit_share: float) -> Bools:
    """Return (n,) whether a purchase followed, or `first_facet` (n, d) ranks a chosen item high in the slate."""
    windows = space.windows
    if not windows.ranked:
        return windows.outcome
    first, last = places(space.match(first_facet)[..., 0], windows.offered)
    candidates_ahead = (first - 1 + last) / 2  # counted up to the middle of the candidate's own tie
    high = candidates_ahead <= hit_share * windows.offered.sum(axis=1, keepdims=True)
    return np.asarray((high & windows.chosen).any(axis=1))


def quality_table(
    space: EmbeddedWindows, embedded: Embedded, hit_share: float, categories: EmbeddedWindows | None = None
) -> pd.DataFrame:
    """Return a row for each window. The first hypothesis comes true if a purchase follows, or it ranks a choice high.

    High is within the top `hit_share` of the slate, so that a short slate is no easier than a long one.
    """
    readable = np.linalg.norm(embedded.facets, axis=-1) > 0  # the encoder knows at least one of its words
    table = pd.DataFrame(
        {
            "faithfulness": _faithfulness(space, embedded, readable, embedded.hypotheses.shown),
            "distinctiveness": _distinctiveness(embedded.facets, readable),
            "unknown_words": 1 - readable.mean(axis=1),
            "confidence": embedded.hypotheses.confidence[:, 0],
            "outcome": _came_true(space, embedded.facets[:, 0], hit_share).astype(np.int64),
        }
    )
    if categories is not None:
        is_known = np.linalg.norm(categories.items, axis=1)[space.windows.history] > 0
        table[BY_CATEGORY] = _faithfulness(categories, embedded, readable, is_known)
    return table


def _mean_of_defined(values: Floats, users: Ints, alpha: float) -> Estimate | None:
    defined = ~np.isnan(values)
    if len(set(users[defined])) < 2:
        return None
    return mean_interval(values[defined], users[defined], alpha)


def judge_quality(table: pd.DataFrame, users: Ints, folds: Ints, alpha: float) -> HypothesisQuality:
    """Sum up a `quality_table` whose windows have these `users` and `folds` (n,). Recalibration is out of fold."""
    confidence = table["confidence"].to_numpy()
    outcome = table["outcome"].to_numpy()
    recalibrated = np.zeros(len(table))
    constant = np.zeros(len(table))
    for held in held_out(folds):
        isotonic = IsotonicRegression(out_of_bounds="clip").fit(confidence[~held], outcome[~held])
        recalibrated[held] = isotonic.predict(confidence[held])
        constant[held] = outcome[~held].mean()
    by_category = table[BY_CATEGORY].to_numpy(np.float64) if BY_CATEGORY in table else np.full(len(table), np.nan)
    return HypothesisQuality(
        faithfulness=_mean_of_defined(table["faithfulness"].to_numpy(np.float64), users, alpha),
        faithfulness_windows=int(table["faithfulness"].count()),
        distinctiveness=_mean_of_defined(table["distinctiveness"].to_numpy(np.float64), users, alpha),
        unknown_words=float(table["unknown_words"].mean()),
        raw=calibration(confidence, outcome),
        isotonic=calibration(recalibrated, outcome),
        constant_brier=_brier(constant, outcome),
        category_faithfulness=_mean_of_defined(by_category, users, alpha),
    )
