"""Everything that is reported about one geometry of a utility tensor."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.readers import UtilityTensor
from .nulls import NullTest, interchangeable
from .reliability import Reliability, balanced_reliability, split_reliability
from .splits import stratum_codes, whole_geometry
from .terms import Terms, query_terms, square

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


def geometry_result(
    tensor: UtilityTensor, name: str, halves: Bools, few: Bools, aggregate: str, draws: int, seed: int
) -> GeometryResult:
    """The test uses the splits `few`."""
    utility, readers = tensor.utility, len(tensor.readers)
    terms = query_terms(utility, name)
    test = interchangeable(terms, np.sum(~np.isnan(utility), axis=2).T > 0, few, aggregate, draws, seed)

    def restricted(cells: Floats) -> Reliability:
        return split_reliability(query_terms(cells, name), halves, aggregate, readers)

    types, strata = tensor.evidence_types, tensor.strata
    by_type, by_stratum, balanced = {}, {}, None
    if types is not None and len(kinds := sorted(set(types.ravel()) - {""})) <= MOST_PARTS:
        by_type = {kind: restricted(np.where(types == kind, utility, np.nan)) for kind in kinds}
    if strata is not None and 1 < len(labels := sorted(set(strata))) <= MOST_PARTS:
        for label in labels:
            own = Terms(*(part * (strata == label)[:, None] for part in terms))
            by_stratum[label] = split_reliability(own, halves, aggregate, readers)
        balanced = balanced_reliability(terms, halves, stratum_codes(strata, len(strata)), aggregate, readers)
    return GeometryResult(
        **vars(split_reliability(terms, halves, aggregate, readers)),
        p_value=test.p_value,
        interchangeable=test,
        distances=tuple(map(tuple, square(whole_geometry(terms, aggregate), readers).tolist())),
        by_evidence_type=by_type,
        by_stratum=by_stratum,
        label_balanced=balanced,
    )
