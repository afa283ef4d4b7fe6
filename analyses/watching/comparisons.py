"""From a served plan's requests to a series of margins, for each way in which their scores may be known.

Shadowed requests have the plan's answer and the reference's, side by side. A judge's scores are corrected at each
trusted label. Where only the answers that users saw are scored, each explored request is set against the plan's
answers just before it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.rewards import LEAST_ROWS
from ...core.scores import Scale
from ...serving.lots import lots_by_id
from .standing import Margins

#: A system's answers are scored less often than the others' if chance would do as much this seldom.
_UNEVEN = 0.001
#: Where a value has no bound, an unseen one is taken to lie at most this share of the seen range beyond it.
_UNSEEN_TAIL = 0.5
#: A judge's weight starts at 0, as if this many labels had shown it to be of no use.
_PRIOR_LABELS = 5


def bounds_of(values: Floats, scale: Scale) -> Scale:
    """Return the scale, with any end that it lacks put some way beyond the `values` that were seen."""
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    beyond = _UNSEEN_TAIL * (most - least)
    return Scale(*np.where(np.isfinite(scale), scale, [least - beyond, most + beyond]).tolist())


@dataclass(frozen=True, eq=False)
class Traffic:
    """A log's n requests, in the order that they came in. Each array is (n,).

    Attributes:
        answered: the place of the system whose answer was used, or -1 for none.
        is_planned: which were answered by the plan, with any fallback.
        is_explored: which were answered by a system that was picked at random.
        groups: codes that are equal for requests which are not independent, if there are any.
    """

    ids: Labels
    years: Floats
    answered: Ints
    is_planned: Bools
    is_explored: Bools
    is_shadowed: Bools
    groups: Ints | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def of_answers(self, values: Floats) -> Floats:
        """Return (n,) the `values` (n, k) of the answers that were used, with NaN where there was none."""
        return np.where(self.answered >= 0, values[np.arange(len(self)), self.answered], np.nan)

    def series(self, rows: Ints, values: Floats, bounds: tuple[float, float], base: Floats | float = 1.0) -> Margins:
        """Return the `values` (m,) of these `rows` (m,) as a series. A group's values are summed into one."""
        base = np.broadcast_to(base, values.shape)
        if self.groups is None or not len(rows):
            return Margins(values, *bounds, rows, self.years[rows], base)
        codes = pd.factorize(self.groups[rows][::-1])[0][::-1]  # these count back from the group that ended last
        sizes = np.bincount(codes)
        ends = np.zeros(len(sizes), dtype=np.int64)
        np.maximum.at(ends, codes, rows)
        sums, bases = (np.bincount(codes, each)[::-1] / sizes.mean() for each in (values, base))
        reach = np.outer(bounds, sizes / sizes.mean())
        return Margins(sums, float(reach.min()), float(reach.max()), ends[::-1], self.years[ends[::-1]], bases)

    def evenly(self, known: Bools, among: Bools) -> tuple[Bools, list[int]]:
        """Return those `among` the requests that are `known` (n,), thinned to one rate whichever system answered.

        An answer of the reference's needs no shadow call and no second score, so it is more often known, and never
        falls short. Also return the systems whose answers were known less often than the others'.
        """
        known = known & among
        if not known.any():
            return known, []
        among = among & (np.arange(len(self)) <= np.flatnonzero(known)[-1])
        sizes = np.bincount(self.answered[among])
        counts = np.bincount(self.answered[known], minlength=len(sizes))
        rates = counts / np.maximum(sizes, 1)
        of_others = (counts.sum() - counts + 0.5) / (sizes.sum() - sizes + 1)
        is_short = (special.bdtr(counts, sizes, of_others) < _UNEVEN) & (sizes < sizes.sum())
        if not is_short.any():
            return known, []
        rows = np.flatnonzero(known)
        lots = lots_by_id(self.ids[rows], len(rows), "thinning")
        known[rows[lots * rates[self.answered[rows]] >= rates[is_short].min()]] = False
        return known, np.flatnonzero(is_short).tolist()


class Comparison(NamedTuple):
    """Some `margins`, the `design` that gave them, and the systems whose answers were scored less often."""

    margins: Margins
    design: str
    underscored: list[int]


