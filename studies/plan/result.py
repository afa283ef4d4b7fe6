"""The records that study plans return."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from ...analyses.inference.monte_carlo import Simulated
from ...core.cautions import Caution, in_doubt
from ...core.notes import Notes
from ...core.records import TRANSIENT, Provenance, Record, version
from ...core.settings import Settings
from ..result import Result

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False)
class Curve(Record):
    """A measure, such as power, along an axis, such as the number of examples.

    Attributes:
        se: each value's Monte Carlo error, which is zero for a closed form.
        points: what was simulated, each as (x, value, se), where the curve is fitted to that.
        target: the value that the plan is to reach.
        answer: the plan's place on the axis.
    """

    label: str
    axis: str
    measure: str
    x: tuple[float, ...]
    value: tuple[float, ...]
    se: tuple[float, ...]
    target: float | None = None
    answer: float | None = None
    points: tuple[tuple[float, float, float], ...] = ()


@dataclass(frozen=True, repr=False)
class PilotRange(Record):
    """What a pilot measured with its interval, and the plan's answer at the two ends of that interval."""

    rows: int
    measured: str
    estimate: float
    ci: tuple[float, float]
    answer: tuple[float, float]


@dataclass(frozen=True, repr=False, kw_only=True)
class StudyPlan(Result):
    """A study's size, the effect that it is to find, and its chance of finding it.

    Attributes:
        solved_for: "n", "effect" or "power". If the target is out of reach, that one is None.
        reason: why it is out of reach, if it is.
        control: the positive control, which is how often a study of the planned size finds each of a few planted
            effects. Where the plan names no size, the study is the largest that was tried.
        n: examples, or for readers, queries.
        effect: an SNR, a heterogeneity or a stability.
        power_se, answer_range: the Monte Carlo error of the power, and the 95% range that it gives the answer.
        cost: `calls` times the price, if one was given.
        cautions: signs that the answer may not hold. `warnings` has their messages, and remarks on what was run.
        in_doubt: whether one of the cautions could make the answer far from right.
        up_to, command: the size to name in advance so as to stop early, and the audit to repeat until then.
    """

    schema_version: int = SCHEMA_VERSION
    kind: str
    solved_for: str
    reachable: bool
    reason: str | None = None
    n: int | None
    effect: float | None
    power: float | None
    power_se: float = 0.0
    answer_range: tuple[float, float] | None = None
    pilot: PilotRange | None = None
    calls: int | None
    cost: float | None
    summary: str
    details: tuple[str, ...]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    in_doubt: bool = field(init=False)
    up_to: int | None = None
    command: str | None = None
    simulation: str | None = field(default=None, metadata=TRANSIENT)  # "Simulated", and from or with what
    curves: tuple[Curve, ...]
    control: Curve | None = None
    provenance: Provenance

    def __post_init__(self) -> None:
        object.__setattr__(self, "in_doubt", in_doubt(self.cautions))
        if not self.reachable:
            object.__setattr__(self, "power_se", 0.0)  # any power is then only the target
            object.__setattr__(self, "reason", self.reason or self.summary)

    def with_caution(self, caution: Caution) -> Self:
        """Return the plan with one more caution, and its message among the warnings."""
        return replace(self, warnings=(*self.warnings, caution.message), cautions=(*self.cautions, caution))

    def to_frame(self) -> pd.DataFrame:
        """Return one row per point of each curve."""
        rows = [
            (curve.label, curve.axis, curve.measure, *point)
            for curve in self.curves
            for point in zip(curve.x, curve.value, curve.se, strict=True)
        ]
        return pd.DataFrame(rows, columns=["curve", "axis", "measure", "x", "value", "se"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n}, power={self.power}, summary={self.summary!r})"


def noted(settings: Settings, notes: Notes) -> dict[str, Any]:
    """Return the fields of a plan that say what produced it and what was noticed."""
    provenance = Provenance(version(), getattr(settings, "seed", 0), settings.recorded(), tuple(notes.sources))
    return {"warnings": tuple(notes.warnings), "cautions": tuple(notes.cautions), "provenance": provenance}


@dataclass(frozen=True, repr=False, kw_only=True)
class MeanPlan(StudyPlan):
    """A plan for the exact t test. `closed_form` is its answer by the normal approximation."""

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
class RoutingPlan(StudyPlan):
    """A plan for a routing test, by simulation.

    Attributes:
        floor: its answer by the second floor.
        gain: what the best policy would gain over random calls at the budget, if the scores' units are known.
    """

    policy: str
    gain: float | None = None
    floor: float | None
    capture: Capture | None = None


@dataclass(frozen=True, repr=False)
class PanelPlan(Record):
    """The plan for one number of readers.

    `power` is the mean over panels of readers, and `panel_range` is the power that 8 in 10 panels lie within.
    `gain` is what a rule for each reader truly gains per document over one for all, where the goal is about that.
    """

    readers: int
    n: int | None
    effect: float | None
    power: float | None
    power_se: float
    answer_range: tuple[float, float] | None
    calls: int | None
    cost: float | None
    panel_range: tuple[float, float] | None = None
    gain: float | None = None


@dataclass(frozen=True, repr=False)
class RepeatsWeighed(Record):
    """The power with the planned repeats, with one run of the same queries, and with one run of as many calls."""

    planned: Simulated
    same_queries: Simulated
    same_calls: Simulated


@dataclass(frozen=True, repr=False, kw_only=True)
class ReaderPlan(StudyPlan):
    """A plan for a reader study. Its figures are those of the best of `designs`, which has `readers` readers."""

    goal: str
    readers: int
    designs: tuple[PanelPlan, ...]
    panel_range: tuple[float, float] | None = None
    gain: float | None = None
    repeats: int = 1
    repeats_weighed: RepeatsWeighed | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class LabelPlan(StudyPlan):
    """Of `n` judged examples, `labels` get a label. Without the judge it would take `labels_alone`.

    Where examples come in groups, the labels are those of so many whole `labelled_groups`.
    """

    labels: int | None
    labels_alone: int
    labelled_groups: int | None = field(default=None, kw_only=True)


@dataclass(frozen=True, repr=False, kw_only=True)
class BudgetPlan(StudyPlan):
    """What `collect` would spend. `effect` is the share that it can expect to save, beside `pilots_saving`."""

    pilots_saving: float
    dollars_saved: float
