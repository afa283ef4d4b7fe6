"""The figures of arXiv 2608.17781, measured again from a collection's score tables."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...adapters.readers.extras import read_transfer
from ...adapters.readers.layout import ReaderColumns
from ...adapters.readers.load import load_readers
from ...analyses.inference.intervals import mean_interval
from ...analyses.readers.nulls import NullTest
from ...analyses.readers.reliability import Reliability, Spread
from ...analyses.readers.retest import Retest, retest
from ...analyses.readers.transfer import mean_regret, regrets, set_contents, set_overlap, zero_spread
from ...core.arrays import Bools, Floats
from ...core.errors import InputError
from ...core.readers import UtilityTensor
from ..papers.readers.analysis import reader_quality
from ..stability.entry import stability
from ..stability.result import StabilityResult
from ..stability.splitting import LEAST_READERS
from .measured import JACKKNIFE, NULL_BAND, SPLITS, UNDEFINED, Measured, estimated, jackknifed, ranged
from .origin import Origin
from .result import ReaderFigures
from .rules import ALPHA
from .runs import FULL_SIZE, FinishedRun
from .settings import ReproductionSettings


class _Design(NamedTuple):
    """The paper's design on one dataset. An arm is one form of answer."""

    readers: int
    queries: int
    operator: str
    arms: tuple[str, ...]


_DESIGNS = {
    "leave-one-out": _Design(readers=9, queries=100, operator="loo", arms=("open",)),
    "ramdocs": _Design(readers=13, queries=149, operator="single", arms=("open", "choice")),
    "raguard": _Design(readers=13, queries=212, operator="single", arms=("verdict",)),
}
_ARM_TITLES = {"open": "open answers", "choice": "forced choice", "verdict": "true or false"}
#: Under a stable-world null with a lower median than this, no reliability could be told from it.
_LEAST_NULL = 0.1
_SCORE_COLUMNS = ("reader", "query", "condition", "repeat", "score", "status", "fallback")
_TRANSFER_COLUMNS = ("source", "target", "query", "score", "documents")


def _of_splits(found: Reliability | None) -> Measured:
    return UNDEFINED if found is None else ranged(found.reliability, found.split_range, SPLITS)


def _of_null(test: NullTest | None) -> Measured:
    """Return the null's median and band, with the p-value of the observed figure against it."""
    return UNDEFINED if test is None else ranged(test.null_median, test.null_band, NULL_BAND, test.p_value)


def _of_spread(found: Spread) -> Measured:
    return ranged(found.median, found.split_range, SPLITS)


def _field_or_nan(record: object, name: str) -> float:
    """Return a field of a record, or NaN where the data define neither."""
    value = None if record is None else getattr(record, name)
    return np.nan if value is None else float(value)


def _mean_over_queries(values: Floats) -> Measured:
    """Return the mean of `values` (readers, queries) where they are known."""
    known = ~np.isnan(values).all(axis=0)
    if known.sum() < 2:
        return UNDEFINED
    return estimated(mean_interval(np.nanmean(values[:, known], axis=0), None, ALPHA))


