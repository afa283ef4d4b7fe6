"""The policies an audit tries, each paired with the columns it reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.errors import InputError
from ...serving.columns import encode
from ..features.encoders import number_column
from . import POLICIES, WEIGHTS, as_policy
from .base import Policy
from .heuristic import Heuristic
from .views import View, Views

#: By default a partition is tried only if its cells average this many rows.
ROWS_PER_CELL = 5


@dataclass(frozen=True, eq=False)
class Candidate:
    """A policy under the name that results give it, the view that it learns from, and its weight in a family."""

    name: str
    policy: Policy
    view: View
    weight: float = 1.0

    @property
    def contrasts(self) -> int | None:
        """The directions it searches, which set its routing floor. None where that has no closed form."""
        return self.policy.contrasts(self.view)


def weights_of(candidates: Iterable[Candidate]) -> Floats:
    """Return (candidates,) their weights."""
    return np.array([each.weight for each in candidates])


def choose_candidates(
    views: Views, policies: Any, seed: int, weights: Mapping[str, float] = WEIGHTS
) -> tuple[list[Candidate], list[str]]:
    """Return the candidates, and the names of default policies left out because their cells would be too small.

    `policies` is one policy, a list or a dict of them, or None for every default one that suits the table, with
    these `weights`. Policies that are named weigh the same.
    """
    if policies is None:
        return _default_candidates(views, weights)
    chosen = []
    for name, given in by_name(policies).items():
        policy = as_policy(given, seed)
        view = views.for_policy(policy)
        if view is None:
            raise InputError(f"The policy {name!r} has nothing to learn from. Pass {policy.reads.value}.")
        chosen.append(Candidate(name, policy, view))
    return chosen, []


def _default_candidates(views: Views, weights: Mapping[str, float]) -> tuple[list[Candidate], list[str]]:
    chosen = []
    too_fine = []
    for name, policy in POLICIES.items():
        view = views.for_policy(policy)
        weight = weights.get(name, 1.0)
        if view is None or not policy.by_default or weight == 0:
            continue
        if policy.cell_count(view) * ROWS_PER_CELL > len(view.matrix):
            too_fine.append(name)
        else:
            chosen.append(Candidate(name, policy, view, weight))
    return chosen, too_fine


def by_name(policies: Any) -> dict[str, Any]:
    """Return what the user passed by name. An object that has none is called after its class."""
    if isinstance(policies, Mapping):
        return {str(name): policy for name, policy in policies.items()}
    if not isinstance(policies, list | tuple):
        policies = [policies]
    named: dict[str, Any] = {}
    for policy in policies:
        name = policy if isinstance(policy, str) else type(policy).__name__
        if name in named:
            raise InputError(f"Two policies are called {name!r}. Pass a dict that gives each its own name.")
        named[name] = policy
    return named


def heuristic(values: "pd.Series[Any]", *, lowest: bool) -> Candidate:
    """Return the candidate that calls on the column's highest values, or its lowest."""
    column = number_column(values)
    end = "lowest" if lowest else "highest"
    view = View((column,), encode([column], values.to_frame(column.name)))
    return Candidate(f"{end} {column.name}", Heuristic(lowest=lowest), view)
