"""Test-retest: how much of the signed instability could be decoding noise."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ...core.readers import UtilityTensor
from ...core.records import Record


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
    """

    cells: int
    sign_change: float | None
    attenuation: float | None
    signed_cap: float | None
    sign_kept: float | None
    answer_agreement: float | None
    score_agreement: float | None
    correlation: float | None


def _paired(values: Any, known: Any) -> tuple[Any, Any]:
    both = [(a, b, known[a] & known[b]) for a, b in combinations(range(len(values)), 2)]
    return np.concatenate([values[a][at] for a, _, at in both]), np.concatenate([values[b][at] for _, b, at in both])


def _share(hits: Any) -> float | None:
    return float(np.mean(hits)) if len(hits) else None


def retest(tensor: UtilityTensor, signed_reliability: float | None) -> Retest | None:
    """None unless some cell was run twice."""
    if len(tensor.runs) < 2:
        return None
    a, b = _paired(tensor.runs, ~np.isnan(tensor.runs))
    if not len(a):
        return None
    same, either = np.sign(a) == np.sign(b), (a != 0) | (b != 0)
    change = _share(~same[either])
    attenuation = (1 - 2 * change) ** 2 if change is not None and change < 0.5 else None
    answers, scores = tensor.answers, tensor.scores
    return Retest(
        int(either.sum()),
        change,
        attenuation,
        max(signed_reliability, 0) / attenuation if attenuation and signed_reliability is not None else None,
        _share(same[(a != 0) & (b != 0)]),
        None if answers is None else _share(np.equal(*_paired(answers, answers != ""))),
        None if scores is None else _share(np.equal(*_paired(scores, ~np.isnan(scores)))),
        float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) > 0 and np.ptp(b) > 0 else None,
    )
