"""The promises of `choose`, as methods for the validator."""

from collections.abc import Callable
from functools import partial

from ...core.errors import InputError
from ...core.records import Estimate
from ..choose.entry import choose
from ..choose.result import ChoiceResult
from .method import Case, Method, Outcome
from .targets import KEEP, SYSTEM_WORLDS, no_test, of_built_in_world

#: A fixed mix at fixed prices has an exact saving, which rounding must not make a miss.
_ROUNDING = 1e-9


def _run(measure: Callable[[ChoiceResult, Case], Outcome], case: Case) -> Outcome:
    result = choose(case.data, keep=KEEP, alpha=case.alpha, seed=case.seed)
    if result.router is None:
        raise InputError(result.verdict.summary)
    return measure(result, case)


def _promise(result: ChoiceResult, case: Case) -> Outcome:
    """Read the promise as an interval that starts at the share to keep."""
    return {"ci": (KEEP, float("inf")), "truth": case.truth.value(result.router).kept}


def _interval(name: str, result: ChoiceResult, case: Case) -> Outcome:
    found: Estimate = getattr(result.choice, name)
    low, high = found.ci
    truth = getattr(case.truth.value(result.router), name)
    return {"estimate": found.estimate, "ci": (low - _ROUNDING, high + _ROUNDING), "truth": truth}


def _learning(result: ChoiceResult, case: Case) -> Outcome:
    return {"p_value": 0.0 if result.choice.kind in ("router", "cascade") else 1.0}


def _method(about: str, measure: Callable[[ChoiceResult, Case], Outcome], promise: str) -> Method:
    return Method(
        about=about,
        kind="systems",
        measure=partial(_run, measure),
        null=partial(of_built_in_world, "systems", "nothing_to_learn") if promise == "level" else no_test,
        worlds=SYSTEM_WORLDS,
        promises=(promise,),
        trials=100,
    )


SYSTEM_METHODS = {
    "choose": _method(f"that the chosen plan keeps {KEEP:.0%} of its reference's score", _promise, "coverage"),
    "choose-score": _method("the chosen plan's score interval", partial(_interval, "score"), "coverage"),
    "choose-saving": _method("the chosen plan's saving interval", partial(_interval, "saving"), "coverage"),
    "choose-learning": _method("recommending a router or a cascade, read as a test", _learning, "level"),
}