class ReaderArm:
    """One arm, after the paper's exclusion rule. If that leaves too few readers, all stay and nothing is decided.

    Attributes:
        doubt: why the arm can decide nothing, or "".
        readers, queries: how many readers are kept, and how many queries one of them has utilities for on average.
    """

    def __init__(
        self, origin: Origin, name: str, settings: ReproductionSettings, *, aggregate: str, open_arm: "ReaderArm | None"
    ) -> None:
        self._settings = settings
        self._aggregate = aggregate
        self._open_arm = open_arm
        self._design = _DESIGNS[origin.dataset]

        folder = origin.folder
        scores = folder.table(f"scores-{name}", *_SCORE_COLUMNS, optional=("evidence_type", "stratum"))
        rewards = folder.table(f"rewards-{name}", "reader", "closed_book", "with_evidence", optional=(), whole=True)
        self._tensor_of(scores)  # refuses a table that lacks its baseline
        kept, self.doubt = self._kept_readers(origin, scores, rewards)
        self.scores = scores[scores["reader"].isin(kept)]
        self._rewards = rewards[rewards["reader"].isin(kept)]
        self._tensor = self._tensor_of(self.scores)

        has_utility = (~np.isnan(self._tensor.utility)).any(axis=2)  # (readers, queries)
        self.readers = len(kept)
        self.queries = round(int(has_utility.sum()) / self.readers)

        self._transfer = None
        if name == "open" and folder.has("scores-transfer"):
            transfer = folder.table("scores-transfer", *_TRANSFER_COLUMNS, optional=())
            self._transfer = transfer[transfer["source"].isin(kept) & transfer["target"].isin(kept)]

    def _tensor_of(self, scores: pd.DataFrame) -> UtilityTensor:
        return load_readers(scores, ReaderColumns(operator=self._design.operator)).without_rounding()

    def _kept_readers(self, origin: Origin, scores: pd.DataFrame, rewards: pd.DataFrame) -> tuple[list[str], str]:
        """Return the readers that pass the paper's rule. If too few do, return them all, with a doubt that says so."""
        readers = [
            reader_quality(str(reader), rows, rewards[rewards["reader"] == reader], self._design.operator)
            for reader, rows in scores.groupby("reader", sort=False)
        ]
        if len(readers) < LEAST_READERS:
            raise InputError(
                f"{origin.folder.path} has {len(readers)} readers, and it takes {LEAST_READERS}. Run it with more."
            )
        passed = [each.reader for each in readers if not each.excluded]
        if len(passed) >= LEAST_READERS:
            return passed, ""
        doubt = f"The paper's exclusion rule keeps only {len(passed)} of these {len(readers)} readers."
        return [each.reader for each in readers], doubt

    @property
    def full_size(self) -> bool:
        """Whether it has about as many readers and queries as the paper's."""
        return self.readers >= FULL_SIZE * self._design.readers and self.queries >= FULL_SIZE * self._design.queries

    def _open_scores(self) -> pd.DataFrame | None:
        """Return the open arm's scores, if enough of its readers are also in this arm to compare the two."""
        if self._open_arm is None:
            return None
        in_both = set(self._open_arm.scores["reader"]) & set(self.scores["reader"])
        return self._open_arm.scores if len(in_both) >= LEAST_READERS else None

    @cached_property
    def result(self) -> StabilityResult:
        """The analysis that most figures are read from."""
        return stability(
            self.scores,
            operator=self._design.operator,
            transfer=self._transfer,
            compare=self._open_scores(),
            aggregate=self._aggregate,
            controls=False,
            n_resamples=self._settings.null_draws,
            seed=self._settings.seed,
        )

    def reliability(self, geometry: str) -> Measured:
        """Return one geometry's split-half reliability."""
        return _of_splits(self.result.geometries[geometry])

    def ordinal_minus_signed(self) -> Measured:
        """Return how far ordinal reliability is above signed reliability."""
        return _of_spread(self.result.ordinal_minus_signed)

    def signed_of_type(self, evidence_type: str) -> Measured:
        """Return the signed reliability on one type of evidence."""
        return _of_splits(self.result.geometries["signed"].by_evidence_type.get(evidence_type))

    def signed_in_stratum(self, stratum: str) -> Measured:
        """Return the signed reliability on one stratum of queries."""
        return _of_splits(self.result.geometries["signed"].by_stratum.get(stratum))

    def signed_label_balanced(self) -> Measured:
        """Return the signed reliability with the strata balanced."""
        return _of_splits(self.result.geometries["signed"].label_balanced)

    def signed_minus_open(self) -> Measured | None:
        """Return this arm's signed reliability less the open arm's."""
        if self.result.comparison is None:
            return None
        open_minus_this = self.result.comparison.geometries["signed"].difference
        if open_minus_this.median is None or open_minus_this.split_range is None:
            return _of_spread(open_minus_this)
        low, high = open_minus_this.split_range
        return ranged(-open_minus_this.median, (-high, -low), SPLITS)

    def stable_world(self, variant: str) -> Measured:
        """Return the median of a stable-world null, with the p-value of the observed reliability against it."""
        null = _of_null(self.result.stable_world[variant])
        if null.value < _LEAST_NULL:
            return replace(null, doubt="Even a stable world would show next to nothing here.")
        return null

    def type_shuffle(self) -> Measured:
        """Return the ordinal reliability with documents shuffled within their type, and the p-value against it."""
        return _of_null(self.result.within_type)

    def cell_shuffle(self) -> Measured:
        """Return the reader x query share of variance under the paper's cell shuffle, without its p-value."""
        return replace(_of_null(self.result.heterogeneity.reader_query.cell_shuffle), p_value=None)

    def shuffled_share(self, term: str) -> Measured:
        """Return a term's share of variance, with the p-value of the score shuffle, which holds its level."""
        test = self.result.heterogeneity.reader_query.score_shuffles[term]
        return replace(self.variance_share(term), p_value=test.p_value)

    def sign_conflict(self) -> Measured:
        """Return how often two readers that a document moves are moved in opposite directions."""
        share = self.result.heterogeneity.sign_conflict
        return ranged(share.estimate, share.ci, JACKKNIFE)

    def activity_asymmetry(self) -> Measured:
        """Return how often a document that moves either of two readers moves only one."""
        share = self.result.heterogeneity.activity_asymmetry
        return ranged(share.estimate, share.ci, JACKKNIFE)

    def variance_share(self, term: str) -> Measured:
        """Return one term's share of the utilities' variance."""
        share = self.result.heterogeneity.variance[term]
        return ranged(share.estimate, share.ci, JACKKNIFE)

    def interaction(self) -> Measured:
        """Return the reader x query share with a calibrated p-value. The paper's test rejects for like readers."""
        return replace(self.variance_share("reader_query"), p_value=self.result.heterogeneity.reader_query.p_value)

    def nonzero_rate(self, pick: Callable[[list[float]], float]) -> Measured:
        """Return the share of documents that move a reader, for the reader that `pick` (min or max) chooses."""
        utility = self._tensor.utility
        moved = (np.abs(utility) > 0).sum(axis=2)  # (readers, queries)
        seen = (~np.isnan(utility)).sum(axis=2)

        def picked_rate(kept: Bools) -> float:
            rates = moved[:, kept].sum(axis=1) / np.maximum(seen[:, kept].sum(axis=1), 1)
            return pick(rates.tolist())

        return jackknifed(picked_rate, np.arange(utility.shape[1]))

    def least_gain(self) -> Measured:
        """Return the gain over closed book of the reader for whom it is least sure. All gain if this one does."""
        gains = (rows["with_evidence"] - rows["closed_book"] for _, rows in self._rewards.groupby("reader"))
        estimates = [mean_interval(gain.to_numpy(), None, ALPHA) for gain in gains if len(gain) > 1]
        return estimated(min(estimates, key=lambda estimate: estimate.ci[0], default=None))

    def _of_retest(self, figure: Callable[[Retest], float | None]) -> Measured | None:
        if self.result.retest is None:
            return None
        readers, queries, documents = map(np.arange, self._tensor.utility.shape)

        def on_queries(kept: Bools) -> float:
            found = retest(self._tensor.take(readers, queries[kept], documents), None)
            value = None if found is None else figure(found)
            return np.nan if value is None else value

        return jackknifed(on_queries, queries)

    def retest(self, figure: str) -> Measured | None:
        """Return a field of `Retest`, such as "sign_change", between two runs of the same calls."""
        return self._of_retest(attrgetter(figure))

    def most_sign_changes(self) -> Measured | None:
        """Return f for the reader whose signs change most between runs."""
        return self._of_retest(lambda found: max(found.sign_change_by_reader.values(), default=None))

    def zero_spread(self) -> Measured | None:
        """Return the share of targets and queries on which every source's set scores the same."""
        if self._transfer is None:
            return None
        return _mean_over_queries(zero_spread(read_transfer(self._transfer)[0].scores))

    def in_a_set(self, part: str) -> Measured | None:
        """Return how many of a set's documents are "helpful", or are "backfilled"."""
        if self._transfer is None:
            return None
        helpful, backfilled = set_contents(read_transfer(self._transfer)[0], self._tensor)
        return _mean_over_queries(helpful if part == "helpful" else backfilled)

    def own_set_advantage(self) -> Measured | None:
        """Return how much better a reader does with its own choice of documents than with another's."""
        transfer = self.result.transfer
        return None if transfer is None else estimated(transfer.own_set_advantage)

    def regret_reliability(self) -> Measured | None:
        """Return the split-half reliability of the regret matrix."""
        transfer = self.result.transfer
        return None if transfer is None else _of_splits(transfer.reliability)

    def mean_regret(self) -> Measured | None:
        """Return the mean size of the regret matrix's entries."""
        if self._transfer is None:
            return None
        regret = regrets(read_transfer(self._transfer)[0].scores)  # (sources, targets, queries)

        def on_queries(kept: Bools) -> float:
            return float(np.nanmean(np.abs(mean_regret(regret[..., kept]))))

        return jackknifed(on_queries, np.arange(regret.shape[2]))

    def distance_and_regret(self) -> Measured | None:
        """Return the correlation of ordinal distance with regret, and its p-value."""
        if self.result.transfer is None:
            return None
        test = self.result.transfer.distances["ordinal"]
        return ranged(test.correlation, interval=None, uncertainty="", p_value=test.p_value)

    def set_overlap(self, figure: str) -> Measured | None:
        """Return "identical" or "jaccard_when_different" of the sets that pairs of readers choose."""
        if self._transfer is None:
            return None
        sets = read_transfer(self._transfer)[0].sets  # (sources, queries)
        if sets is None:
            return None
        return jackknifed(lambda kept: _field_or_nan(set_overlap(sets[:, kept]), figure), np.arange(sets.shape[1]))


