"""Policies: what turns cheap features into a score for each example. One file each, registered here."""

from typing import Any

from sklearn.base import BaseEstimator, is_classifier

from ...core.errors import InputError, check_choice
from .base import Batched, Policy, Stored
from .cells import ClusterModel, KMeansCells, RegimeModel, Regimes
from .own import OwnPolicy
from .ridge import LinearModel, Ridge
from .tree import HonestTree, TreeModel

POLICIES: dict[str, Policy] = {
    "ridge": Ridge(),
    **{f"kmeans-{cells}": KMeansCells(cells) for cells in (4, 8, 16, 32, 64)},
    "regimes": Regimes(),
    "tree": HonestTree(),
}

#: Fitted models by the name that router files know them under. The names and fields are a stored format.
MODELS: dict[str, type[Stored]] = {
    "linear": LinearModel,
    "clusters": ClusterModel,
    "regimes": RegimeModel,
    "tree": TreeModel,
}


def as_policy(given: Any, seed: int = 0) -> Policy:
    """A built-in policy's name, a policy, or a scikit-learn regressor, as a policy."""
    if isinstance(given, str):
        check_choice("policy", given, POLICIES)
        return POLICIES[given]
    if isinstance(given, type) or not hasattr(given, "fit"):
        raise InputError(
            f"{given!r} is not a policy. Pass a built-in one's name, a scikit-learn regressor such as "
            "Ridge(), or an object whose fit(features, delta) returns something with score(features)."
        )
    if isinstance(given, BaseEstimator) and is_classifier(given):
        raise InputError(f"{type(given).__name__} is a classifier, and effects are numbers. Pass a regressor.")
    policy: Policy = given
    return policy if isinstance(given, Batched) else OwnPolicy(given, seed)
