"""How much memory a router takes for each row, which sets the size of a part."""

from ...serving.chooser import Chooser
from ...serving.router import LearnedRouter, Router

#: A plan's predictions and chances come to about this many numbers for each system.
_NUMBERS_PER_SYSTEM = 2


def width_of(router: Router | Chooser) -> int:
    """Return about how many numbers the router holds for each row while it decides."""
    if isinstance(router, Chooser):
        return sum(column.width for column in router.columns) + _NUMBERS_PER_SYSTEM * len(router.systems)
    if isinstance(router, LearnedRouter):
        return sum(column.width for column in router.columns)
    return 1
