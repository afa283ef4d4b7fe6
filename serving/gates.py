"""Gate expressions such as `history < 5 or topic in ["law", "maths"]`. They are parsed, never run as code."""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools
from ..core.errors import InputError
from ..core.values import pick, refuse, to_labels, to_numbers

_COMPARE: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_STRING_OR_BACKTICKS = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`([^`]+)`""")
_LONGEST = 4000
_GRAMMAR = (
    "Compare columns with numbers or quoted text using <, <=, >, >=, ==, != or in [...], and join with and, "
    "or, not. Put an unusual column name in backticks."
)


@dataclass(frozen=True)
class _Name:
    column: str


_Term = _Name | float | str
_Test = Callable[[pd.DataFrame], Bools]


class Gate:
    """A yes/no rule over cheap columns. `columns` names those it reads."""

    def __init__(self, expression: str) -> None:
        self.expression = expression
        self.columns: list[str] = []
        self._quoted: dict[str, str] = {}
        if not isinstance(expression, str) or len(expression) > _LONGEST:
            raise InputError(f"A gate is text of at most {_LONGEST:,} characters. Move a long list to a column.")
        try:
            source = _STRING_OR_BACKTICKS.sub(self._placeholder, expression).strip()
            self._test = self._parse(ast.parse(source, mode="eval").body)
        except (SyntaxError, RecursionError, MemoryError, OverflowError):
            raise self._unreadable() from None

    def holds(self, frame: pd.DataFrame) -> Bools:
        """(n,) whether the gate lets each row through."""
        return self._test(frame)

    def _unreadable(self) -> InputError:
        return InputError(f"Cannot read the gate {self.expression[:200]!r}. {_GRAMMAR}")

    def _placeholder(self, match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        self._quoted[name := f"_backticked_{len(self._quoted)}"] = match[2]
        return name

    def _term(self, node: ast.expr) -> _Term:
        match node:
            case ast.Name(id=name) if name.lower() in ("true", "false"):
                return float(name.lower() == "true")
            case ast.Name(id=name):
                column = self._quoted.get(name, name)
                self.columns += [column] * (column not in self.columns)
                return _Name(column)
            case ast.Constant(value=str(text)):
                return str(to_labels(pd.Series([text]))[0])
            case ast.Constant(value=int(number) | float(number)):
                return float(number)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number) | float(number))):
                return -float(number)
        raise self._unreadable()

    def _parse(self, node: ast.expr) -> _Test:
        match node:
            case ast.BoolOp(op=join, values=parts):
                return _join(isinstance(join, ast.And), [self._parse(part) for part in parts])
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() as bitwise, left=left, right=right):
                return _join(isinstance(bitwise, ast.BitAnd), [self._parse(left), self._parse(right)])
            case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=operand):
                return _negate(self._parse(operand))
            case ast.Compare(
                left=left,
                ops=[ast.In() | ast.NotIn() as member],
                comparators=[ast.List(elts=items) | ast.Tuple(elts=items)],
            ) if items:
                inside = _join(False, [self._compare(left, ast.Eq(), item) for item in items])
                return inside if isinstance(member, ast.In) else _negate(inside)
            case ast.Compare(left=left, ops=ops, comparators=rights):
                return _join(True, list(map(self._compare, [left, *rights], ops, rights)))
            case ast.Name():
                return self._compare(node, ast.NotEq(), ast.Constant(0))
        raise self._unreadable()

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> _Test:
        terms = [self._term(left), self._term(right)]
        if type(op) not in _COMPARE or not any(isinstance(term, _Name) for term in terms):
            raise self._unreadable()
        as_text = any(isinstance(term, str) for term in terms)

        def values(term: _Term, frame: pd.DataFrame) -> Any:
            if not isinstance(term, _Name):
                return term
            column = pick(frame, term.column)
            if as_text:
                return to_labels(column)
            numbers = to_numbers(column, "To compare it with text, put the text in quotes in the gate.")
            refuse(column, np.isnan(numbers), "is missing", "A gate cannot decide without it: fill it in.")
            return numbers

        return lambda frame: np.asarray(_COMPARE[type(op)](*(values(term, frame) for term in terms)), bool)


def _join(every: bool, tests: list[_Test]) -> _Test:
    return lambda frame: np.asarray((np.all if every else np.any)([test(frame) for test in tests], axis=0))


def _negate(test: _Test) -> _Test:
    return lambda frame: ~test(frame)
