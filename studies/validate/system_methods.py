"""The promises of `choose`, as methods for the validator."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...core.errors import InputError
from ...core.records import Estimate
from ..choose.entry import choose
from ..choose.result import ChoiceResult
from ..worlds.outputs import WrongWorld
from ..worlds.systems import SystemTruth
from .method import Case, Method, Outcome
from .targets import SYSTEM_WORLDS, no_test, of_built_in_world

#: A fixed mix at fixed prices has an exact saving, which rounding must not make a miss.
_ROUNDING = 1e-9


def router_outcome(found: Any, case: Case) -> Outcome:
    """Return the true worth of a router, or of a result of `choose`. Its promise is also read as an interval."""
    if not isinstance(case.truth, SystemTruth):
        raise WrongWorld("A router of many systems is judged by a SystemTruth. Pass on that of a SystemWorld.")
    value = case.truth.value(found, case.keep, of=case.truth.systems[-1], seed=case.seed)
    parts = {name: getattr(value, name) for name in ("promised", "missed", "kept", "saving", "regret")}
    return parts | {"coverage": not value.missed}


def _run(measure: Callable[[ChoiceResult, Case], Outcome], case: Case) -> Outcome:
    result = choose(case.data, keep=case.keep, alpha=case.alpha, seed=case.seed)
    if result.router is None:
        raise InputError(result.verdict.summary)
    return measure(result, case)


def _interval(name: str, result: ChoiceResult, case: Case) -> Outcome:
    """The interval of the saving is about the system that `choose` names, which may not be the best."""
    found: Estimate = getattr(result.choice, name)
    low, high = found.ci
    truth = getattr(case.truth.value(result.router, of=result.goal.reference, seed=case.seed), name)
    return {"estimate": found.estimate, "ci": (low - _ROUNDING, high + _ROUNDING), "truth": truth}


def _learning(result: ChoiceResult, case: Case) -> Outcome:
    return {"p_value": 0.0 if result.choice.kind in ("router", "cascade") else 1.0}


def _method(
    about: str, measure: Callable[[ChoiceResult, Case], Outcome], promise: str, target: str | None = None
) -> Method:
    return Method(
        about=about,
        kind="systems",
        measure=partial(_run, measure),
        null=partial(of_built_in_world, "systems", "nothing_to_learn") if promise == "level" else no_test,
        worlds=SYSTEM_WORLDS,
        target=target,
        estimand=target and f"the chosen plan's {target}",
        promises=(promise,),
        trials=100,
    )


SYSTEM_METHODS = {
    "choose": _method("its promise to keep a share of the best system's score", router_outcome, "coverage"),
    "choose-score": _method("the chosen plan's score interval", partial(_interval, "score"), "coverage", "score"),
    "choose-saving": _method("the chosen plan's saving interval", partial(_interval, "saving"), "coverage", "saving"),
    "choose-learning": _method("recommending a router or a cascade, read as a test", _learning, "level"),
}
