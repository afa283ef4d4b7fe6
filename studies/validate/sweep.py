"""Methods over a grid of worlds, stored chunk by chunk: `snrfloor.validate`, and the `[sweep]` config."""

import math
from array import array
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.limits import check_limit, limit, over_limit
from ...core.notes import Notes
from ...core.progress import showing, track
from ...core.records import Provenance, version
from ...core.settings import Option, takes_settings
from ...core.store import Store, open_store
from ..worlds import KINDS
from ..worlds.loading import as_world, load_world
from ..worlds.protocol import World, described
from .comparing import Entrant, paired_differences, ranks, standings, with_allowance
from .method import Method
from .phases import Grid, Measured, diagrams
from .resolving import kind_of, named, resolve, told_apart
from .result import Cell, CellTrials, Difference, PhaseDiagram, SimulatedWorld, Validation
from .settings import TrialSettings, ValidateSettings
from .tasks import Task, code_digest, on_cluster
from .trials import TrialValues
from .verdict import judge


class GridPoint(NamedTuple):
    """A world, with its label, the settings in which it differs from the others, and the grids that it is on."""

    label: str
    varied: dict[str, Any]
    world: World
    grids: frozenset[int] = frozenset()


def grid_points(
    method: Method, given: Sequence[World], *, overrides: Mapping[str, Any], grids: Sequence[Grid], preset: str | None
) -> list[GridPoint]:
    """Return each of the `given` worlds at each point of the `grids`, with the `overrides` laid over it.

    With no world given, a method runs on its own. Overrides and a grid then apply to two of them: the first, which
    has nothing to find, and the last, which has a signal. `preset` names a world in which nothing is varied.
    """
    if not (given or overrides or any(grids)):
        return [GridPoint(label, {}, world) for label, world in method.worlds.items()]
    if not all(world.suits(method.kind) for world in given):
        needed = KINDS[method.kind].class_name
        raise InputError(
            f"This method needs a world of {method.kind}, such as a {needed}. Give one, or change the target."
        )
    if not given:
        own = list(method.worlds.values())
        given = [own[0], own[-1]]
    bases = [world.settings() | dict(overrides) for world in given]
    names = dict.fromkeys(name for base in bases for name in base)
    differing = [name for name in names if any(base.get(name) != bases[0].get(name) for base in bases)]

    gridded = dict.fromkeys(name for grid in grids for name in grid)
    shown = [*(name for name in differing if name not in gridded), *gridded]

    points: dict[World, GridPoint] = {}  # grids can overlap, and can make two bases the same world
    for (start, base), (at, grid) in product(zip(given, bases, strict=True), enumerate(grids)):
        for values in product(*grid.values()):
            on_grid = dict(zip(grid, values, strict=True))
            world = start.changed({**overrides, **on_grid})
            varied = {name: described((start.all_settings() | base | on_grid).get(name)) for name in shown}
            label = ", ".join(f"{name} = {value}" for name, value in varied.items() if value is not None)
            others = points[world].grids if world in points else frozenset()
            points[world] = GridPoint(label or preset or given[0].label, varied, world, others | {at})
    labels = told_apart([point.label for point in points.values()])
    return [point._replace(label=label) for point, label in zip(points.values(), labels, strict=True)]


