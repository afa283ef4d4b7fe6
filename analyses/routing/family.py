"""Testing several policies at once, with one error rate over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.progress import track
from ...core.records import TRANSIENT, Record
from ..inference.folds import Folds
from ..policies.base import Batched, Refit
from ..policies.candidates import Candidate
from .refit_test import family_p_values, p_values, prepare, refit_statistics
from .sequential_folds import FoldPolicies, fit_in_sequence

METHODS = ("auto", "refit", "sequential")
LEAST_ROWS = 30
LEAST_GROUPS = 10
#: Above this many rows the refits take minutes, and "auto" uses the sequential test.
MOST_REFIT_ROWS = 50_000


@dataclass(frozen=True, repr=False)
class RoutingTest(Record):
    """A one-sided test of whether a policy picks better than random.

    Attributes:
        p_value: for this policy alone.
        adjusted_p_value: allowing for every policy tested with it.
        statistic: the studentised covariance of the effects with its held-out scores.
        method: "permutation", "sign-flip" (grouped rows) or "sequential".
        null_distribution: the statistic on each null draw; empty for the sequential test.
    """

    policy: str
    p_value: float
    adjusted_p_value: float
    statistic: float
    method: str
    null_distribution: Floats = field(metadata=TRANSIENT, compare=False)


def too_little(n: int, groups: Ints | None) -> str | None:
    """Why routing cannot be tested on these rows, if it cannot."""
    if n < LEAST_ROWS:
        return f"Testing a router takes at least {LEAST_ROWS} rows, and there are {n}. Collect more."
    if groups is not None and (count := int(groups.max()) + 1) < LEAST_GROUPS:
        return (
            f"Testing a router takes at least {LEAST_GROUPS} groups, and there are {count}. Collect more, or "
            "pass the column as a feature if these same groups will recur."
        )
    return None


def check_varies(delta: Floats, size: float) -> None:
    """`size` is that of the numbers that `delta` was computed from, whose rounding is no variation."""
    if not np.abs(delta).max() < 1e150:
        raise InputError("The effects are too large to square. Rescale the rewards.")
    if np.ptp(delta) <= max(8 * np.finfo(np.float64).eps * size, 1e-150):
        raise InputError(
            f"The effect is constant: {delta[0]:.6g} on every row. With no variation there is nothing to test "
            "or route. Check that the two reward columns come from different systems."
        )


def prepare_family(candidates: Sequence[Candidate], folds: Folds, method: str = "auto") -> dict[Candidate, Refit]:
    """The refits of the candidates that get the refit test."""
    quick = method == "auto" and len(folds.labels) <= MOST_REFIT_ROWS
    refitted = [c for c in candidates if method == "refit" or (quick and isinstance(c.policy, Batched))]
    return {c: prepare(c.policy, c.view.matrix, folds) for c in track(refitted, "Preparing policies")}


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
) -> list[RoutingTest]:
    """Test each candidate. The smallest adjusted p-value is the family-wise one.

    Refitted policies share null draws and are compared through the largest statistic. The others get the
    sequential test, from `fits` if given, and join by Bonferroni's rule with an equal share each.
    """
    refitted = prepare_family(candidates, folds, method) if refits is None else refits
    tests = {}
    if refitted:
        draws = refit_statistics(list(refitted.values()), delta, folds, n_resamples, seed)
        adjusted = np.minimum(family_p_values(draws) * len(candidates) / len(refitted), 1)
        null = "permutation" if folds.groups is None else "sign-flip"
        for each, own, shared, row in zip(refitted, p_values(draws), adjusted, draws, strict=True):
            tests[each] = RoutingTest(each.name, float(own), float(shared), float(row[0]), null, row[1:])
    for at, each in enumerate(candidates):
        if each not in tests:
            fit = fits[at] if fits else fit_in_sequence(each.policy, each.view.matrix, delta, folds)
            statistic, p_value = fit.test()
            shared = min(p_value * len(candidates), 1)
            tests[each] = RoutingTest(each.name, p_value, shared, statistic, "sequential", np.empty(0))
    return [tests[each] for each in candidates]
