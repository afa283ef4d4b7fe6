"""Everything that is reported about one geometry of a utility tensor."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.readers import UtilityTensor
from .nulls import NullTest, interchangeable
from .reliability import Reliability, balanced_reliability, split_reliability
from .splits import QuerySplits, stratum_codes, whole_geometry
from .terms import DistanceTerms, query_terms, square

#: Breakdowns are given for at most this many evidence types or strata.
MOST_PARTS = 20


@dataclass(frozen=True, repr=False)
class GeometryResult(Reliability):
    """Split-half reliability (see `Reliability`), its test, and its breakdowns.

    Attributes:
        p_value: for the readers being interchangeable. Skill or noisiness alone can make it small.
        distances: (readers, readers) on all queries; NaN where a pair has none.
    """

    p_value: float | None
    interchangeable: NullTest
    distances: tuple[tuple[float, ...], ...]
    by_evidence_type: Mapping[str, Reliability]
    by_stratum: Mapping[str, Reliability]
    label_balanced: Reliability | None


def evidence_kinds(tensor: UtilityTensor) -> list[str]:
    """Return the evidence types that the tensor's documents have, in order."""
    if tensor.evidence_types is None:
        return []
    return sorted(set(tensor.evidence_types.ravel()) - {""})


def utility_of_kind(tensor: UtilityTensor, kind: str) -> Floats:
    """Return the (readers, queries, documents) utilities, with those of other evidence types missing."""
    return np.where(tensor.evidence_types == kind, tensor.utility, np.nan)


def distance_matrix(terms: DistanceTerms, aggregate: str, readers: int) -> tuple[tuple[float, ...], ...]:
    """Return the (readers, readers) geometry on all queries, as a result holds it."""
    return tuple(map(tuple, square(whole_geometry(terms, aggregate), readers).tolist()))


def geometry_result(
    tensor: UtilityTensor,
    name: str,
    halves: QuerySplits,
    aggregate: str,
    draws: int,
    seed: int,
    stop_at: float | None = None,
) -> GeometryResult:
    """Return the reliability of the geometry `name`, its test, and its breakdowns by evidence type and stratum."""
    utility = tensor.utility
    readers = len(tensor.readers)
    terms = query_terms(utility, name)
    present = np.any(~np.isnan(utility), axis=2).T
    test = interchangeable(terms, np.asarray(present), halves.for_nulls, aggregate, draws, seed, stop_at)

    def reliability_of(part: DistanceTerms) -> Reliability:
        return split_reliability(part, halves.every, aggregate, readers)

    by_evidence_type = {}
    kinds = evidence_kinds(tensor)
    if len(kinds) <= MOST_PARTS:
        by_evidence_type = {kind: reliability_of(query_terms(utility_of_kind(tensor, kind), name)) for kind in kinds}

    by_stratum = {}
    label_balanced = None
    strata = tensor.strata
    if strata is not None and 1 < len(set(strata)) <= MOST_PARTS:
        by_stratum = {label: reliability_of(terms.only((strata == label)[:, None])) for label in sorted(set(strata))}
        codes = stratum_codes(strata, len(strata))
        label_balanced = balanced_reliability(terms, halves.every, codes, aggregate, readers)

    return GeometryResult(
        **vars(reliability_of(terms)),
        p_value=test.p_value,
        interchangeable=test,
        distances=distance_matrix(terms, aggregate, readers),
        by_evidence_type=by_evidence_type,
        by_stratum=by_stratum,
        label_balanced=label_balanced,
    )