@dataclass(frozen=True, kw_only=True)
class Sweep(TrialSettings):
    """Several methods over a grid of worlds, as a `[sweep]` config describes them."""

    methods: Annotated[tuple[Any, ...], Option("Built-in names, module:name, or all.")]
    preset: Annotated[str | None, Option("A preset, a world file or module:name.")] = None
    world: Annotated[dict[str, Any], Option("Settings laid over the worlds.")] = field(default_factory=dict)
    grid: Annotated[
        dict[str, list[Any]] | list[dict[str, list[Any]]],
        Option("Settings with the values to cross, or several such grids."),
    ] = field(default_factory=dict)

    @property
    def grids(self) -> Sequence[Grid]:
        return [self.grid] if isinstance(self.grid, dict) else self.grid or [{}]

    def check(self) -> None:
        super().check()
        if not self.methods:
            raise InputError('Name at least one method, such as methods = ["mean"].')
        for name, values in (setting for grid in self.grids for setting in grid.items()):
            # 0 and 0.0 are one value. Values are compared as text, since some are lists.
            distinct = {repr(float(value) if type(value) is int else value) for value in values}
            if not values or len(distinct) < len(values):
                raise InputError(f"The grid's {name} must list one or more values, each once.")
        worlds = sum(math.prod(map(len, grid.values())) for grid in self.grids)
        check_limit("sweep_worlds", worlds, f"The grid has {worlds:,} worlds", "Split it into several")
        trials = worlds * len(self.methods)
        if self.trials is not None:
            trials *= self.trials
        check_limit("sweep_trials", trials, f"The sweep has {trials:,} trials", "Ask for fewer")


@dataclass(frozen=True, eq=False, kw_only=True)
class _CellWork:
    """The trials of one method in one world. `given` is the method as the sweep names it."""

    sweep: Sweep
    name: str
    given: Any
    method: Method
    kind: str
    point: GridPoint

    @property
    def trials(self) -> int:
        return self.method.trials if self.sweep.trials is None else self.sweep.trials

    @cached_property
    def code(self) -> str:
        return code_digest(self.method, self.sweep.preset)

    def task(self, start: int) -> Task:
        """Return the chunk of trials that begins with the trial numbered `start`."""
        return Task(
            name=self.name,
            method=self.given,
            target=self.sweep.target,
            kind=self.kind,
            preset=self.sweep.preset,
            world=self.point.world,
            start=start,
            count=min(self.point.world.chunk_size, self.trials - start),
            alpha=self.sweep.alpha,
            budget=self.sweep.budget,
            keep=self.sweep.keep,
            seed=self.sweep.seed,
            code=self.code,
        )

    def tasks(self) -> Iterator[Task]:
        return map(self.task, range(0, self.trials, self.point.world.chunk_size))

    def entrant(self, store: Store) -> Entrant:
        """Join the stored chunks in their own order, so that neither workers nor restarts change a digit."""
        values = TrialValues.joined([TrialValues.from_stored(store.get(task.key)) for task in self.tasks()])
        return Entrant(
            self.method, values.cell(self.name, self.point.label, self.point.varied, self.sweep.alpha), values
        )


def _table_of_trials(first: Task, values: TrialValues) -> pd.DataFrame:
    numbers = np.arange(values.count)
    return pd.DataFrame({"trial": numbers, "seed": first.seed_of(numbers)}).join(values.to_frame(first.alpha))


#: Each cell, with the first trial of each of its chunks that is still to run.
_Backlog = list[tuple[_CellWork, Sequence[int]]]


