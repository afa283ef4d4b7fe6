"""What is true of a reader world. It has no closed form, so it is measured on fresh queries from the world."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from ..analyses.inference.intervals import mean_interval
from ..analyses.readers.splits import AGGREGATES, correlate, whole_geometry
from ..analyses.readers.terms import GEOMETRIES, Terms, query_terms, square
from ..analyses.readers.transfer import preference_sets
from ..core.arrays import Floats
from ..core.errors import InputError, check_choice, check_number, check_whole
from ..core.readers import PreferenceLists, TransferScores, UtilityTensor, pair_counts
from ..core.records import TRANSIENT, Estimate, Record
from ..sim.readers.draw import Panel, draw_panel
from ..sim.readers.world import ReaderWorld

POPULATION_QUERIES = 20_000
_TRIAL_QUERIES = 40_000
_SOLVED_WITHIN = 0.02


def fresh_utility(world: ReaderWorld, queries: int, use: str) -> Floats:
    """(readers, queries, documents) of queries that no data set of this world holds."""
    return draw_panel(replace(world, queries=queries, repeats=1), use=use).tensor().without_rounding().utility


@lru_cache(maxsize=1)
def _shared_sample(world: ReaderWorld, queries: int, number: int) -> Floats:
    """The three geometries are usually asked for in turn, and can use the same queries."""
    return fresh_utility(world, queries, f"halves {number}")


def half_correlations(utility: Floats, half: int, geometry: str, aggregate: str) -> Floats:
    """(trials,) correlations between the geometries of consecutive runs of `half` queries. NaN if undefined."""
    count = utility.shape[1] // (2 * half) * 2
    terms = query_terms(utility[:, : count * half], geometry)
    side_by_side = Terms(*(part.reshape(count, half, -1).transpose(1, 2, 0).reshape(half, -1) for part in terms))
    halves = whole_geometry(side_by_side, aggregate).reshape(-1, count)
    return correlate(halves[:, ::2], halves[:, 1::2])


@lru_cache(maxsize=256)
def expected_reliability(world: ReaderWorld, geometry: str, aggregate: str) -> Estimate:
    """The mean correlation between the geometries of two independent halves, with its Monte Carlo interval."""
    check_choice("geometry", geometry, GEOMETRIES)
    check_choice("aggregate", aggregate, AGGREGATES)
    trials = int(np.clip(_TRIAL_QUERIES // world.queries, 50, 1000))
    step, half = max(_TRIAL_QUERIES // world.queries, 1), world.queries // 2
    samples = (_shared_sample(world, min(step, trials - at) * 2 * half, at) for at in range(0, trials, step))
    values = np.concatenate([half_correlations(sample, half, geometry, aggregate) for sample in samples])
    if len(values := values[~np.isnan(values)]) < 2:
        return Estimate(np.nan, (np.nan, np.nan), np.nan, np.nan)
    return mean_interval(values, None, 0.05)


@dataclass(frozen=True, repr=False, eq=False)
class ReaderTruth(Record):
    """The population behind a simulated tensor, and further experiments on that tensor's own queries.

    Population figures come from 20,000 fresh queries, drawn when first asked for.
    """

    world: ReaderWorld = field(metadata=TRANSIENT)
    _panel: Panel = field(metadata=TRANSIENT)

    @cached_property
    def _population(self) -> Floats:
        return fresh_utility(self.world, POPULATION_QUERIES, "population")

    def __repr__(self) -> str:
        return f"ReaderTruth({self.world!r})"

    def geometry(self, geometry: str, aggregate: str = "pooled") -> Floats:
        """(readers, readers) the population distances."""
        check_choice("geometry", geometry, GEOMETRIES)
        check_choice("aggregate", aggregate, AGGREGATES)
        return square(whole_geometry(query_terms(self._population, geometry), aggregate), self.world.readers)

    def reliability(self, geometry: str, queries: int | None = None, aggregate: str = "pooled") -> Estimate:
        """The split-half reliability to expect with that many queries in all; NaN if it is never defined."""
        world = self.world if queries is None else replace(self.world, queries=queries)
        return expected_reliability(world, geometry, aggregate)

    def _items(self) -> list[tuple[str, object]]:
        conflict, both, one = (float(count.sum()) for count in pair_counts(self._population))
        moved, seen = np.abs(self._population) > 0, ~np.isnan(self._population)
        return [
            ("sign_conflict", conflict / both if both else None),
            ("activity_asymmetry", one / (one + both) if one + both else None),
            ("nonzero_rate", moved.sum(axis=(1, 2)) / np.maximum(seen.sum(axis=(1, 2)), 1)),
            ("reliability", {name: self.reliability(name) for name in GEOMETRIES}),
            ("geometries", {name: self.geometry(name) for name in GEOMETRIES}),
        ]

    def score(self, sets: object) -> Floats:
        """(readers, queries, sets) scores with any sets of documents, given as (queries, sets, documents) flags.

        (sets, documents) asks the same of every query. A set that the tensor already holds scores the same.
        """
        flags, world = np.asarray(sets, dtype=bool), self.world
        if world.scores == "direct":
            raise InputError("A world of direct utilities has no scores. Use graded or binary scores.")
        if flags.shape[:-2] not in ((), (world.queries,)) or flags.ndim < 2 or flags.shape[-1] != world.width:
            raise InputError(
                f"sets has shape {flags.shape}. Give (sets, {world.width}) or ({world.queries}, sets, {world.width})."
            )
        return self._panel.score(flags)

    def transfer(self, size: int | None = None) -> TransferScores:
        """Every reader's score with every reader's own choice of `size` documents: by default, half of them."""
        size = -(-self.world.width // 2) if size is None else size
        check_whole("The size of a transfer set", size, 1, self.world.width)
        tensor = self._panel.tensor().without_rounding()
        sets = preference_sets(tensor.utility, size)
        names = np.array(tensor.documents)
        return TransferScores(
            scores=self.score(sets.transpose(1, 0, 2)).transpose(2, 0, 1),
            readers=tensor.readers,
            queries=tensor.queries,
            sets=np.array([["|".join(names[chosen]) for chosen in reader] for reader in sets], dtype=object),
        )

    def lists(self) -> PreferenceLists:
        """Each reader's preference list for each query."""
        return self._panel.lists()

    def to_frame(self) -> pd.DataFrame:
        """The expected reliability of each geometry."""
        return pd.DataFrame([{"geometry": name, **self.reliability(name).to_dict()} for name in GEOMETRIES])


