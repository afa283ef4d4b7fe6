"""Simulated reader studies: the reliability that they measure, and what they detect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ...analyses.inference.monte_carlo import Simulated, pooled_rate
from ...analyses.inference.p_values import resampling_p_values
from ...analyses.readers.nulls import interchangeable, shuffles
from ...analyses.readers.reliability import Spread
from ...analyses.readers.splits import correlate, distances
from ...analyses.readers.terms import GEOMETRIES, Terms, query_terms
from ...core.arrays import Bools, Floats
from ...core.progress import track
from ...core.seeds import stream
from ...sim.readers.draw import draw_panel
from ...sim.readers.world import ReaderWorld
from .reader_goal import Goal
from .search import ROUGH

#: Each study brings at least this many draws to the pooled null.
_LEAST_NULL_DRAWS = 4
#: The pooled null has at least this many draws beyond the critical value.
_DRAWS_IN_TAIL = 20
#: Queries drawn at once, for as many studies as they make.
_QUERIES_AT_ONCE = 4096
#: Groups of studies that are left out in turn, for the error of a pooled test's power.
_JACKKNIFE_GROUPS = 20


class Source(Protocol):
    """Where simulated queries come from."""

    def draw(self, queries: int, stability: float, use: str, seed: int) -> Mapping[str, Floats]:
        """Return utilities (readers, queries, documents) for each geometry, from the random stream called `use`."""


@dataclass(frozen=True)
class WorldSource:
    """Queries from a world, in which `geometry` has the stability that is asked for."""

    world: ReaderWorld
    geometry: str

    def draw(self, queries: int, stability: float, use: str, seed: int) -> Mapping[str, Floats]:
        world = replace(self._with_stability(stability), queries=queries, repeats=1)
        utility = draw_panel(world, seed, use).tensor().without_rounding().utility
        return dict.fromkeys(GEOMETRIES, utility)

    def _with_stability(self, stability: float) -> ReaderWorld:
        """Return the world at that stability. Unless it is the world's own, it overrides each evidence type's."""
        name = f"{self.geometry}_stability"
        if getattr(self.world, name) == stability:
            return self.world
        evidence = tuple(replace(kind, **{name: None}) for kind in self.world.evidence)  # type: ignore[arg-type]
        return replace(self.world, evidence=evidence, **{name: stability})  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class PilotSource:
    """More queries like a pilot's `utility` (readers, queries, documents), with the structure that it shows.

    Resampling alone would turn the pilot's luck into lasting structure. So a query keeps its readers' labels only
    with the chance sqrt(R), where R, in `lasting_shares`, is the share of the pilot's geometry that is to last.
    """

    utility: Floats
    lasting_shares: Mapping[str, float]

    def draw(self, queries: int, stability: float, use: str, seed: int) -> Mapping[str, Floats]:
        rng = stream(seed, use)
        drawn = self.utility[:, rng.integers(self.utility.shape[1], size=queries)]
        absent = np.asarray(~_present(drawn), dtype=np.int64)
        relabelling = shuffles(rng, absent, 1)[0].T
        shuffled = np.take_along_axis(drawn, relabelling[..., None], axis=0)
        chance = rng.random((queries, 1))
        return {name: np.where(chance < share**0.5, drawn, shuffled) for name, share in self.lasting_shares.items()}


def split_correlations(terms: Terms, halves: Bools, aggregate: str, kept: Bools | None = None) -> Floats:
    """Return the correlation (splits,) between the two halves' distances, on the queries `kept` (queries,) if given."""
    first = halves
    second = ~halves
    if kept is not None:
        first = first & kept[:, None]
        second = second & kept[:, None]
    return correlate(distances(terms, first, aggregate), distances(terms, second, aggregate))


class _Study(NamedTuple):
    """One simulated study: its terms for each of the goal's geometries, and who is `present` (queries, readers)."""

    terms: list[Terms]
    present: Bools


