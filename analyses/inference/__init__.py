"""Intervals, p-values, folds and resampling. Nothing here knows what the numbers measure."""
