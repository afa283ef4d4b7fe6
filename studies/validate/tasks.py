"""A sweep's unit of work, one method on one chunk of one world's replicates, and running such tasks on Dask."""

import hashlib
import sys
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cache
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
from .method import Method, draw_cases
from .resolving import resolve
from .tally import RunningSums

_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 3
_KEPT = "What is done is stored, and the same command goes on from there."


@cache
def _our_code() -> str:
    """Return a digest of this package's code that a tally depends on, and of its numerical libraries' versions."""
    root = Path(__file__).resolve().parents[2]
    folders = (root / name for name in ("core", "serving", "sim", "analyses", "studies"))
    sources = b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    versions = [library.__version__ for library in (jax, np, scipy, sklearn)]
    return digest([hashlib.sha256(sources).hexdigest(), *versions])


def code_digest(method: Method, preset: str | None) -> str:
    """Return a digest of all the code that the method's tallies depend on, with the user's method and world."""
    of_world = load(str(preset))[1] if is_reference(preset) else ""
    return _our_code() + method.source + of_world


@dataclass(frozen=True, kw_only=True)
class Task:
    """`count` trials from the one numbered `start`. With its method and target as names, it is all a worker needs.

    `kind` is the kind of world that sets an estimator's default target, and `preset` is what the user called the world.
    """

    method: Any
    target: Any
    kind: str
    preset: str | None
    world: World
    start: int
    count: int
    alpha: float
    budget: float
    seed: int
    code: str

    @property
    def key(self) -> str:
        """What its tally is stored under."""
        as_text = {name: str(getattr(self, name)) for name in ("method", "target")}
        return digest(vars(self) | as_text | {"world": described(self.world)})

    def run(self, method: Method) -> RunningSums:
        """Draw the chunk's data sets, run the method on them, and return the sums."""
        cases = draw_cases(self.world, self.start, self.count, self._data_seed(), self.alpha, self.budget)
        cases = [replace(case, data=method.reads(case.data)) for case in cases]
        outcomes = method.outcomes(cases)
        for outcome in outcomes:
            if isinstance(outcome, WrongWorld):
                raise outcome
            # A missing extra is no failure of the method, and would recur on every case.
            if isinstance(outcome, InputError) and isinstance(outcome.__cause__, ModuleNotFoundError):
                raise outcome
        return RunningSums.of(outcomes, map(method.null, cases), self.alpha)

    def _data_seed(self) -> int:
        """Return a seed that depends on the sweep's seed and the world alone, so that all methods see the same data."""
        settings = {name: _as_float(value) for name, value in described(self.world).items()}
        return int(digest([self.seed, settings])[:8], 16)


def _as_float(value: Any) -> Any:
    """Return any number as a float, so that a setting written 0 or 0.0 is one world."""
    return float(value) if isinstance(value, int | float | np.number) else value


@cache
def _worker_method(name: str, target: str | None, kind: str) -> Method:
    """Return the method, which a worker keeps between tasks with whatever JAX has compiled for it."""
    return resolve(name, target, kind)


def run_remotely(task: Task) -> RunningSums:
    """Run a task on a worker, which must have the same code as the machine that sent it."""
    method = _worker_method(task.method, task.target, task.kind)
    if code_digest(method, task.preset) != task.code:
        raise InputError(
            "A worker has other code than this machine: snrfloor, JAX, NumPy, SciPy, scikit-learn or your own module. "
            "Install the same everywhere, and restart the workers."
        )
    return task.run(method)


def on_cluster(tasks: Iterator[Task], address: str) -> Generator[tuple[Task, RunningSums], None, None]:
    """Yield each task with its sums, as they finish. Few are out at a time, and a lost worker's go to the others."""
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
                tally = future.result()
                yield submitted.pop(future.key), tally
                top_up()
        except dask.KilledWorker as error:
            raise InputError(f"One task killed several workers in turn. Give them more memory. {_KEPT}") from error
        except (OSError, dask.CancelledError) as error:
            raise InputError(f"The scheduler at {address} was lost. Start it again. {_KEPT}") from error
