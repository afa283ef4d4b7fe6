"""Choosing between streaming an input and holding it."""

from collections.abc import Callable
from typing import TypeVar

from ...core.errors import InputError
from .files import CannotStream, LargeInput, large_input

T = TypeVar("T")


def stream_if_large(data: object, stream: Callable[[LargeInput], T]) -> T | None:
    """Return what `stream` makes of a large input, or None if the input is to be held in memory.

    A large input is held too if `stream` raises `CannotStream` and the limits allow it.
    """
    large = large_input(data)
    if large is None:
        return None
    large.check_rows()
    try:
        return stream(large)
    except CannotStream as obstacle:
        if large.fits_limits:
            return None
        message = (
            f"These {large.rows:,} rows are too large to hold, and cannot be streamed because {obstacle.cause}. "
            f"{obstacle.remedy}. With enough memory, you can instead raise the environment variables "
            "SNRFLOOR_MAX_ROWS and SNRFLOOR_MAX_BYTES."
        )
        if obstacle.refusal is not None:
            message += f"\nThe part's refusal: {obstacle.refusal}"
        raise InputError(message) from None
