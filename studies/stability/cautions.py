"""What a reader of a stability result must know about these particular data."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...analyses.readers.geometry import MOST_PARTS, GeometryResult
from ...analyses.readers.terms import UNDEFINED_WHEN, pairs
from ...analyses.readers.variance import Interaction
from ...core.cautions import Caution
from ...core.errors import listing
from ...core.notes import Notes
from ...core.readers import UtilityTensor

_ENOUGH_READERS = 6
#: A reader that a smaller share of documents moves may have had its answers misread.
_LEAST_NONZERO_RATE = 0.05


def is_binary(tensor: UtilityTensor) -> bool:
    """Return whether scores are right or wrong. With utilities alone: whether they look as if they were."""
    if tensor.scores is not None:
        return len(np.unique(tensor.scores[~np.isnan(tensor.scores)])) == 2
    utility = np.nan_to_num(tensor.utility)
    sizes = np.unique(np.abs(utility[utility != 0]))
    both_signs_on_a_query = (utility > 0).any(axis=2) & (utility < 0).any(axis=2)
    return len(sizes) == 1 and not both_signs_on_a_query.any()


def note_limits(
    tensor: UtilityTensor, geometries: Mapping[str, GeometryResult], interaction: Interaction, notes: Notes
) -> None:
    """Add to `notes` what limits the analysis of these data."""
    if geometries:
        notes.add(_few_readers(len(tensor.readers)))
    for name, geometry in geometries.items():
        notes.add(_undefined(name, geometry, tensor.readers))
    notes.add(_unmoved_readers(tensor))
    if geometries and is_binary(tensor):
        notes.caution(
            "binary",
            "With right/wrong scores, the baseline fixes the sign of every nonzero utility on a query. The signed "
            "geometry then measures only who got the baseline right.",
        )
    if not interaction.calibrated and interaction.p_value is not None:
        notes.remark(
            "The reader x query p-value is from the cell shuffle, which mistakes a shared baseline's noise for "
            "interaction and rejects for interchangeable readers. Condition scores or repeated runs give a "
            "calibrated one."
        )
    if len(tensor.runs) > 1:
        notes.remark(
            f"Of the {len(tensor.runs)} runs, geometries use each cell's first, rules use their mean, and test-retest "
            "uses all."
        )
    notes.add(_too_many_parts(tensor))


def _few_readers(readers: int) -> Iterator[Caution]:
    if readers < _ENOUGH_READERS:
        yield Caution(
            "small_sample",
            f"{readers} readers make only {readers * (readers - 1) // 2} pairs. A rank correlation over so few is very "
            "noisy, so reliabilities say little either way.",
        )


def _undefined(name: str, geometry: GeometryResult, readers: Sequence[str]) -> Iterator[Caution]:
    """Yield a caution for pairs with no distance in this geometry, and one for splits with no reliability."""
    first, second = pairs(len(readers))
    lacking = np.flatnonzero(np.isnan(np.array(geometry.distances)[first, second]))
    if len(lacking):
        example = listing([readers[first[lacking[0]]], readers[second[lacking[0]]]])
        yield Caution(
            "undefined",
            f"{len(lacking)} of {len(first)} reader pairs (such as {example}) have no {name} distance, because "
            f"{UNDEFINED_WHEN[name]}. With no shared support they are left out, never counted as zero.",
        )
    if geometry.note:
        yield Caution("undefined", f"The {name} reliability: {geometry.note[0].lower()}{geometry.note[1:]}")


def _unmoved_readers(tensor: UtilityTensor) -> Iterator[Caution]:
    utility = tensor.utility
    rates = np.sum(np.abs(utility) > 0, axis=(1, 2)) / np.sum(~np.isnan(utility), axis=(1, 2))
    unmoved = [name for name, rate in zip(tensor.readers, rates, strict=True) if rate < _LEAST_NONZERO_RATE]
    if unmoved:
        yield Caution(
            "few_changes",
            f"Under {_LEAST_NONZERO_RATE:.0%} of documents move {listing(unmoved)}. Check that their answers were "
            "parsed and scored.",
        )


def _too_many_parts(tensor: UtilityTensor) -> Iterator[Caution]:
    for kind, labels in (("evidence types", tensor.evidence_types), ("strata", tensor.strata)):
        count = 0 if labels is None else len(set(labels.ravel()) - {""})
        if count > MOST_PARTS:
            yield Caution(
                "levels", f"There are {count:,} {kind}, and a breakdown takes at most {MOST_PARTS}. Merge some."
            )