def simulate_readers(world: ReaderWorld, seed: int = 0, number: int = 0) -> tuple[UtilityTensor, ReaderTruth]:
    panel = draw_panel(world, seed, str(number))
    return panel.tensor(), ReaderTruth(world, panel)


def with_reliability(
    world: ReaderWorld,
    *,
    activity: float | None = None,
    ordinal: float | None = None,
    signed: float | None = None,
    aggregate: str = "pooled",
) -> ReaderWorld:
    """The world with its stabilities solved, so that split-half reliability is expected to be as asked.

    The solution is within 0.02 on a fixed sample of queries. One stability can raise another geometry's
    reliability, so not every combination exists: a target out of reach is refused with the range that is not.
    """
    wanted = {"signed": signed, "activity": activity, "ordinal": ordinal}
    targets = {name: target for name, target in wanted.items() if target is not None}
    for name, target in targets.items():
        check_number(f"The {name} reliability", target, 0, 1)

    def set_to(name: str, value: float) -> ReaderWorld:
        return replace(world, **{f"{name}_stability": round(value, 4)})  # type: ignore[arg-type]

    def reached(trial: ReaderWorld, name: str) -> float:
        return float(np.nan_to_num(expected_reliability(trial, name, aggregate).estimate))

    for _ in range(4):
        missed = [name for name, target in targets.items() if abs(reached(world, name) - target) > _SOLVED_WITHIN]
        if not missed:
            return world
        for name in missed:
            low, high, target = 0.0, 1.0, targets[name]
            least, most = (reached(set_to(name, end), name) for end in (low, high))
            if not least - _SOLVED_WITHIN <= target <= most + _SOLVED_WITHIN:
                raise InputError(
                    f"With the other settings as they are, {name} reliability goes from {least:.2f} to {most:.2f}, "
                    f"and cannot be {target:g}. Stay in that range, or change queries or the other stabilities."
                )
            for _ in range(10):
                guess = low + (high - low) * float(np.clip((target - least) / (most - least or 1), 0.15, 0.85))
                value = reached(solved := set_to(name, guess), name)
                if abs(value - target) < _SOLVED_WITHIN / 4:
                    break
                low, least, high, most = (guess, value, high, most) if value < target else (low, least, guess, value)
            world = solved
    raise InputError(f"The search for {targets} did not settle. Ask for one reliability at a time.")
