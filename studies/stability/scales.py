"""The same figures within each group of readers, such as the paper's cuts by model scale. They only describe."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...analyses.readers.heterogeneity import Ratio, Resampling
from ...analyses.readers.reliability import Reliability, split_reliability
from ...analyses.readers.terms import GEOMETRIES, query_terms
from ...core.errors import InputError, unknown
from ...core.readers import UtilityTensor, pair_counts
from ...core.records import Record
from ...core.settings import as_names
from .splitting import LEAST_READERS, Splitting


@dataclass(frozen=True, repr=False)
class ScaleCut(Record):
    """One group of readers. It has `reliabilities`, by geometry, if it has three readers."""

    readers: tuple[str, ...]
    nonzero_rate: float
    sign_conflict: Ratio
    reliabilities: Mapping[str, Reliability]


def cuts_by_scale(tensor: UtilityTensor, scales: Any, splitting: Splitting) -> dict[str, ScaleCut]:
    """Return each group's figures. `scales` gives readers' groups, as a mapping or as texts READER=GROUP."""
    members: dict[str, list[int]] = {}
    for reader, group in _group_by_reader(scales).items():
        if reader not in tensor.readers:
            raise unknown("reader", reader, tensor.readers)
        members.setdefault(group, []).append(tensor.readers.index(reader))
    return {group: _cut(tensor, places, splitting) for group, places in members.items()}


def _group_by_reader(scales: Any) -> dict[str, str]:
    if isinstance(scales, Mapping):
        return {str(reader): str(group) for reader, group in scales.items()}
    groups = {}
    for text in as_names(scales):
        reader, _, group = text.rpartition("=")
        if not (reader and group):
            raise InputError(f"--scale takes a reader and its group, such as llama-8b=small. It is {text!r}.")
        groups[reader] = group
    return groups


def _cut(tensor: UtilityTensor, places: list[int], splitting: Splitting) -> ScaleCut:
    utility = tensor.utility[places]
    queries = len(tensor.queries)
    reliabilities = {}
    if len(places) >= LEAST_READERS:
        halves = splitting.halves(len(places), queries, tensor.strata).every
        for name in GEOMETRIES:
            reliabilities[name] = split_reliability(
                query_terms(utility, name), halves, splitting.aggregate, len(places)
            )
    conflict, both_move, _ = pair_counts(utility)
    return ScaleCut(
        readers=tuple(tensor.readers[at] for at in places),
        nonzero_rate=float(np.mean(utility[~np.isnan(utility)] != 0)),
        sign_conflict=Resampling.of(queries, splitting.alpha, splitting.seed).ratio(conflict, both_move),
        reliabilities=reliabilities,
    )
