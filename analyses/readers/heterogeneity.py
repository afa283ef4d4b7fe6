"""How much readers differ on the same query and document, whether or not that carries over."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from ...core.arrays import Floats
from ...core.readers import UtilityTensor, pair_counts
from ...core.records import Record
from ...core.seeds import stream
from .variance import TERMS, Interaction, variance_shares

BOOTSTRAPS = 1000
_MOST_BLOCKS = 200
_NO_VARIANCE = 1e-24


@dataclass(frozen=True, repr=False)
class Share(Record):
    """A share and its interval over queries. None if there is nothing to take a share of."""

    estimate: float | None
    ci: tuple[float, float] | None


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


def jackknife_counts(queries: int, seed: int) -> Floats:
    """Return the data themselves, and then the data without each query or block of queries, (1 + blocks, queries)."""
    blocks = min(queries, _MOST_BLOCKS)
    block_of_query = stream(seed, "query jackknife").permutation(queries) % blocks
    return np.vstack([np.ones(queries), block_of_query != np.arange(blocks)[:, None]])


@dataclass(frozen=True, eq=False)
class Resampling:
    """How shares get their intervals: by the jackknife over queries, or by the `paper`'s percentile bootstrap."""

    counts: Floats
    alpha: float
    paper: bool

    @staticmethod
    def of(queries: int, alpha: float, seed: int, *, paper: bool = False) -> "Resampling":
        return Resampling((resample_counts if paper else jackknife_counts)(queries, seed), alpha, paper)

    def share(self, values: Floats) -> Share:
        """Summarise `values`, which has one for each row of the `counts`."""
        if np.isnan(values[0]):
            return Share(None, None)
        estimate = float(values[0])
        if self.paper:
            low, high = np.nanquantile(values[1:], [self.alpha / 2, 1 - self.alpha / 2]).tolist()
            return Share(estimate, (low, high))
        margin = _jackknife_margin(values[1:], self.alpha)
        return Share(estimate, (max(estimate - margin, 0.0), min(estimate + margin, 1.0)))

    def ratio(self, part: Floats, whole: Floats) -> Ratio:
        """Return the total of `part` over that of `whole`, both (queries,)."""
        totals = self.counts @ whole
        share = self.share(np.where(totals > 0, self.counts @ part / np.maximum(totals, 1), np.nan))
        return Ratio(estimate=share.estimate, ci=share.ci, cells=int(part.sum()), out_of=int(whole.sum()))


def _jackknife_margin(left_out: Floats, alpha: float) -> float:
    """Return a t interval's half-width. Where a few queries make most of the variance, its freedom is small."""
    if np.isnan(left_out).any():  # one query holds every cell
        return 1.0
    blocks = len(left_out)
    deviations = left_out - left_out.mean()
    variance = float(np.mean(deviations**2))
    if variance < _NO_VARIANCE:
        return 0.0
    kurtosis = float(np.mean(deviations**4)) / variance**2
    freedom = min(2 * blocks / max(kurtosis - 1, 1), blocks - 1)
    return float(-special.stdtrit(freedom, alpha / 2) * np.sqrt((blocks - 1) * variance))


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
    """Return how much the readers differ on the same cells."""
    utility = tensor.utility
    resampling = Resampling.of(len(tensor.queries), alpha, seed, paper=paper)
    conflict, both_move, one_moves = pair_counts(utility)
    shares = variance_shares(utility, resampling.counts)
    return Heterogeneity(
        sign_conflict=resampling.ratio(conflict, both_move),
        activity_asymmetry=resampling.ratio(one_moves, one_moves + both_move),
        reader_query=reader_query,
        variance={term: resampling.share(column) for term, column in zip(TERMS, shares.T, strict=True)},
        per_reader=_per_reader(tensor),
    )
