"""Gate expressions such as `history < 5 or topic in ["law", "maths"]`. They are parsed, never run as code."""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Bools
from ..core.cells import to_label
from ..core.errors import InputError
from .rows import ManyRows, Rows, as_rows

_OPERATORS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
#: Quoted text is matched too, so that a backtick inside it is left alone.
_TEXT_OR_BACKTICKS = re.compile(r"""(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`(?P<column>[^`]+)`""")
_MOST_CHARACTERS = 4000
_GRAMMAR = (
    "Compare columns with numbers or quoted text using <, <=, >, >=, ==, != or in [...], and join with and, "
    "or, not. Put an unusual column name in backticks."
)

#: Says whether each row (n,) passes.
_Condition = Callable[[Rows], Bools]


class Gate:
    """A yes/no rule over cheap columns. `columns` names those it reads."""

    def __init__(self, expression: str) -> None:
        if not isinstance(expression, str) or len(expression) > _MOST_CHARACTERS:
            raise InputError(
                f"A gate is text of at most {_MOST_CHARACTERS:,} characters. Move a long list to a column."
            )
        parser = _Parser()
        try:
            self._condition = parser.parse(expression)
        except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
            raise InputError(f"Cannot read the gate {expression[:200]!r}. {_GRAMMAR}") from None
        self.expression = expression
        self.columns = parser.columns

    def holds(self, frame: ManyRows) -> Bools:
        """Return whether the gate lets each row (n,) through."""
        return self._condition(as_rows(frame))


@dataclass(frozen=True)
class _ColumnName:
    name: str


_Operand = _ColumnName | float | str


@dataclass(frozen=True)
class _Comparison:
    """Compares as text if either side is quoted text, and as numbers otherwise."""

    left: _Operand
    compare: Callable[[Any, Any], Any]
    right: _Operand

    def __call__(self, rows: Rows) -> Bools:
        return np.asarray(self.compare(self._values(self.left, rows), self._values(self.right, rows)), dtype=bool)

    def _values(self, operand: _Operand, rows: Rows) -> Any:
        if not isinstance(operand, _ColumnName):
            return operand
        if isinstance(self.left, str) or isinstance(self.right, str):
            return rows.labels(operand.name)
        numbers = rows.numbers(operand.name, "To compare it with text, put the text in quotes in the gate.")
        rows.refuse(operand.name, np.isnan(numbers), "is missing", "A gate cannot decide without it: fill it in.")
        return numbers


def _all_of(conditions: list[_Condition]) -> _Condition:
    return lambda rows: np.asarray(np.all([condition(rows) for condition in conditions], axis=0))


def _any_of(conditions: list[_Condition]) -> _Condition:
    return lambda rows: np.asarray(np.any([condition(rows) for condition in conditions], axis=0))


def _opposite(condition: _Condition) -> _Condition:
    return lambda rows: ~condition(rows)


class _Parser:
    """Turns one expression into a condition, and notes the `columns` that it names.

    Whatever Python can parse but a gate does not allow raises `SyntaxError` too.
    """

    def __init__(self) -> None:
        self.columns: list[str] = []
        self._backticked: dict[str, str] = {}

    def parse(self, expression: str) -> _Condition:
        source = _TEXT_OR_BACKTICKS.sub(self._without_backticks, expression).strip()
        return self._condition(ast.parse(source, mode="eval").body)

    def _without_backticks(self, match: re.Match[str]) -> str:
        """Return quoted text as it is, and for a name in backticks a stand-in that Python can parse."""
        if match["text"]:
            return match["text"]
        stand_in = f"_backticked_{len(self._backticked)}"
        self._backticked[stand_in] = match["column"]
        return stand_in

    def _condition(self, node: ast.expr) -> _Condition:
        match node:
            case ast.BoolOp(op=ast.And(), values=parts):
                return _all_of([self._condition(part) for part in parts])
            case ast.BoolOp(op=ast.Or(), values=parts):
                return _any_of([self._condition(part) for part in parts])
            case ast.BinOp(op=ast.BitAnd(), left=left, right=right):
                return _all_of([self._condition(left), self._condition(right)])
            case ast.BinOp(op=ast.BitOr(), left=left, right=right):
                return _any_of([self._condition(left), self._condition(right)])
            case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=operand):
                return _opposite(self._condition(operand))
            case ast.Compare(left=left, ops=[ast.In()], comparators=[choices]):
                return self._membership(left, choices)
            case ast.Compare(left=left, ops=[ast.NotIn()], comparators=[choices]):
                return _opposite(self._membership(left, choices))
            case ast.Compare(left=first, ops=signs, comparators=later):  # a chain, such as 1 < a <= 4
                links = zip([first, *later[:-1]], signs, later, strict=True)
                return _all_of([self._comparison(*link) for link in links])
            case ast.Name():
                return self._comparison(node, ast.NotEq(), ast.Constant(0))
        raise SyntaxError("not a condition")

    def _membership(self, left: ast.expr, choices: ast.expr) -> _Condition:
        if not isinstance(choices, ast.List | ast.Tuple) or not choices.elts:
            raise SyntaxError("`in` needs a list")
        return _any_of([self._comparison(left, ast.Eq(), choice) for choice in choices.elts])

    def _comparison(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> _Condition:
        if type(sign) not in _OPERATORS:
            raise SyntaxError("not a comparison")
        comparison = _Comparison(self._operand(left), _OPERATORS[type(sign)], self._operand(right))
        if not isinstance(comparison.left, _ColumnName) and not isinstance(comparison.right, _ColumnName):
            raise SyntaxError("no column is compared")
        return comparison

    def _operand(self, node: ast.expr) -> _Operand:
        match node:
            case ast.Name(id=name) if name.lower() in _TRUTH_VALUES:
                return _TRUTH_VALUES[name.lower()]
            case ast.Name(id=name):
                column = self._backticked.get(name, name)
                if column not in self.columns:
                    self.columns.append(column)
                return _ColumnName(column)
            case ast.Constant(value=str(text)):
                return to_label(text)
            case ast.Constant(value=int(number) | float(number)):
                return float(number)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number) | float(number))):
                return -float(number)
        raise SyntaxError("not a column, a number or text")
