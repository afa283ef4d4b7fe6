"""Test-retest: how much of the signed instability could be decoding noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats
from ...core.readers import UtilityTensor
from ...core.records import Record
from .association import rank_correlation
from .splits import whole_geometry
from .terms import query_terms


@dataclass(frozen=True, repr=False)
class Retest(Record):
    """Pooled over every two runs of the same cell.

    Attributes:
        sign_change: f, the share whose sign changes, among the `cells` that are nonzero in either run.
        attenuation: (1 - 2f)^2, a heuristic that treats a change to or from zero as a flip. None from f = 0.5.
        signed_cap: the signed reliability over the attenuation. Above 1 it says nothing.
        sign_kept: the share whose sign holds, among cells nonzero in both runs.
        answer_agreement, score_agreement: the share of calls that repeat exactly, where they are known.
        correlation: Pearson's, of the utilities.
        sign_change_by_reader: f for each reader that was run again.
        distance_correlation, distance_change: of the signed distances on the first run with those on the second:
            Spearman's correlation, and the mean size of the change. A cell with one run is the same in both.
    """

    cells: int
    sign_change: float | None
    attenuation: float | None
    signed_cap: float | None
    sign_kept: float | None
    answer_agreement: float | None
    score_agreement: float | None
    correlation: float | None
    sign_change_by_reader: Mapping[str, float]
    distance_correlation: float | None
    distance_change: float | None


def _paired(values: NDArray[Any], known: Bools) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the two sides (cells,) of every two runs of a cell, from `values` (runs, ...) and where they are known."""
    earlier = []
    later = []
    for one, other in combinations(range(len(values)), 2):
        both = known[one] & known[other]
        earlier.append(values[one][both])
        later.append(values[other][both])
    return np.concatenate(earlier), np.concatenate(later)


def _share(hits: Bools) -> float | None:
    return float(np.mean(hits)) if len(hits) else None


def _agreement(values: NDArray[Any], known: Bools) -> float | None:
    """Return the share of repeated calls that gave exactly the same value."""
    return _share(np.equal(*_paired(values, known)))


def _sign_changes(runs: Floats) -> Bools:
    """Return whether the sign changes (cells,), for every two of the `runs` of a cell that is nonzero in either."""
    earlier, later = _paired(runs, ~np.isnan(runs))
    return np.asarray((np.sign(earlier) != np.sign(later))[(earlier != 0) | (later != 0)])


def _signed_distances(tensor: UtilityTensor) -> tuple[Floats, Floats]:
    """Return the pooled signed distances (pairs,) on the first run, and on the second."""
    first = tensor.utility
    second = np.where(np.isnan(tensor.runs[1]), first, tensor.runs[1])
    return whole_geometry(query_terms(first, "signed"), "pooled"), whole_geometry(
        query_terms(second, "signed"), "pooled"
    )


def retest(tensor: UtilityTensor, signed_reliability: float | None) -> Retest | None:
    """Return how far repeated runs agree, or None unless some cell was run twice."""
    if len(tensor.runs) < 2:
        return None
    earlier, later = _paired(tensor.runs, ~np.isnan(tensor.runs))
    if not len(earlier):
        return None
    same_sign = np.sign(earlier) == np.sign(later)
    changes = _sign_changes(tensor.runs)
    both_nonzero = (earlier != 0) & (later != 0)
    sign_change = _share(changes)

    attenuation = None
    signed_cap = None
    if sign_change is not None and sign_change < 0.5:
        attenuation = (1 - 2 * sign_change) ** 2
        if signed_reliability is not None:
            signed_cap = max(signed_reliability, 0) / attenuation
    both_vary = np.ptp(earlier) > 0 and np.ptp(later) > 0
    by_reader = {name: _share(_sign_changes(tensor.runs[:, at])) for at, name in enumerate(tensor.readers)}
    before, after = _signed_distances(tensor)
    moves = np.abs(after - before)[~np.isnan(after - before)]
    return Retest(
        cells=len(changes),
        sign_change=sign_change,
        attenuation=attenuation,
        signed_cap=signed_cap,
        sign_kept=_share(same_sign[both_nonzero]),
        answer_agreement=None if tensor.answers is None else _agreement(tensor.answers, tensor.answers != ""),
        score_agreement=None if tensor.scores is None else _agreement(tensor.scores, ~np.isnan(tensor.scores)),
        correlation=float(np.corrcoef(earlier, later)[0, 1]) if both_vary else None,
        sign_change_by_reader={name: share for name, share in by_reader.items() if share is not None},
        distance_correlation=rank_correlation(before, after),
        distance_change=float(moves.mean()) if len(moves) else None,
    )
