"""Can you learn when to make the call? Every policy's test and gain curve, and the routing floor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.progress import track
from ...core.records import Estimate, Record
from ..effects.floors import floor_constant, routing_floor
from ..inference.folds import make_folds
from ..policies.candidates import ROWS_PER_CELL, Candidate, Views
from ..policies.cells import cluster
from ..policies.heuristic import Heuristic
from . import paper
from .allowance import Allowance, allowance, as_heterogeneity, signal_size, span
from .controls import Control
from .family import RoutingTest
from .oracle import Reference
from .paper import HeterogeneityCheck
from .patterns import PATTERNS, indicators
from .refit_test import out_of_fold
from .sequential_folds import FoldPolicies

BUDGETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_ALLOWED_CLUSTERS = 16


@dataclass(frozen=True, repr=False)
class PolicyResult(Record):
    """One policy's test (see `RoutingTest`) and its gain per example over random.

    Attributes:
        gain: at the audit's budget. Like `curve`, its interval is for this policy and budget alone.
        curve: the gain at each of `Routing.budgets`.
        mde: the smallest gain at the budget that these rows would detect with the chosen power.
        floor: the heterogeneity that a test of its kind needs, where there is a closed form.
    """

    name: str
    p_value: float
    adjusted_p_value: float
    statistic: float
    method: str
    gain: Estimate
    mde: float
    floor: float | None
    curve: tuple[Estimate, ...]
    deployable: bool = True


@dataclass(frozen=True, repr=False)
class Routing(Record):
    """Whether cheap features predict the effect, net of any per-row cost.

    Attributes:
        p_value: family-wise over all `policies`, and for every budget at once. None if nothing was tested.
        references: the oracle and the placebo, which cannot be deployed.
        floor: the second floor, for a linear pattern in `dimensions` encoded features.
        heterogeneity: the estimate to set against that floor, with the part due to noise taken out.
        allowed: the largest gain that the data still allow.
        controls: what the same test does when a signal is laid over these features.
    """

    p_value: float | None
    detected: bool
    budget: float
    budgets: tuple[float, ...]
    references: tuple[Reference, ...]
    policies: tuple[PolicyResult, ...] = ()
    dimensions: int = 0
    floor: float | None = None
    heterogeneity: float | None = None
    allowed: Allowance | None = None
    heterogeneity_check: HeterogeneityCheck | None = None
    controls: tuple[Control, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row per policy and budget."""
        rows = [
            (policy.name, True, budget, gain.estimate, *gain.ci, policy.p_value, policy.adjusted_p_value)
            for policy in self.policies
            for budget, gain in zip(self.budgets, policy.curve, strict=True)
        ]
        rows += [
            (each.name, False, budget, gain, np.nan, np.nan, np.nan, np.nan)
            for each in self.references
            for budget, gain in zip(self.budgets, each.curve, strict=True)
        ]
        names = ["policy", "deployable", "budget", "gain", "low", "high", "p_value", "adjusted_p_value"]
        return pd.DataFrame(rows, columns=names)


def floor_for(rows: float, contrasts: int | None, alpha: float, power: float) -> float | None:
    """The exact routing floor, if there are enough independent `rows` for it to exist."""
    if not contrasts or rows < contrasts + 4:
        return None
    return routing_floor(rows, contrasts, alpha, power, exact=True)


def policy_result(
    candidate: Candidate,
    test: RoutingTest,
    fit: FoldPolicies,
    routing: Routing,
    rows: float,
    alpha: float,
    power: float,
) -> PolicyResult:
    curve = tuple(fit.gain(budget, alpha) for budget in routing.budgets)
    gain = curve[routing.budgets.index(routing.budget)]
    return PolicyResult(
        candidate.name,
        test.p_value,
        test.adjusted_p_value,
        test.statistic,
        test.method,
        gain,
        floor_constant(alpha, power) * gain.se if gain.se else np.inf,
        floor_for(rows, candidate.contrasts, alpha, power),
        curve,
    )


def allowed_patterns(views: Views, n: int) -> list[tuple[str, Floats]]:
    patterns = []
    if views.features is not None:
        patterns.append(("linear in the features", views.features.basis))
        if n >= _ALLOWED_CLUSTERS * ROWS_PER_CELL:
            labels = cluster(views.features.matrix, _ALLOWED_CLUSTERS)
            patterns.append((f"constant within {_ALLOWED_CLUSTERS} clusters", span(indicators(labels))))
    if (regimes := PATTERNS["regimes"](views, 0)) is not None:
        patterns.append(("constant within regimes", span(regimes)))
    return patterns


def with_limits(
    routing: Routing, views: Views, net: Floats, groups: Ints | None, rows: float, alpha: float, power: float
) -> Routing:
    """Add the floor, the heterogeneity to set against it, and the gain still allowed."""
    if patterns := allowed_patterns(views, len(net)):
        routing = replace(routing, allowed=allowance(patterns, net, groups, routing.budget, alpha))
    if views.features is None:
        return routing
    basis = views.features.basis
    return replace(
        routing,
        dimensions=basis.shape[1],
        floor=floor_for(rows, basis.shape[1], alpha, power),
        heterogeneity=as_heterogeneity(signal_size(basis, net, groups, alpha).estimate, net),
    )


def with_paper_gains(
    routing: Routing, candidates: Sequence[Candidate], net: Floats, groups: Ints | None, alpha: float, seed: int
) -> Routing:
    """Replace each policy's gains by the paper's: pooled out-of-fold scores and a per-example bootstrap."""
    folds, policies = make_folds(len(net), groups, count=paper.FOLDS, seed=seed), []
    for candidate, own in track(list(zip(candidates, routing.policies, strict=True)), "Paper's protocol"):
        policy, matrix = candidate.policy, candidate.view.matrix
        fixed = isinstance(policy, Heuristic)  # its order needs no fit, and the folds' own levels would scramble it
        scores = policy.fit(matrix, net).score(matrix) if fixed else out_of_fold(policy, matrix, net, folds)
        curve = tuple(paper.pooled_gains(scores, net, routing.budgets, alpha, seed))
        gain = curve[routing.budgets.index(routing.budget)]
        policies.append(replace(own, gain=gain, curve=curve, mde=paper.FLOOR_CONSTANT * gain.se or np.inf))
    return replace(routing, policies=tuple(policies))
