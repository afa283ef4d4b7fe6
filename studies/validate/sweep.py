"""Methods over a grid of worlds, stored chunk by chunk: `snrfloor.validate`, and the `[sweep]` config."""

import math
from array import array
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.notes import Notes
from ...core.progress import showing, track
from ...core.records import Provenance, version
from ...core.settings import Option, takes_settings
from ...core.store import Store, open_store
from ..worlds import KINDS
from ..worlds.loading import as_world, load_world
from ..worlds.outputs import name_of
from ..worlds.protocol import World, described
from .method import Method
from .resolving import METHODS, resolve
from .result import Cell, Validation
from .settings import TrialSettings, ValidateSettings
from .tally import RunningSums
from .tasks import Task, code_digest, on_cluster
from .verdict import judge


class GridPoint(NamedTuple):
    """A world, with its label and the settings in which it differs from the sweep's other worlds."""

    label: str
    varied: dict[str, Any]
    world: World


def grid_points(
    method: Method,
    given: Sequence[World],
    *,
    overrides: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    preset: str | None,
) -> list[GridPoint]:
    """Return each of the `given` worlds at each point of the grid, with the `overrides` laid over it.

    With no world given, a method runs on its own. Overrides and a grid then apply to two of them: the first, which
    has nothing to find, and the last, which has a signal. `preset` names a world in which nothing is varied.
    """
    if not (given or overrides or grid):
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

    points: dict[World, GridPoint] = {}  # a grid can make two bases the same world
    for (start, base), values in product(zip(given, bases, strict=True), product(*grid.values())):
        on_grid = dict(zip(grid, values, strict=True))
        world = start.changed({**overrides, **on_grid})
        of_base = {name: base.get(name) for name in differing if name not in grid}
        varied = {name: described(value) for name, value in (of_base | on_grid).items()}
        label = ", ".join(f"{name} = {value}" for name, value in varied.items() if value is not None)
        points[world] = GridPoint(label or preset or given[0].label, varied, world)
    return list(points.values())


@dataclass(frozen=True, kw_only=True)
class Sweep(TrialSettings):
    """Several methods over a grid of worlds, as a `[sweep]` config describes them."""

    methods: Annotated[tuple[Any, ...], Option("Built-in names, module:name, or all.")]
    preset: Annotated[str | None, Option("A preset, a world file or module:name.")] = None
    world: Annotated[dict[str, Any], Option("Settings laid over the worlds.")] = field(default_factory=dict)
    grid: Annotated[dict[str, list[Any]], Option("Settings with the values to cross.")] = field(default_factory=dict)

    def check(self) -> None:
        super().check()
        if not self.methods:
            raise InputError('Name at least one method, such as methods = ["mean"].')
        for name, values in self.grid.items():
            # 0 and 0.0 are one value. Values are compared as text, since some are lists.
            distinct = {repr(float(value) if type(value) is int else value) for value in values}
            if not values or len(distinct) < len(values):
                raise InputError(f"The grid's {name} must list one or more values, each once.")
        worlds = math.prod(len(values) for values in self.grid.values())
        check_limit("sweep_worlds", worlds, f"The grid has {worlds:,} worlds", "Split it into several")
        trials = worlds * len(self.methods)
        if self.trials is not None:
            trials *= self.trials
        check_limit("sweep_trials", trials, f"The sweep has {trials:,} trials", "Ask for fewer")


@dataclass(frozen=True, kw_only=True)
class _CellWork:
    """The trials of one method in one world. `given` is the method as the sweep names it."""

    sweep: Sweep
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
            method=self.given,
            target=self.sweep.target,
            kind=self.kind,
            preset=self.sweep.preset,
            world=self.point.world,
            start=start,
            count=min(self.point.world.chunk_size, self.trials - start),
            alpha=self.sweep.alpha,
            budget=self.sweep.budget,
            seed=self.sweep.seed,
            code=self.code,
        )

    def tasks(self) -> Iterator[Task]:
        return map(self.task, range(0, self.trials, self.point.world.chunk_size))

    def total(self, name: str, store: Store) -> Cell:
        """Add up the stored chunks in their own order, so that neither workers nor restarts change a digit."""
        total = RunningSums()
        for task in self.tasks():
            total.merge(RunningSums(**store.get(task.key)))
        return total.cell(name, self.point.label, self.point.varied)


