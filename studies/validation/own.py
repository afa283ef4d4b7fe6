"""Users' own estimators: finding one by name, reading what it returns, and batching it if it is written in JAX."""

import hashlib
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import jax
import numpy as np

from ...core.errors import InputError
from ...core.rewards import RewardTable
from .method import Case, Method, Outcome, attempt
from .targets import Target

_PARTS = {"estimate": "estimate", "ci": "ci", "p_value": "p_value", "pvalue": "p_value"}


class WrongReturn(InputError):
    """The estimator returns something that cannot be judged. Unlike a failed replicate, this stops the run."""


class RewardArrays(NamedTuple):
    delta: Any
    base: Any
    costly: Any
    features: Any
    groups: Any


class ReaderArrays(NamedTuple):
    utility: Any
    runs: Any
    scores: Any


def _source(module: ModuleType) -> str:
    """A digest of its file, and of the files beside it that it takes anything from."""
    files, waiting = dict[Path, bytes](), [module]
    folder = Path(getattr(module, "__file__", None) or ".").resolve().parent
    while waiting:
        each = waiting.pop()
        path = Path(getattr(each, "__file__", None) or "/").resolve()
        if (
            path.is_file()
            and path not in files
            and folder in path.parents
            and "site-packages" not in path.parts[len(folder.parts) :]
        ):
            files[path] = path.read_bytes()
            waiting += filter(None, map(inspect.getmodule, list(vars(each).values())))
    return hashlib.sha256(b"".join(sorted(files.values()))).hexdigest()


def load(reference: str) -> tuple[Any, str]:
    """The object that `module:name` or `file.py:name` names, and a digest of its code."""
    home, _, name = reference.rpartition(":")
    folder, home = (Path(home).parent, Path(home).stem) if home.endswith(".py") else (Path(), home)
    sys.path.insert(0, place := str(folder.resolve()))
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(home)
    except Exception as error:
        raise InputError(
            f"Cannot import {home!r}: {type(error).__name__}: {error}. Put {home}.py in this folder, and check that "
            "it runs."
        ) from error
    finally:
        sys.path.remove(place)
    if not hasattr(module, name):
        raise InputError(f"{getattr(module, '__file__', home)} defines no {name!r}. Name one of its functions.")
    return getattr(module, name), _source(module)


def _parts(result: Any) -> dict[str, Any]:
    if isinstance(result, Mapping):
        found = {part: result[name] for name, part in _PARTS.items() if name in result}
    elif result is None or isinstance(result, int | float | np.number | np.ndarray | jax.Array):
        found = {"estimate": result}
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
    """A function that returns JAX arrays is mapped over a whole chunk, if that gives what single calls give."""
    try:
        inspect.signature(estimator).bind(None, 0)
    except TypeError:
        raise InputError(
            "An estimator is a function of (data, seed), and a policy has fit. Pass one of those."
        ) from None
    except ValueError:  # it has no signature to check
        pass
    jitted = isinstance(estimator, jax.stages.Wrapped)
    mapped = jax.jit(jax.vmap(lambda data, seed: _parts(estimator(data, seed))))

    def call(case: Case) -> Outcome:
        return _parts(estimator(_arrays(case.data) if jitted else case.data, case.seed))

    def batched(cases: Sequence[Case], first: Sequence[Any]) -> list[Any] | None:
        try:
            stacked = jax.tree.map(lambda *parts: np.stack(parts), *(_arrays(case.data) for case in cases))
            found = jax.device_get(mapped(stacked, np.array([case.seed for case in cases], dtype=np.int32)))
            results = [jax.tree.map(lambda part, at=at: part[at], found) for at in range(len(cases))]
            for one, other in zip(first, results, strict=False):
                for name, value in one.items():
                    np.testing.assert_allclose(np.array(other[name]), np.array(value), rtol=1e-3, atol=1e-6)
        except Exception:  # it uses something that JAX cannot trace, or that changes from call to call
            return None
        return results

    def together(cases: Sequence[Case]) -> list[Outcome | Exception]:
        results, all_at_once = [attempt(call, case) for case in cases[:2]], None
        if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(results)):
            all_at_once = batched(cases, results)
        results = all_at_once or results + [attempt(call, case) for case in cases[2:]]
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
