"""Users' own methods: giving one its data, reading what it returns, and batching it if it is written in JAX."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from ...core.errors import InputError
from ...core.scores import PartialScores
from ..audit.result import AuditResult
from ..choose.result import ChoiceResult
from ..own_routers import WrongRouter, is_router
from ..traced import as_arrays
from ..worlds.outputs import as_loaded
from ..worlds.protocol import World
from ..worlds.systems import SystemTruth
from .method import Case, Method, Outcome, attempt
from .reward_methods import router_gain
from .system_methods import router_outcome
from .targets import Target

#: Batching is trusted if it gives what single calls give on this many of a world's data sets.
_CHECKED_CASES = 5
#: What a result may call each part, and the validator's name for it.
_PART_NAMES = {"estimate": "estimate", "ci": "ci", "p_value": "p_value", "pvalue": "p_value"}
#: Other names that are probably meant as one of those.
_NEAR_MISS = re.compile(r"p.?(val.*)?|ci.*|conf.*|.*interval|est.*|low(er)?|high|upper", re.IGNORECASE)


class WrongReturn(InputError):
    """The estimator returns something that cannot be judged. Unlike a failed replicate, this stops the run."""


def own_method(estimator: Callable[[Any, Any], Any], target: Target, source: str = "") -> Method:
    """Return the method that runs a function of (data, seed) and holds it to `target`."""
    _check_signature(estimator)
    runner = _Runner(estimator, target)
    return Method(
        about=f"an estimator of {target.about}",
        kind=target.kind,
        measure=lambda case: runner.call(case, case.data),
        null=target.null,
        worlds=target.worlds,
        target=target.name,
        estimand=target.about,
        given=runner.given,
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
    """Runs a function. One that returns JAX arrays is mapped over whole chunks, if the first shows that is safe."""

    def __init__(self, estimator: Callable[[Any, Any], Any], target: Target) -> None:
        self._estimator = estimator
        self._target = target
        self._mapped = jax.jit(jax.vmap(lambda data, seed: _parts(estimator(data, seed))))
        #: For each world where it can be mapped, the form of data that it takes and whether it reads encoded features.
        self._mapping: dict[World, tuple[_Form, bool] | None] = {}

    def call(self, case: Case, data: Any) -> Outcome:
        """Return the parts of the function's result on one case's `data`, or the true worth of its router."""
        result = self._estimator(data, case.seed)
        if isinstance(result, AuditResult):
            return router_gain(result, case)
        if isinstance(result, ChoiceResult) and result.router is None:
            raise InputError(result.verdict.summary)
        if not (is_router(result) or isinstance(result, ChoiceResult)):
            return _parts(result)
        is_of_systems = isinstance(case.truth, SystemTruth) or isinstance(result, ChoiceResult)
        return router_outcome(result, case) if is_of_systems else router_gain(result, case)

    def given(self, case: Case) -> Any:
        """Return the case's data in the form that the function takes."""
        return self._form_taken([case])[0](case.data)

    def measure_chunk(self, cases: Sequence[Case]) -> list[Outcome | Exception]:
        """Return each case's outcome with its truth, or the exception that it raised."""
        outcomes: list[Outcome | Exception] = []
        for result, case in zip(self._results(cases), cases, strict=True):
            if isinstance(result, WrongReturn | WrongRouter):
                raise result
            if isinstance(result, Exception) or "regret" in result:
                outcomes.append(result)
            else:
                outcomes.append({**_as_numbers(result), **self._target.truth(case)})
        return outcomes

    def _results(self, cases: Sequence[Case]) -> Sequence[Outcome | Exception]:
        world = cases[0].world
        if (mapping := self._mapping.get(world)) and (mapped := self._call_mapped(cases, *mapping)):
            return mapped
        form, singly = self._form_taken(cases)
        singly += self._call_each(cases[len(singly) : _CHECKED_CASES], form)
        if world not in self._mapping:
            self._mapping[world] = None
            if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(singly)):
                for encoded in (False, True):
                    if (mapped := self._call_mapped(cases, form, encoded)) and _agree(singly, mapped):
                        self._mapping[world] = (form, encoded)
                        return mapped
        return singly + self._call_each(cases[len(singly) :], form)

    def _form_taken(self, cases: Sequence[Case]) -> tuple["_Form", list[Outcome | Exception]]:
        """Return the form of data that the function runs on, and its results on the cases that it took to find out.

        That is the table which a file would be loaded as, unless it runs only on the data as the world made them. A
        log comes first as it was made, since the `to_frame` of its table holds estimates.
        """
        made = cases[0].data
        forms: list[_Form] = [as_loaded, _as_made]
        if isinstance(made, PartialScores):
            forms.reverse()
        elif as_loaded(made) is made:
            return _as_made, []
        results: list[list[Outcome | Exception]] = [[], []]
        for case in cases:
            for form, own in zip(forms, results, strict=True):
                own += self._call_each([case], form)
                if _has_run(own[-1]):
                    return form, own
        # The error of a function that was given the wrong form would hide its real fault.
        at = int(isinstance(results[0][0], _WRONG_FORM) and not isinstance(results[1][0], _WRONG_FORM))
        return forms[at], results[at]

    def _call_each(self, cases: Sequence[Case], form: "_Form") -> list[Outcome | Exception]:
        return [attempt(lambda case: self.call(case, form(case.data)), case) for case in cases]

    def _call_mapped(self, cases: Sequence[Case], form: "_Form", encoded: bool) -> list[Outcome]:
        """Return the results on all the cases at once, or none if JAX cannot trace it or their shapes differ."""
        seeds = np.array([case.seed for case in cases], dtype=np.int32)
        try:
            arrays = [as_arrays(form(case.data), encoded=encoded) for case in cases]
            results = jax.device_get(self._mapped(jax.tree.map(lambda *parts: np.stack(parts), *arrays), seeds))
        except Exception:
            return []
        return [jax.tree.map(itemgetter(at), results) for at in range(len(cases))]


_Form = Callable[[Any], Any]
_WRONG_FORM = (AttributeError, TypeError, KeyError)


def _as_made(data: Any) -> Any:
    return data


def _has_run(result: Outcome | Exception) -> bool:
    """Return whether a call gave anything, right or wrong. One that catches its own errors gives only NaN."""
    if isinstance(result, Exception):
        return isinstance(result, WrongReturn | WrongRouter)
    try:
        return any(value is not None and not np.isnan(value).all() for value in result.values())
    except (TypeError, ValueError):
        return False


def _agree(singly: Sequence[Outcome | Exception], mapped: Sequence[Outcome]) -> bool:
    """Return whether mapping changed no result, as it would those of a function with randomness of its own."""
    return all(
        not isinstance(single, Exception)
        and all(
            np.allclose(np.array(batched[name], float), np.array(value, float), rtol=1e-3, atol=1e-6, equal_nan=True)
            for name, value in single.items()
        )
        for single, batched in zip(singly, mapped, strict=False)
    )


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
            "'p_value', or a router with decide or next_system."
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