@dataclass(frozen=True, kw_only=True)
class ReaderTrials:
    """Simulated studies with one number of readers. A study whose statistic is undefined has found nothing."""

    source: Source
    goal: Goal
    readers: int
    trials: int

    def expected_reliability(self, queries: float, stability: float, attempt: int) -> Simulated:
        """Return the mean reliability that a study measures."""
        return Simulated.mean(self._reliabilities(int(queries), stability, attempt))

    def power(self, queries: float, stability: float, attempt: int) -> Simulated:
        """Return how often a study meets the goal."""
        if self.goal.name == "structure":
            return self._structure_power(int(queries), stability, attempt)
        if self.goal.name == "gap":
            return Simulated.rate(self._least_gaps(int(queries), stability, attempt) > 0)
        return Simulated.rate(self._reliabilities(int(queries), stability, attempt) > self.goal.level)

    def _reliabilities(self, queries: int, stability: float, attempt: int) -> Floats:
        """Return each study's reliability (studies,), with zero where it is undefined."""
        _, halves = self._halves(queries)
        medians = [
            Spread.of(split_correlations(study.terms[0], halves, self.goal.splitting.aggregate)).median
            for study in self._studies(queries, stability, attempt)
        ]
        return np.array([0.0 if median is None else median for median in medians])

    def _least_gaps(self, queries: int, stability: float, attempt: int) -> Floats:
        """Return the gap between ordinal and signed reliability that 97.5% of each study's splits exceed (studies,)."""
        halves, _ = self._halves(queries)
        gaps = []
        for study in self._studies(queries, stability, attempt):
            ordinal, signed = (split_correlations(each, halves, self.goal.splitting.aggregate) for each in study.terms)
            split_range = Spread.of(ordinal - signed).split_range
            gaps.append(np.nan if split_range is None else split_range[0])
        return np.array(gaps)

    def _structure_power(self, queries: int, stability: float, attempt: int) -> Simulated:
        """Return how often the test of interchangeable readers rejects. All studies share their null draws."""
        splitting = self.goal.splitting
        _, halves = self._halves(queries)
        count = self._study_count(attempt)
        draws = max(_LEAST_NULL_DRAWS, int(_DRAWS_IN_TAIL / splitting.alpha / count))
        observed = np.full(count, np.nan)
        null = np.full((count, draws), np.nan)
        for number, study in enumerate(self._studies(queries, stability, attempt)):
            test = interchangeable(study.terms[0], study.present, halves, splitting.aggregate, draws, number)
            if test.observed is not None:
                observed[number] = test.observed
            null[number, : test.draws] = test.null_distribution

        def detected(kept_groups: Bools) -> Simulated:
            kept = np.resize(kept_groups, count)
            return Simulated.rate(resampling_p_values(observed[kept], null[kept].ravel()) <= splitting.alpha)

        return pooled_rate(detected, _JACKKNIFE_GROUPS)

    def _study_count(self, attempt: int) -> int:
        trials = self.trials // 4 if attempt == ROUGH else self.trials
        return max(trials, _JACKKNIFE_GROUPS)

    def _halves(self, queries: int) -> tuple[Bools, Bools]:
        """Return all the splits (padded queries, splits), and the first few of them."""
        every, few = self.goal.splitting.halves(self.readers, queries, None)
        return _padded(every), _padded(few)

    def _studies(self, queries: int, stability: float, attempt: int) -> Iterator[_Study]:
        count = self._study_count(attempt)
        batch = max(_QUERIES_AT_ONCE // queries, 1)
        geometries = self.goal.geometries
        for start in track(range(0, count, batch), f"Simulating {self.readers} readers on {queries:,} queries"):
            total = queries * min(batch, count - start)
            utilities = self.source.draw(total, stability, f"plan {attempt}, {start}", self.goal.splitting.seed)
            batch_terms = [query_terms(utilities[name], name) for name in geometries]
            present = _present(utilities[geometries[0]])
            for first in range(0, total, queries):
                own = slice(first, first + queries)
                terms = [Terms(*(_padded(part[own]) for part in each)) for each in batch_terms]
                yield _Study(terms, _padded(present[own]))


def _present(utility: Floats) -> Bools:
    """Return whether each reader has any cell on each query (queries, readers)."""
    return np.asarray(~np.isnan(utility).all(axis=2)).T


def _padded(by_query: NDArray[Any]) -> NDArray[Any]:
    """Return an array (queries, any) with empty queries added up to a power of two, so that few sizes are compiled."""
    queries = len(by_query)
    power_of_two = 1 << (queries - 1).bit_length()
    return np.pad(by_query, ((0, power_of_two - queries), (0, 0)))
