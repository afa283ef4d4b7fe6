"""The matrices that a table offers to policies."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.examples import ExampleTable
from ...serving.columns import CategoryColumn, Column, encode
from ..features.encoders import code_column, fit_columns
from ..routing.allowance import span


class Reads(Enum):
    """Which view a policy reads. The value says what a user must pass for the table to have that view."""

    FEATURES = "--features"
    SLICES = "--slices or a categorical feature"


class _Reader(Protocol):
    @property
    def reads(self) -> Reads: ...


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
    """What a table offers: its features, and its slices (or else its categorical features) as codes."""

    features: View | None
    slices: View | None

    @staticmethod
    def of(table: ExampleTable) -> "Views":
        """Fit the encoders to the table, and return both views."""
        columns = fit_columns(table.features, table.text)
        slices = table.slices
        if slices.columns.empty:
            slices = table.features[[column.name for column in columns if isinstance(column, CategoryColumn)]]
        codes = [code_column(slices[name]) for name in slices.columns]
        return Views(features=View.of(columns, table.features), slices=View.of(codes, slices))

    def for_policy(self, policy: _Reader) -> View | None:
        """Return the view that the policy reads, or None if the table lacks it."""
        return self.slices if policy.reads is Reads.SLICES else self.features
