"""The stage of checks that readers' scores go through before any analysis."""

from collections.abc import Iterator

import numpy as np

from ...core.cautions import Caution
from ...core.errors import listing
from ...core.readers import UtilityTensor
from ...core.scores import ScoreTable
from .leaks import leaks
from .reader_copies import copied_queries, copied_readers
from .scales import scales

#: A reader whose utilities are this many times the size of another's is on another scale.
_SCALE_RATIO = 10
#: The same, if the smaller ones all lie between -1 and 1.
_RATIO_TO_FRACTIONS = 3
_LEAST_MOVED_CELLS = 10


def check_readers(tensor: UtilityTensor) -> list[Caution]:
    """Return every caution that the tensor gives cause for."""
    return [*copied_readers(tensor), *copied_queries(tensor), *_scales(tensor), *_leaks(tensor)]


def _leaks(tensor: UtilityTensor) -> Iterator[Caution]:
    """Yield a caution for each feature that gives away the utilities, on the cells that all readers have."""
    if tensor.features is None:
        return
    cells = tensor.utility.reshape(len(tensor.readers), -1).T
    whole = np.flatnonzero(~np.isnan(cells).any(axis=1))
    features = tensor.features.iloc[whole].reset_index(drop=True)
    yield from leaks(
        ScoreTable(systems=tensor.readers, scores=cells[whole], features=features, text=tensor.text, arrival=whole)
    )


def _scales(tensor: UtilityTensor) -> list[Caution]:
    """Return the cautions of a score table with a row for each cell that all readers have."""
    values = tensor.runs if tensor.scores is None else tensor.scores
    cells = np.moveaxis(values, 1, -1).reshape(-1, len(tensor.readers))
    cells = cells[~np.isnan(cells).any(axis=1)]
    found: list[Caution] = []
    if len(cells) and len(tensor.readers) > 1:
        table = ScoreTable(
            systems=tensor.readers, scores=cells, relative=tensor.scores is None, arrival=np.arange(len(cells))
        )
        found += scales(table, remedy="leave those cells empty")
    return found or list(_sizes_of_utilities(tensor))


def _sizes_of_utilities(tensor: UtilityTensor) -> Iterator[Caution]:
    sizes = np.abs(np.nan_to_num(tensor.utility)).reshape(len(tensor.readers), -1)
    moved = {name: own[own > 0] for name, own in zip(tensor.readers, sizes, strict=True)}
    moved = {name: own for name, own in moved.items() if len(own) >= _LEAST_MOVED_CELLS}
    if not moved:
        return
    largest = {name: float(np.quantile(own, 0.95)) for name, own in moved.items()}
    small = min(largest, key=lambda name: largest[name])
    large = max(largest, key=lambda name: largest[name])
    are_fractions = moved[small].max() <= 1 and largest[large] >= 2
    if largest[large] >= (_RATIO_TO_FRACTIONS if are_fractions else _SCALE_RATIO) * largest[small]:
        yield Caution(
            "scale",
            f"The utilities of {listing([large])} reach {moved[large].max():.3g} in size, and those of "
            f"{listing([small])} only {moved[small].max():.3g}. Put all readers on one scale.",
        )
