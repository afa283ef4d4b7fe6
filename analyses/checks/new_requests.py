"""Signs that the requests which a chosen plan meets are unlike those that it was chosen on."""

from collections.abc import Iterator

import pandas as pd

from ...core.arrays import Floats
from ...core.cautions import Caution
from ...serving.chooser import Chooser
from ...serving.rows import as_rows
from ...serving.rules import Mix
from .new_rows import Samples, column_drift

#: A system's share of calls must move by this much to matter.
_LEAST_CHANGE = 0.05


def request_drift(router: Chooser, frame: pd.DataFrame, calls: Floats) -> Iterator[Caution]:
    """Yield a `drift` caution if the shares of `calls` (k,) have moved, and for each column that has."""
    samples = Samples(router.audited, len(frame))
    moves = [
        (abs(share - promised), name, share, promised)
        for name, share, promised in zip(router.systems, calls, router.promise.calls, strict=True)
        if abs(share - promised) > _LEAST_CHANGE and samples.differ(promised, share)
    ]
    if moves and not isinstance(router.rule, Mix):
        _, name, share, promised = max(moves)
        yield Caution(
            "drift",
            f"The plan calls {name!r} on {share:.1%} of these requests, against {promised:.1%} of those that it was "
            "chosen on. So its quality and its cost may have moved too. Choose again on requests like these.",
        )
    yield from column_drift(samples, router.columns, as_rows(frame), router.unfamiliar_cells(frame))
