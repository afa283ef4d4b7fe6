"""What a reader plan simulates: a world, or more queries like a pilot's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...adapters.readers.load import load_readers
from ...analyses.checks.readers import check_readers
from ...core.errors import InputError, check_whole
from ...core.notes import Notes
from ...core.readers import TOLERANCE, UtilityTensor
from ...sim.readers.world import STABILITIES, ReaderWorld
from ..like.readers import ReadersLike, RealReaders
from ..own_world import OwnWorld, as_readers
from ..sized import JOINED, sets_its_size
from ..stability.splitting import LEAST_READERS, scored_part, unscored_cautions, usable
from ..stability.verdict import READERS_FOR_A_RULE
from ..worlds import world_of
from .pilots import PilotNotes
from .reader_goal import Goal
from .reader_pilot import ReaderPilot, structure_of
from .reader_sources import OwnSource, PilotSource, RealSource, Source, WorldSource
from .settings import ReaderPlanSettings

DEFAULT_WORLD = "leave-one-out"
_MOST_READERS = 30


@dataclass(frozen=True, kw_only=True)
class ReaderSetup:
    """Where a reader plan's studies come from.

    Attributes:
        sources: by number of readers.
        one_run: the same with every call run once, if the plan has repeats that could be left out.
        about: that in words.
        queries: the world's or the pilot's own number, where a search starts.
        stability: the world's own, and None where the readers' differences cannot be set.
        random_panels: whether each simulated study has other readers.
        size_factor: what to multiply a size that was found on the sources by.
        pilot: what a pilot measured, if the plan rests on that.
    """

    sources: Mapping[int, Source]
    one_run: Mapping[int, Source] = field(default_factory=dict)
    about: str
    documents: int
    queries: int
    repeats: int = 1
    stability: float | None = None
    random_panels: bool = False
    size_factor: float = 1.0
    pilot: ReaderPilot | None = None
    notes: PilotNotes = field(default_factory=PilotNotes)

    def calls_per_query(self, readers: int) -> int:
        """Return the calls that one query takes: in every run, each reader's baseline and one for each document."""
        return self.repeats * readers * (self.documents + 1)


def reader_setup(settings: ReaderPlanSettings, goal: Goal) -> ReaderSetup:
    """Return what to simulate: queries like the pilot's if there is one, and otherwise the world's."""
    if settings.pilot is not None:
        return _from_pilot(settings, goal)
    given = DEFAULT_WORLD if settings.world is None else settings.world
    world: ReaderWorld | ReadersLike | OwnWorld = world_of(ReaderWorld, given, ReadersLike, OwnWorld)
    if isinstance(world, ReaderWorld):
        return _from_world(world, "your world" if given is world else given, settings, goal)
    if settings.readers is not None or settings.repeats is not None:
        raise InputError("This world brings its own readers and runs. Leave out --readers and --repeats.")
    return _from_function(world, settings) if isinstance(world, OwnWorld) else _from_real(world)


def _from_world(world: ReaderWorld, name: str, settings: ReaderPlanSettings, goal: Goal) -> ReaderSetup:
    if settings.world is None and goal.decision is not None and not goal.rule_pays:
        world = replace(world, activity=float(np.mean(world.activity)), skill_spread=0.0)
        world = replace(world, **dict.fromkeys(STABILITIES, 0.0))  # type: ignore[arg-type]
        name += ", with its readers made alike"
    repeats = world.repeats if settings.repeats is None else settings.repeats
    counts = _reader_counts(world.readers if settings.readers is None else settings.readers, goal)

    def sources(runs: int) -> dict[int, Source]:
        return {
            count: WorldSource(replace(_with_readers(world, count), repeats=runs), goal.geometry) for count in counts
        }

    return ReaderSetup(
        sources=sources(1 if goal.decision is None else repeats),  # a geometry reads only the first run
        one_run=sources(1) if repeats > 1 else {},
        about=f"Simulated from {name}",
        documents=world.width,
        queries=world.queries,
        repeats=repeats,
        stability=getattr(world, f"{goal.geometry}_stability"),
        random_panels=True,
    )


def _reader_counts(given: Any, goal: Goal) -> list[int]:
    """Return one number of readers, or several, as a list."""
    counts: list[int] = np.ravel(given).tolist()
    if not counts:
        raise InputError("readers must list one or more numbers, such as [6, 9, 13].")
    for count in counts:
        check_whole("readers", count, LEAST_READERS if goal.decision is None else READERS_FOR_A_RULE, _MOST_READERS)
    return counts


def _with_readers(world: ReaderWorld, count: int) -> ReaderWorld:
    """Return the world with `count` readers. Rates of activity that are given by reader keep their distribution."""
    if np.ndim(world.activity) == 0 or count == world.readers:
        return replace(world, readers=count)
    rates = np.quantile(world.activity, (np.arange(count) + 0.5) / count, method="hazen")
    return replace(world, readers=count, activity=tuple(rates))


def _from_real(world: ReadersLike) -> ReaderSetup:
    return ReaderSetup(
        sources={world.readers: RealSource(world)},
        about="Simulated by dealing your readers' scores out again on each query",
        documents=world.width,
        queries=world.queries,
        repeats=world.repeats,
        stability=world.stability,
        notes=PilotNotes.of(world.real.sources, world.real.notes),
    )


def _from_function(world: OwnWorld, settings: ReaderPlanSettings) -> ReaderSetup:
    if settings.stability is not None or (settings.n is not None and settings.power is not None):
        raise InputError(f"The readers of {world} differ in a way of their own. Give --n or --power alone.")
    tensor = as_readers(world.simulate(0)[0])
    return ReaderSetup(
        sources={len(tensor.readers): OwnSource(world)},
        about=f"Simulated from your world {world}",
        documents=len(tensor.documents),
        queries=len(tensor.queries),
        repeats=len(tensor.runs),
        notes=PilotNotes(warnings=() if sets_its_size(world, "queries") else (JOINED.format("queries"),)),
    )


def _from_pilot(settings: ReaderPlanSettings, goal: Goal) -> ReaderSetup:
    loaded = load_readers(settings.pilot, settings)
    tensor = usable(loaded.tensor, TOLERANCE)
    notes = PilotNotes(
        sources=tuple(loaded.notes.sources),
        warnings=tuple(loaded.notes.warnings),
        cautions=tuple(loaded.notes.cautions),
    )
    notes = notes.adding(*unscored_cautions(loaded.tensor), *check_readers(tensor, loaded.unnamed))
    if not settings.plants_in_pilot:
        return replace(_resampling(tensor, settings, goal), notes=notes)
    if goal.rule_pays and settings.stability is None and (settings.n is None or settings.power is None):
        raise InputError(
            "Say how lasting the differences are that you want to find, with --stability from 0 to 1. For the queries "
            "that would settle the pilot's own, see the verdict of snrfloor stability."
        )
    real = RealReaders(scored_part(loaded.tensor).without_rounding(), tuple(loaded.notes.sources), Notes())
    return replace(_from_real(ReadersLike(real=real, queries=len(tensor.queries))), notes=notes)


def _resampling(tensor: UtilityTensor, settings: ReaderPlanSettings, goal: Goal) -> ReaderSetup:
    """Return the setup for the geometry that the pilot itself shows, or for one that is assumed in its place."""
    queries = len(tensor.queries)
    structure = structure_of(tensor, goal, settings.assume)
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
    )
