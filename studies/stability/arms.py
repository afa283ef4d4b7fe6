"""The part of a stability study that compares a second arm with the first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...analyses.readers.arms import ArmDifference, arm_difference
from ...analyses.readers.geometry import MOST_PARTS, evidence_kinds, utility_of_kind
from ...analyses.readers.terms import GEOMETRIES, query_terms
from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.readers import UtilityTensor
from .inputs import ArmInput
from .result import ArmComparison
from .splitting import LEAST_QUERIES, LEAST_READERS, Splitting


def compare_arms(first: UtilityTensor, second_arm: ArmInput, splitting: Splitting, notes: Notes) -> ArmComparison:
    """Return how the reliabilities differ on the readers and queries that both arms have.

    What was noticed in reading the second arm is added to `notes`.
    """
    first, second = _shared_parts(first, second_arm.tensor, notes)
    notes.remark(*(f"Second arm: {warning}" for warning in second_arm.tensor.notes.warnings))
    notes.add(replace(each, message=f"Second arm: {each.message}") for each in second_arm.tensor.notes.cautions)
    halves = splitting.halves(len(first.readers), len(first.queries), first.strata)

    def difference(geometry: str, first_utility: Floats, second_utility: Floats) -> ArmDifference:
        return arm_difference(
            query_terms(first_utility, geometry),
            query_terms(second_utility, geometry),
            halves=halves.every,
            null_halves=halves.for_nulls,
            aggregate=splitting.aggregate,
            draws=splitting.n_resamples,
            seed=splitting.seed,
        )

    kinds = sorted(set(evidence_kinds(first)) & set(evidence_kinds(second)))[:MOST_PARTS]
    return ArmComparison(
        readers=len(first.readers),
        queries=len(first.queries),
        geometries={name: difference(name, first.utility, second.utility) for name in GEOMETRIES},
        signed_by_evidence_type={
            kind: difference("signed", utility_of_kind(first, kind), utility_of_kind(second, kind)) for kind in kinds
        },
    )


def _shared_parts(first: UtilityTensor, second: UtilityTensor, notes: Notes) -> tuple[UtilityTensor, UtilityTensor]:
    """Return both arms cut down to the readers and queries that they share, in the first's order."""
    readers = _in_both(first.readers, second.readers)
    queries = _in_both(first.queries, second.queries)
    shared = f"The two arms share {len(readers)} readers and {len(queries):,} queries"
    if len(readers) < LEAST_READERS or len(queries) < LEAST_QUERIES:
        raise InputError(f"{shared}, which is too few to compare. Give them the same names in both.")
    if any(len(arm.readers) > len(readers) or len(arm.queries) > len(queries) for arm in (first, second)):
        notes.caution("dropped", f"{shared}, and only those are compared.")

    def cut(arm: UtilityTensor) -> UtilityTensor:
        return arm.take(_places(readers, arm.readers), _places(queries, arm.queries), np.arange(len(arm.documents)))

    return cut(first), cut(second)


def _in_both(first: Sequence[str], second: Sequence[str]) -> list[str]:
    in_second = set(second)
    return [label for label in first if label in in_second]


def _places(wanted: Sequence[str], labels: Sequence[str]) -> Ints:
    place_of = {label: place for place, label in enumerate(labels)}
    return np.array([place_of[label] for label in wanted], dtype=np.int64)