@dataclass(frozen=True, eq=False)
class Scores:
    """The `trusted` scores (n, k) of the `traffic`'s calls, and any `judge`'s. Higher is better, and NaN is unknown."""

    traffic: Traffic
    trusted: Floats
    scale: Scale
    judge: Floats | None = None

    @cached_property
    def served(self) -> Floats:
        """(n,) the trusted score of each answer that was used."""
        return self.traffic.of_answers(self.trusted)

    def lead(self, weights: Floats, extra: Floats | float = 0.0, among: Bools | None = None) -> Comparison:
        """Return the plan's score, less the systems' scores times their `weights`, plus an `extra` (n,).

        The weights are (k,), or (n, k) with equal sums. None is below zero.
        """
        traffic = self.traffic
        weights = np.broadcast_to(weights, self.trusted.shape)
        extra = np.broadcast_to(extra, len(traffic))
        among = np.ones(len(traffic), dtype=bool) if among is None else among
        total = float(weights[0].sum())
        others = _weighted(self.trusted, weights)
        values = self.served - others + extra
        bounds = self._bounds(total, extra)

        judge = None if self.judge is None else self._judges_lead(weights)
        is_known = ~np.isnan(values if judge is None else judge)
        needs_more = traffic.of_answers(weights) < total if total else np.ones(len(traffic), dtype=bool)
        by_lot = [np.sum(is_known & needs_more & traffic.is_planned & (traffic.is_shadowed == each)) for each in (0, 1)]
        sample = traffic.is_planned & among & (traffic.is_shadowed | (by_lot[0] >= by_lot[1]))
        kept, underscored = traffic.evenly(is_known, sample)
        labelled, underlabelled = traffic.evenly(~np.isnan(values), kept) if judge is not None else (kept, [])
        rows = np.flatnonzero(labelled)
        if total and len(rows) < LEAST_ROWS:
            unpaired = self._unpaired(weights, extra, among)
            if len(unpaired) > len(rows):
                return Comparison(unpaired, "explored", [])
        base = others[rows] / total if total else 1.0
        if judge is None:
            return Comparison(traffic.series(rows, values[rows], bounds, base), "scores", underscored)
        reach = 1 + total
        corrected = values[rows] - _judges_surprise(values[rows], judge, rows, kept, self._span)
        widened = (bounds[0] - reach * self._span, bounds[1] + reach * self._span)
        return Comparison(traffic.series(rows, corrected, widened, base), "judge", [*underscored, *underlabelled])

    @property
    def _span(self) -> float:
        return self.scale.high - self.scale.low

    def _bounds(self, weight: float, extra: Floats) -> tuple[float, float]:
        low, high = self.scale
        least, most = (0.0, 0.0) if np.isnan(extra).all() else bounds_of(extra, Scale(-np.inf, np.inf))
        return low - weight * high + least, high - weight * low + most

    def _judges_lead(self, weights: Floats) -> Floats:
        """Return (n,) the same lead by the judge's scores, once they are stretched to the trusted scores' range."""
        assert self.judge is not None
        stretched = self.judge * self._span / (float(np.nanmax(self.judge) - np.nanmin(self.judge)) or 1.0)
        return self.traffic.of_answers(stretched) - _weighted(stretched, weights)

    def _unpaired(self, weights: Floats, extra: Floats, among: Bools) -> Margins:
        """Return a value for each explored answer of a system that counts, if the plan has answered since the last."""
        traffic = self.traffic
        is_scored = among & ~np.isnan(self.served)
        counts = np.asarray(weights.any(axis=0))
        ends = np.flatnonzero(is_scored & traffic.is_explored & counts[traffic.answered])
        own = _block_means(self.served + extra, is_scored & traffic.is_planned & ~np.isnan(extra), ends)
        ends, own = ends[~np.isnan(own)], own[~np.isnan(own)]
        times = counts.sum() * weights[ends, traffic.answered[ends]]  # each of those systems is as likely
        low, high = zip(
            *(self._bounds(each, extra) for each in (times.min(initial=1), times.max(initial=0))), strict=True
        )
        others = times * self.served[ends]
        return replace(traffic, groups=None).series(
            ends, own - others, (min(low), max(high)), others / weights[0].sum()
        )


def _weighted(scores: Floats, weights: Floats) -> Floats:
    """Return (n,) the weighted sums of `scores` (n, k). They need the score of every system that ever has a weight."""
    counts = weights.any(axis=0)
    return np.asarray((scores[:, counts] * weights[:, counts]).sum(axis=1))


def _block_means(values: Floats, counted: Bools, ends: Ints) -> Floats:
    """Return (m,) the mean of the `counted` `values` (n,) up to each of the `ends` (m,), and after the one before."""
    sums, sizes = (np.diff(each.cumsum()[ends], prepend=0) for each in (np.where(counted, values, 0), counted))
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), np.nan)


def _judges_surprise(labels: Floats, judge: Floats, rows: Ints, judged: Bools, span: float) -> Floats:
    """Return (m,) the part of the `labels` (m,) of these `rows` that is the luck of which requests were labelled.

    That is how far the `judge` (n,) puts each above the `judged` requests since the last label, times a slope from the
    labels before it. Its mean is zero however wrong the judge is, as in prediction-powered inference.
    """
    surprise = judge[rows] - _block_means(judge, judged, rows)

    def sum_before(values: Floats) -> Floats:
        return np.asarray(values.cumsum() - values)

    centred = labels - sum_before(labels) / np.maximum(np.arange(len(labels)), 1)
    slope = sum_before(centred * surprise) / (sum_before(surprise**2) + _PRIOR_LABELS * (span / 2 or 1) ** 2)
    return np.asarray(np.clip(slope, 0, 1) * surprise)
