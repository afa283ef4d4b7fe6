"""Summaries of arrays in which NaN marks a value that is missing or undefined."""

import numpy as np

from ...core.arrays import Floats


def mean_of_defined(values: Floats, axis: int) -> Floats:
    """Return the mean along `axis`, which is NaN where nothing is defined."""
    count = np.sum(~np.isnan(values), axis=axis)
    return np.where(count > 0, np.nansum(values, axis=axis) / np.maximum(count, 1), np.nan)


def median_of_defined(values: Floats) -> Floats:
    """Return the median along the last axis, which is NaN where nothing is defined."""
    count = np.sum(~np.isnan(values), axis=-1, keepdims=True)
    middle_two = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=-1)
    return np.asarray(np.take_along_axis(np.sort(values, axis=-1), middle_two, axis=-1).mean(axis=-1))


def mean_or_zero(values: Floats, axis: int) -> Floats:
    """Return the mean along `axis`, which is kept with length one. It is zero where nothing is defined."""
    means: Floats = values.mean(axis=axis, keepdims=True) if values.size else np.full(1, np.nan)
    if not np.isnan(means).any():
        return means
    count = np.sum(~np.isnan(values), axis=axis, keepdims=True)
    return np.asarray(np.nansum(values, axis=axis, keepdims=True) / np.maximum(count, 1))
