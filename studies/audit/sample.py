"""The score table as an audit uses it: priced, checked for being auditable, and put in order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...adapters.streaming.scores import StreamedScores
from ...analyses.routing.family import check_varies
from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.rewards import LEAST_ROWS, too_small
from ...core.score_columns import ScoreColumns
from ...core.scores import ScoreTable, two_columns
from .settings import AuditSettings

ONE_GROUP = "Every row is in the same group, so there is one observation. Check --group."
COST_GIVEN_TWICE = "Give the cost once: either --cost or --cost-col."


@dataclass(frozen=True, eq=False)
class Sample:
    """A table of two systems and (n,) where the gate holds, if there is one.

    Rows are in the order of their content. With `--up-to` they stay in the order that they came. Of a `streamed`
    input the table is only a random sample, and `columns` has every row.
    """

    table: ScoreTable
    inside_gate: Bools | None
    streamed: StreamedScores | None = None

    @cached_property
    def columns(self) -> ScoreColumns:
        """Every example's scores and costs."""
        return ScoreColumns.of(self.table) if self.streamed is None else self.streamed.columns

    @property
    def named_groups(self) -> int | None:
        """The number of different labels of groups, if the rows have any."""
        if self.streamed is not None:
            return self.streamed.groups
        return None if self.table.groups is None else len(set(self.table.groups))

    @property
    def delta(self) -> Floats:
        """(n,) what the call adds to the reward."""
        return self.table.effects[:, 0]

    @property
    def net(self) -> Floats:
        """(n,) the same, less the call's cost."""
        return self.table.net_effects[:, 0]

    @cached_property
    def groups(self) -> Ints | None:
        """(n,) each row's group, or None if rows are independent."""
        return self.table.group_codes()


def prepare_sample(table: ScoreTable, settings: AuditSettings) -> Sample:
    """Return the sample to audit. `table.extra` holds every column that the gate and the heuristics read."""
    if len(table) < LEAST_ROWS:
        raise too_small(len(table))
    if settings.up_to is not None and len(table) > settings.up_to:
        table = table.take(np.arange(settings.up_to))
    if table.groups is not None and len(set(table.groups)) < 2:
        raise InputError(ONE_GROUP)
    size = float(np.abs(table.scores).max())
    if table.costs is not None:
        size = max(size, float(np.abs(table.costs).max()))
    table = priced(table, settings.cost)
    check_varies(table.effects[:, 0], size)
    check_varies(table.net_effects[:, 0], size)

    order = table.order() if settings.up_to is None else np.arange(len(table))
    inside_gate = None
    if settings.gate_rule is not None:  # it reads the unsorted rows, so that an error can name the line
        inside_gate = settings.gate_rule.holds(table.extra)[order]
    return Sample(table.take(order), inside_gate)


def priced(table: ScoreTable, cost: float | None) -> ScoreTable:
    """Return the table with one `cost` for every costly call, if that was given."""
    if cost is None:
        return table
    if table.costs is not None:
        raise InputError(COST_GIVEN_TWICE)
    return replace(table, costs=two_columns(0, np.full(len(table), cost)))