#: Each cell, with the first trial of each of its chunks that is still to run.
_Backlog = list[tuple[_CellWork, Sequence[int]]]


class SweepTasks:
    """A sweep's methods and worlds, and which of its tasks a store lacks."""

    def __init__(self, sweep: Sweep, worlds: Sequence[World] = ()) -> None:
        self.sweep = sweep
        self._given_worlds = [load_world(sweep.preset)] if sweep.preset else list(worlds)
        self._kind = self._given_worlds[0].kind_of_truth() if self._given_worlds else "rewards"
        self._cells = {name_of(given): self._cells_of(given) for given in _with_all_spelt_out(sweep.methods)}
        self._backlogs: dict[Store, _Backlog] = {}
        if sweep.target is not None and not any(cells[0].method.takes_target for cells in self._cells.values()):
            raise InputError("Only your own estimator takes a target. Built-in methods and policies know theirs.")

    def _cells_of(self, given: Any) -> list[_CellWork]:
        sweep = self.sweep
        method = resolve(given, sweep.target, self._kind)
        if sweep.promised is not None:
            method = replace(method, promises=sweep.promised)
        points = grid_points(method, self._given_worlds, overrides=sweep.world, grid=sweep.grid, preset=sweep.preset)
        return [_CellWork(sweep=sweep, given=given, method=method, kind=self._kind, point=point) for point in points]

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
        judgements = []
        judged_cells: list[Cell] = []
        for name, cells in self._cells.items():
            totals = [cell.total(name, store) for cell in cells]
            judgement, judged = judge(name, cells[0].method, totals, self.sweep.alpha)
            judgements.append(judgement)
            judged_cells += judged
        verdicts = [each.passed for each in judgements]
        resolved = {
            "methods": list(self._cells),
            "worlds": described(self._given_worlds),
            "grid": {name: described(values) for name, values in self.sweep.grid.items()},
        }
        notes = Notes()
        for world in self._given_worlds:
            of_world = world.notes()
            if not set(of_world.sources) <= set(notes.sources):
                notes.extend(of_world)
        return Validation(
            passed=True in verdicts and False not in verdicts,
            methods=tuple(judgements),
            cells=tuple(judged_cells),
            warnings=tuple(notes.warnings),
            cautions=tuple(notes.cautions),
            provenance=Provenance(version(), self.sweep.seed, self.sweep.recorded() | resolved, tuple(notes.sources)),
        )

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
                task, tally = next(finished)
                store.put({task.key: asdict(tally)})


def _in_this_process(backlog: _Backlog) -> Generator[tuple[Task, RunningSums], None, None]:
    for cell, starts in backlog:
        for task in map(cell.task, starts):
            yield task, task.run(cell.method)


def _with_all_spelt_out(methods: Sequence[Any]) -> Iterator[Any]:
    for given in methods:
        if isinstance(given, str) and given == "all":
            yield from METHODS
        else:
            yield given


@takes_settings(ValidateSettings)
def validate(estimator: Any, settings: ValidateSettings) -> Validation:
    """Run an estimator or a policy on worlds with known truth, and judge it against what it promises.

    `estimator` is a function of (data, seed) that returns a number, or a dict or object with any of `estimate`, `ci`
    and `p_value`; a policy or a scikit-learn regressor; a built-in method's name; or "module:name".

    `world` is a world, a preset, your own function from a seed to (data, truth), or a list of them. `grid` maps world
    settings, or your function's keyword arguments, to the values to try, such as {"snr": [0, 0.1], "n": [100, 1000]}.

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
    grid = {name: _as_list(values) for name, values in (settings.grid or {}).items()}
    sweep = settings.part(Sweep, methods=(estimator,), world={}, grid=grid)
    with showing(settings.progress), open_store(None) as store:
        return SweepTasks(sweep, worlds).run(store)


def _as_worlds(given: Any) -> list[World]:
    """Return no world, one or several as a list, with presets loaded."""
    if given is None:
        return []
    several = given if isinstance(given, list | tuple) else [given]
    return [as_world(each) for each in several]


def _as_list(values: Any) -> list[Any]:
    """Return one value, or any sequence or array of them, as a list."""
    return list(np.atleast_1d(np.array(values, dtype=object)).tolist())
