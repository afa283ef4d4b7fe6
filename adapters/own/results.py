"""Getting a part's results: by calling its function, or from its table, which holds what a function would return."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.cells import to_label, to_number
from ...core.notes import Notes
from ...core.progress import track
from ...core.storage import write_whole
from ...core.store import Store, digest
from ...core.values import place_of, refuse, to_labels
from ..answers.published import python_literal
from ..models.usage import Usage
from ..tables.files import read
from .parts import HOW_TO, ROLES, OwnPart, OwnPartError, WrongShape, shown

T = TypeVar("T")
#: One thing that a part is asked about, as its inputs by name. JSON can hold it.
Case = Mapping[str, Any]
#: Returns a part's result for a case in the form that the study uses, or raises `WrongShape`.
Check = Callable[[Any, Case], T]

_KEY_DIGITS = 16


def key_of(case: Case) -> str:
    """Return a digest of the case's inputs. It starts with a letter, so that no spreadsheet takes it for a number."""
    return f"k{digest(case)[:_KEY_DIGITS]}"


class MissingRows(OwnPartError):
    """A part's table lacks some `rows`, each of which holds a case and its key."""

    def __init__(self, message: str, part: OwnPart, rows: Sequence[Case]) -> None:
        super().__init__(message)
        self.part = part
        self.rows = rows

    def listed_in(self, folder: Path) -> OwnPartError:
        """Write the rows into the folder, and return the error that says so. A file that is there stays as it is."""
        content = "".join(json.dumps(row) + "\n" for row in self.rows)
        file = folder / f"needed-{self.part.role}-{digest(content)[:8]}.jsonl"
        if not file.exists():
            write_whole(file, content)
        return OwnPartError(
            f"{self} The {len(self.rows):,} cases are in {file}. Put each one's {next(iter(self.rows[0]))} and "
            f"{ROLES[self.part.role].column} in your table, and run again."
        )


def parsed(cell: Any) -> Any:
    """Return the list or the number that a cell's text spells, or else the cell."""
    if not isinstance(cell, str):
        return cell
    if not cell.lstrip().startswith("["):
        number = to_number(cell.strip())
        return cell if number is None else number
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return python_literal(cell.strip())
    return cell


def numbers(value: Any, shape: tuple[int | None, ...], wanted: str) -> Floats:
    """Return finite numbers of this shape, in which None is any length above 0. `wanted` says the same in words."""
    try:
        array = np.asarray(value.tolist() if hasattr(value, "tolist") else value, dtype=np.float64)
    except (TypeError, ValueError):
        raise WrongShape(f"{shown(value)} in place of {wanted}") from None
    fits = array.ndim == len(shape) and all(
        size in (found, None) for size, found in zip(shape, array.shape, strict=True)
    )
    if not fits or not array.size:
        found = f"the shape {array.shape}" if array.ndim else shown(value)
        raise WrongShape(f"{found} in place of {wanted}")
    if not np.isfinite(array).all():
        raise WrongShape("a number that is missing or infinite")
    return array


def looked_up(part: OwnPart, cases: Sequence[Case], check: Check[T], notes: Notes) -> list[T]:
    """Return what the part's table holds for each case. An encoder's rows are found by text, and others' by key."""
    by = "text" if part.role == "encoder" else "key"
    keys = [to_label(case[by]) if by in case else key_of(case) for case in cases]
    column = ROLES[part.role].column
    is_there = not isinstance(part.given, str) or os.path.exists(part.given.partition("#")[0])
    cells, row_of = _rows(part, by, column, notes) if is_there else (pd.Series(), {})
    missing = {key: {by: key, **case} for key, case in zip(keys, cases, strict=True) if key not in row_of}
    if missing:
        lack = f"has no {column} for {len(missing):,} of the {len(set(keys)):,} cases that the study needs"
        raise MissingRows(f"{part} {lack if is_there else 'does not exist yet'}.", part, list(missing.values()))
    values = cells.tolist()
    results = []
    for key, case in zip(keys, cases, strict=True):
        value = values[row_of[key]]
        try:
            results.append(check(to_label(value) if part.role == "reader" else parsed(value), case))
        except WrongShape as problem:
            place = place_of(cells.index, row_of[key])
            raise OwnPartError(f"{place}, column {column!r}: your {part.role} has {problem}. {HOW_TO}") from None
    return results


