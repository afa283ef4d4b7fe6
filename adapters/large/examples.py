"""Every example of a large input, as a DuckDB table that answers for a `ScoreTable`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Ints
from ...core.plans import Outcomes, Plan
from ...core.scores import Planner, Regrouping, SameExample, ScoreTable
from ...core.summary import Values
from ..scores.rounding import Rounding
from .database import Database, compact, in_parallel
from .files import ROW, LargeInput
from .parts import name_hashes, with_progress
from .samples import Columns
from .summary import GROUP, Examples, Expression

#: The column that holds a hash which suspected copies share.
CODE = "code"
_ROWS_AT_ONCE = 250_000


def score_column(system: int) -> str:
    return f"score_{system}"


def stored_columns(table: ScoreTable, plans: Sequence[Plan], rows: int) -> dict[str, Any]:
    """Return what is kept of a part of an input of `rows` rows, and of the `plans` that were made for that part."""
    columns: dict[str, Any] = {ROW: table.arrival.astype(np.min_scalar_type(rows))}
    for part, values in (("score", table.scores), ("cost", table.costs)):
        if values is not None:
            columns |= {f"{part}_{at}": compact(own) for at, own in enumerate(values.T)}
    if table.groups is not None:
        columns[GROUP] = name_hashes(table.groups)
    for number, plan in enumerate(plans):
        columns |= {f"calls_{number}_{at}": compact(own) for at, own in enumerate(plan.calls.T)}
        # The first system answers wherever no other does.
        columns |= {f"answers_{number}_{at}": compact(own) for at, own in enumerate(plan.answers.T) if at}
    return columns


@dataclass(frozen=True, eq=False)
class StreamedScores:
    """The `examples` of a `large` input, which have the columns of `stored_columns`. It is a `Streamed`.

    Attributes:
        sample: some of them, as they were read.
        planners: those whose plans were stored with them.
        read_again: reads them once more, with a `CODE` for suspected copies.
        roundings: the rounding that has been taken out of the scores, by system.
        cost_rules: the rules of `with_costs`, in their order.
    """

    examples: Examples
    sample: ScoreTable
    large: LargeInput
    planners: Sequence[Planner]
    read_again: Callable[[SameExample], Examples]
    by_value: Mapping[Columns, ScoreTable] = field(default_factory=dict)
    roundings: tuple[tuple[int, Rounding], ...] = ()
    cost_rules: tuple[Callable[[Sequence[Outcomes]], Sequence[Values]], ...] = ()

    @property
    def n(self) -> int:
        return self.examples.n

    @cached_property
    def _systems(self) -> list[Outcomes]:
        column, free = self.examples.column, Expression(self.examples)
        systems = [
            Outcomes(column(score_column(at)), free if self.sample.costs is None else column(f"cost_{at}"))
            for at in range(len(self.sample.systems))
        ]
        if len(systems) == 2:  # an audit squares the effect, and naming that term now saves grouping the table twice
            effect = systems[1].score - systems[0].score
            effect * effect
        for rule in self.cost_rules:
            systems = [Outcomes(own.score, cost) for own, cost in zip(systems, rule(systems), strict=True)]
        return systems

    def alone(self, system: int) -> Outcomes:
        return self._systems[system]

    def with_costs(self, rule: Callable[[Sequence[Outcomes]], Sequence[Values]]) -> Self:
        return replace(self, cost_rules=(*self.cost_rules, rule))

    def following(self, planner: Planner) -> tuple[Outcomes, list[Values]]:
        return self._plans[self.planners.index(planner)]

    @cached_property
    def _plans(self) -> list[tuple[Outcomes, list[Values]]]:
        """Each plan's outcomes, which are sums of products of its stored chances, and its chances of each call."""
        column, systems = self.examples.column, self._systems
        first = systems[0].score
        plans = []
        for number in range(len(self.planners)):
            calls = [column(f"calls_{number}_{at}") for at in range(len(systems))]
            gains = [column(f"answers_{number}_{at}") * (own.score - first) for at, own in enumerate(systems) if at]
            cost = sum(chance * own.cost for chance, own in zip(calls, systems, strict=True))
            plans.append((Outcomes(first + sum(gains), cost), list(calls)))
        return plans

    def evened(self, system: int, rounding: Rounding) -> tuple[Self, Ints]:
        """Return the scores without this rounding between a system and the first, and the `Rounding.counts` (3,)."""
        counts = []
        names = [score_column(0), score_column(system)]

        def change(rows: Any) -> Any:
            rewards = np.array([rows[name].to_numpy() for name in names], np.float64)
            evened = rounding.evened(rewards)
            counts.append(rounding.counts(rewards, evened))
            for name, own in zip(names, evened, strict=True):
                rows = rows.set_column(rows.column_names.index(name), name, compact(own))
            return rows

        old = self.examples
        batches = old.database.batches(f"FROM {old.table}", _ROWS_AT_ONCE)
        evened = in_parallel(change, with_progress(batches, self.n // _ROWS_AT_ONCE + 1, "Undoing rounding"))
        examples = Examples(old.database, old.database.store(evened), grouped=old.grouped)
        old.database.drop(old.table)
        return replace(self, examples=examples, roundings=(*self.roundings, (system, rounding))), np.sum(counts, axis=0)

    def extremes(self, sampled: Floats) -> Floats:
        k = len(self.sample.systems)
        found = [np.empty((0, k))]
        for at in range(k):
            column = self.alone(at).score
            for end in set(column.summary.bounds) - set(sampled[:, at].tolist()):
                rows = f"FROM {self.examples.table} WHERE {(column - end).sql} = 0 ORDER BY {ROW} LIMIT 1"
                found.append(self.examples.database.frame(rows)[list(map(score_column, range(k)))].to_numpy(np.float64))
        return np.unique(np.concatenate(found), axis=0)

    def regrouped(self, same: SameExample, rows: Ints) -> Regrouping:
        coded = self.read_again(same)
        database, table = coded.database, coded.table
        shared = None
        if coded.grouped:
            pairs = database.create(f"SELECT {CODE}, {GROUP}, count(*) AS m FROM {table} GROUP BY ALL")
            shared = f"SELECT sum(m) AS m FROM {pairs} GROUP BY {CODE} HAVING count(*) > 1"
            table = database.create(
                f"SELECT * EXCLUDE (child, parent, {CODE}) REPLACE (coalesce(parent, {GROUP}) AS {GROUP}) "
                f"FROM {table} LEFT JOIN {components(database, pairs)} ON child = {GROUP}"
            )
            database.drop(coded.table)
        else:
            database.row(f"ALTER TABLE {table} RENAME {CODE} TO {GROUP}")
        streamed = replace(self, examples=Examples(database, table, grouped=True))
        groups = streamed.alone(0).score.summary.units
        shared = shared or f"FROM {streamed.examples.group_totals({})} WHERE m > 1"
        (involved,) = database.row(f"SELECT coalesce(sum(m), 0) FROM ({shared})")

        wanted = database.store([pa.table({ROW: rows})])
        found = database.frame(f"SELECT {ROW}, {GROUP} FROM {table} SEMI JOIN {wanted} USING ({ROW})")
        codes = np.unique(found.set_index(ROW)[GROUP].loc[rows].to_numpy(), return_inverse=True)[1]
        return Regrouping(streamed, int(involved), groups, codes)


def components(database: Database, pairs: str) -> str:
    """Return a table that gives each joined group, a `child`, the least group of its component as its `parent`.

    `pairs` has each `GROUP` with each `CODE` that it holds. In each round, every component hooks onto its least
    neighbour, and paths are then shortened by pointer jumping.
    """
    least = f"SELECT {CODE}, min({GROUP}) AS b FROM {pairs} GROUP BY {CODE} HAVING count(*) > 1"
    edges = database.create(
        f"SELECT DISTINCT {GROUP} AS a, b FROM {pairs} JOIN ({least}) USING ({CODE}) WHERE {GROUP} > b"
    )
    parents = database.create(f"SELECT a AS child, b AS parent FROM {edges} LIMIT 0")

    def next_table(old: str, query: str) -> str:
        new = database.create(query)
        database.drop(old)
        return new

    while database.row(f"FROM {edges} LIMIT 1"):
        parents = next_table(parents, f"FROM {parents} UNION ALL SELECT a, min(b) FROM {edges} GROUP BY a")
        while database.row(f"FROM {parents} p JOIN {parents} q ON p.parent = q.child LIMIT 1"):
            parents = next_table(
                parents,
                "SELECT p.child, coalesce(q.parent, p.parent) AS parent "
                f"FROM {parents} p LEFT JOIN {parents} q ON p.parent = q.child",
            )
        roots = (
            f"SELECT coalesce(p.parent, a) AS x, coalesce(q.parent, b) AS y FROM {edges} "
            f"LEFT JOIN {parents} p ON a = p.child LEFT JOIN {parents} q ON b = q.child"
        )
        edges = next_table(edges, f"SELECT DISTINCT greatest(x, y) AS a, least(x, y) AS b FROM ({roots}) WHERE x <> y")
    return parents
