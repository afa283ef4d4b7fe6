"""Users' own estimators: reading what one returns, and batching it if it is written in JAX."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from ...core.errors import InputError
from ...core.rewards import RewardTable
from .method import Case, Method, Outcome, attempt
from .targets import Target

_PARTS = {"estimate": "estimate", "ci": "ci", "p_value": "p_value", "pvalue": "p_value"}
_SLIP = re.compile(r"p.?(val.*)?|ci.*|conf.*|.*interval|est.*|low(er)?|high|upper", re.IGNORECASE)


class WrongReturn(InputError):
    """The estimator returns something that cannot be judged. Unlike a failed replicate, this stops the run."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RewardArrays:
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
    utility: Any
    runs: Any
    scores: Any


def _parts(result: Any) -> dict[str, Any]:
    if isinstance(result, Mapping):
        if slips := [name for name in result if name not in _PARTS and _SLIP.fullmatch(str(name))]:
            raise WrongReturn(f"The estimator returns {slips[0]!r}. Call its results 'estimate', 'ci' and 'p_value'.")
        found = {part: result[name] for name, part in _PARTS.items() if name in result}
    elif result is None or isinstance(result, int | float | np.number | np.ndarray | jax.Array):
        found = {"estimate": result}
    elif type(result) is tuple and len(result) in (2, 3) and np.shape(result[1]) == (2,):
        found = dict(zip(("estimate", "ci", "p_value"), result, strict=False))
    else:
        found = {part: getattr(result, name) for name, part in _PARTS.items() if hasattr(result, name)}
    if not found:
        raise WrongReturn(
            f"The estimator returned {repr(result)[:80]}. Return a number, or a dict with any of 'estimate', 'ci' and "
            "'p_value'."
        )
    return found


def _checked(parts: Mapping[str, Any]) -> Outcome:
    checked = {}
    for name, value in parts.items():
        try:
            checked[name] = value if value is None else np.array(value, dtype=np.float64).reshape((2,) * (name == "ci"))
        except (TypeError, ValueError):
            wanted = "two numbers, low and high" if name == "ci" else "one number"
            raise WrongReturn(f"The estimator's {name} is {repr(value)[:80]}. Make it {wanted}.") from None
    return checked


def _arrays(data: Any) -> RewardArrays | ReaderArrays:
    if isinstance(data, RewardTable):
        return RewardArrays(data.delta, data.base, data.costly, data.features.to_numpy(), data.group_codes())
    return ReaderArrays(data.utility, data.runs, data.scores)


def own_method(estimator: Callable[[Any, Any], Any], target: Target, source: str = "") -> Method:
    """A function that returns JAX arrays is mapped over whole chunks, if the first chunk shows that to be safe."""
    try:
        inspect.signature(estimator).bind(None, 0)
    except TypeError:
        raise InputError(
            "An estimator is a function of (data, seed), and a policy has fit. Pass one of those."
        ) from None
    except ValueError:  # it has no signature to check
        pass
    jitted, batches = isinstance(estimator, jax.stages.Wrapped), dict[Any, bool]()
    mapped = jax.jit(jax.vmap(lambda data, seed: _parts(estimator(data, seed))))

    def call(case: Case) -> Outcome:
        return _parts(estimator(_arrays(case.data) if jitted else case.data, case.seed))

    def batched(cases: Sequence[Case]) -> list[Any]:
        stacked = jax.tree.map(lambda *parts: np.stack(parts), *(_arrays(case.data) for case in cases))
        found = jax.device_get(mapped(stacked, np.array([case.seed for case in cases], dtype=np.int32)))
        return [jax.tree.map(lambda part, at=at: part[at], found) for at in range(len(cases))]

    def batches_alike(cases: Sequence[Case], singly: Sequence[Any]) -> bool:
        if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(singly)):
            return False
        try:
            for one, other in zip(singly, batched(cases), strict=True):
                for name, value in one.items():
                    np.testing.assert_allclose(np.array(other[name]), np.array(value), rtol=1e-3, atol=1e-6)
        except Exception:  # it uses something that JAX cannot trace, or that changes from call to call
            return False
        return True

    def together(cases: Sequence[Case]) -> list[Outcome | Exception]:
        world = cases[0].world
        results = [] if batches.get(world) else [attempt(call, case) for case in cases]
        if world not in batches:
            batches[world] = batches_alike(cases, results)
        results = batched(cases) if batches[world] else results
        for result in results:
            if isinstance(result, WrongReturn):
                raise result
        return [
            result if isinstance(result, Exception) else {**_checked(result), **target.truth(case)}
            for result, case in zip(results, cases, strict=True)
        ]

    return Method(
        about=f"an estimator of {target.about}",
        kind=target.kind,
        measure=call,
        null=target.null,
        worlds=target.worlds,
        trials=1000,
        together=together,
        source=source,
    )