class SweepTasks:
    """A sweep's methods and worlds, and which of its tasks a store lacks."""

    def __init__(self, sweep: Sweep, worlds: Sequence[World] = (), names: Sequence[str] = ()) -> None:
        self.sweep = sweep
        self._given_worlds = [load_world(sweep.preset)] if sweep.preset else list(worlds)
        self._kind = self._given_worlds[0].kind_of_truth() if self._given_worlds else kind_of(sweep.methods)
        methods = dict(zip(names, sweep.methods, strict=True)) if names else named(sweep.methods)
        self._cells = {name: self._cells_of(name, given) for name, given in methods.items()}
        self._backlogs: dict[Store, _Backlog] = {}
        if sweep.target is not None and not any(cells[0].method.takes_target for cells in self._cells.values()):
            raise InputError("Only your own estimator takes a target. Built-in methods and policies know theirs.")

    def _cells_of(self, name: str, given: Any) -> list[_CellWork]:
        sweep = self.sweep
        method = resolve(given, sweep.target, self._kind)
        if sweep.promised is not None:
            method = replace(method, promises=sweep.promised)
        points = grid_points(method, self._given_worlds, overrides=sweep.world, grids=sweep.grids, preset=sweep.preset)
        return [
            _CellWork(sweep=sweep, name=name, given=given, method=method, kind=self._kind, point=point)
            for point in points
        ]

    def _backlog(self, store: Store) -> _Backlog:
        """Return what the store lacks. It is looked up once, and kept as plain numbers since it can be long."""
        if store not in self._backlogs:
            self._backlogs[store] = [
                (cell, array("q", (task.start for task in cell.tasks() if store.get(task.key) is None)))
                for cells in self._cells.values()
                for cell in cells
            ]
        return self._backlogs[store]

    def size(self, store: Store) -> dict[str, int]:
        """Return the numbers of "cells" and "trials", and of the trials that are still "to_run"."""
        backlog = self._backlog(store)
        return {
            "cells": len(backlog),
            "trials": sum(cell.trials for cell, _ in backlog),
            "to_run": sum(cell.task(start).count for cell, starts in backlog for start in starts),
        }

    def run(self, store: Store, scheduler: str | None = None) -> Validation:
        """Run what the store lacks, here or on the Dask `scheduler`, and judge every method."""
        self._fill(store, scheduler)
        alpha = self.sweep.alpha
        trials = sum(cell.trials for cells in self._cells.values() for cell in cells)
        keeps_trials = trials <= limit("kept_trials")
        figures: dict[_CellWork, Cell] = {}
        kept: dict[_CellWork, CellTrials] = {}
        differences: list[Difference] = []
        worlds = []
        for (label, world), works in self._by_world().items():  # one world's trials are in memory at a time
            entrants = [work.entrant(store) for work in works]
            differences += paired_differences(entrants, alpha)
            for work, (_, cell, values) in zip(works, entrants, strict=True):
                first = work.task(0)
                figures[work] = cell
                kept[work] = CellTrials(
                    partial(_table_of_trials, first, values) if keeps_trials else None, first.replay
                )
            worlds.append(
                SimulatedWorld(
                    world=label,
                    methods=tuple(work.name for work in works),
                    n=entrants[0].cell.n,
                    unit=entrants[0].values.unit,
                    settings={
                        name: described(value)
                        for name, value in world.all_settings().items()
                        if name not in world.idle_settings()
                    },
                    model=type(world).__name__,
                )
            )

        judgements = []
        judged_cells: list[Cell] = []
        for name, cells in self._cells.items():
            judgement, judged = judge(name, cells[0].method, [figures[cell] for cell in cells], alpha, self.sweep.keep)
            judgements.append(judgement)
            judged_cells += judged
        differences = with_allowance(differences, alpha)
        on_one_target = [name for name, cells in self._cells.items() if cells[0].method.target]
        ranking = ranks(judged_cells, differences, on_one_target)
        verdicts = [each.passed for each in judgements]
        grids = [{name: described(values) for name, values in grid.items()} for grid in self.sweep.grids]
        resolved = {
            "methods": list(self._cells),
            "worlds": described(self._given_worlds),
            "grid": grids[0] if len(grids) == 1 else grids,
        }
        notes = Notes()
        for world in self._given_worlds:
            of_world = world.notes()
            if not set(of_world.sources) <= set(notes.sources):
                notes.extend(of_world)
        if not keeps_trials:
            notes.remark(str(over_limit("kept_trials", f"Single trials' values are left out: there are {trials:,}")))
        return Validation(
            passed=True in verdicts and False not in verdicts,
            methods=tuple(judgements),
            worlds=tuple(worlds),
            cells=tuple(judged_cells),
            comparisons=tuple(differences),
            ranks=tuple(ranking),
            standings=tuple(standings(ranking, judged_cells, self._cells)),
            diagrams=tuple(self._diagrams(figures)),
            cell_trials=tuple(kept[cell] for cells in self._cells.values() for cell in cells),
            warnings=tuple(notes.warnings),
            cautions=tuple(notes.cautions),
            provenance=Provenance(version(), self.sweep.seed, self.sweep.recorded() | resolved, tuple(notes.sources)),
        )

    def _by_world(self) -> dict[tuple[str, World], list[_CellWork]]:
        """Return the cells of each label and world. Their methods see the same data sets."""
        shared = defaultdict(list)
        for cells in self._cells.values():
            for cell in cells:
                shared[cell.point.label, cell.point.world].append(cell)
        return shared

    def _diagrams(self, figures: Mapping[_CellWork, Cell]) -> Iterator[PhaseDiagram]:
        for (at, grid), cells in product(enumerate(self.sweep.grids), self._cells.values()):
            measured = [Measured(figures[cell], cell.point.world) for cell in cells if at in cell.point.grids]
            numbers = {name: described(values) for name, values in grid.items()}
            yield from diagrams(cells[0].method, numbers, measured, self.sweep.alpha)

    def _fill(self, store: Store, scheduler: str | None) -> None:
        """Run the missing chunks, and store each as it finishes."""
        backlog = self._backlog(store)
        del self._backlogs[store]  # it is about to go out of date
        chunks = sum(len(starts) for _, starts in backlog)
        if chunks == 0:
            return
        if scheduler:
            finished = on_cluster((cell.task(start) for cell, starts in backlog for start in starts), scheduler)
        else:
            finished = _in_this_process(backlog)
        with closing(finished):
            for _ in track(range(chunks), "Chunks of trials"):
                task, values = next(finished)
                store.put({task.key: values.stored()})


