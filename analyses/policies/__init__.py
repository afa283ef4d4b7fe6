"""Policies: what turns cheap features into a score for each example. One file each, registered here."""

from importlib import import_module
from types import ModuleType
from typing import Any

from ...core.errors import InputError, check_choice
from .base import Policy


def _module(name: str) -> ModuleType:
    """Return a module of this folder, so that registering a policy takes one line and no import."""
    return import_module(f".{name}", __name__)


#: Built-in policies by the name that `--policies` knows them under, in the order that an audit reports them.
POLICIES: dict[str, Policy] = {
    "ridge": _module("ridge").Ridge(),
    "splines": _module("splines").Splines(),
    "additive": _module("splines").Splines(order=1),
    **{f"kmeans-{cells}": _module("kmeans").KMeansCells(cells) for cells in (4, 8, 16, 32, 64)},
    "regimes": _module("regimes").Regimes(),
    "tree": _module("tree").HonestTree(),
}

#: How a default audit shares its error rate among the policies. Any other one, such as a heuristic, weighs 1.
#: Ridge gets the most, since nearly any pattern has a linear part. Those at 0 are tried only when they are named,
#: since they find little that the others miss.
WEIGHTS = {"ridge": 30.0, "splines": 8.0, "kmeans-8": 2.0, "kmeans-32": 1.0, "regimes": 4.0}
WEIGHTS |= dict.fromkeys(("additive", "kmeans-4", "kmeans-16", "kmeans-64", "tree"), 0.0)
#: The same for the policies of arXiv 2608.10441, which its protocol tries.
PAPER_WEIGHTS = WEIGHTS | {
    "ridge": 24.0,
    "splines": 0.0,
    "kmeans-4": 0.5,
    "kmeans-16": 1.0,
    "kmeans-64": 0.5,
    "tree": 2.0,
}


def as_policy(given: Any, seed: int = 0) -> Policy:
    """Return a built-in policy's name, a policy, or a user's own learner as a policy."""
    if isinstance(given, Policy):
        return given
    if isinstance(given, str):
        check_choice("policy", given, POLICIES)
        return POLICIES[given]
    if isinstance(given, type) or not hasattr(given, "fit"):
        raise InputError(
            f"{given!r} is not a policy. Pass a built-in one's name, a scikit-learn regressor such as "
            "Ridge(), an EconML learner, or an object whose fit(features, delta) returns something with "
            "score(features)."
        )
    from sklearn.base import BaseEstimator, is_classifier  # it is slow to load, and only a user's learner needs it

    from .own import OwnPolicy

    if isinstance(given, BaseEstimator) and is_classifier(given):
        raise InputError(f"{type(given).__name__} is a classifier, and effects are numbers. Pass a regressor.")
    return OwnPolicy(given, seed)
