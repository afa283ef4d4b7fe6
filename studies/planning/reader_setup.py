"""What a reader plan simulates: a world, or more queries like a pilot's."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ...adapters.readers.load import load_readers
from ...analyses.checks.readers import check_readers
from ...analyses.inference.monte_carlo import jackknife_se
from ...analyses.readers.terms import query_terms
from ...core.arrays import Floats
from ...core.errors import InputError, check_whole
from ...core.readers import TOLERANCE, UtilityTensor
from ...sim.readers.world import ReaderWorld
from ..stability.splitting import LEAST_READERS, Splitting, unscored_cautions, usable
from ..worlds import world_of
from .pilots import PilotNotes
from .reader_goal import Goal
from .reader_trials import PilotSource, Source, WorldSource, split_correlations
from .result import PilotRange
from .settings import LEAST_QUERIES, MOST_QUERIES, ReaderPlanSettings

DEFAULT_WORLD = "leave-one-out"
_MOST_READERS = 30
_LEAST_PILOT_QUERIES = 20
_PILOT_SPLITS = 1000
_JACKKNIFE_GROUPS = 20
#: A pilot whose reliability is lower is simulated at this one, and the answer is scaled.
_LEAST_SIMULATED = 0.1


@dataclass(frozen=True, kw_only=True)
class ReaderPilot:
    """What a pilot measured, with its interval.

    Attributes:
        size_factors: what to multiply a simulated size by if the truth is at the interval's upper and lower end.
    """

    queries: int
    measured: str
    estimate: float
    ci: tuple[float, float]
    size_factors: tuple[float, float]

    def size_range(self, simulated_size: float | None) -> PilotRange:
        """Return the sizes at the interval's two ends. `simulated_size` is None if no size was enough."""
        size = MOST_QUERIES if simulated_size is None else simulated_size
        least, most = (float(max(np.ceil(size * factor), LEAST_QUERIES)) for factor in self.size_factors)
        if simulated_size is None:
            most = math.inf
        return PilotRange(
            rows=self.queries, measured=self.measured, estimate=self.estimate, ci=self.ci, answer=(least, most)
        )


@dataclass(frozen=True, kw_only=True)
class ReaderSetup:
    """Where a reader plan's studies come from.

    Attributes:
        sources: by number of readers.
        about: that in words.
        queries: the world's or the pilot's own number, where a search starts.
        stability: the world's own, and None for a pilot.
        size_factor: what to multiply a size that was found on the sources by.
        pilot: what a pilot measured, if the plan rests on that.
    """

    sources: Mapping[int, Source]
    about: str
    documents: int
    queries: int
    stability: float | None = None
    size_factor: float = 1.0
    pilot: ReaderPilot | None = None
    notes: PilotNotes = field(default_factory=PilotNotes)

    def calls_per_query(self, readers: int) -> int:
        """Return the calls that one query takes: for each reader, one per document and one for the baseline."""
        return readers * (self.documents + 1)


def reader_setup(settings: ReaderPlanSettings, goal: Goal) -> ReaderSetup:
    """Return what to simulate: queries like the pilot's if there is one, and otherwise the world's."""
    return _from_world(settings, goal.geometry) if settings.pilot is None else _from_pilot(settings, goal)


def _from_world(settings: ReaderPlanSettings, geometry: str) -> ReaderSetup:
    given = DEFAULT_WORLD if settings.world is None else settings.world
    world = world_of(ReaderWorld, given)
    counts = _reader_counts(world.readers if settings.readers is None else settings.readers)
    return ReaderSetup(
        sources={count: WorldSource(_with_readers(world, count), geometry) for count in counts},
        about="Simulated from your world" if isinstance(given, ReaderWorld) else f"Simulated from {given}",
        documents=world.width,
        queries=world.queries,
        stability=getattr(world, f"{geometry}_stability"),
    )


def _reader_counts(given: Any) -> list[int]:
    """Return one number of readers, or several, as a list."""
    counts: list[int] = np.ravel(given).tolist()
    if not counts:
        raise InputError("readers must list one or more numbers, such as [6, 9, 13].")
    for count in counts:
        check_whole("readers", count, LEAST_READERS, _MOST_READERS)
    return counts


def _with_readers(world: ReaderWorld, count: int) -> ReaderWorld:
    """Return the world with `count` readers. Rates of activity that are given by reader are repeated or cut to fit."""
    activity = world.activity if np.ndim(world.activity) == 0 else tuple(np.resize(world.activity, count))
    return replace(world, readers=count, activity=activity)


@dataclass(frozen=True, eq=False)
class Measured:
    """A figure from all the queries, and its values (groups,) with each group of queries left out."""

    estimate: float
    left_out: Floats

    def ci(self, alpha: float) -> tuple[float, float]:
        """Return the jackknife interval, within -1 and 1."""
        margin = float(stats.t.isf(alpha / 2, _JACKKNIFE_GROUPS - 1)) * jackknife_se(self.left_out)
        return max(self.estimate - margin, -1.0), min(self.estimate + margin, 1.0)


