"""A sweep's unit of work: one method on one chunk of one world's replicates."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np
import scipy
import sklearn

from ...core.errors import InputError, check_choice
from ...core.store import digest
from ...sim.readers.world import ReaderWorld
from .loading import load
from .method import Case, Method, World, attempt, draw_cases
from .own import own_method
from .reader_methods import READER_METHODS
from .reward_methods import REWARD_METHODS, policy_method
from .tally import Tally
from .targets import TARGETS, Target

METHODS = REWARD_METHODS | READER_METHODS


@cache
def code_version() -> str:
    """A digest of all the code that a tally depends on."""
    root = Path(__file__).resolve().parents[2]
    folders = (root / name for name in ("core", "sim", "analyses", "studies"))
    sources = b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return digest([hashlib.sha256(sources).hexdigest(), *(each.__version__ for each in (jax, np, scipy, sklearn))])


def _target(given: Any, kind: type[World] | None) -> tuple[Target, str]:
    default, source = TARGETS["signed" if kind is ReaderWorld else "mean"], ""
    if isinstance(given, str) and ":" in given:
        given, source = load(given)
    if callable(given):
        truth: Callable[[Any], float] = given

        def known(case: Case) -> dict[str, float]:
            return {"truth": float(truth(case.truth))}

        return replace(default, about="your target", truth=known, null=lambda case: not known(case)["truth"]), source
    if given is not None:
        check_choice("target", given, TARGETS)
    return TARGETS.get(given, default), source


def resolve(given: Any, target: Any, kind: type[World] | None) -> Method:
    """A built-in method's name, `module:name`, a policy or an estimator. `kind` is that of the worlds, if given."""
    if isinstance(given, str) and ":" not in given:
        check_choice("built-in method (your own is module:name)", given, METHODS)
        return METHODS[given]
    given, source = load(given) if isinstance(given, str) else (given, "")
    if isinstance(given, type) and hasattr(given, "fit"):
        try:
            given = given()
        except TypeError as error:
            raise InputError(f"{given.__name__} needs arguments ({error}). Name an instance of it.") from error
    if hasattr(given, "fit"):
        return replace(policy_method(given, ""), source=source)
    aim, aim_source = _target(target, kind)
    return own_method(given, aim, source + aim_source)


@dataclass(frozen=True)
class Task:
    """With its method and target given by name, it is all that a worker needs. `code` digests both sides' code."""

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
        return digest(
            vars(self) | {"method": str(self.method), "target": str(self.target), "world": asdict(self.world)}
        )

    def run(self, method: Method) -> Tally:
        """The data depend on the seed, the world and the replicate's number alone, so all methods see the same."""
        seed = int(digest([self.seed, {k: _plain(v) for k, v in asdict(self.world).items()}])[:8], 16)
        cases = draw_cases(self.world, self.start, self.count, seed, self.alpha, self.budget)
        outcomes = method.together(cases) if method.together else [attempt(method.measure, case) for case in cases]
        for outcome in outcomes:
            if isinstance(outcome, InputError) and isinstance(outcome.__cause__, ModuleNotFoundError):
                raise outcome
        return Tally.of(outcomes, method.null(cases[0]), self.alpha)


def _plain(value: Any) -> Any:
    """So that a setting written 0 or 0.0 is one world."""
    return float(value) if isinstance(value, int | float | np.number) else value


@cache
def _named(method: str, target: str | None, *, readers: bool) -> Method:
    """Kept between a worker's tasks, with whatever JAX has compiled for it."""
    return resolve(method, target, ReaderWorld if readers else None)


def run_remotely(task: Task) -> dict[str, Any]:
    method = _named(task.method, task.target, readers=isinstance(task.world, ReaderWorld))
    if code_version() + method.source != task.code:
        raise InputError(
            "A worker has other code than this machine: snrfloor, JAX, NumPy, SciPy, scikit-learn or your own module. "
            "Install the same everywhere, and restart the workers."
        )
    return vars(task.run(method))
