"""The built-in world of readers, and its truth. That has no closed form, so it is measured on fresh queries."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ...analyses.inference.intervals import mean_interval
from ...analyses.readers.splits import AGGREGATES, correlate, whole_geometry
from ...analyses.readers.terms import GEOMETRIES, DistanceTerms, query_terms, square
from ...analyses.readers.transfer import preference_sets
from ...core.arrays import Floats
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.readers import PreferenceLists, TransferScores, UtilityTensor, pair_counts
from ...core.records import TRANSIENT, Estimate, Record
from ...core.seeds import stream
from ...core.wording import number as number_text
from ...sim.readers.draw import Panel, draw_panel, quick_tensor, reader_model
from ...sim.readers.model import ReaderModel
from ...sim.readers.parameters import STABILITIES, EvidenceType, ReaderParameters
from ..simulate.settings import ReaderSimulationSettings
from .protocol import STUDIES_PER_PANEL, Export, PanelProfile, ReaderStudy, WorldOfReaders, for_every_geometry

POPULATION_QUERIES = 20_000
#: An expected reliability is the mean over as many data sets as these queries fill, within the two limits below.
_TRIAL_QUERIES = 40_000
_FEWEST_TRIALS = 50
_MOST_TRIALS = 1000
#: `with_reliability` accepts a reliability this near its target.
_SOLVED_WITHIN = 0.02
#: How often it goes through the geometries, and how many stabilities it tries for one of them each time.
_ROUNDS = 4
_GUESSES = 10
#: With a stronger lean than this, every reader gives a document the same sign.
_DECISIVE_LEAN = 5


class ReadersWithTruth(WorldOfReaders):
    """A world whose stability can be set, and which draws a `UtilityTensor` with its `ReaderTruth`.

    A subclass gives each of the attributes below as a field or a property. `width` is the documents per query.
    """

    if TYPE_CHECKING:

        @property
        def readers(self) -> int: ...
        @property
        def queries(self) -> int: ...
        @property
        def width(self) -> int: ...
        @property
        def repeats(self) -> int: ...
        @property
        def interchangeable(self) -> bool: ...

    @property
    def label(self) -> str:
        return f"{self.readers} readers"

    def fresh_utility(self, queries: int, use: str) -> Floats:
        """Return (readers, queries, documents) the utilities on queries that no data set of this world holds."""
        raise NotImplementedError

    def with_queries(self, queries: int) -> Self:
        """Return a copy with this many queries."""
        return replace(self, queries=queries)  # type: ignore[call-arg]

    @property
    def numbers_per_draw(self) -> int:
        return self.readers * self.queries * self.width * self.repeats

    def export(self, options: ReaderSimulationSettings) -> Export:
        tensor, truth = self.simulate(options.seed)
        frames = {options.out: tensor.to_frame()}
        command = ["snrfloor", "stability", str(options.out)]
        if tensor.operator is not None:
            command += ["--operator", tensor.operator]
        if tensor.features is not None:
            command += ["--features", ",".join(tensor.features.columns)]
        if options.transfer is not None:
            frames[options.transfer] = truth.transfer().to_frame()
            command += ["--transfer", str(options.transfer)]
        if options.lists is not None:
            frames[options.lists] = truth.lists().to_frame()
        reliabilities = ", ".join(f"{name} {number_text(truth.reliability(name).estimate)}" for name in GEOMETRIES)
        summary = (
            f"Wrote {self.readers} x {self.queries:,} x {self.width} simulated cells to {options.out}.",
            f"Truth, in {options.truth_path}: expected split-half reliability {reliabilities}.",
        )
        return Export(frames, truth.to_dict(), summary, command)


@dataclass(frozen=True, kw_only=True)
class ReaderWorld(ReaderParameters, ReadersWithTruth):
    __doc__ = ReaderParameters.__doc__
    parametric = True

    def draw(self, seed: int, number: int) -> tuple[UtilityTensor, "ReaderTruth"]:
        panel = draw_panel(self, seed, str(number))
        return panel.tensor(), ReaderTruth(self, panel)

    def model(self) -> ReaderModel:
        return reader_model(self)

    def fresh_utility(self, queries: int, use: str) -> Floats:
        return draw_panel(replace(self, queries=queries, repeats=1), use=use).tensor().without_rounding().utility

    @property
    def only_noise(self) -> bool:
        """Whether the readers' true effects are the same on every query."""
        same_signs = self.leans().min() > _DECISIVE_LEAN
        return bool(self.interchangeable and self.overlap == 1 and same_signs and self.interaction == 0)

    @property
    def signs_last(self) -> bool:
        """Whether every reader's own signs are fully stable."""
        return bool(self.stability("signed_stability").min() == 1)

    def made_alike(self) -> Self:
        """Return a copy whose readers are interchangeable."""
        unstable: dict[str, Any] = dict.fromkeys(STABILITIES, 0.0)
        return replace(self, activity=float(np.mean(self.activity)), skill_spread=0.0, **unstable)

    def with_options(self, options: ReaderSimulationSettings) -> "ReaderWorld":
        changes = options.changes()
        if options.activity:
            rates = tuple(_parse_number(word, "--activity") for word in options.activity)
            changes["activity"] = rates[0] if len(rates) == 1 else rates
        if options.evidence:
            changes["evidence"] = tuple(map(_parse_evidence_type, options.evidence))
        targets = dict(map(_parse_reliability, options.reliability or ()))
        return with_reliability(replace(self, **changes), aggregate="pooled", **targets)

    def panel_profile(self, geometry: str) -> PanelProfile:
        return PanelProfile(
            readers=self.readers,
            documents=self.width,
            queries=self.queries,
            repeats=self.repeats,
            stability=getattr(self, f"{geometry}_stability"),
        )

    def with_panel(self, readers: int, repeats: int) -> Self:
        """Rates of activity that are given by reader keep their distribution."""
        activity = self.activity
        if np.ndim(activity) > 0 and readers != self.readers:
            activity = tuple(np.quantile(activity, (np.arange(readers) + 0.5) / readers, method="hazen"))
        return replace(self, readers=readers, activity=activity, repeats=repeats)

    def panel_studies(self, queries: int, geometry: str, stability: float, panel: int, seed: int) -> list[ReaderStudy]:
        """Each panel has random readers. A stability that is not the world's own overrides each evidence type's."""
        traits = int(stream(seed, f"panel {panel}").integers(1, 2**32))
        changes: dict[str, Any] = {"queries": STUDIES_PER_PANEL * queries, "panel": traits}
        name = f"{geometry}_stability"
        if getattr(self, name) != stability:
            unset: dict[str, Any] = {name: None}
            changes |= {name: stability, "evidence": tuple(replace(each, **unset) for each in self.evidence)}
        tensor = quick_tensor(replace(self, **changes), seed, f"plan {panel}")
        parts = np.split(np.arange(STUDIES_PER_PANEL * queries), STUDIES_PER_PANEL)
        return [for_every_geometry(tensor.take(np.arange(self.readers), own, np.arange(self.width))) for own in parts]


