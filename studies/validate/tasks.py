"""A sweep's unit of work, one method on one chunk of one world's replicates, and running such tasks on Dask."""

import hashlib
import re
import sys
from collections.abc import Generator, Iterator
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import jax
import numpy as np
import scipy
import sklearn

from ...adapters.own_code import is_reference, load
from ...core.errors import InputError
from ...core.extras import optional
from ...core.store import digest
from ..worlds.outputs import WrongWorld
from ..worlds.protocol import World, described
from .method import Case, Method
from .resolving import resolve
from .result import Replay
from .trials import TrialValues

_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 3
_KEPT = "What is done is stored, and the same command goes on from there."


@cache
def _our_code() -> str:
    """Return a digest of this package's code that a trial depends on, and of its numerical libraries' versions."""
    root = Path(__file__).resolve().parents[2]
    folders = (root / name for name in ("core", "serving", "sim", "analyses", "studies"))
    sources = b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    versions = [library.__version__ for library in (jax, np, scipy, sklearn)]
    return digest([hashlib.sha256(sources).hexdigest(), *versions])


def code_digest(method: Method, preset: str | None) -> str:
    """Return a digest of all the code that the method's trials depend on, with the user's method and world."""
    of_world = load(str(preset))[1] if is_reference(preset) else ""
    return _our_code() + method.source + of_world


@dataclass(frozen=True, kw_only=True)
class Task:
    """`count` trials from the one numbered `start`. With its method and target as names, it is all a worker needs.

    `name` tells apart methods that print alike. `kind` is the kind of world that sets an estimator's default target,
    and `preset` is what the user called the world.
    """

    name: str
    method: Any
    target: Any
    kind: str
    preset: str | None
    world: World
    start: int
    count: int
    alpha: float
    budget: float
    keep: float
    seed: int
    code: str

    @property
    def key(self) -> str:
        """What its values are stored under."""
        as_text = {name: str(getattr(self, name)) for name in ("method", "target")}
        return digest(
            {each.name: getattr(self, each.name) for each in fields(self)} | as_text | {"world": described(self.world)}
        )

    def cases(self, method: Method) -> list[Case]:
        """Draw the chunk's data sets, in the form that the method reads."""
        drawn = self.world.draw_chunk(self._data_seed, self.start, self.count)
        goals = {"alpha": self.alpha, "budget": self.budget, "keep": self.keep}
        return [
            Case(data=method.reads(data), truth=truth, world=self.world, seed=self.seed_of(number), **goals)
            for number, (data, truth) in enumerate(drawn, self.start)
        ]

    def seed_of(self, number: Any) -> Any:
        """Return the seed that a method gets in the trial with this number, or in each of an array of them."""
        return (self._data_seed + number) % 2**31

    def replay(self, number: int) -> Replay:
        """Draw the trial with this number again, and run the method on it."""
        size = self.world.chunk_size
        method = resolve(self.method, self.target, self.kind)
        case = replace(self, start=number - number % size, count=number % size + 1).cases(method)[-1]
        (outcome,) = method.outcomes([case])
        failure = outcome if isinstance(outcome, Exception) else None
        values = TrialValues.of([outcome], [case], method).to_frame(self.alpha).to_dict("records")[0]
        return Replay(data=method.given(case), truth=case.truth, seed=case.seed, values=values, failure=failure)

    def run(self, method: Method) -> TrialValues:
        """Run the method on the chunk's data sets."""
        cases = self.cases(method)
        outcomes = method.outcomes(cases)
        for outcome in outcomes:
            if isinstance(outcome, WrongWorld):
                raise outcome
            # A missing extra is no failure of the method, and would recur on every case.
            if isinstance(outcome, InputError) and isinstance(outcome.__cause__, ModuleNotFoundError):
                raise outcome
        return TrialValues.of(outcomes, cases, method)

    @cached_property
    def _data_seed(self) -> int:
        """A seed that depends on the sweep's seed and the world alone, so that all methods see the same data."""
        settings = {name: _comparable(value) for name, value in described(self.world).items()}
        if "real" in settings:  # what real data hold counts, and not where they are kept
            settings["real"] = [source.sha256 for source in self.world.notes().sources]
        return int(digest([self.seed, settings])[:8], 16)


def _comparable(value: Any) -> Any:
    """Return a setting as it is in any process: a number as a float, whether 0 or 0.0, and no object's address."""
    if isinstance(value, str):
        return re.sub(r" at 0x[0-9a-fA-F]+", "", value)
    return float(value) if isinstance(value, int | float | np.number) else value


@cache
def _worker_method(name: str, target: str | None, kind: str) -> Method:
    """Return the method, which a worker keeps between tasks with whatever JAX has compiled for it."""
    return resolve(name, target, kind)


def run_remotely(task: Task) -> TrialValues:
    """Run a task on a worker, which must have the same code as the machine that sent it."""
    method = _worker_method(task.method, task.target, task.kind)
    if code_digest(method, task.preset) != task.code:
        raise InputError(
            "A worker has other code than this machine: snrfloor, JAX, NumPy, SciPy, scikit-learn or your own module. "
            "Install the same everywhere, and restart the workers."
        )
    return task.run(method)


def on_cluster(tasks: Iterator[Task], address: str) -> Generator[tuple[Task, TrialValues], None, None]:
    """Yield each task with its values, as they finish. Few are out at a time, and a lost worker's go to the others."""
    dask = optional("distributed", "cluster")
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler` and workers with `dask worker "
            "ADDRESS`, or leave out --scheduler."
        ) from error
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker. Start one with: dask worker {address}", file=sys.stderr)
        submitted: dict[str, Task] = {}
        finished = dask.as_completed(loop=client.loop)

        def top_up() -> None:
            threads = sum(client.nthreads().values())
            wanted = max(_TASKS_PER_THREAD * threads, 1)  # with no worker, one task waits for the first
            for task in islice(tasks, max(wanted - len(submitted), 0)):
                future = client.submit(run_remotely, task, pure=False)
                submitted[future.key] = task
                finished.add(future)

        try:
            top_up()
            for future in finished:
                values = future.result()
                yield submitted.pop(future.key), values
                top_up()
        except dask.KilledWorker as error:
            raise InputError(f"One task killed several workers in turn. Give them more memory. {_KEPT}") from error
        except (OSError, dask.CancelledError) as error:
            raise InputError(f"The scheduler at {address} was lost. Start it again. {_KEPT}") from error
