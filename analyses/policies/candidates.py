"""The policies an audit tries, each paired with the columns it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.rewards import RewardTable
from ..features.encoders import CategoryColumn, Column, code_column, encode, fit_columns, number_column
from ..routing.allowance import span
from . import POLICIES, as_policy
from .base import Policy
from .cells import KMeansCells, Regimes
from .heuristic import Heuristic
from .ridge import Ridge

#: By default a partition is tried only if its cells average this many rows.
ROWS_PER_CELL = 5


@dataclass(frozen=True, eq=False)
class View:
    """Encoders, and the matrix (n, d) that they make of the audited rows."""

    columns: tuple[Column, ...]
    matrix: Floats

    @staticmethod
    def of(columns: Sequence[Column], frame: pd.DataFrame) -> "View | None":
        return View(tuple(columns), encode(columns, frame)) if columns else None

    @cached_property
    def basis(self) -> Floats:
        return span(self.matrix)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.matrix, axis=0))


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    policy: Policy
    view: View

    @property
    def contrasts(self) -> int | None:
        """The directions it searches, which set its routing floor. None where that has no closed form."""
        if isinstance(self.policy, Ridge):
            return int(self.view.basis.shape[1])
        count = getattr(self.policy, "contrasts", None)
        return None if count is None else int(count(self.view.matrix))


@dataclass(frozen=True, eq=False)
class Views:
    """What a table offers: its features, and its slices (or else its categorical features) as codes."""

    features: View | None
    slices: View | None

    @staticmethod
    def of(table: RewardTable) -> "Views":
        columns = fit_columns(table.features, table.text)
        categories = [column.name for column in columns if isinstance(column, CategoryColumn)]
        slices = table.slices if table.slices.shape[1] else table.features[categories]
        codes = [code_column(slices[name]) for name in slices.columns]
        return Views(View.of(columns, table.features), View.of(codes, slices))

    def for_policy(self, policy: Policy) -> View | None:
        return self.slices if isinstance(policy, Regimes) else self.features


def _named(policies: Any) -> dict[str, Any]:
    if isinstance(policies, Mapping):
        return {str(name): policy for name, policy in policies.items()}
    named: dict[str, Any] = {}
    for policy in policies if isinstance(policies, list | tuple) else [policies]:
        name = policy if isinstance(policy, str) else type(policy).__name__
        if name in named:
            raise InputError(f"Two policies are called {name!r}. Pass a dict that gives each its own name.")
        named[name] = policy
    return named


def choose(views: Views, policies: Any, seed: int) -> tuple[list[Candidate], list[str]]:
    """The policies asked for, or with None every built-in one that suits the table; and those left out."""
    chosen, too_fine = [], []
    for name, given in (POLICIES if policies is None else _named(policies)).items():
        policy = as_policy(given, seed)
        view = views.for_policy(policy)
        if view is None:
            if policies is None:
                continue
            needed = "--slices or a categorical feature" if isinstance(policy, Regimes) else "--features"
            raise InputError(f"The policy {name!r} has nothing to learn from. Pass {needed}.")
        cells = policy.cells if isinstance(policy, KMeansCells) else 1
        cells = view.distinct if isinstance(policy, Regimes) else cells
        if policies is None and cells * ROWS_PER_CELL > len(view.matrix):
            too_fine.append(name)
        else:
            chosen.append(Candidate(name, policy, view))
    return chosen, too_fine


def heuristic(values: "pd.Series[Any]", *, lowest: bool) -> Candidate:
    column = number_column(values)
    name = f"{'lowest' if lowest else 'highest'} {column.name}"
    return Candidate(name, Heuristic(lowest=lowest), View((column,), column.encode(values)))
