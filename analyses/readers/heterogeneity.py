"""How much readers differ on the same query and document, whether or not that carries over."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.readers import UtilityTensor, pair_counts
from ...core.records import Record
from ...core.seeds import stream
from .missing import median_of_defined
from .variance import TERMS, Interaction, variance_shares

BOOTSTRAPS = 1000


@dataclass(frozen=True, repr=False)
class Share(Record):
    """A share and its query-bootstrap interval. None if there is nothing to take a share of."""

    estimate: float | None
    ci: tuple[float, float] | None

    @staticmethod
    def of(values: Floats, alpha: float) -> "Share":
        """Summarise `values` (1 + resamples,), which holds the estimate and then its resamples."""
        if np.isnan(values[0]):
            return Share(None, None)
        low, high = np.nanquantile(values[1:], [alpha / 2, 1 - alpha / 2]).tolist()
        return Share(float(values[0]), (low, high))


@dataclass(frozen=True, repr=False)
class Ratio(Share):
    """A share that is a count of `cells`, `out_of` a larger count."""

    cells: int
    out_of: int


@dataclass(frozen=True, repr=False)
class ReaderSummary(Record):
    """`gain` is over closed book: of the full context (leave-one-out), or of one document on average."""

    reader: str
    cells: int
    nonzero_rate: float
    gain: float | None


@dataclass(frozen=True, repr=False)
class Heterogeneity(Record):
    """Counts are of (reader pair, query, document) cells that both readers were scored on.

    Attributes:
        sign_conflict: opposite signs, among cells that move both readers.
        activity_asymmetry: exactly one reader moves, among cells that move at least one.
        variance: each term's share of the utilities' sum of squares.
    """

    sign_conflict: Ratio
    activity_asymmetry: Ratio
    reader_query: Interaction
    variance: Mapping[str, Share]
    per_reader: tuple[ReaderSummary, ...]


def resample_counts(queries: int, seed: int) -> Floats:
    """Return how often each query is drawn (1 + BOOTSTRAPS, queries). The first row is the data themselves."""
    drawn = stream(seed, "query bootstrap").multinomial(queries, np.full(queries, 1 / queries), BOOTSTRAPS)
    return np.vstack([np.ones(queries), drawn])


def ratio(part: Floats, whole: Floats, counts: Floats, alpha: float) -> Ratio:
    """Return the total of `part` over that of `whole`, both (queries,), with an interval from `resample_counts`."""
    totals = counts @ whole
    share = Share.of(np.where(totals > 0, counts @ part / np.maximum(totals, 1), np.nan), alpha)
    return Ratio(estimate=share.estimate, ci=share.ci, cells=int(part.sum()), out_of=int(whole.sum()))


def recentred(shares: Floats) -> Floats:
    """Return `shares` (1 + resamples, terms) with the resamples moved onto the estimate, which is the first row.

    Resampling adds a term's noise a second time, so a small share's plain interval can lie wholly above it.
    """
    estimate = shares[0]
    resamples = shares[1:]
    moved = resamples - median_of_defined(resamples.T) + estimate
    return np.vstack([estimate, np.clip(moved, 0, 1)])


def _gains_over_closed_book(tensor: UtilityTensor) -> Floats:
    """Return each reader's gains (readers, ...), which are NaN where no closed-book score is known."""
    if tensor.operator == "single":
        return tensor.utility
    if tensor.scores is not None and tensor.closed_book is not None:
        with_full_context = tensor.scores[0, ..., 0]
        return with_full_context - tensor.closed_book
    return np.full((len(tensor.readers), 1), np.nan)


def _per_reader(tensor: UtilityTensor) -> tuple[ReaderSummary, ...]:
    summaries = []
    for name, utility, gains in zip(tensor.readers, tensor.utility, _gains_over_closed_book(tensor), strict=True):
        scored = utility[~np.isnan(utility)]
        known_gains = gains[~np.isnan(gains)]
        gain = float(known_gains.mean()) if len(known_gains) else None
        nonzero_rate = float(np.mean(scored != 0))
        summaries.append(ReaderSummary(reader=name, cells=len(scored), nonzero_rate=nonzero_rate, gain=gain))
    return tuple(summaries)


def heterogeneity(
    tensor: UtilityTensor, reader_query: Interaction, alpha: float, seed: int, *, paper: bool
) -> Heterogeneity:
    """Return how much the readers differ on the same cells. The `paper` does not recentre its intervals."""
    utility = tensor.utility
    counts = resample_counts(len(tensor.queries), seed)
    conflict, both_move, one_moves = pair_counts(utility)
    shares = variance_shares(utility, counts)
    if not paper:
        shares = recentred(shares)
    return Heterogeneity(
        sign_conflict=ratio(conflict, both_move, counts, alpha),
        activity_asymmetry=ratio(one_moves, one_moves + both_move, counts, alpha),
        reader_query=reader_query,
        variance={term: Share.of(column, alpha) for term, column in zip(TERMS, shares.T, strict=True)},
        per_reader=_per_reader(tensor),
    )
