"""Users' own estimators: reading what one returns, and batching it if it is written in JAX."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from ...core.errors import InputError
from ...core.readers import UtilityTensor
from ...core.rewards import RewardTable
from ...core.scores import ScoreTable
from ..worlds.protocol import World
from .method import Case, Method, Outcome, attempt
from .targets import Target

#: What a result may call each part, and the validator's name for it.
_PART_NAMES = {"estimate": "estimate", "ci": "ci", "p_value": "p_value", "pvalue": "p_value"}
#: Other names that are probably meant as one of those.
_NEAR_MISS = re.compile(r"p.?(val.*)?|ci.*|conf.*|.*interval|est.*|low(er)?|high|upper", re.IGNORECASE)


class WrongReturn(InputError):
    """The estimator returns something that cannot be judged. Unlike a failed replicate, this stops the run."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RewardArrays:
    """A `RewardTable` as a JAX estimator sees it: `features` is (n, features), and the others are (n,)."""

    delta: Any
    base: Any
    costly: Any
    features: Any
    groups: Any

    def __len__(self) -> int:
        return len(self.delta)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ReaderArrays:
    """A `UtilityTensor` as a JAX estimator sees it, with the tensor's own shapes."""

    utility: Any
    runs: Any
    scores: Any


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SystemArrays:
    """A table of many systems as a JAX estimator sees it: `scores` and `costs` are (n, systems)."""

    scores: Any
    costs: Any
    signals: Any
    features: Any


def own_method(estimator: Callable[[Any, Any], Any], target: Target, source: str = "") -> Method:
    """Return the method that runs a function of (data, seed) and holds it to `target`."""
    _check_signature(estimator)
    runner = _Runner(estimator, target)
    return Method(
        about=f"an estimator of {target.about}",
        kind=target.kind,
        measure=runner.call,
        null=target.null,
        worlds=target.worlds,
        trials=1000,
        measure_chunk=runner.measure_chunk,
        takes_target=True,
        source=source,
    )


def _check_signature(estimator: Any) -> None:
    try:
        inspect.signature(estimator).bind(None, 0)
    except TypeError:
        raise InputError(
            "An estimator is a function of (data, seed), and a policy has fit. Pass one of those."
        ) from None
    except ValueError:  # it has no signature to check
        pass


class _Runner:
    """Runs an estimator. One that returns JAX arrays is mapped over whole chunks, if the first shows that is safe."""

    def __init__(self, estimator: Callable[[Any, Any], Any], target: Target) -> None:
        self._estimator = estimator
        self._target = target
        self._mapped = jax.jit(jax.vmap(lambda data, seed: _parts(estimator(data, seed))))
        self._can_map: dict[World, bool] = {}

    def call(self, case: Case) -> Outcome:
        """Return the parts of the estimator's result on one case."""
        jitted = isinstance(self._estimator, jax.stages.Wrapped)
        return _parts(self._estimator(_arrays(case.data) if jitted else case.data, case.seed))

    def measure_chunk(self, cases: Sequence[Case]) -> list[Outcome | Exception]:
        """Return each case's outcome with its truth, or the exception that it raised."""
        outcomes: list[Outcome | Exception] = []
        for result, case in zip(self._results(cases), cases, strict=True):
            if isinstance(result, WrongReturn):
                raise result
            if isinstance(result, Exception):
                outcomes.append(result)
            else:
                outcomes.append({**_as_numbers(result), **self._target.truth(case)})
        return outcomes

    def _results(self, cases: Sequence[Case]) -> Sequence[Outcome | Exception]:
        world = cases[0].world
        if world not in self._can_map:
            singly = self._call_each(cases)
            self._can_map[world] = self._mapping_agrees(cases, singly)
            if not self._can_map[world]:
                return singly
        return self._call_mapped(cases) if self._can_map[world] else self._call_each(cases)

    def _call_each(self, cases: Sequence[Case]) -> list[Outcome | Exception]:
        return [attempt(self.call, case) for case in cases]

    def _call_mapped(self, cases: Sequence[Case]) -> list[Outcome]:
        stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *(_arrays(case.data) for case in cases))
        seeds = np.array([case.seed for case in cases], dtype=np.int32)
        results = jax.device_get(self._mapped(stacked, seeds))
        return [jax.tree.map(itemgetter(at), results) for at in range(len(cases))]

    def _mapping_agrees(self, cases: Sequence[Case], singly: Sequence[Any]) -> bool:
        """Return whether the estimator gives JAX arrays, and the same ones when it is mapped."""
        if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(singly)):
            return False
        try:
            for single, mapped in zip(singly, self._call_mapped(cases), strict=True):
                for name, value in single.items():
                    np.testing.assert_allclose(np.array(mapped[name]), np.array(value), rtol=1e-3, atol=1e-6)
        except Exception:  # it uses something that JAX cannot trace, or that changes from call to call
            return False
        return True


def _arrays(data: Any) -> Any:
    """Return the data as JAX can take them. Those of a user's own form are left as they are."""
    if isinstance(data, ScoreTable):
        return SystemArrays(data.scores, data.costs, data.signals, data.features.to_numpy())
    if isinstance(data, RewardTable):
        return RewardArrays(
            delta=data.delta,
            base=data.base,
            costly=data.costly,
            features=data.features.to_numpy(),
            groups=data.group_codes(),
        )
    if isinstance(data, UtilityTensor):
        return ReaderArrays(utility=data.utility, runs=data.runs, scores=data.scores)
    return data


def _parts(result: Any) -> dict[str, Any]:
    """Return the estimate, ci and p_value that a dict, a number, a tuple or an object has."""
    if isinstance(result, Mapping):
        for name in result:
            if name not in _PART_NAMES and _NEAR_MISS.fullmatch(str(name)):
                raise WrongReturn(f"The estimator returns {name!r}. Call its results 'estimate', 'ci' and 'p_value'.")
        parts = {part: result[name] for name, part in _PART_NAMES.items() if name in result}
    elif result is None or isinstance(result, int | float | np.number | np.ndarray | jax.Array):
        parts = {"estimate": result}
    elif type(result) is tuple and len(result) in (2, 3) and np.shape(result[1]) == (2,):
        parts = dict(zip(("estimate", "ci", "p_value"), result, strict=False))
    else:
        parts = {part: getattr(result, name) for name, part in _PART_NAMES.items() if hasattr(result, name)}
    if not parts:
        raise WrongReturn(
            f"The estimator returned {repr(result)[:80]}. Return a number, or a dict with any of 'estimate', 'ci' and "
            "'p_value'."
        )
    return parts


def _as_numbers(parts: Mapping[str, Any]) -> Outcome:
    """Return each part as one float, or two for the interval. None stays, to be counted as a failure."""
    numbers = {}
    for name, value in parts.items():
        shape = (2,) if name == "ci" else ()
        try:
            numbers[name] = None if value is None else np.array(value, dtype=np.float64).reshape(shape)
        except (TypeError, ValueError):
            wanted = "two numbers, low and high" if name == "ci" else "one number"
            raise WrongReturn(f"The estimator's {name} is {repr(value)[:80]}. Make it {wanted}.") from None
    return numbers
