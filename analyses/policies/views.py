"""The matrices that a table offers to policies."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.examples import ExampleTable, by_name
from ...serving.columns import CategoryColumn, Column, encode
from ..features.encoders import code_column, fit_and_encode, in_named_order
from ..routing.allowance import span


class Reads(Enum):
    """Which view a policy reads. The value says what a user must pass for the table to have that view."""

    FEATURES = "--features"
    SLICES = "--slices or a categorical feature"


class _Reader(Protocol):
    @property
    def reads(self) -> Reads: ...

    @property
    def reads_by_position(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class View:
    """Encoders, and the matrix (n, d) that they make of the audited rows."""

    columns: tuple[Column, ...]
    matrix: Floats

    @staticmethod
    def of(columns: Sequence[Column], frame: pd.DataFrame) -> "View | None":
        """Return the frame as these encoders see it, or None if there are none."""
        if not columns:
            return None
        return View(tuple(columns), encode(columns, frame))

    @cached_property
    def basis(self) -> Floats:
        """An orthonormal basis (n, rank) of the matrix's centred columns."""
        return span(self.matrix)

    @cached_property
    def distinct(self) -> int:
        """The number of distinct rows."""
        return len(np.unique(self.matrix, axis=0))


@dataclass(frozen=True, eq=False)
class Views:
    """What a table offers: its features, and its slices (or else its categorical features) as codes.

    Their columns are in the order of their names. `named` holds the features in the order that the user gave.
    """

    features: View | None
    slices: View | None
    named: pd.DataFrame | None = None

    @staticmethod
    def of(table: ExampleTable) -> "Views":
        """Fit the encoders to the table, and return both views."""
        columns, matrix = fit_and_encode(table.features, table.text)
        slices = table.slices
        if slices.columns.empty:
            slices = table.features[[column.name for column in columns if isinstance(column, CategoryColumn)]]
        codes = [code_column(slices[name]) for name in by_name(slices)]
        return Views(View(columns, matrix) if columns else None, View.of(codes, slices), named=table.features)

    def for_policy(self, policy: _Reader) -> View | None:
        """Return the view that the policy reads, or None if the table lacks it."""
        return self.slices if policy.reads is Reads.SLICES else self.features_for(policy)

    def features_for(self, policy: _Reader) -> View | None:
        """Return the features, in the user's order if the policy picks them by their place."""
        if self.features is None or self.named is None or not policy.reads_by_position:
            return self.features
        return View(*in_named_order(self.features.columns, self.features.matrix, self.named))
