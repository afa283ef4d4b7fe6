"""Methods over a grid of worlds, stored chunk by chunk: `snrfloor.validate`, and the `[sweep]` config."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from ...adapters.configs import build
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.limits import check_limit
from ...core.progress import showing, track
from ...core.records import Provenance, plain, version
from ...core.seeds import check_seed
from ...core.store import Store, open_store
from ...sim.readers.world import ReaderWorld
from ...sim.rewards.tuning import tune
from ...sim.rewards.world import RewardWorld
from ..worlds import load_world
from .cluster import on_cluster
from .method import PROMISES, Method, World, chunk_size
from .result import Validation, judge
from .tally import Tally, cell
from .tasks import METHODS, Task, code_version, resolve

Labelled = tuple[str, dict[str, Any], World]


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """docs/validating.md describes each setting."""

    methods: tuple[Any, ...]
    preset: str | None = None
    world: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    target: Any = None
    promises: tuple[str, ...] | None = None
    trials: int | None = None
    alpha: float = 0.05
    budget: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.methods:
            raise InputError('Name at least one method, such as methods = ["mean"].')
        check_whole("trials", 20 if self.trials is None else self.trials, 20, 10**8)
        check_number("alpha", self.alpha, 0, 1, strict=True)
        check_number("budget", self.budget, 0, 1, strict=True)
        check_seed(self.seed)
        for promise in self.promises or ():
            check_choice("promise", promise, PROMISES)
        for name, values in self.grid.items():
            if not values or len({repr(float(v) if type(v) is int else v) for v in values}) < len(values):
                raise InputError(f"The grid's {name} must list one or more values, each once.")
        size = math.prod(map(len, self.grid.values()))
        check_limit("sweep_worlds", size, f"The grid has {size:,} worlds", "Split it into several")
        trials = size * len(self.methods) * (self.trials or 1)
        check_limit("sweep_trials", trials, f"The sweep has {trials:,} trials", "Ask for fewer")


def _worlds(sweep: Sweep, method: Method, given: Sequence[World]) -> list[Labelled]:
    """With no world given, settings and a grid apply to two of the method's own: its first null, and its signal."""
    own = list(method.worlds.values())
    if not (given or sweep.world or sweep.grid):
        return [(label, {}, world) for label, world in method.worlds.items()]
    if not all(isinstance(base, method.kind) for base in given):
        raise InputError(f"This method needs a {method.kind.__name__}. Give one, or set the target to suit yours.")
    bases, worlds = [asdict(base) | sweep.world for base in given or (own[0], own[-1])], dict[World, Labelled]()
    apart = [name for name in bases[0] if name not in sweep.grid and any(b[name] != bases[0][name] for b in bases)]
    for base, values in product(bases, product(*sweep.grid.values())):
        varied = {name: base[name] for name in apart} | dict(zip(sweep.grid, values, strict=True))
        world = build(method.kind, plain(base | varied))
        if isinstance(world, RewardWorld):
            tune(world)  # an impossible world is refused before any work
        label = ", ".join(f"{name} = {value}" for name, value in varied.items() if value is not None)
        worlds[world] = (label or sweep.preset or "the given world", varied, world)
    return list(worlds.values())


@dataclass(frozen=True)
class _Entry:
    name: str
    given: Any
    method: Method
    worlds: list[Labelled]