def _rows(part: OwnPart, by: str, column: str, notes: Notes) -> tuple["pd.Series[Any]", dict[str, int]]:
    """Return the table's results, and the row of each key that has one. A key with two results is refused."""
    sheet = read(part.given, [by, column])
    if not set(sheet.notes.sources) <= set(notes.sources):
        notes.extend(sheet.notes)
    keys = to_labels(sheet.frame[by])
    results = to_labels(sheet.frame[column])
    row_of = {key: at for at, key in reversed(list(enumerate(keys))) if results[at]}
    differs = [bool(result) and result != results[row_of[key]] for key, result in zip(keys, results, strict=True)]
    refuse(sheet.frame[by], np.array(differs), f"has another {column} in an earlier row", "Keep one of them.")
    return sheet.frame[column], row_of


class OwnCalls:
    """Gets the results of the parts that are asked one case at a time, and stores those of a `file.py:name`.

    A function may read files, weights or servers that no digest of its code shows. So each run calls it afresh, unless
    the user asks to `reuse` its latest results, and those are kept under that digest.
    """

    def __init__(self, store: Store, *, dry_run: bool, reuse: bool) -> None:
        self._store = store
        self._dry_run = dry_run
        self._reuse = reuse
        self._results: dict[OwnPart, dict[str, Any]] = {}
        self._prefixes: dict[OwnPart, str] = {}
        self._usage: dict[OwnPart, Usage] = {}

    def usage(self) -> tuple[Usage, ...]:
        """Return each function's totals. Its tokens and its cost are unknown."""
        return tuple(self._usage.values())

    def results(self, part: OwnPart, cases: Sequence[Case], check: Check[T], notes: Notes) -> list[T | None]:
        """Return each case's result, which JSON must be able to hold. In a dry run, one still to come is None.

        The function gets the inputs that its role names, in order. Equal cases share a call.
        """
        if part.is_table:
            try:
                return list(looked_up(part, cases, check, notes))
            except MissingRows as missing:
                if not self._dry_run:
                    raise
                notes.remark(f"{missing} A real run lists the cases that it needs, and stops.")
                return [None] * len(cases)
        known = self._results.setdefault(part, {})
        keys = list(map(key_of, cases))
        new = {key: case for key, case in zip(keys, cases, strict=True) if key not in known}
        prefix = self._prefix(part, notes)
        known |= {key: self._store.get(prefix + key) if prefix else None for key in new}
        to_make = [key for key in new if known[key] is None]
        start = time.perf_counter()
        for key in track([] if self._dry_run else to_make, f"Asking {part.name}"):
            known[key] = self._call(part, new[key], check, has_stored=bool(prefix) and key != to_make[0])
            if prefix:
                self._store.put({prefix + key: known[key]})
        self._count(part, len(new) - len(to_make), len(to_make), time.perf_counter() - start)
        return [known[key] for key in keys]

    def _prefix(self, part: OwnPart, notes: Notes) -> str:
        """Return the start of the part's keys in the store, or "" if it has none. Each fresh run has its own."""
        if part in self._prefixes:
            return self._prefixes[part]
        code = digest([part.role, part.name, part.source, part.sha256])
        runs = round(self._store.total(code))
        if not part.sha256 and self._reuse:
            notes.remark(f"{part} is called afresh. For reuse, name it as file.py:name.")
        elif part.sha256 and not (self._reuse and runs):
            if runs:
                notes.remark(f"{part} is called afresh. If nothing that it reads has changed, --reuse saves that.")
            runs += 1
            self._store.add(code, 0 if self._dry_run else 1)
        return self._prefixes.setdefault(part, f"{code} {runs} " if part.sha256 else "")

    @staticmethod
    def _call(part: OwnPart, case: Case, check: Check[T], *, has_stored: bool) -> T:
        inputs = json.loads(json.dumps(case))  # a copy, which the function may change
        arguments = [inputs[name] for name in ROLES[part.role].arguments.strip("()").split(", ")]
        try:
            with part.running(f"given {shown(arguments[0])}"):
                return check(part.given(*arguments), case)
        except OwnPartError as error:
            if not has_stored:
                raise
            resume = "While its code stays the same, --reuse goes on from the results that are stored."
            raise OwnPartError(f"{error} {resume}") from error.__cause__

    def _count(self, part: OwnPart, stored: int, made: int, seconds: float) -> None:
        blank = Usage(part.name, part.source, "your own code", 0, 0, 0, 0, 0.0, cost=None, errors={})
        was = self._usage.get(part, blank)
        self._usage[part] = replace(
            was, stored=was.stored + stored, made=was.made + made, seconds=was.seconds + seconds
        )
