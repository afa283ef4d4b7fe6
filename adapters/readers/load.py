"""Whatever a user passes for reader data: paths, a DataFrame, an array or a tensor."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError, listing
from ...core.readers import UtilityTensor
from ...core.records import Source
from ..tables.table import release_memory
from .layout import ReaderLayout
from .tensor import Loaded, ReaderColumns, array_tensor, read_tensor


def array_source(name: str, values: Any) -> Source:
    return Source(name, int(np.size(values)), hashlib.sha256(np.ascontiguousarray(values).tobytes()).hexdigest())


def load_tensor(data: Any, options: Mapping[str, Any]) -> Loaded:
    """`options` holds the arguments of `stability` that say how to read the data, where they were given."""
    paths = isinstance(data, Sequence) and all(isinstance(each, str | os.PathLike) for each in data)
    if paths or isinstance(data, pd.DataFrame | os.PathLike):
        names = dict(options)
        if "document" in names and "condition" in names:
            raise InputError("Name the document column for utilities, or the condition column for scores, not both.")
        items = names.pop("condition", None) or names.pop("document", ())
        how = {name: names.pop(name, None) for name in ("operator", "baseline", "reader_from", "encoding")}
        if wrong := [name for name, value in names.items() if not isinstance(value, str)]:
            raise InputError(f"With a table, {listing(wrong)} must be the name of a column.")
        loaded = read_tensor(
            data, ReaderColumns(**how, items=(items,) if isinstance(items, str) else tuple(items), names=names)
        )
        release_memory()
        return loaded
    allowed = () if isinstance(data, UtilityTensor) else ("stratum", "evidence_type")
    if extra := [name for name in options if name not in allowed]:
        raise InputError(f"{listing(extra)} only applies to a long table. Leave it out, or pass a table.")
    if not isinstance(data, UtilityTensor):
        data = array_tensor(data, options.get("stratum"), options.get("evidence_type"))
    return Loaded(data, (array_source("UtilityTensor", data.runs),), ())


def load_readers(data: Any, layout: ReaderLayout) -> Loaded:
    """Return the tensor that `data` holds, with its sources and warnings."""
    return load_tensor(data, layout.given())
