"""A number for each example of a DuckDB table, with the arithmetic of an array and a `Summary` from SQL."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ...core.summary import FEW_CHANGED, GroupSizes, Summary
from .database import Database, slices

#: The column that holds a hash of each example's group.
GROUP = "unit"
#: Sums are taken about the mean of this many rows, which is near enough to the mean of all to keep their digits.
_FIRST_ROWS = 10_000


def literal(number: float) -> str:
    """Return SQL for exactly this number."""
    return f"'{float(number)!r}'::DOUBLE"


@dataclass(frozen=True, eq=False)
class Expression:
    """A `constant` plus a weighted sum of `terms`, each of which is SQL for a column or for a product.

    Sums stay in this form so that a constant needs no scan, expressions that differ by scale and shift share one, and
    the totals of any sum within groups follow from those of its terms.
    """

    examples: "Examples"
    terms: Mapping[str, float] = field(default_factory=dict)
    constant: float = 0.0

    #: This makes a NumPy number leave its arithmetic with an expression to the methods below.
    __array_ufunc__ = None

    @property
    def sql(self) -> str:
        weighted = [term if weight == 1 else f"{literal(weight)} * {term}" for term, weight in self.terms.items()]
        return f"({' + '.join([*weighted, literal(self.constant)] if self.constant or not weighted else weighted)})"

    @property
    def summary(self) -> Summary:
        return SqlSummary(self)

    def standard_form(self) -> tuple[float, "Expression"]:
        """Return a scale, and the sum with a first weight of 1 that this is a scaled and shifted copy of."""
        terms = sorted(self.terms, key=lambda term: (len(term), term))
        scale = self.terms[terms[0]] if terms else 0.0
        return scale, Expression(self.examples, {term: self.terms[term] / scale for term in terms})

    def __add__(self, other: "Expression | float") -> "Expression":
        if not isinstance(other, Expression):
            return Expression(self.examples, self.terms, self.constant + other)
        summed = {
            term: self.terms.get(term, 0.0) + other.terms.get(term, 0.0) for term in {**self.terms, **other.terms}
        }
        terms = {term: weight for term, weight in summed.items() if weight}
        return Expression(self.examples, terms, self.constant + other.constant)

    def __mul__(self, other: "Expression | float") -> "Expression":
        if not isinstance(other, Expression):
            terms = {term: weight * other for term, weight in self.terms.items() if other}
            return Expression(self.examples, terms, self.constant * other)
        if not other.terms:
            return self * other.constant
        if not self.terms:
            return other * self.constant
        if self.terms != other.terms:
            return self.examples.term(f"({self.sql} * {other.sql})")
        # A square is expanded about a fixed centre, so that the squares of all scaled and shifted copies share a term.
        scale, standard = self.standard_form()
        centre = self.examples.centre(standard.sql)
        centred = standard - centre
        own, others = (each.constant + scale * centre for each in (self, other))
        square = self.examples.term(f"({centred.sql} * {centred.sql})")
        return square * scale**2 + centred * (scale * (own + others)) + own * others

    def __truediv__(self, other: float) -> "Expression":
        terms = {term: weight / other for term, weight in self.terms.items()}
        return Expression(self.examples, terms, self.constant / other)

    def __neg__(self) -> "Expression":
        return self * -1.0

    def __sub__(self, other: "Expression | float") -> "Expression":
        return self + -other

    def __rsub__(self, other: float) -> "Expression":
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__


class _Moments(NamedTuple):
    mean: float
    squares: float
    low: float
    high: float


class Examples:
    """The `table` that has a row for each example, and the sums that have been taken over it."""

    def __init__(self, database: Database, table: str, *, grouped: bool) -> None:
        self.database = database
        self.table = table
        self.grouped = grouped
        self.n: int = database.row(f"SELECT count(*) FROM {table}")[0]
        self._answers: dict[str, tuple[float, ...]] = {}
        self._terms: dict[str, None] = {}
        self._totalled: list[str] = []
        self._totals = ""

    def term(self, sql: str) -> Expression:
        """Return a column or a product. The next grouping of the table totals every term that was named before it."""
        self._terms[sql] = None
        return Expression(self, {sql: 1.0})

    def column(self, name: str) -> Expression:
        return self.term(f"{name}::DOUBLE")

    def ask(self, query: str) -> tuple[float, ...]:
        """Return the first row of a query, which is run only once."""
        if query not in self._answers:
            self._answers[query] = self.database.row(query)
        return self._answers[query]

    def scan(self, sql: str, aggregates: str) -> tuple[float, ...]:
        """Return aggregates of `v`, which is the value of `sql` on each example."""
        return self.ask(f"SELECT {aggregates} FROM (SELECT {sql} AS v FROM {self.table})")

    def centre(self, sql: str) -> float:
        return self.ask(f"SELECT avg({sql}) FROM (FROM {self.table} WHERE rowid < {_FIRST_ROWS})")[0] or 0.0

    def moments(self, sql: str) -> _Moments:
        centre = self.centre(sql)
        away = f"(v - {literal(centre)})"
        total, squares, low, high = self.scan(sql, f"sum({away}), sum({away} * {away}), min(v), max(v)")
        if low == high:
            return _Moments(low, 0.0, low, high)
        return _Moments(centre + total / self.n, max(squares - total * (total / self.n), 0.0), low, high)

    def group_totals(self, terms: Mapping[str, float]) -> str:
        """Return a table with each group's size `m`, and its total of each term less that term's centre."""
        if not self._totals or not set(terms) <= set(self._totalled):
            self._totalled = list(self._terms)
            totals = [f"sum({each} - {literal(self.centre(each))}) AS t{at}" for at, each in enumerate(self._terms)]
            columns = ", ".join(["count(*)::DOUBLE AS m", *totals])
            queries = [
                f"SELECT {columns} FROM {self.table} WHERE {own} GROUP BY {GROUP}" for own in slices(GROUP, self.n)
            ]
            self._totals = self.database.create(*queries)
        return self._totals

    @cached_property
    def group_sizes(self) -> GroupSizes | None:
        if not self.grouped:
            return None
        sizes = GroupSizes(
            *self.database.row(
                "SELECT count(*), sum(pairs), sum(m * m), sum(m * pairs), sum(pairs * pairs) "
                f"FROM (SELECT m, m * (m - 1) AS pairs FROM {self.group_totals({})})"
            )
        )
        return None if sizes.groups == self.n else sizes

    def between_groups(self, terms: Mapping[str, float]) -> float:
        table = self.group_totals(terms)
        total = Expression(self, {f"t{self._totalled.index(term)}": weight for term, weight in terms.items()}).sql
        away = f"{total} - m * {literal(self.ask(f'SELECT sum({total}) FROM {table}')[0] / self.n)}"
        return self.ask(f"SELECT sum(v * v / (1 - m / {self.n})) FROM (SELECT m, {away} AS v FROM {table})")[0]

    def units_where(self, condition: str, *, among: int | None = None) -> int:
        """Return how many examples, or groups, meet a condition. Counting may stop after `among` examples."""
        rows = f"FROM {self.table} WHERE {condition}" + ("" if among is None else f" LIMIT {among}")
        return int(self.ask(f"SELECT count({f'DISTINCT {GROUP}' if self.grouped else '*'}) FROM ({rows})")[0])


class SqlSummary(Summary):
    """The summary of an expression. Its moments are those of its standard form, scaled and shifted."""

    def __init__(self, values: Expression) -> None:
        self._values = values
        self._examples = values.examples
        self._scale, self._standard = values.standard_form()

    @cached_property
    def _moments(self) -> _Moments:
        return self._examples.moments(self._standard.sql) if self._scale else _Moments(0.0, 0.0, 0.0, 0.0)

    def _restored(self, standard: float) -> float:
        return float(self._scale * standard + self._values.constant)

    @property
    def n(self) -> int:
        return self._examples.n

    @property
    def mean(self) -> float:
        return self._restored(self._moments.mean)

    @property
    def squares(self) -> float:
        return float(self._scale**2 * self._moments.squares)

    @property
    def skewness(self) -> float:
        mean, squares, low, high = self._moments
        if low == high:
            return 0.0
        # The powers of these cannot overflow.
        (cubes,) = self._examples.scan(((self._standard - mean).sql + f" / {literal(high - low)}"), "sum(v * v * v)")
        return float(math.copysign(math.sqrt(self.n), self._scale) * cubes / (squares / (high - low) ** 2) ** 1.5)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = sorted(map(self._restored, (self._moments.low, self._moments.high)))
        return low, high

    @property
    def signs(self) -> tuple[int, int]:
        below, above = self._examples.scan(self._values.sql, "count_if(v < 0), count_if(v > 0)")
        return int(below), int(above)

    @property
    def group_sizes(self) -> GroupSizes | None:
        return self._examples.group_sizes

    @property
    def between_groups(self) -> float:
        return float(self._scale**2 * self._examples.between_groups(self._standard.terms))

    @property
    def changed(self) -> int:
        if self.span == 0:
            return 0
        examples, sql = self._examples, self._values.sql
        sides = (f"{sql} {sign} {literal(self.mean)}" for sign in (">", "<="))
        if all(examples.units_where(side, among=_FIRST_ROWS) >= FEW_CHANGED for side in sides):
            return FEW_CHANGED
        (mode,) = examples.ask(f"SELECT {sql} AS v FROM {examples.table} GROUP BY v ORDER BY count(*) DESC, v LIMIT 1")
        return examples.units_where(f"{sql} <> {literal(mode)}")
