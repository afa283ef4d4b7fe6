"""How much readers differ on the same query and document, whether or not that carries over."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.readers import UtilityTensor, pair_counts
from ...core.records import Record
from ...core.seeds import stream
from .splits import median_of_defined
from .variance import TERMS, Interaction, variance_shares

BOOTSTRAPS = 1000


@dataclass(frozen=True, repr=False)
class Share(Record):
    """A share and its query-bootstrap interval. None if there is nothing to take a share of."""

    estimate: float | None
    ci: tuple[float, float] | None

    @staticmethod
    def of(values: Floats, alpha: float) -> "Share":
        """`values` holds the estimate and then its resamples."""
        if np.isnan(values[0]):
            return Share(None, None)
        low, high = np.nanquantile(values[1:], [alpha / 2, 1 - alpha / 2]).tolist()
        return Share(float(values[0]), (low, high))


@dataclass(frozen=True, repr=False)
class Ratio(Share):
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
    """(1 + BOOTSTRAPS, queries) how often each query is drawn. The first row is the data themselves."""
    drawn = stream(seed, "query bootstrap").multinomial(queries, np.full(queries, 1 / queries), BOOTSTRAPS)
    return np.vstack([np.ones(queries), drawn])


def ratio(part: Floats, whole: Floats, counts: Floats, alpha: float) -> Ratio:
    totals = counts @ whole
    share = Share.of(np.where(totals > 0, counts @ part / np.maximum(totals, 1), np.nan), alpha)
    return Ratio(share.estimate, share.ci, int(part.sum()), int(whole.sum()))


def recentred(shares: Floats) -> Floats:
    """Move the resamples (rows after the first) onto the estimate.

    Resampling adds a term's noise a second time, so a small share's plain interval can lie wholly above it.
    """
    return np.vstack([shares[:1], np.clip(shares[1:] - median_of_defined(shares[1:].T) + shares[0], 0, 1)])


def _per_reader(tensor: UtilityTensor) -> tuple[ReaderSummary, ...]:
    utility, gains = tensor.utility, np.full((len(tensor.readers), 1), np.nan)
    if tensor.operator == "single":
        gains = utility
    elif tensor.scores is not None and tensor.closed_book is not None:
        gains = tensor.scores[0, ..., 0] - tensor.closed_book
    summaries = []
    for name, own, gain in zip(tensor.readers, utility, gains, strict=True):
        seen, known = own[~np.isnan(own)], gain[~np.isnan(gain)]
        summaries.append(
            ReaderSummary(name, len(seen), float(np.mean(seen != 0)), float(known.mean()) if len(known) else None)
        )
    return tuple(summaries)


def heterogeneity(
    tensor: UtilityTensor, reader_query: Interaction, alpha: float, seed: int, *, paper: bool
) -> Heterogeneity:
    utility, counts = tensor.utility, resample_counts(len(tensor.queries), seed)
    conflict, both, one = pair_counts(utility)
    shares = variance_shares(utility, counts)
    shares = shares if paper else recentred(shares)
    return Heterogeneity(
        ratio(conflict, both, counts, alpha),
        ratio(one, one + both, counts, alpha),
        reader_query,
        {term: Share.of(column, alpha) for term, column in zip(TERMS, shares.T, strict=True)},
        _per_reader(tensor),
    )
