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
from ..stability.splitting import LEAST_READERS, scored_part, usable
from ..stability.verdict import READERS_FOR_A_RULE
from ..worlds.loading import world_of
from ..worlds.protocol import DrawsPanels, PanelProfile, WorldOfReaders
from ..worlds.readers import ReaderWorld
from ..worlds.readers_like import ReadersLike, RealReaders
from .reader_pilot import ReaderPilot, ResampledPilot, structure_of
from .reader_trials import ReaderGoal
from .settings import ReaderPlanSettings

DEFAULT_WORLD = "leave-one-out"
_MOST_READERS = 30


@dataclass(frozen=True, kw_only=True)
class ReaderSetup:
    """Where a reader plan's studies come from.

    Attributes:
        worlds: by number of readers.
        one_run: the same with every call run once, if the plan has repeats that could be left out.
        profile: the shape of a study. A search starts at its number of queries.
        random_panels: whether each simulated study has other readers.
        size_factor: what to multiply a size that was found on the worlds by.
        pilot: what a pilot measured, if the plan rests on that.
    """

    worlds: Mapping[int, DrawsPanels]
    one_run: Mapping[int, DrawsPanels] = field(default_factory=dict)
    profile: PanelProfile
    random_panels: bool = False
    size_factor: float = 1.0
    pilot: ReaderPilot | None = None
    notes: Notes

    def calls_per_query(self, readers: int) -> int:
        """Return the calls that one query takes: in every run, each reader's baseline and one for each document."""
        return self.profile.repeats * readers * (self.profile.documents + 1)


def reader_setup(settings: ReaderPlanSettings, goal: ReaderGoal) -> ReaderSetup:
    """Return what to simulate: queries like the pilot's if there is one, and otherwise the world's."""
    if settings.pilot is not None:
        return _from_pilot(settings, goal)
    if settings.world is not None:
        world = world_of(WorldOfReaders, settings.world)
        return _from_world(world, "your world" if settings.world is world else settings.world, settings, goal)
    preset = world_of(ReaderWorld, DEFAULT_WORLD)
    if goal.decision is not None and not goal.rule_pays:
        return _from_world(preset.made_alike(), f"{DEFAULT_WORLD}, with its readers made alike", settings, goal)
    if goal.decision == "inclusion" and settings.gain is not None:  # in the preset, every reader should include all
        name = f"{DEFAULT_WORLD}, changed so that help and harm are equally likely and follow position"
        return _from_world(replace(preset, lean=0.0, position_share=1.0, interaction=0.0), name, settings, goal)
    return _from_world(preset, DEFAULT_WORLD, settings, goal)


def _from_world(world: WorldOfReaders, name: str, settings: ReaderPlanSettings, goal: ReaderGoal) -> ReaderSetup:
    if not world.parametric and (settings.readers is not None or settings.repeats is not None):
        raise InputError("This world brings its own readers and runs. Leave out --readers and --repeats.")
    profile = world.panel_profile(goal.geometry)
    if settings.sets_effect and profile.stability is None:
        raise InputError(f"The readers of {world} differ in a way of their own. Give --n or --power alone.")
    repeats = settings.repeats or profile.repeats
    counts = [profile.readers]
    if world.parametric:
        counts = _reader_counts(counts if settings.readers is None else settings.readers, goal)

    def worlds(runs: int) -> dict[int, DrawsPanels]:
        return {count: world.with_panel(count, runs) for count in counts}

    notes = world.notes()
    notes.remark(*world.joining_remarks("queries"))
    return ReaderSetup(
        worlds=worlds(1 if goal.decision is None else repeats),  # a geometry reads only the first run
        one_run=worlds(1) if repeats > 1 and world.parametric else {},
        profile=replace(profile, repeats=repeats, about=profile.about or f"Simulated from {name}"),
        random_panels=world.parametric,
        notes=notes,
    )


def _reader_counts(given: Any, goal: ReaderGoal) -> list[int]:
    """Return one number of readers, or several, as a list."""
    counts: list[int] = np.ravel(given).tolist()
    if not counts:
        raise InputError("readers must list one or more numbers, such as [6, 9, 13].")
    for count in counts:
        check_whole("readers", count, LEAST_READERS if goal.decision is None else READERS_FOR_A_RULE, _MOST_READERS)
    return counts


def _from_pilot(settings: ReaderPlanSettings, goal: ReaderGoal) -> ReaderSetup:
    loaded = load_readers(settings.pilot, settings)
    tensor = usable(loaded, TOLERANCE)
    notes = tensor.notes
    notes.add(check_readers(tensor))
    if not settings.plants_in_pilot:
        return _resampling(tensor, notes, settings, goal)
    if goal.rule_pays and not settings.sets_effect:
        raise InputError(
            "Name the gain that is worth having with --gain, or how lasting the differences are with --stability. "
            "For the queries that would settle the pilot's own, see the verdict of snrfloor stability."
        )
    real = RealReaders(scored_part(loaded).without_rounding(), notes)
    return _from_world(ReadersLike(real=real, queries=len(tensor.queries)), "the pilot", settings, goal)


def _resampling(tensor: UtilityTensor, notes: Notes, settings: ReaderPlanSettings, goal: ReaderGoal) -> ReaderSetup:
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
        worlds={len(tensor.readers): ResampledPilot(tensor.utility, structure.lasting_shares)},
        profile=PanelProfile(
            readers=len(tensor.readers), documents=len(tensor.documents), queries=queries, about=about
        ),
        size_factor=structure.size_factor(truth),
        pilot=pilot,
        notes=notes,
    )
