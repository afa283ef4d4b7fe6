"""From whatever names a method, to the `Method` that the validator runs."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...adapters.own_code import load
from ...core.errors import InputError, check_choice, listing
from ..own_routers import is_router
from ..worlds.loading import OWN
from ..worlds.outputs import WrongWorld, fact, name_of
from ..worlds.protocol import World, described
from ..worlds.rewards import RewardWorld
from .method import Case, Method, Outcome
from .own import own_method
from .reader_methods import READER_METHODS
from .reward_methods import REWARD_METHODS, policy_method
from .system_methods import SYSTEM_METHODS
from .targets import TARGETS, Target

METHODS = REWARD_METHODS | SYSTEM_METHODS | READER_METHODS
_DEFAULT_TARGETS = {"rewards": "mean", "systems": "best_saving", "readers": "signed"}


def default_methods(worlds: Sequence[World]) -> tuple[str, ...]:
    """Return the methods to validate where none is named."""
    return (worlds[0] if worlds else RewardWorld()).default_methods


def kind_of(methods: Sequence[Any]) -> str:
    """Return the kind of world that users' methods get where none is given: that of the built-in ones beside them."""
    kinds = {METHODS[each].kind for each in methods if isinstance(each, str) and each in METHODS}
    return kinds.pop() if len(kinds) == 1 else "rewards"


def named(given: Any) -> dict[str, Any]:
    """Return a list or a dict of methods by name, with "all" spelt out. Those that share a name are numbered."""
    if isinstance(given, Mapping):
        return {str(name): method for name, method in given.items()}
    methods: list[Any] = []
    for each in given:
        if isinstance(each, str) and each == "all":
            methods += [name for name in METHODS if name not in given]
        else:
            methods.append(each)
    return dict(zip(told_apart([_name(each) for each in methods]), methods, strict=True))


def told_apart(names: Sequence[str]) -> list[str]:
    """Return the names, with a number after each one that recurs."""
    counts = Counter(names)
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if counts[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def _name(given: Any) -> str:
    if isinstance(given, partial):
        arguments = ", ".join(f"{name}={described(value)}" for name, value in given.keywords.items())
        return f"{_name(given.func)}({arguments})"
    return name_of(given)


def resolve(given: Any, target: Any, kind: str) -> Method:
    """Return the method for a built-in name, `module:name`, a policy or an estimator.

    The `kind` of world that it will run on sets an estimator's default target.
    """
    if isinstance(given, str) and ":" not in given:
        check_choice("built-in method (your own is module:name)", given, METHODS)
        return METHODS[given]
    given, source = _loaded(given)
    if is_router(given) and not callable(given):  # it is already fitted, and learns nothing from the data
        given = partial(_as_it_is, given)
    if hasattr(given, "fit"):
        return replace(policy_method(_instance(given)), source=source)
    target, target_source = _loaded(target)
    return own_method(given, _target(target, kind), source + target_source)


def _as_it_is(router: Any, data: Any, seed: int) -> Any:
    return router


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


def _target(given: Any, kind: str) -> Target:
    if kind == OWN and not callable(given):
        about = "the world's truth" if given is None else f"the truth's {given}"
        return replace(_own_target(partial(_stated_target, given), TARGETS["mean"]), about=about)
    default = _DEFAULT_TARGETS.get(kind, "mean")
    if callable(given):
        return _own_target(given, TARGETS[default])
    name = default if given is None else given
    check_choice("target", name, TARGETS)
    return replace(TARGETS[name], name=name)


def _stated_target(name: str | None, truth: Any) -> float:
    """Return the value that a user's truth gives the target. Unnamed, that is its only entry, or else its mean."""
    if name is None and isinstance(truth, Mapping):
        if len(truth) != 1 and "mean" not in truth:
            raise WrongWorld(f"The world's truth has {listing(truth)}. Say which is estimated, with --target.")
        name = "mean" if "mean" in truth else next(iter(truth))
    value = fact(truth, name or "mean")
    try:
        return float(value)
    except (TypeError, ValueError):
        raise WrongWorld(f"The truth's {name} is {repr(value)[:80]}. Make it one number.") from None


def _own_target(value_of: Callable[[Any], float], like: Target) -> Target:
    """Return the target that is a function of a case's truth. It has the worlds of `like`."""

    def truth(case: Case) -> Outcome:
        return {"truth": float(value_of(case.truth))}

    def null(case: Case) -> bool:
        return float(value_of(case.truth)) == 0

    return replace(like, about="a custom target", truth=truth, null=null)
