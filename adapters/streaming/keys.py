"""Hashes of cells and of row numbers, by which rows are dealt, grouped and sampled."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Bools, Ints, Labels
from ...core.seeds import stream

Hashes = NDArray[np.uint64]


def label_hashes(labels: Labels | Ints) -> Hashes:
    """Return a 64-bit hash of each label or whole number (n,)."""
    return np.asarray(pd.util.hash_array(labels, categorize=False))


def cell_hashes(cells: "pd.Series[Any]") -> Hashes:
    """Return a hash of each cell (n,). A number has the same one whether or not its column has gaps."""
    if pd.api.types.infer_dtype(cells) in ("integer", "floating", "boolean"):
        return np.asarray(pd.util.hash_array(cells.to_numpy(dtype=np.float64, na_value=np.nan)))
    return np.asarray(pd.util.hash_pandas_object(cells, index=False))


def drawn(keys: Hashes | Ints, share: float, seed: int) -> Bools:
    """Return which keys (n,) are in a random `share` of all possible keys. No key's luck depends on the others."""
    salt = stream(seed, "streamed sample").integers(2**63, dtype=np.uint64)
    lots = pd.util.hash_array(keys.astype(np.uint64) ^ salt) >> np.uint64(11)
    return np.asarray(lots < share * 2**53)
