"""Testing several policies at once, with one error rate over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.progress import track
from ...core.records import TRANSIENT, Record
from ..inference.folds import Folds
from ..inference.p_values import evidence, family_wise_p_values, is_settled, resampling_p_value, standardised
from ..policies.base import Batched, Refit
from ..policies.candidates import Candidate, weights_of
from ..policies.heuristic import Heuristic
from .fixed_rules import credited_statistic
from .refit_test import prepare, refit_statistics
from .sequential_folds import FoldPolicies, fit_in_sequence

METHODS = ("auto", "refit", "sequential")
LEAST_ROWS = 30
LEAST_GROUPS = 10
#: Above this many rows the refits take minutes, and "auto" uses the sequential test.
MOST_REFIT_ROWS = 50_000
#: Effects must square without overflow, and their spread without underflow.
_LARGEST_EFFECT = 1e150


@dataclass(frozen=True, repr=False)
class RoutingTest(Record):
    """A one-sided test of whether a policy picks better than random.

    Attributes:
        p_value: for this policy alone.
        adjusted_p_value: allowing for every policy tested with it.
        statistic: the studentised covariance of the effects with its held-out scores. The refit test corrects
            it for skew, and may lower that of a gate or a heuristic.
        method: "permutation", "sign-flip" (grouped rows) or "sequential".
        null_distribution: the statistic on each null draw; empty for the sequential test.
    """

    policy: str
    p_value: float
    adjusted_p_value: float
    statistic: float
    method: str
    null_distribution: Floats = field(metadata=TRANSIENT, compare=False)


def why_untestable(n: int, groups: Ints | None) -> str | None:
    """Return why routing cannot be tested on `n` rows in these `groups`, or None if it can."""
    if n < LEAST_ROWS:
        return f"Testing a router takes at least {LEAST_ROWS} rows, and there are {n}. Collect more."
    if groups is not None and groups.max() + 1 < LEAST_GROUPS:
        return (
            f"Testing a router takes at least {LEAST_GROUPS} groups, and there are {groups.max() + 1}. Collect more, "
            "or pass the column as a feature if these same groups will recur."
        )
    return None


def check_varies(delta: Floats, size: float) -> None:
    """Refuse effects (n,) that differ only by the rounding of numbers of this `size`, which they came from."""
    if not np.abs(delta).max() < _LARGEST_EFFECT:
        raise InputError("The effects are too large to square. Rescale the rewards.")
    rounding = 8 * np.finfo(np.float64).eps * size
    if np.ptp(delta) <= max(rounding, 1 / _LARGEST_EFFECT):
        raise InputError(
            f"The effect is constant: {delta[0]:.6g} on every row. With no variation there is nothing to test "
            "or route. Check that the two reward columns come from different systems."
        )


def prepare_family(candidates: Sequence[Candidate], folds: Folds, method: str = "auto") -> dict[Candidate, Refit]:
    """Return the refit of each candidate that gets the refit test under `method`."""
    if method == "refit":
        refitted = list(candidates)
    elif method == "auto" and len(folds.labels) <= MOST_REFIT_ROWS and folds.final_rows is None:
        refitted = [each for each in candidates if isinstance(each.policy, Batched)]
    else:
        refitted = []
    return {each: prepare(each.policy, each.view.matrix, folds) for each in track(refitted, "Preparing policies")}


def run_family(
    candidates: Sequence[Candidate],
    delta: Floats,
    folds: Folds,
    *,
    n_resamples: int,
    seed: int,
    method: str = "auto",
    fits: Sequence[FoldPolicies] | None = None,
    refits: dict[Candidate, Refit] | None = None,
    stop_at: float | None = None,
) -> list[RoutingTest]:
    """Test each candidate on the effects `delta` (n,). The smallest adjusted p-value is the family-wise one.

    Refitted policies share their null draws, and the others get the sequential test. A caller that already has
    each candidate's `fit_in_sequence`, or the `prepare_family`, passes them as `fits` and `refits`. Given the level
    `stop_at`, the draws end once every refitted policy's family-wise test is settled at it.
    """
    if refits is None:
        refits = prepare_family(candidates, folds, method)
    draws = np.empty((0, 1 + n_resamples))
    if refits:
        enough = None
        if stop_at is not None:
            weights = weights_of(refits)
            own_level = stop_at * weights.sum() / weights_of(candidates).sum()
            enough = partial(_all_settled, weights=weights, planned=n_resamples, alpha=own_level)
        draws = refit_statistics(list(refits.values()), delta, folds, n_resamples, seed, enough=enough)
    sequential = {}
    for at, each in enumerate(candidates):
        if each not in refits:
            fit = fits[at] if fits else fit_in_sequence(each.policy, each.view.matrix, delta, folds)
            sequential[each] = fit.test()

    reference = draws.copy()  # the observed value takes part, which keeps the test exact
    for each, statistics in zip(refits, draws, strict=True):
        if isinstance(each.policy, Heuristic):
            priority, _ = each.policy.priority(each.view.matrix)
            statistics[0] = credited_statistic(priority, delta, folds, statistics, seed)
    standard = standardised(draws, reference)
    others = np.array([p_value for _, p_value in sequential.values()]).reshape(-1, 1)
    in_order = [*refits, *sequential]
    family_wise = family_wise_p_values(standard[:, :1], standard[:, 1:], others, weights_of(in_order))
    adjusted = dict(zip(in_order, family_wise.ravel().tolist(), strict=True))

    tests = {}
    for each, statistics in zip(refits, draws, strict=True):
        tests[each] = RoutingTest(
            policy=each.name,
            p_value=resampling_p_value(statistics[0], statistics[1:]),
            adjusted_p_value=adjusted[each],
            statistic=float(statistics[0]),
            method="permutation" if folds.groups is None else "sign-flip",
            null_distribution=statistics[1:],
        )
    for each, (statistic, p_value) in sequential.items():
        tests[each] = RoutingTest(
            policy=each.name,
            p_value=p_value,
            adjusted_p_value=adjusted[each],
            statistic=statistic,
            method="sequential",
            null_distribution=np.empty(0),
        )
    return [tests[each] for each in candidates]


def _all_settled(draws: Floats, *, weights: Floats, planned: int, alpha: float) -> bool:
    """Return whether `draws` (refitted, 1 + draws so far) settle each policy's test against the strongest."""
    strength = evidence(standardised(draws, draws), weights)
    return is_settled(strength[:, 0], strength[:, 1:].max(axis=0), planned, alpha)