def _in_this_process(backlog: _Backlog) -> Generator[tuple[Task, TrialValues], None, None]:
    for cell, starts in backlog:
        for task in map(cell.task, starts):
            yield task, task.run(cell.method)


@takes_settings(ValidateSettings)
def validate(estimator: Any, settings: ValidateSettings) -> Validation:
    """Run methods on worlds with known truth, judge each against what it promises, and compare them.

    `estimator` is a function of (data, seed) that returns a number, a dict or object with any of `estimate`, `ci` and
    `p_value`, or a router; a policy, a scikit-learn regressor or an EconML learner; a built-in method's name; or
    "module:name". It can also be a list of those, or a dict of them by name. All see the same data sets, and the result
    has their `trials()`, paired `differences()` and `ranking()`, and can `replay` any trial.

    `world` is a world, a preset, your own function from a seed to (data, truth), or a list of them. `grid` maps world
    settings, or your function's keyword arguments, to the values to try, such as {"snr": [0, 0.1], "n": [100, 1000]}.
    Two such settings give a phase diagram, and a list of grids gives one for each.

    For rewards, `target` is "mean" (the default), "snr", "heterogeneity" or "best_gain". For readers it is "signed"
    (the default), "ordinal" or "activity" reliability, "sign_conflict" or "activity_asymmetry". For many systems it is
    "best_saving". It can also be a function of the truth, or any key of a truth that is a dict. A test's null is that
    the target is zero.

    >>> from snrfloor import RewardWorld
    >>> def too_high(data, seed):
    ...     return data.delta.mean() + 0.1
    >>> result = validate(too_high, RewardWorld(n=400, features=1), trials=50)
    >>> result.passed, result.cells[0].broken
    (False, ('unbiased',))
    """
    worlds = _as_worlds(settings.world)
    given = settings.grid or {}
    if not all(isinstance(each, Mapping) for each in _several(given)):
        raise InputError('grid maps settings to the values to try, such as {"snr": [0, 0.1]}.')
    grids = [{name: _as_list(values) for name, values in grid.items()} for grid in _several(given)]
    methods = named(estimator if isinstance(estimator, Mapping) else _several(estimator))
    sweep = settings.part(Sweep, methods=tuple(methods.values()), world={}, grid=grids)
    with showing(settings.progress), open_store(None) as store:
        return SweepTasks(sweep, worlds, list(methods)).run(store)


def _several(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _as_worlds(given: Any) -> list[World]:
    """Return no world, one or several as a list, with presets loaded."""
    return [] if given is None else [as_world(each) for each in _several(given)]


def _as_list(values: Any) -> list[Any]:
    """Return one value, or any sequence or array of them, as a list."""
    return list(np.atleast_1d(np.array(values, dtype=object)).tolist())
