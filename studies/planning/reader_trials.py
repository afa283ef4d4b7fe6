"""Simulated reader studies: the reliability that they measure, and what they detect."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ...analyses.inference.monte_carlo import Simulated, pooled_rate
from ...analyses.readers.nulls import interchangeable, shuffles
from ...analyses.readers.reliability import Spread
from ...analyses.readers.splits import correlate, distances
from ...analyses.readers.terms import Terms, query_terms
from ...core.arrays import Bools, Floats
from ...core.progress import track
from ...core.seeds import stream
from ...sim.readers.draw import draw_panel
from ...sim.readers.world import ReaderWorld
from ..stability.splitting import Splitting

_NULL_DRAWS = 4
#: The pooled null has at least this many draws beyond the critical value.
_TAIL = 20
_GAP_SPLITS = 400
#: Queries drawn at once, for as many studies as they make.
_QUERIES = 4096
_JACKKNIFE = 20


class Source(Protocol):
    def draw(self, queries: int, effect: float, studies: int, use: str, seed: int) -> Mapping[str, Floats] | Floats:
        """(readers, studies * queries, documents) utilities: one array, or one for each geometry."""
        ...


def with_stability(world: ReaderWorld, geometry: str, stability: float) -> ReaderWorld:
    name = f"{geometry}_stability"
    if getattr(world, name) == stability:
        return world
    evidence = tuple(replace(kind, **{name: None}) for kind in world.evidence)  # type: ignore[arg-type]
    return replace(world, evidence=evidence, **{name: stability})  # type: ignore[arg-type]


@dataclass(frozen=True)
class WorldSource:
    world: ReaderWorld
    geometry: str

    def draw(self, queries: int, effect: float, studies: int, use: str, seed: int) -> Floats:
        world = replace(with_stability(self.world, self.geometry, effect), queries=queries * studies, repeats=1)
        return draw_panel(world, seed, use).tensor().without_rounding().utility


def _resampled(utility: Floats, queries: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Queries drawn with replacement: as they are, and with their readers' labels shuffled."""
    drawn = utility[:, rng.integers(utility.shape[1], size=queries)]
    who = shuffles(rng, np.asarray(np.isnan(drawn).all(axis=2).T, dtype=np.int64), 1)[0].T
    return drawn, np.take_along_axis(drawn, who[..., None], axis=0)


@dataclass(frozen=True, eq=False)
class PilotSource:
    """More queries like the pilot's, with the structure that it shows.

    Resampling alone would turn the pilot's luck into lasting structure. So a query keeps its readers' labels only
    with the chance sqrt(R), where R, in `reliable`, is the share of the pilot's geometry that is to last.
    """

    utility: Floats
    reliable: Mapping[str, float]

    def draw(self, queries: int, effect: float, studies: int, use: str, seed: int) -> Mapping[str, Floats]:
        rng = stream(seed, use)
        (drawn, shuffled), luck = _resampled(self.utility, queries * studies, rng), rng.random((queries * studies, 1))
        return {name: np.where(luck < share**0.5, drawn, shuffled) for name, share in self.reliable.items()}


def split_correlations(terms: Terms, halves: Bools, aggregate: str, kept: Bools | None = None) -> Floats:
    """(splits,), on the queries `kept` (queries,) if given."""
    a, b = (half if kept is None else half & kept[:, None] for half in (halves, ~halves))
    return correlate(distances(terms, a, aggregate), distances(terms, b, aggregate))


@dataclass(frozen=True)
class ReaderTrials:
    """`goal` is "reliability", "structure" or "gap". A study whose statistic is undefined has found nothing."""

    source: Source
    goal: str
    geometry: str
    readers: int
    trials: int
    splitting: Splitting

    def _studies(self, queries: int, effect: float, attempt: int) -> Floats:
        """(studies, k): each one's statistic, and for "structure" its null draws after it."""
        settings, count = self.splitting, max(self.trials // (1 if attempt else 4), _JACKKNIFE)
        padding = ((0, (1 << (queries - 1).bit_length()) - queries), (0, 0))  # so that few sizes are compiled
        halves, few = (np.pad(each, padding) for each in settings.halves(self.readers, queries, None))
        draws = max(_NULL_DRAWS, int(_TAIL / settings.alpha / count))
        batch, rows = max(_QUERIES // queries, 1), list[list[float]]()
        for start in track(range(0, count, batch), f"Simulating {self.readers} readers on {queries:,} queries"):
            studies = min(batch, count - start)
            drawn = self.source.draw(queries, effect, studies, f"plan {attempt}, {start}", settings.seed)
            names = ["ordinal", "signed"] if self.goal == "gap" else [self.geometry]
            utilities = [drawn[name] if isinstance(drawn, Mapping) else drawn for name in names]
            every = [query_terms(utility, name) for utility, name in zip(utilities, names, strict=True)]
            for own in (slice(at * queries, (at + 1) * queries) for at in range(studies)):
                terms = [Terms(*(np.pad(part[own], padding) for part in each)) for each in every]
                if self.goal == "structure":
                    present = np.pad(~np.isnan(utilities[0][:, own]).all(axis=2).T, padding)
                    test = interchangeable(terms[0], present, few, settings.aggregate, draws, len(rows))
                    null = np.pad(test.null_distribution, (0, draws - test.draws), constant_values=np.nan)
                    rows.append([np.nan if test.observed is None else test.observed, *null])
                elif self.goal == "gap":
                    ordinal, signed = (split_correlations(each, halves, settings.aggregate) for each in terms)
                    rows.append([(Spread.of(ordinal - signed).split_range or [np.nan])[0]])
                else:
                    rows.append([Spread.of(split_correlations(terms[0], few, settings.aggregate)).median or 0.0])
        return np.array(rows)

    def expected(self, queries: float, effect: float, attempt: int) -> Simulated:
        return Simulated.mean(self._studies(int(queries), effect, attempt)[:, 0])

    def power(self, queries: float, effect: float, attempt: int, level: float = 0.0) -> Simulated:
        """`level` is the reliability to reach. For "structure", all studies share their null draws."""
        rows = self._studies(int(queries), effect, attempt)
        if self.goal != "structure":
            return Simulated.rate(rows[:, 0] > level)

        def detected(kept: Floats) -> Simulated:
            null = np.sort(kept[:, 1:][~np.isnan(kept[:, 1:])])
            beyond = len(null) - np.searchsorted(null, np.nan_to_num(kept[:, 0], nan=-np.inf) - 1e-6)
            return Simulated.rate((1 + beyond) / (1 + len(null)) <= self.splitting.alpha)

        return pooled_rate(lambda groups: detected(rows[np.resize(groups, len(rows))]), _JACKKNIFE)


def splitting_for(goal: str, aggregate: str, alpha: float, seed: int) -> Splitting:
    return Splitting(aggregate=aggregate, n_splits=_GAP_SPLITS if goal == "gap" else 100, alpha=alpha, seed=seed)
