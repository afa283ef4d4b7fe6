"""The one exception for bad input, and the small checks that raise it."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """Input that cannot be used. The message gives the cause and the remedy.

    >>> import snrfloor
    >>> try:
    ...     snrfloor.floor(0)
    ... except InputError as error:
    ...     print(error)
    n must be a finite number at least 1, not 0.
    """


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)[:60]) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `valid`, pointing at the nearest one."""
    choices = list(valid)
    near = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return InputError(f"There is no {kind} {name!r}.{hint} Choose from {listing(choices, 30)}.")


def check_choice(kind: str, name: object, valid: Iterable[str]) -> None:
    """Require `name` to be among `valid`."""
    choices = list(valid)
    if name not in choices:
        raise unknown(kind, name, choices)


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> None:
    """Require a finite number in [low, high], or in (low, high) when `strict`."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        number = float(value)
        if low < number < high or (not strict and number in (low, high)):
            return
    bounds = []
    if math.isfinite(low):
        bounds.append(f" {'above' if strict else 'at least'} {low:g}")
    if math.isfinite(high):
        bounds.append(f" {'below' if strict else 'at most'} {high:g}")
    raise InputError(f"{name} must be a finite number{' and'.join(bounds)}, not {value!r}.")


def check_whole(name: str, value: object, low: int, high: int | None = None) -> None:
    """Require a whole number from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def check_levels(alpha: float, power: float) -> None:
    """Require an error rate and a power that a test can have."""
    check_number("alpha", alpha, 0, 1, strict=True)
    check_number("power", power, 0, 1, strict=True)
    if power <= alpha:
        raise InputError(f"power ({power:g}) must be above alpha ({alpha:g}), which chance alone reaches.")
