"""The records of a routing analysis: every policy's test and gain curve, and the routing floor."""

from dataclasses import dataclass

import pandas as pd

from ...core.records import Estimate, Record
from ..effects.floors import routing_floor
from .allowance import Allowance
from .controls import Control
from .oracle import Reference
from .paper import HeterogeneityCheck
from .router_value import RouterValue

BUDGETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
#: The F test behind a floor needs this many rows beyond its directions.
_SPARE_ROWS = 4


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
        boosted: the worth of a boosted model, if it found a pattern. It checks the limits, and is never deployed.
        controls: what the same test does when a signal is laid over these features.
        null_draws: how many the refit test made. No p-value of that test can be below 1 / (null_draws + 1).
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
    boosted: RouterValue | None = None
    null_draws: int | None = None

    @property
    def pattern_found(self) -> bool:
        """Whether a policy or the boosted model found that the features predict the effect."""
        return self.detected or self.boosted is not None

    def to_frame(self) -> pd.DataFrame:
        """Return one row per policy and budget."""
        rows = [
            {
                "policy": policy.name,
                "deployable": True,
                "budget": budget,
                "gain": gain.estimate,
                "low": gain.ci[0],
                "high": gain.ci[1],
                "p_value": policy.p_value,
                "adjusted_p_value": policy.adjusted_p_value,
            }
            for policy in self.policies
            for budget, gain in zip(self.budgets, policy.curve, strict=True)
        ]
        rows += [
            {"policy": reference.name, "deployable": False, "budget": budget, "gain": gain}
            for reference in self.references
            for budget, gain in zip(self.budgets, reference.curve, strict=True)
        ]
        names = ["policy", "deployable", "budget", "gain", "low", "high", "p_value", "adjusted_p_value"]
        return pd.DataFrame(rows, columns=names)


def floor_for(rows: float, contrasts: int | None, alpha: float, power: float) -> float | None:
    """Return the exact routing floor, if there are enough independent `rows` for it to exist."""
    if not contrasts or rows < contrasts + _SPARE_ROWS:
        return None
    return routing_floor(rows, contrasts, alpha, power, exact=True)