class Work:
    """A sweep's methods and worlds, and which of its tasks a store lacks."""

    def __init__(self, sweep: Sweep, worlds: Sequence[World] = ()) -> None:
        self.sweep, self._entries = sweep, dict[str, _Entry]()
        self._given = [load_world(sweep.preset)] if sweep.preset else list(worlds)
        everything = (each for given in sweep.methods for each in (METHODS if str(given) == "all" else [given]))
        for given in everything:
            method = resolve(given, sweep.target, type(self._given[0]) if self._given else None)
            method = method if sweep.promises is None else replace(method, promises=sweep.promises)
            name = given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
            self._entries[name] = _Entry(name, given, method, _worlds(sweep, method, self._given))
        if sweep.target is not None and all(entry.method.together is None for entry in self._entries.values()):
            raise InputError("Only your own estimator takes a target. Built-in methods and policies know theirs.")

    def _tasks(self, entry: _Entry, world: World) -> Iterator[Task]:
        sweep, size, trials = self.sweep, chunk_size(world), self.sweep.trials or entry.method.trials
        rest = sweep.alpha, sweep.budget, sweep.seed, code_version() + entry.method.source
        for start in range(0, trials, size):
            yield Task(entry.given, sweep.target, world, start, min(size, trials - start), *rest)

    def missing(self, store: Store) -> Iterator[tuple[Method, Task]]:
        for entry in self._entries.values():
            for _, _, world in entry.worlds:
                yield from ((entry.method, task) for task in self._tasks(entry, world) if store.get(task.key) is None)

    def size(self, store: Store) -> dict[str, int]:
        cells = [(self.sweep.trials or e.method.trials) for e in self._entries.values() for _ in e.worlds]
        return {"cells": len(cells), "trials": sum(cells), "to_run": sum(task.count for _, task in self.missing(store))}

    def run(self, store: Store, scheduler: str | None = None) -> Validation:
        """Chunks are added up in their own order, so neither workers nor restarts change a digit."""
        if count := sum(1 for _ in self.missing(store)):
            local = ((task, vars(task.run(method))) for method, task in self.missing(store))
            remote = scheduler and on_cluster((task for _, task in self.missing(store)), scheduler)
            with closing(remote or local) as finished:
                for _, (task, tally) in zip(track(range(count), "Chunks of trials"), finished, strict=False):
                    store.put({task.key: tally})
        methods, cells = [], []
        for entry in self._entries.values():
            own = []
            for label, varied, world in entry.worlds:
                total = Tally()
                for task in self._tasks(entry, world):
                    total.merge(Tally(**store.get(task.key)))
                own.append(cell(entry.name, label, varied, total))
            judgement, own = judge(entry.name, entry.method, own, self.sweep.alpha)
            methods.append(judgement)
            cells += own
        target = self.sweep.target and getattr(self.sweep.target, "__name__", self.sweep.target)
        settings: dict[str, Any] = vars(self.sweep) | {"methods": list(self._entries), "target": target}
        settings["worlds"] = [asdict(world) for world in self._given]
        verdicts = [each.passed for each in methods]
        return Validation(
            passed=True in verdicts and False not in verdicts,
            methods=tuple(methods),
            cells=tuple(cells),
            provenance=Provenance(version(), settings.pop("seed"), settings, ()),
        )


def validate(
    estimator: Any,
    world: Any = None,
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    target: Any = None,
    promises: Sequence[str] | None = None,
    trials: int | None = None,
    alpha: float = 0.05,
    budget: float = 0.2,
    seed: int = 0,
    progress: bool = False,
) -> Validation:
    """Run an estimator or a policy on worlds with known truth, and judge it against what it promises.

    Args:
        estimator: a function of (data, seed) that returns a number, or a dict or object with any of `estimate`,
            `ci` and `p_value`; a policy or a scikit-learn regressor; a built-in method's name; or "module:name".
        world: a world, a preset, or a list of them. By default, a few that suit the method.
        grid: world settings, each with the values to try, such as {"snr": [0, 0.1], "n": [100, 1000]}.
        target: what your estimator estimates. For rewards "mean" (the default), "snr", "heterogeneity" or
            "best_gain". For readers "signed" (the default), "ordinal" or "activity" reliability, "sign_conflict"
            or "activity_asymmetry". Or a function of the truth. A test's null is that the target is zero.
        promises: which of "unbiased", "coverage" and "level" to hold it to. By default, all that it makes.
        trials: data sets per world; for your own estimator, 1,000.
        alpha: the error rate that its intervals and tests promise.
        budget: the share of examples that a policy calls on.

    >>> validate(lambda data, seed: data.delta.mean() + 0.1, RewardWorld(n=400, features=1), trials=50).passed
    False
    """
    worlds = [
        load_world(each) if isinstance(each, str) else each
        for each in (world if isinstance(world, list | tuple) else [world] * (world is not None))
    ]
    if not all(isinstance(each, RewardWorld | ReaderWorld) for each in worlds):
        raise InputError("The second argument is a world, a preset's name, or a list of them.")
    sweep = Sweep(
        methods=(estimator,),
        grid={name: np.atleast_1d(np.array(values, dtype=object)).tolist() for name, values in (grid or {}).items()},
        target=target,
        promises=None if promises is None else (promises,) if isinstance(promises, str) else tuple(promises),
        trials=trials,
        alpha=alpha,
        budget=budget,
        seed=seed,
    )
    with showing(progress), open_store(None) as store:
        return Work(sweep, worlds).run(store)
