"""From whatever names a method, to the `Method` that the validator runs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...core.errors import InputError, check_choice
from ...sim.readers.world import ReaderWorld
from ...sim.rewards.world import RewardWorld
from ...sim.systems.world import SystemWorld
from .loading import load
from .method import Case, Method, Outcome, World
from .own import own_method
from .reader_methods import READER_METHODS
from .reward_methods import REWARD_METHODS, policy_method
from .system_methods import SYSTEM_METHODS
from .targets import TARGETS, Target

METHODS = REWARD_METHODS | SYSTEM_METHODS | READER_METHODS
_DEFAULT_TARGETS = {RewardWorld: "mean", SystemWorld: "best_saving", ReaderWorld: "signed"}


def resolve(given: Any, target: Any, kind: type[World]) -> Method:
    """Return the method for a built-in name, `module:name`, a policy or an estimator.

    The `kind` of world that it will run on sets an estimator's default target.
    """
    if isinstance(given, str) and ":" not in given:
        check_choice("built-in method (your own is module:name)", given, METHODS)
        return METHODS[given]
    given, source = _loaded(given)
    if hasattr(given, "fit"):
        return replace(policy_method(_instance(given)), source=source)
    target, target_source = _loaded(target)
    return own_method(given, _target(target, kind), source + target_source)


def _loaded(given: Any) -> tuple[Any, str]:
    """Return what `module:name` names and a digest of its code, or anything else as it is with no digest."""
    if isinstance(given, str) and ":" in given:
        return load(given)
    return given, ""


def _instance(policy: Any) -> Any:
    """Return the policy, or an instance of it if it is a class."""
    if not isinstance(policy, type):
        return policy
    try:
        return policy()
    except TypeError as error:
        raise InputError(f"{policy.__name__} needs arguments ({error}). Name an instance of it.") from error


def _target(given: Any, kind: type[World]) -> Target:
    default = TARGETS[_DEFAULT_TARGETS[kind]]
    if given is None:
        return default
    if callable(given):
        return _own_target(given, default)
    check_choice("target", given, TARGETS)
    return TARGETS[given]


def _own_target(value_of: Callable[[Any], float], like: Target) -> Target:
    """Return the target that is a function of a case's truth. It has the worlds of `like`."""

    def truth(case: Case) -> Outcome:
        return {"truth": float(value_of(case.truth))}

    def null(case: Case) -> bool:
        return float(value_of(case.truth)) == 0

    return replace(like, about="your target", truth=truth, null=null)