class ReaderRun(FinishedRun):
    """A collection of readers' scores. `arms` holds those of the paper's arms that it has, by name."""

    def __init__(self, origin: Origin, settings: ReproductionSettings, aggregate: str = "pooled") -> None:
        super().__init__(origin, settings)
        self.arms: dict[str, ReaderArm] = {}
        names = _DESIGNS[origin.dataset].arms
        for name in names:
            if origin.folder.has(f"scores-{name}"):
                self.arms[name] = ReaderArm(origin, name, settings, aggregate=aggregate, open_arm=self.arms.get("open"))
        if not self.arms:
            raise InputError(f"{origin.folder.path} has no scores-{names[0]}.csv. Run the study again to restore it.")

    @property
    def size(self) -> str:
        first = next(iter(self.arms.values()))
        return f"{first.readers} readers and {first.queries:,} queries"

    @property
    def full_size(self) -> bool:
        return any(arm.full_size for arm in self.arms.values())

    @cached_property
    def with_medians(self) -> "ReaderRun | None":
        return None if self._settings.quick else ReaderRun(self.origin, self._settings, aggregate="median")

    def figures(self) -> list[ReaderFigures]:
        return [
            ReaderFigures(
                title=f"{self.title}, {_ARM_TITLES[name]}",
                label=f"{self.origin.about.caption} {arm.doubt}".strip(),
                stability=arm.result,
            )
            for name, arm in self.arms.items()
        ]

    def eligible(self) -> Measured | None:
        """Return how many queries met the paper's rule, if the run took them all."""
        about = self.origin.about
        if any(dataset.queries is not None for dataset in about.settings.datasets):
            return None
        return Measured(about.queries, (about.queries, about.queries), uncertainty="exact")


def in_arm(name: str, measure: Callable[[ReaderArm], Measured | None]) -> Callable[[ReaderRun], Measured | None]:
    """Turn a measure of an arm into one of a run, which carries that arm's doubt and size."""

    def of_run(run: ReaderRun) -> Measured | None:
        arm = run.arms.get(name)
        if arm is None:
            return None
        measured = measure(arm)
        if measured is None:
            return None
        return replace(measured, doubt=arm.doubt or measured.doubt, undersized=not arm.full_size)

    return of_run
