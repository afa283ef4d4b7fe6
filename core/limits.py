"""Sizes past which input is refused before memory is spent on it. An environment variable raises each."""

import os
from contextlib import suppress

from .errors import InputError

#: docs/reference/input.md gives the same list.
LIMITS = {
    "bytes": 4_000_000_000,
    "rows": 20_000_000,
    "held_rows": 5_000_000,
    "streamed_rows": 1_000_000_000,
    "columns": 20_000,
    "cell_characters": 10_000_000,
    "nesting": 100,
    "slice_levels": 64,
    "array_cells": 200_000_000,
    "sweep_worlds": 100_000,
    "sweep_trials": 1_000_000_000,
    "kept_trials": 1_000_000,
}


def _variable(name: str) -> str:
    return f"SNRFLOOR_MAX_{name.upper()}"


def limit(name: str) -> int:
    """Return the limit in force: its environment variable's value, such as 1e9, or else its default."""
    given = os.environ.get(_variable(name), "").strip()
    if not given:
        return LIMITS[name]
    with suppress(ValueError, OverflowError):
        most = int(float(given))
        if most > 0:
            return most
    raise InputError(f"{_variable(name)} must be a whole number above 0, not {given!r}.")


def over_limit(name: str, what: str, remedy: str = "") -> InputError:
    """Return the error for passing a limit. `what` says what was found, such as "a.csv has 30,000 columns"."""
    advice = f"{remedy}, or raise" if remedy else "Raise"
    return InputError(
        f"{what}, over the limit of {limit(name):,}. {advice} the environment variable {_variable(name)}."
    )


def check_limit(name: str, found: float, what: str, remedy: str = "") -> None:
    """Raise `over_limit` if the amount `found` is over the limit."""
    if found > limit(name):
        raise over_limit(name, what, remedy)
