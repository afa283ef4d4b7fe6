"""A sweep's unit of work: one method on one chunk of one world's replicates."""

import hashlib
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np
import scipy
import sklearn

from ...core.errors import InputError
from ...core.store import digest
from ..worlds import KINDS
from .method import Method, World, draw_cases
from .resolving import resolve
from .tally import Tally


@cache
def _our_code() -> str:
    """Return a digest of this package's code that a tally depends on, and of its numerical libraries' versions."""
    root = Path(__file__).resolve().parents[2]
    folders = (root / name for name in ("core", "serving", "sim", "analyses", "studies"))
    sources = b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    versions = [library.__version__ for library in (jax, np, scipy, sklearn)]
    return digest([hashlib.sha256(sources).hexdigest(), *versions])


def code_digest(method: Method) -> str:
    """Return a digest of all the code that the method's tallies depend on, the user's included."""
    return _our_code() + method.source


@dataclass(frozen=True, kw_only=True)
class Task:
    """`count` trials from the one numbered `start`. With its method and target as names, it is all a worker needs."""

    method: Any
    target: Any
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
        as_json = {"method": str(self.method), "target": str(self.target), "world": asdict(self.world)}
        return digest(vars(self) | as_json)

    def run(self, method: Method) -> Tally:
        """Draw the chunk's data sets, run the method on them, and return the sums."""
        cases = draw_cases(self.world, self.start, self.count, self._data_seed(), self.alpha, self.budget)
        outcomes = method.outcomes(cases)
        for outcome in outcomes:
            # A missing extra is no failure of the method, and would recur on every case.
            if isinstance(outcome, InputError) and isinstance(outcome.__cause__, ModuleNotFoundError):
                raise outcome
        return Tally.of(outcomes, method.null(cases[0]), self.alpha)

    def _data_seed(self) -> int:
        """Return a seed that depends on the sweep's seed and the world alone, so that all methods see the same data."""
        settings = {name: _as_float(value) for name, value in asdict(self.world).items()}
        return int(digest([self.seed, settings])[:8], 16)


def _as_float(value: Any) -> Any:
    """Return any number as a float, so that a setting written 0 or 0.0 is one world."""
    return float(value) if isinstance(value, int | float | np.number) else value


@cache
def _worker_method(name: str, target: str | None, kind: str) -> Method:
    """Return the method, which a worker keeps between tasks with whatever JAX has compiled for it."""
    return resolve(name, target, KINDS[kind])


def run_remotely(task: Task) -> Tally:
    """Run a task on a worker, which must have the same code as the machine that sent it."""
    (kind,) = (name for name, each in KINDS.items() if isinstance(task.world, each))
    method = _worker_method(task.method, task.target, kind)
    if code_digest(method) != task.code:
        raise InputError(
            "A worker has other code than this machine: snrfloor, JAX, NumPy, SciPy, scikit-learn or your own module. "
            "Install the same everywhere, and restart the workers."
        )
    return task.run(method)