def measured_reliability(tensor: UtilityTensor, geometry: str, splitting: Splitting) -> Measured:
    """Return the mean reliability over splits.

    The range of the splits is no confidence interval, so this jackknifes the queries.
    """
    queries = len(tensor.queries)
    halves, _ = replace(splitting, n_splits=_PILOT_SPLITS).halves(len(tensor.readers), queries, tensor.strata)
    if queries < _LEAST_PILOT_QUERIES:
        raise InputError(
            f"The pilot has {queries} queries, and a plan takes at least {_LEAST_PILOT_QUERIES}. Score more."
        )
    terms = query_terms(tensor.utility, geometry)
    whole = split_correlations(terms, halves, splitting.aggregate)
    if np.isnan(whole).mean() > 0.5:
        raise InputError(
            f"The pilot's {geometry} reliability is undefined: too few documents move its readers. Choose another "
            "--geometry, or score more queries."
        )
    group = np.arange(queries) % _JACKKNIFE_GROUPS
    left_out = [split_correlations(terms, halves, splitting.aggregate, group != at) for at in range(_JACKKNIFE_GROUPS)]
    return Measured(float(np.nan_to_num(whole).mean()), np.nan_to_num(left_out).mean(axis=1))


class _Structure(NamedTuple):
    """What a pilot shows of a goal, and how that is simulated.

    Attributes:
        lasting_shares: by geometry, the share of the pilot's own that the simulation keeps.
        size_factor: from a true value of what was measured, to what a simulated size is multiplied by.
    """

    name: str
    seen: Measured
    lasting_shares: dict[str, float]
    size_factor: Callable[[float], float]


def _from_pilot(settings: ReaderPlanSettings, goal: Goal) -> ReaderSetup:
    tensor, notes = _read_pilot(settings)
    queries = len(tensor.queries)
    structure = _gap(tensor, goal.splitting) if goal.name == "gap" else _one_geometry(tensor, goal, settings.assume)
    low, high = structure.seen.ci(settings.alpha)
    about = "Simulated by resampling the pilot's queries, with its luck taken out"
    if settings.assume is None:
        truth = structure.seen.estimate
        factors = (structure.size_factor(high), structure.size_factor(low))
        pilot = ReaderPilot(
            queries=queries, measured=structure.name, estimate=truth, ci=(low, high), size_factors=factors
        )
    else:
        truth = settings.assume
        pilot = None
        about += f", and a reliability of {truth:g} at its {queries:,} queries (it shows {low:.2f} to {high:.2f})"
    return ReaderSetup(
        sources={len(tensor.readers): PilotSource(tensor.utility, structure.lasting_shares)},
        about=about,
        documents=len(tensor.documents),
        queries=queries,
        size_factor=structure.size_factor(truth),
        pilot=pilot,
        notes=notes,
    )


def _read_pilot(settings: ReaderPlanSettings) -> tuple[UtilityTensor, PilotNotes]:
    loaded = load_readers(settings.pilot, settings)
    notes = PilotNotes(sources=loaded.sources, warnings=tuple(loaded.warnings), cautions=loaded.cautions)
    tensor = usable(loaded.tensor, TOLERANCE)
    return tensor, notes.adding(*unscored_cautions(loaded.tensor), *check_readers(tensor, loaded.unnamed))


def _one_geometry(tensor: UtilityTensor, goal: Goal, assumed: float | None) -> _Structure:
    seen = measured_reliability(tensor, goal.geometry, goal.splitting)
    simulated = max(seen.estimate, _LEAST_SIMULATED) if assumed is None else assumed
    share, simulated_odds = _lasting(seen.estimate, simulated)

    def size_factor(reliability: float) -> float:
        return simulated_odds / _odds(reliability) if reliability > 0 else math.inf

    return _Structure(f"{goal.geometry} reliability", seen, {goal.geometry: share}, size_factor)


def _gap(tensor: UtilityTensor, splitting: Splitting) -> _Structure:
    ordinal = measured_reliability(tensor, "ordinal", splitting)
    signed = measured_reliability(tensor, "signed", splitting)
    seen = Measured(ordinal.estimate - signed.estimate, ordinal.left_out - signed.left_out)
    shares = {
        "ordinal": _lasting(ordinal.estimate, ordinal.estimate)[0],
        "signed": _lasting(signed.estimate, signed.estimate)[0],
    }

    def size_factor(gap: float) -> float:
        return (seen.estimate / gap) ** 2 if gap > 0 and seen.estimate > 0 else math.inf

    return _Structure("the gap", seen, shares, size_factor)


def _odds(reliability: float) -> float:
    """Return lasting over chance variance in a half's geometry. It grows in step with the number of queries."""
    bounded = min(max(reliability, -0.5), 0.98)
    return bounded / (1 - bounded)


def _lasting(measured: float, wanted: float) -> tuple[float, float]:
    """Return the share of the pilot's own geometry to keep as lasting, and the odds that this gives.

    In units of its chance variance, the pilot's geometry varies by 1 + 2 odds, and the wanted one by 2 odds.
    """
    whole = 1 + 2 * _odds(measured)
    odds = min(_odds(max(wanted, 0)), whole / 2)
    return 2 * odds / whole, odds
