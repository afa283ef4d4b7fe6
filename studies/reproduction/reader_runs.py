"""The figures of arXiv 2608.17781, measured again from a collection's score tables."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...adapters.readers.extras import read_transfer
from ...adapters.readers.load import load_tensor
from ...analyses.inference.intervals import mean_interval
from ...analyses.readers.nulls import NullTest
from ...analyses.readers.reliability import Reliability, Spread
from ...analyses.readers.retest import retest
from ...analyses.readers.transfer import mean_regret, regrets, set_overlap
from ...core.arrays import Bools
from ...core.errors import InputError
from ...core.readers import UtilityTensor
from ..collection.analysis import reader_quality
from ..stability.entry import stability
from ..stability.result import StabilityResult
from ..stability.splitting import LEAST_READERS
from .claims import Effort
from .measured import NULL_BAND, SPLITS, UNDEFINED, Measured, estimated, jackknifed, ranged
from .origin import Origin
from .rules import ALPHA, FULL_SIZE

#: The paper's readers and queries in each setting, and its arms.
DESIGNS = {
    "leave-one-out": (9, 100, ("open",)),
    "ramdocs": (13, 149, ("open", "choice")),
    "raguard": (13, 212, ("verdict",)),
}
_LEAST_NULL = 0.1
_SCORES = ("reader", "query", "condition", "repeat", "score", "status", "fallback")


def _of_splits(found: Reliability | None) -> Measured:
    return UNDEFINED if found is None else ranged(found.reliability, found.split_range, SPLITS)


def _of_null(test: NullTest | None) -> Measured:
    return UNDEFINED if test is None else ranged(test.null_median, test.null_band, NULL_BAND, test.p_value)


def _spread(found: Spread) -> Measured:
    return ranged(found.median, found.split_range, SPLITS)


class ReaderArm:
    """One arm, after the paper's exclusion rule. If that leaves too few readers, all stay and nothing is decided."""

    def __init__(self, origin: Origin, name: str, effort: Effort, aggregate: str, first: "ReaderArm | None") -> None:
        self.name, self._effort, self._aggregate, self._first, folder = name, effort, aggregate, first, origin.folder
        self._operator = "loo" if origin.setting == "leave-one-out" else "single"
        scores = folder.table(f"scores-{name}", *_SCORES, optional=("evidence_type", "stratum"))
        rewards = folder.table(f"rewards-{name}", "reader", "closed_book", "with_evidence", optional=(), whole=True)
        self.tensor(scores)  # refuses a table that lacks its baseline
        readers = [
            reader_quality(str(reader), rows, rewards[rewards["reader"] == reader], self._operator)
            for reader, rows in scores.groupby("reader", sort=False)
        ]
        if len(readers) < LEAST_READERS:
            raise InputError(
                f"{folder.path} has {len(readers)} readers, and it takes {LEAST_READERS}. Run it with more."
            )
        kept, self.doubt = [each.reader for each in readers if not each.excluded], ""
        if len(kept) < LEAST_READERS:
            self.doubt = f"The paper's exclusion rule keeps only {len(kept)} of these {len(readers)} readers."
            kept = [each.reader for each in readers]
        self.scores, self._rewards = scores[scores["reader"].isin(kept)], rewards[rewards["reader"].isin(kept)]
        wanted = DESIGNS[origin.setting]
        self.readers, scored = len(kept), int((~np.isnan(self.tensor(self.scores).utility)).any(axis=2).sum())
        self.queries = round(scored / self.readers)
        self.full_size = self.readers >= FULL_SIZE * wanted[0] and self.queries >= FULL_SIZE * wanted[1]
        self._transfer = None
        if name == "open" and folder.has("scores-transfer"):
            moved = folder.table("scores-transfer", "source", "target", "query", "score", "documents", optional=())
            self._transfer = moved[moved["source"].isin(kept) & moved["target"].isin(kept)]

    def tensor(self, scores: pd.DataFrame) -> UtilityTensor:
        return load_tensor(scores, {"operator": self._operator}).tensor.without_rounding()

    @cached_property
    def result(self) -> StabilityResult:
        first = None if self._first is None else self._first.scores
        if first is not None and len(set(first["reader"]) & set(self.scores["reader"])) < LEAST_READERS:
            first = None
        return stability(
            self.scores,
            operator=self._operator,
            transfer=self._transfer,
            compare=first,
            aggregate=self._aggregate,
            controls=False,
            n_resamples=self._effort.draws,
            seed=self._effort.seed,
        )

    def reliability(self, geometry: str) -> Measured:
        return _of_splits(self.result.geometries[geometry])

    def gap(self) -> Measured:
        return _spread(self.result.ordinal_minus_signed)

    def signed_for(self, evidence: str) -> Measured:
        return _of_splits(self.result.geometries["signed"].by_evidence_type.get(evidence))

    def signed_in(self, stratum: str | None) -> Measured:
        """With None, label-balanced."""
        signed = self.result.geometries["signed"]
        return _of_splits(signed.label_balanced if stratum is None else signed.by_stratum.get(stratum))

    def over_open(self) -> Measured | None:
        """This arm's signed reliability less the open arm's."""
        if self.result.comparison is None:
            return None
        found = self.result.comparison.geometries["signed"].difference  # the open arm's less this one's
        if found.median is None or found.split_range is None:
            return _spread(found)
        return ranged(-found.median, (-found.split_range[1], -found.split_range[0]), SPLITS)

    def stable_world(self, variant: str) -> Measured:
        """The null's median, with the p-value of the observed reliability against it."""
        found = _of_null(self.result.stable_world[variant])
        return (
            replace(found, doubt="Even a stable world would show next to nothing here.")
            if found.value < _LEAST_NULL
            else found
        )

    def type_shuffle(self) -> Measured:
        return _of_null(self.result.within_type)

    def cell_shuffle(self) -> Measured:
        return replace(_of_null(self.result.heterogeneity.reader_query.cell_shuffle), p_value=None)

    def share(self, name: str) -> Measured:
        """Sign conflict, activity asymmetry, or a term of the variance."""
        split = self.result.heterogeneity
        found = split.variance[name] if name in split.variance else getattr(split, name)
        return ranged(found.estimate, found.ci, "95% bootstrap interval")

    def interaction(self) -> Measured:
        """With the calibrated test's p-value, since the paper's rejects for readers that do not differ."""
        return replace(self.share("reader_query"), p_value=self.result.heterogeneity.reader_query.p_value)

    def nonzero_rate(self, pick: Callable[[list[float]], float]) -> Measured:
        utility = self.tensor(self.scores).utility
        moved, seen = (np.abs(utility) > 0).sum(axis=2), (~np.isnan(utility)).sum(axis=2)

        def rate(kept: Bools) -> float:
            return pick((moved[:, kept].sum(axis=1) / np.maximum(seen[:, kept].sum(axis=1), 1)).tolist())

        return jackknifed(rate, np.arange(utility.shape[1]))

    def least_gain(self) -> Measured:
        """Of the reader whose gain over closed book is least sure. All gain if this one does."""
        gains = (rows["with_evidence"] - rows["closed_book"] for _, rows in self._rewards.groupby("reader"))
        found = [mean_interval(each.to_numpy(), None, ALPHA) for each in gains if len(each) > 1]
        return estimated(min(found, key=lambda each: each.ci[0], default=None))

    def retest(self, part: str) -> Measured | None:
        if self.result.retest is None:
            return None
        tensor = self.tensor(self.scores)
        readers, queries, documents = map(np.arange, tensor.utility.shape)

        def figure(kept: Bools) -> float:
            value = getattr(retest(tensor.take(readers, queries[kept], documents), None), part, None)
            return np.nan if value is None else float(value)

        return jackknifed(figure, queries)

    def own_set_advantage(self) -> Measured | None:
        return estimated(self.result.transfer.own_set_advantage) if self.result.transfer else None

    def regret_reliability(self) -> Measured | None:
        return _of_splits(self.result.transfer.reliability) if self.result.transfer else None

    def mean_regret(self) -> Measured | None:
        """The mean size of the regret matrix's entries."""
        if self._transfer is None:
            return None
        regret = regrets(read_transfer(self._transfer)[0].scores)
        return jackknifed(
            lambda kept: float(np.nanmean(np.abs(mean_regret(regret[..., kept])))), np.arange(regret.shape[2])
        )

    def distance_and_regret(self) -> Measured | None:
        if self.result.transfer is None:
            return None
        test = self.result.transfer.distances["ordinal"]
        return ranged(test.correlation, None, "", test.p_value)

    def overlap(self, part: str) -> Measured | None:
        if self._transfer is None or (sets := read_transfer(self._transfer)[0].sets) is None:
            return None

        def figure(kept: Bools) -> float:
            value = getattr(set_overlap(sets[:, kept]), part, None)
            return np.nan if value is None else float(value)

        return jackknifed(figure, np.arange(sets.shape[1]))


