"""What a reader of a stability result must know about these particular data."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...analyses.readers.geometry import MOST_PARTS, GeometryResult
from ...analyses.readers.terms import UNDEFINED_WHEN, pairs
from ...analyses.readers.variance import Interaction
from ...core.errors import listing
from ...core.readers import UtilityTensor

_FEW_READERS = 6
_INERT = 0.05


def is_binary(tensor: UtilityTensor) -> bool:
    """Whether scores are right or wrong. With utilities alone: whether they look as if they were."""
    if tensor.scores is not None:
        return len(np.unique(tensor.scores[~np.isnan(tensor.scores)])) == 2
    utility = np.nan_to_num(tensor.utility)
    mixed = (utility > 0).any(axis=2) & (utility < 0).any(axis=2)
    return len(np.unique(np.abs(utility[utility != 0]))) == 1 and not mixed.any()


def stability_cautions(
    tensor: UtilityTensor, geometries: Mapping[str, GeometryResult], interaction: Interaction
) -> Iterator[str]:
    names, utility = tensor.readers, tensor.utility
    first, second = pairs(len(names))
    if len(names) < _FEW_READERS:
        yield (
            f"{len(names)} readers make only {len(first)} pairs. A rank correlation over so few is very noisy, so "
            "reliabilities say little either way."
        )
    for name, result in geometries.items():
        lacking = np.flatnonzero(np.isnan(np.array(result.distances)[first, second]))
        if len(lacking):
            example = listing([names[first[lacking[0]]], names[second[lacking[0]]]])
            yield (
                f"{len(lacking)} of {len(first)} reader pairs (such as {example}) have no {name} distance, because "
                f"{UNDEFINED_WHEN[name]}. With no shared support they are left out, never counted as zero."
            )
        if result.note:
            yield f"The {name} reliability: {result.note[0].lower()}{result.note[1:]}"
    rates = np.sum(np.abs(utility) > 0, axis=(1, 2)) / np.sum(~np.isnan(utility), axis=(1, 2))
    if inert := [name for name, rate in zip(names, rates, strict=True) if rate < _INERT]:
        yield f"Under {_INERT:.0%} of documents move {listing(inert)}. Check that their answers were parsed and scored."
    if is_binary(tensor):
        yield (
            "With right/wrong scores, the baseline fixes the sign of every nonzero utility on a query. The signed "
            "geometry then measures only who got the baseline right."
        )
    if not interaction.calibrated and interaction.p_value is not None:
        yield (
            "The reader x query p-value is from the cell shuffle, which mistakes a shared baseline's noise for "
            "interaction and rejects for interchangeable readers. Condition scores or repeated runs give a "
            "calibrated one."
        )
    if len(tensor.runs) > 1:
        yield (
            f"Of the {len(tensor.runs)} runs, geometries use each cell's first, rules use their mean, and test-retest "
            "uses all."
        )
    for kind, labels in (("evidence types", tensor.evidence_types), ("strata", tensor.strata)):
        if labels is not None and (count := len(set(labels.ravel()) - {""})) > MOST_PARTS:
            yield f"There are {count:,} {kind}, and a breakdown takes at most {MOST_PARTS}. Merge some."
