"""Cascades of two or three steps, which pass on the answers that a system is least sure of, and pay for every call."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations

import numpy as np
from scipy import stats

from ...core.arrays import Floats, Ints
from ...core.plans import Plan
from ...core.scores import ScoreTable
from ...serving.cutoff import cutoff
from ...serving.rules import Cascade, doubt
from .learned import Split
from .priced_systems import PricedSystems

#: The shares of requests that a first step is tried at passing on. Any share between them can be met.
_FIRST_SHARES = np.array([0.01, 0.025, *np.linspace(0.05, 0.95, 19)])
#: A second step passes on the answers that would be among this share of its least sure.
_SECOND_SHARES = (0.1, 0.2, 0.35)
_MOST_SYSTEMS = 8
_BENDS = (0.0, 0.6)
#: A third step must add this many standard errors of a typical difference between two systems.
_THIRD_STEP_PENALTY = 0.1


@dataclass(frozen=True)
class _Chain:
    """Systems to call in turn, and with three, the share of its least sure answers that the second passes on."""

    steps: tuple[int, ...]
    second_share: float | None = None


@dataclass(frozen=True, eq=False)
class _Catalogue:
    """Every chain's mean `scores` and `costs` (chains, first shares) on some examples, whose `doubts` are (n, k)."""

    chains: list[_Chain]
    scores: Floats
    costs: Floats
    doubts: Floats

    def at(self, spend: float) -> Cascade:
        """Return the cascade that scores most on these examples for the spend, or the cheapest if none is within it."""
        last = len(_FIRST_SHARES) - 1
        chains = np.arange(len(self.chains))
        below = np.clip(np.sum(self.costs <= spend, axis=1) - 1, 0, last - 1)
        start = self.costs[chains, below]
        width = np.maximum(self.costs[chains, below + 1] - start, 1e-300)
        part = np.clip(spend - start, 0, width) / width
        scores = (1 - part) * self.scores[chains, below] + part * self.scores[chains, below + 1]
        affordable = self.costs[:, 0] <= max(spend, self.costs[:, 0].min())
        best = int(np.argmax(np.where(affordable, scores, -np.inf)))

        chain = self.chains[best]
        shares = [float(np.interp(below[best] + part[best], np.arange(last + 1), _FIRST_SHARES))]
        if chain.second_share is not None:
            shares.append(chain.second_share)
        cutoffs = [cutoff(self.doubts[:, system], share) for system, share in zip(chain.steps, shares, strict=False)]
        return Cascade(
            steps=np.array(chain.steps),
            thresholds=np.array([-each.threshold for each in cutoffs]),
            tie_shares=np.clip([each.tie_share for each in cutoffs], 0, 1),
        )


def _likeliest_systems(priced: PricedSystems, has_confidence: Ints) -> list[int]:
    """Return the few systems that are nearest the best fixed mixes, and some with a confidence, from cheap to dear."""
    shortfalls = np.interp(priced.mean_costs, priced.mean_costs[priced.hull], priced.mean_scores[priced.hull])
    shortfalls -= priced.mean_scores
    shortfalls[priced.best] = -np.inf
    shortfalls[has_confidence[np.argmin(priced.mean_costs[has_confidence])]] = -np.inf
    nearest = np.argsort(shortfalls, kind="stable")[:_MOST_SYSTEMS]
    return sorted(nearest.tolist(), key=lambda system: priced.mean_costs[system])


def _smoothed(scores: Floats, doubts: Floats) -> Floats:
    """Return the scores (n, k) that the doubts (n, m) lead one to expect, by a bent line in each doubt's rank.

    A cascade reads only the doubts, so the rest of a score is luck, which a search of many chains would chase.
    """
    ranks = stats.rankdata(doubts, axis=0) / len(doubts)
    design = np.hstack([np.ones((len(ranks), 1)), *(np.maximum(ranks - bend, 0) for bend in _BENDS)])
    return np.asarray(design @ np.linalg.lstsq(design, scores)[0])


