"""Every example of a large input, as a DuckDB table that answers for a `ScoreTable`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ...core.arrays import Floats, Ints
from ...core.plans import Outcomes, Plan
from ...core.scores import Regrouping, SameExample, ScoreTable
from ...core.summary import Values
from ...core.values import to_labels, try_numbers
from ..scores.rounding import Rounding
from ..tables.files import located
from .database import Database, compact, in_parallel
from .files import ROW, CannotStream, LargeInput
from .parts import name_hashes, rows_in_part, with_progress
from .samples import Columns
from .summary import GROUP, Examples, Expression

#: The column that holds a hash which suspected copies share.
CODE = "code"
_FIRST_INEXACT_FLOAT = 2**53
#: What a stored number takes in memory, with its copies.
_BYTES_PER_CELL = 32


def score_column(system: int) -> str:
    return f"score_{system}"


def stored_columns(table: ScoreTable, sample: ScoreTable, rows: int) -> dict[str, Any]:
    """Return what is kept of a part of an input of `rows` rows. What routers read is typed as in the sample."""
    columns: dict[str, Any] = {ROW: table.arrival.astype(np.min_scalar_type(rows))}
    for part, values in (("score", table.scores), ("cost", table.costs), ("confidence", table.confidences)):
        if values is not None:
            columns |= {f"{part}_{at}": compact(own) for at, own in enumerate(values.T)}
    if table.groups is not None:
        columns[GROUP] = name_hashes(table.groups)
    for at, (name, like) in enumerate(sample.extra.items()):
        if like.dtype.kind == "f" or (like.dtype.kind in "iu" and like.abs().max() < _FIRST_INEXACT_FLOAT):
            columns[f"extra_{at}"], is_text = try_numbers(table.extra[name])
            if is_text.any():
                raise CannotStream(f"{name!r} holds numbers in some files and text in others. Give it one type")
        else:
            columns[f"extra_{at}"] = pa.array(to_labels(table.extra[name]), pa.large_string())
    return columns


@dataclass(frozen=True, eq=False)
class StreamedScores:
    """The `examples` of a `large` input, which have the columns of `stored_columns`. It is a `Streamed`.

    Attributes:
        sample: some of them, as they were read.
        read_again: reads them once more, with a `CODE` for suspected copies.
        roundings: the rounding that has been taken out of the scores, by system.
        cost_rules: the rules of `with_costs`, in their order.
    """

    examples: Examples
    sample: ScoreTable
    large: LargeInput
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

    def following(
        self, like: ScoreTable, planner: Callable[[ScoreTable], Plan], width: int
    ) -> tuple[Outcomes, list[Values]]:
        """The plan's chances are added to the table as columns, and its outcomes are sums of their products."""
        k = len(like.systems)
        trial = planner(like.take(np.arange(1)))
        start = len(self.examples.database.frame(f"FROM {self.examples.table} LIMIT 0").columns)
        is_router = trial.calls is trial.answers
        # Of two answers' chances, one follows from the other.
        kept = range(1 if k == 2 else 0, k)

        def planned(rows: Any) -> Any:
            plan = planner(self._table_of(rows, like))
            for chances in [*plan.answers.T[kept], *([] if is_router else plan.calls.T)]:
                rows = rows.append_column(f"chance_{rows.num_columns}", compact(chances))
            return rows

        self.examples.replace_table(self._rewritten(planned, "Applying the router", width + 2 * k))
        columns = [self.examples.column(f"chance_{start + at}") for at in range(len(kept) + (0 if is_router else k))]
        answers = [1.0 - columns[0], columns[0]] if k == 2 else columns[:k]
        calls = answers if is_router else columns[-k:]
        first, *later = self._systems
        score = sum((chance * (own.score - first.score) for chance, own in zip(answers[1:], later, strict=True)), 0.0)
        cost = sum(chance * own.cost for chance, own in zip(calls, self._systems, strict=True))
        return Outcomes(first.score + score, cost), list(calls)

    def _table_of(self, rows: Any, like: ScoreTable) -> ScoreTable:
        """Return some stored rows as a table with scores, confidences and the columns that routers read."""

        def side_by_side(part: str) -> Floats:
            return np.array([rows[f"{part}_{at}"].to_numpy() for at in range(len(like.systems))], np.float64).T

        arrival = rows[ROW].to_numpy().astype(np.int64)
        extra = pd.DataFrame({name: rows[f"extra_{at}"].to_pandas() for at, name in enumerate(self.sample.extra)})
        return ScoreTable(
            systems=like.systems,
            scores=side_by_side("score"),
            signals=None if like.signals is None else side_by_side("confidence")[..., None],
            arrival=arrival,
            extra=extra.set_axis(self._places(arrival)) if len(extra.columns) else extra,
        )

    def _places(self, rows: Ints) -> pd.MultiIndex:
        """Return the index by which a refusal names each of these rows (n,)."""
        files = self.large.files
        starts = np.array([file.start for file in files])
        file_of = np.searchsorted(starts, rows, side="right") - 1
        return located([f"{file.name}, row" for file in files], file_of, rows - starts[file_of] + 1)

    def _rewritten(self, change: Callable[[Any], Any], label: str, width: int = 0) -> str:
        """Return the name of a new table, which has this `change` made to each Arrow table of the examples."""
        database, table = self.examples.database, self.examples.table
        first = next(database.batches(f"FROM {table} LIMIT 1000", 1000))
        size = rows_in_part(3 * first.nbytes / len(first) + _BYTES_PER_CELL * first.num_columns, width)
        batches = with_progress(database.batches(f"FROM {table}", size), self.n // size + 1, label)
        return database.store(in_parallel(change, batches))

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
        examples = Examples(old.database, self._rewritten(change, "Undoing rounding"), grouped=old.grouped)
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