class ReaderRun:
    def __init__(self, origin: Origin, effort: Effort, aggregate: str = "pooled") -> None:
        self.origin, self.arms = origin, dict[str, ReaderArm]()
        names = DESIGNS[origin.setting][2]
        for name in names:
            if origin.folder.has(f"scores-{name}"):
                self.arms[name] = ReaderArm(origin, name, effort, aggregate, self.arms.get("open"))
        if not self.arms:
            raise InputError(f"{origin.folder.path} has no scores-{names[0]}.csv. Run the study again to restore it.")
        first = next(iter(self.arms.values()))
        self.size = f"{first.readers} readers and {first.queries:,} queries"
        self.full_size = any(arm.full_size for arm in self.arms.values())

    def eligible(self) -> Measured | None:
        """How many queries met the rule, if the run took them all."""
        about = self.origin.about
        whole = all(each.queries is None for each in about.settings.datasets)
        return Measured(about.queries, (about.queries, about.queries), "exact") if whole else None


class ListRun:
    """PRISM's lists are not stored, so its figures are the run's own."""

    def __init__(self, origin: Origin) -> None:
        self.origin, self._found = origin, origin.about.geometries
        self.size, self.full_size = f"{origin.about.queries:,} queries", origin.about.queries >= FULL_SIZE * 7791

    def reliability(self, measure: str) -> Measured:
        return ranged(self._found[measure].reliability, self._found[measure].split_range, SPLITS)

    def size_matched(self) -> Measured:
        found = self._found["rbo"].size_matched
        return ranged(found.reliability, found.split_range, SPLITS)

    def null(self, name: str) -> Measured:
        test = getattr(self._found["rbo"], name)
        return ranged(test.null_median, test.null_band, NULL_BAND, test.p_value)


def in_arm(name: str, measure: Callable[[ReaderArm], Measured | None]) -> Callable[[ReaderRun], Measured | None]:
    def of_run(run: ReaderRun) -> Measured | None:
        found = measure(run.arms[name]) if name in run.arms else None
        return found and replace(found, doubt=run.arms[name].doubt or found.doubt, thin=not run.arms[name].full_size)

    return of_run