def _catalogue(table: ScoreTable, has_confidence: Ints) -> _Catalogue:
    """Return what every chain of the likeliest systems, from cheap to dear, does on the table."""
    assert table.confidences is not None
    priced = PricedSystems(table)
    doubts = doubt(table.confidences)
    systems = _likeliest_systems(priced, has_confidence)
    penalty = _THIRD_STEP_PENALTY * float(table.effects.std(axis=0).mean()) / len(table) ** 0.5
    table = replace(table, scores=_smoothed(table.scores, doubts[:, systems]))

    @cache
    def passed_on(system: int, share: float) -> Floats:
        return cutoff(doubts[:, system], share).calls(doubts[:, system])

    tails = {_Chain((system,)): (table.scores[:, system], priced.costs[:, system]) for system in systems}
    for second, third in combinations(systems, 2):
        for share in _SECOND_SHARES if second in has_confidence else ():
            goes_on = passed_on(second, share)
            score = table.scores[:, second] + goes_on * (table.scores[:, third] - table.scores[:, second])
            tails[_Chain((second, third), share)] = (score, priced.costs[:, second] + goes_on * priced.costs[:, third])

    chains = []
    scores = []
    costs = []
    for place, first in enumerate(systems):
        later = systems[place + 1 :] or [priced.best]  # the dearest system may still pass on to a better one
        own = [tail for tail in tails if tail.steps[0] in later and first not in tail.steps]
        if first not in has_confidence or not own:
            continue
        goes_on = np.array([passed_on(first, share) for share in _FIRST_SHARES]) / len(table)
        for tail in own:
            chains.append(replace(tail, steps=(first, *tail.steps)))
            score = priced.mean_scores[first] + goes_on @ (tails[tail][0] - table.scores[:, first])
            scores.append(score if tail.second_share is None else score - penalty)
            costs.append(priced.mean_costs[first] + goes_on @ tails[tail][1])
    return _Catalogue(chains, np.array(scores), np.array(costs), doubts)


def best_cascades(table: ScoreTable) -> list[tuple[float, float]]:
    """Return the mean (cost, score) of every cascade that is searched, on the very examples that tuned it."""
    catalogue = _catalogue(table, first_steps(PricedSystems(table)))
    return list(zip(catalogue.costs.ravel(), catalogue.scores.ravel(), strict=True))


def first_steps(priced: PricedSystems) -> Ints:
    """Return the systems that a cascade can go on from: those whose confidence varies."""
    if priced.table.confidences is None:
        return np.empty(0, dtype=np.int64)
    return np.flatnonzero(np.ptp(doubt(priced.table.confidences), axis=0) > 0)


@dataclass(frozen=True, eq=False)
class Cascades:
    """The cascades that can be learned from the systems' confidence."""

    priced: PricedSystems
    split: Split
    kind = "cascade"
    #: The confidence ranks the examples, and no fold is needed to learn that.
    variance_factor = 1.0

    def _part(self, rows: Ints) -> ScoreTable:
        table = self.priced.table
        assert table.confidences is not None
        return ScoreTable(
            systems=table.systems,
            scores=table.scores[rows],
            costs=self.priced.costs[rows],
            signals={"confidence": table.confidences[rows]},
            arrival=rows,
        )

    @cached_property
    def _by_fold(self) -> list[tuple[ScoreTable, _Catalogue]]:
        """Each fold's examples, and the catalogue of the other folds."""
        has_confidence = first_steps(self.priced)
        return [
            (self._part(rows), _catalogue(self._part(self.split.tuning_outside(fold)), has_confidence))
            for fold, rows in enumerate(self.split.members)
        ]

    @cached_property
    def _of_all(self) -> _Catalogue:
        return _catalogue(self._part(self.split.tuning_rows), first_steps(self.priced))

    @property
    def exist(self) -> bool:
        """Whether some system with a confidence has another to pass on to."""
        if len(first_steps(self.priced)) == 0:
            return False
        return all(catalogue.chains for _, catalogue in self._by_fold) and bool(self._of_all.chains)

    def held_out(self, spend: float) -> Plan:
        answers = np.empty(self.priced.costs.shape)
        calls = np.empty(self.priced.costs.shape)
        for table, catalogue in self._by_fold:
            own = catalogue.at(spend).on(table.confidences)
            answers[table.arrival] = own.answers
            calls[table.arrival] = own.calls
        return Plan(answers=answers, calls=calls)

    def final(self, spend: float) -> Cascade:
        return self._of_all.at(spend)

    def priority(self) -> Floats:
        assert self.priced.table.confidences is not None
        cheaper = int(np.argmin(self.priced.mean_costs))
        own = doubt(self.priced.table.confidences[:, cheaper])
        return own if cheaper == 0 else -own
