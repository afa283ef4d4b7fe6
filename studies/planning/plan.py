"""What every plan returns, and the settings that all plans share."""

from dataclasses import dataclass

import pandas as pd

from ...analyses.inference.monte_carlo import Simulated
from ...core.errors import InputError, check_levels, check_number, check_whole
from ...core.records import Provenance, Record
from ...core.seeds import check_seed
from ...core.wording import money

SCHEMA_VERSION = 1
DEFAULT_POWER = 0.8


@dataclass(frozen=True, repr=False)
class Curve(Record):
    """`measure` against `axis`. `se` is the Monte Carlo error, and zero for a closed form."""

    label: str
    axis: str
    measure: str
    x: tuple[float, ...]
    value: tuple[float, ...]
    se: tuple[float, ...]
    target: float | None = None
    answer: float | None = None


@dataclass(frozen=True, repr=False)
class PilotRange(Record):
    """What a pilot measured with its interval, and the plan's answer at the two ends of that interval."""

    rows: int
    measured: str
    estimate: float
    ci: tuple[float, float]
    answer: tuple[float, float]


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan(Record):
    """A study's size, the effect that it is to find, and its chance of finding it.

    Attributes:
        solved_for: "n", "effect" or "power". If the target is out of reach, that one is None.
        n: examples, or for readers, queries.
        effect: an SNR, a heterogeneity or a stability.
        power_se, answer_range: the Monte Carlo error of the power, and the 95% range that it gives the answer.
        cost: `calls` times the price, if one was given.
    """

    schema_version: int = SCHEMA_VERSION
    kind: str
    solved_for: str
    reachable: bool
    n: int | None
    effect: float | None
    power: float | None
    power_se: float = 0.0
    answer_range: tuple[float, float] | None = None
    pilot: PilotRange | None
    calls: int | None
    cost: float | None
    summary: str
    details: tuple[str, ...]
    warnings: tuple[str, ...]
    curves: tuple[Curve, ...]
    provenance: Provenance

    def to_frame(self) -> pd.DataFrame:
        """One row per point of each curve."""
        rows = [
            (curve.label, curve.axis, curve.measure, *point)
            for curve in self.curves
            for point in zip(curve.x, curve.value, curve.se, strict=True)
        ]
        return pd.DataFrame(rows, columns=["curve", "axis", "measure", "x", "value", "se"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n}, power={self.power}, summary={self.summary!r})"


@dataclass(frozen=True, repr=False, kw_only=True)
class MeanPlan(Plan):
    """The answer is the exact t test's. `closed_form` is the same by the normal approximation."""

    closed_form: float | None
    design_effect: float
    simulated_power: Simulated | None = None
    simulated_false_alarms: Simulated | None = None


@dataclass(frozen=True, repr=False)
class Capture(Record):
    """The rows from which a fitted policy is expected to capture `share` of the best possible gain at `budget`."""

    share: float
    budget: float
    n: int | None
    n_range: tuple[float, float] | None


@dataclass(frozen=True, repr=False, kw_only=True)
class RoutingPlan(Plan):
    """The answer is the policy's, by simulation. `floor` is the same answer by the second floor."""

    policy: str
    floor: float | None
    capture: Capture | None


@dataclass(frozen=True, repr=False)
class Design(Record):
    """The plan for one number of readers."""

    readers: int
    n: int | None
    effect: float | None
    power: float | None
    power_se: float
    answer_range: tuple[float, float] | None
    calls: int | None
    cost: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class ReaderPlan(Plan):
    """The answer is for `readers`, the one of `designs` that does best."""

    goal: str
    readers: int
    designs: tuple[Design, ...]


@dataclass(frozen=True, kw_only=True)
class Ask:
    """What is given. `power` is None only if it is to be solved for."""

    n: int | None
    effect: float | None
    power: float | None
    alpha: float
    price: float | None
    seed: int

    @staticmethod
    def of(
        n: int | None,
        effect: float | None,
        power: float | None,
        alpha: float,
        price: float | None,
        seed: int,
        name: str,
    ) -> "Ask":
        """`name` is the option that gives the effect. Power is 80% unless both others are given."""
        if n is None and effect is None:
            raise InputError(f"Give {name} to get the sample size, --n to get the smallest effect, or both for power.")
        if None not in (n, effect, power):
            raise InputError(f"Leave out one of {name}, --n and --power: that is the one to solve for.")
        if power is None and None in (n, effect):
            power = DEFAULT_POWER
        check_number("alpha", alpha, 0, 1, strict=True)
        if power is not None:
            check_levels(alpha, power)
        if n is not None:
            check_whole("n", n, 2, 10**12)
        if price is not None:
            check_number("price", price, 0)
        check_seed(seed)
        return Ask(n=n, effect=effect, power=power, alpha=alpha, price=price, seed=seed)

    @property
    def solved_for(self) -> str:
        return "n" if self.n is None else "effect" if self.effect is None else "power"

    def cost(self, calls: int | None) -> float | None:
        return None if calls is None or self.price is None else calls * self.price

    def bill(self, calls: int | None) -> list[str]:
        if calls is None or self.price is None:
            return []
        return [f"That is {calls:,} calls, which cost {money(calls * self.price)} at {self.price:g} a call."]


def chance(power: float) -> str:
    """Never rounded up to certainty."""
    return "over 99%" if power > 0.99 else f"{power:.0%}"