def _parse_number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} in {option} is not a number. See --help for the form.") from None


def _parse_evidence_type(text: str) -> EvidenceType:
    """Parse NAME[:COUNT[:SIGNED_STABILITY]]."""
    name, _, rest = text.partition(":")
    count, _, stability = rest.partition(":")
    if count and not count.isdecimal():
        raise InputError(f"{text!r} in --evidence has no whole number of documents. Write it as supporting:2.")
    return EvidenceType(
        name,
        documents=int(count) if count else 1,
        signed_stability=_parse_number(stability, "--evidence") if stability else None,
    )


def _parse_reliability(text: str) -> tuple[str, float]:
    """Parse GEOMETRY=RELIABILITY."""
    geometry, _, value = text.partition("=")
    check_choice("geometry", geometry, GEOMETRIES)
    return geometry, _parse_number(value, "--reliability")


@lru_cache(maxsize=1)
def _shared_sample(world: ReadersWithTruth, queries: int, number: int) -> Floats:
    """Return fresh utilities, kept because the three geometries are usually asked for in turn."""
    return world.fresh_utility(queries, f"halves {number}")


def half_correlations(utility: Floats, half: int, geometry: str, aggregate: str) -> Floats:
    """Return (trials,) the correlations between the geometries of consecutive runs of `half` queries.

    `utility` is (readers, queries, documents), and each trial takes two runs of it. An undefined correlation is NaN.
    """
    halves = 2 * (utility.shape[1] // (2 * half))
    terms = query_terms(utility[:, : halves * half], geometry)
    # From (halves x queries, pairs) to (queries, pairs x halves), so that one call aggregates every half.
    side_by_side = DistanceTerms(
        *(part.reshape(halves, half, -1).transpose(1, 2, 0).reshape(half, -1) for part in terms)
    )
    distances = whole_geometry(side_by_side, aggregate).reshape(-1, halves)
    return correlate(distances[:, ::2], distances[:, 1::2])


@lru_cache(maxsize=256)
def expected_reliability(world: ReadersWithTruth, geometry: str, aggregate: str) -> Estimate:
    """Return the mean correlation between the geometries of two independent halves, with its Monte Carlo interval."""
    check_choice("geometry", geometry, GEOMETRIES)
    check_choice("aggregate", aggregate, AGGREGATES)
    half = world.queries // 2
    trials = int(np.clip(_TRIAL_QUERIES // world.queries, _FEWEST_TRIALS, _MOST_TRIALS))
    batch = max(_TRIAL_QUERIES // world.queries, 1)
    batches = []
    for start in range(0, trials, batch):
        sample = _shared_sample(world, min(batch, trials - start) * 2 * half, start)
        batches.append(half_correlations(sample, half, geometry, aggregate))
    correlations = np.concatenate(batches)
    defined = correlations[~np.isnan(correlations)]
    if len(defined) < 2:
        return Estimate(estimate=np.nan, ci=(np.nan, np.nan), se=np.nan, p_value=np.nan)
    return mean_interval(defined, None, 0.05)


@dataclass(frozen=True, repr=False, eq=False)
class ReaderTruth(Record):
    """The population behind a simulated tensor, and further experiments on that tensor's own queries.

    Population figures come from 20,000 fresh queries, drawn when first asked for.
    """

    world: ReadersWithTruth = field(metadata=TRANSIENT)
    _drawn: Panel | None = field(metadata=TRANSIENT)

    @property
    def interchangeable(self) -> bool:
        """Whether the readers differ in nothing that lasts."""
        return self.world.interchangeable

    @property
    def _panel(self) -> Panel:
        if self._drawn is None:
            raise InputError("A world like real data has only the scores that were collected. Use a ReaderWorld.")
        return self._drawn

    @cached_property
    def _population(self) -> Floats:
        return self.world.fresh_utility(POPULATION_QUERIES, "population")

    def __repr__(self) -> str:
        return f"ReaderTruth({self.world!r})"

    def geometry(self, geometry: str, aggregate: str = "pooled") -> Floats:
        """Return (readers, readers) the population's distances in one geometry."""
        check_choice("geometry", geometry, GEOMETRIES)
        check_choice("aggregate", aggregate, AGGREGATES)
        return square(whole_geometry(query_terms(self._population, geometry), aggregate), self.world.readers)

    def reliability(self, geometry: str, queries: int | None = None, aggregate: str = "pooled") -> Estimate:
        """Return the split-half reliability to expect with that many queries in all; NaN if it is never defined."""
        world = self.world if queries is None else self.world.with_queries(queries)
        return expected_reliability(world, geometry, aggregate)

    def _items(self) -> list[tuple[str, object]]:
        conflicting, both_move, one_moves = (float(count.sum()) for count in pair_counts(self._population))
        any_moves = one_moves + both_move
        moved = np.abs(self._population) > 0
        seen = ~np.isnan(self._population)
        return [
            ("sign_conflict", conflicting / both_move if both_move else None),
            ("activity_asymmetry", one_moves / any_moves if any_moves else None),
            ("nonzero_rate", moved.sum(axis=(1, 2)) / np.maximum(seen.sum(axis=(1, 2)), 1)),
            ("reliability", {name: self.reliability(name) for name in GEOMETRIES}),
            ("geometries", {name: self.geometry(name) for name in GEOMETRIES}),
        ]

    def score(self, sets: object) -> Floats:
        """Return (readers, queries, sets) the scores with any sets, given as (queries, sets, documents) flags.

        (sets, documents) asks the same of every query. A set that the tensor already holds scores the same.
        """
        world = self._panel.world
        flags = np.asarray(sets, dtype=bool)
        if world.scores == "direct":
            raise InputError("A world of direct utilities has no scores. Use graded or binary scores.")
        fits_queries = flags.ndim == 2 or (flags.ndim == 3 and len(flags) == world.queries)
        if not fits_queries or flags.shape[-1] != world.width:
            raise InputError(
                f"sets has shape {flags.shape}. Give (sets, {world.width}) or ({world.queries}, sets, {world.width})."
            )
        return self._panel.score(flags)

    def transfer(self, size: int | None = None) -> TransferScores:
        """Return every reader's score with every reader's own choice of `size` documents: by default, half."""
        if size is None:
            size = math.ceil(self.world.width / 2)
        check_whole("The size of a transfer set", size, 1, self.world.width)
        tensor = self._panel.tensor().without_rounding()
        sets = preference_sets(tensor.utility, size)  # (sources, queries, documents)
        scores = self.score(sets.transpose(1, 0, 2))  # (targets, queries, sources)
        names = np.array(tensor.documents)
        return TransferScores(
            scores=scores.transpose(2, 0, 1),
            readers=tensor.readers,
            queries=tensor.queries,
            sets=np.array([["|".join(names[chosen]) for chosen in reader] for reader in sets], dtype=object),
        )

    def lists(self) -> PreferenceLists:
        """Return each reader's preference list for each query."""
        return self._panel.lists()

    def to_frame(self) -> pd.DataFrame:
        """Return the expected reliability of each geometry."""
        return pd.DataFrame([{"geometry": name, **self.reliability(name).to_dict()} for name in GEOMETRIES])


def with_reliability(
    world: ReaderWorld,
    *,
    activity: float | None = None,
    ordinal: float | None = None,
    signed: float | None = None,
    aggregate: str = "pooled",
) -> ReaderWorld:
    """Return the world with its stabilities solved, so that split-half reliability is expected to be as asked.

    The solution is within 0.02 on a fixed sample of queries. One stability can raise another geometry's
    reliability, so not every combination exists: a target out of reach is refused with the range that is not.

    >>> world = with_reliability(ReaderWorld(readers=5, queries=10, documents=4, scores="direct"), signed=0.1)
    >>> world.signed_stability > 0, world.ordinal_stability
    (True, 0.0)
    >>> round(expected_reliability(world, "signed", "pooled").estimate, 1)
    0.1
    """
    wanted = {"signed": signed, "activity": activity, "ordinal": ordinal}
    targets = {geometry: target for geometry, target in wanted.items() if target is not None}
    for geometry, target in targets.items():
        check_number(f"The {geometry} reliability", target, 0, 1)

    for _ in range(_ROUNDS):
        missed = [
            geometry
            for geometry, target in targets.items()
            if abs(_reliability(world, geometry, aggregate) - target) > _SOLVED_WITHIN
        ]
        if not missed:
            return world
        for geometry in missed:
            world = _solve_stability(world, geometry, targets[geometry], aggregate)
    raise InputError(f"The search for {targets} did not settle. Ask for one reliability at a time.")


def _reliability(world: ReaderWorld, geometry: str, aggregate: str) -> float:
    """Return the expected reliability, with 0 for one that is never defined."""
    return float(np.nan_to_num(expected_reliability(world, geometry, aggregate).estimate))


def _with_stability(world: ReaderWorld, geometry: str, stability: float) -> ReaderWorld:
    return replace(world, **{f"{geometry}_stability": round(stability, 4)})  # type: ignore[arg-type]


def _solve_stability(world: ReaderWorld, geometry: str, target: float, aggregate: str) -> ReaderWorld:
    """Return the world with one geometry's stability set to give the `target` reliability, by false position."""
    low = 0.0
    high = 1.0
    at_low = _reliability(_with_stability(world, geometry, low), geometry, aggregate)
    at_high = _reliability(_with_stability(world, geometry, high), geometry, aggregate)
    if not at_low - _SOLVED_WITHIN <= target <= at_high + _SOLVED_WITHIN:
        raise InputError(
            f"With the other settings as they are, {geometry} reliability goes from {at_low:.2f} to {at_high:.2f}, "
            f"and cannot be {target:g}. Stay in that range, or change queries or the other stabilities."
        )
    for _ in range(_GUESSES):
        fraction = 0.0 if at_high == at_low else (target - at_low) / (at_high - at_low)
        # A guess keeps away from the ends, so that the bracket always shrinks.
        guess = low + (high - low) * float(np.clip(fraction, 0.15, 0.85))
        solved = _with_stability(world, geometry, guess)
        reached = _reliability(solved, geometry, aggregate)
        if abs(reached - target) < _SOLVED_WITHIN / 4:
            break
        if reached < target:
            low = guess
            at_low = reached
        else:
            high = guess
            at_high = reached
    return solved
