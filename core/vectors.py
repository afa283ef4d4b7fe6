"""How a cell becomes a vector, such as an embedding. Only NumPy is imported, for `serving/`."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .arrays import Bools, Floats
from .cells import to_label

#: What Python, NumPy, PyTorch and PostgreSQL print around a list of numbers, and NumPy around each number.
_WRAPPED = re.compile(r"(?:(?:array|tensor)\()?[\[({]+(.*?)[\])}]+(?:, \w+=[^\[]*\))?", re.DOTALL)
_NUMPY_NUMBER = re.compile(r"np\.\w+\(|\)")
#: A column with no more different cells than this is a category, whatever its labels look like.
_FEW_LABELS = 20

#: Raises if any cell is bad (n,), given the problem and its remedy.
Refuse = Callable[[Bools, str, str], None]


def to_vector(cell: Any) -> Floats | None:
    """Return the numbers (d,) in a list, an array or their printed form, or else None. A missing cell has d = 0.

    >>> to_vector("[0.5, -1e-2]")
    array([ 0.5 , -0.01])
    """
    if not isinstance(cell, list | tuple | np.ndarray):
        label = to_label(cell)
        if not label:
            return np.empty(0)
        wrapped = _WRAPPED.fullmatch(label)
        if wrapped is None:
            return None
        inside = _NUMPY_NUMBER.sub("", wrapped[1]) if "np." in label else wrapped[1]
        cell = inside.split(",") if "," in inside else inside.split()
    try:
        numbers = np.array(cell, dtype=np.float64).squeeze()
    except (ValueError, TypeError, OverflowError):
        return None
    return np.atleast_1d(numbers) if numbers.ndim <= 1 else None


def to_vectors(cells: Sequence[Any], length: int, refuse: Refuse) -> Floats:
    """Return the cells as (n, length), with NaN throughout a missing one. Any other cell is refused."""
    vectors = np.full((len(cells), length), np.nan)
    lengths = np.empty(len(cells), dtype=np.int64)
    for at, vector in enumerate(map(to_vector, cells)):
        lengths[at] = -1 if vector is None else len(vector)
        if lengths[at] == length:
            vectors[at] = vector
    refuse(lengths < 0, "is not a vector", "Write all its numbers in brackets, such as [0.1, 0.2].")
    refuse((lengths > 0) & (lengths != length), f"does not have {length:,} numbers", "Make all vectors in one way.")
    refuse((lengths > 0) & ~np.isfinite(vectors).all(axis=1), "has a gap or an infinity", "Make the vector again.")
    return vectors


def vector_length(labels: Iterable[str]) -> int | None:
    """Return the usual length of the vectors in a column, or None if a sample of its cells shows other things.

    Labels such as "[0, 5]" or "[3]" may name bins or sets, so a column with few different cells holds no vectors.
    """
    distinct = list(dict.fromkeys(filter(None, labels)))
    if len(distinct) <= _FEW_LABELS:
        return None
    sample = [to_vector(label) for label in distinct[:: len(distinct) // _FEW_LABELS]]
    lengths = [len(vector) for vector in sample if vector is not None]
    usual = max(lengths, key=lengths.count, default=0)
    if usual == 0 or lengths.count(usual) <= len(sample) / 2:
        return None
    return usual
