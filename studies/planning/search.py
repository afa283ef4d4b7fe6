"""Finding where a rising curve reaches a target, when each of its points has to be simulated."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from ...analyses.inference.monte_carlo import Simulated, crossing, probit
from .plan import Curve

#: `measure(x, attempt)`. Attempt 0 is rough. Each later one is precise, and independent of the others.
Measure = Callable[[float, int], Simulated]
_ATTEMPTS = 3
#: Simulation cannot tell a higher rate from certainty.
MOST_TARGET = 0.99
UNSETTLED = "The search did not settle, so the answer is rough. Raise --trials."


@dataclass(frozen=True)
class Found:
    """`x` is None if the target is not reached within the limits. `last` is then the value at the upper one."""

    x: float | None
    x_range: tuple[float, float] | None
    last: Simulated
    points: dict[float, Simulated]
    settled: bool = True

    def curve(self, label: str, axis: str, measure: str, target: float | None) -> Curve:
        x = sorted(self.points)
        value, se = (tuple(getattr(self.points[each], part) for each in x) for part in ("value", "se"))
        return Curve(label, axis, measure, tuple(x), value, se, target, self.x)

    def error_text(self, solved_for: str) -> str:
        if self.x_range is None:
            return f"The power is {self.last.percent()}, with its Monte Carlo error." * (self.x is not None)
        low, high = (f"{end:,.0f}" if solved_for == "n" else f"{end:.3g}" for end in self.x_range)
        return f"Monte Carlo error leaves the answer between {low} and {high}."

    def scaled(self, factor: float) -> "Found":
        ends = self.x_range and (self.x_range[0] * factor, self.x_range[1] * factor)
        points = {x * factor: point for x, point in self.points.items()}
        return replace(self, x=self.x and self.x * factor, x_range=ends, points=points)


@dataclass(frozen=True)
class Axis:
    """Where to look. Each `step` along it should about raise a power of one half to three quarters."""

    low: float
    high: float
    step: float
    whole: bool

    def snap(self, x: float) -> float:
        x = min(max(x, self.low), self.high)
        return math.ceil(x) if self.whole else x


def sizes(low: float, high: float) -> Axis:
    return Axis(low, max(math.ceil(high), low), 1.7, True)


def effects(low: float, high: float) -> Axis:
    return Axis(low, high, 1.3, False)


def around(measure: Measure, x: float, axis: Axis) -> Found:
    """The precise value at `x`, with rough neighbours for the curve."""
    points = {near: measure(near, 0) for near in {axis.snap(x * axis.step**turn) for turn in (-2, -1, 1, 2)} - {x}}
    last = measure(x, 1)
    return Found(x, None, last, points | {x: last})


def _bracket(measure: Measure, target: float, start: float, axis: Axis) -> dict[float, Simulated]:
    """Rough points on both sides of the target, clear of their own error, or else up to a limit."""

    def clear(point: Simulated) -> bool:
        return point.value >= 0.999 or point.value - 2 * point.se >= min(target + 0.05, (1 + target) / 2)

    points = {(first := axis.snap(start)): measure(first, 0)}
    while (top := max(points)) < axis.high and not clear(points[top]):
        x = axis.snap(top * axis.step ** (2 if points[top].value < target / 2 else 1))
        points[x] = measure(x, 0)
    while (bottom := min(points)) > axis.low and points[bottom].value > max(target - 0.25, target / 2 + 0.05):
        x = axis.snap(min(bottom / axis.step ** (2 if points[bottom].value > 0.98 else 1), bottom - axis.whole))
        points[x] = measure(x, 0)
    return points


def search(measure: Measure, target: float, start: float, axis: Axis) -> Found:
    """Bracket the target roughly, measure precisely there, and correct along the curve's slope."""
    points, goal = _bracket(measure, target, start, axis), float(probit(target))
    logs = np.log(sorted(points))
    heights = probit(np.array([points[x].value for x in sorted(points)]))
    guess = crossing(logs.tolist(), heights.tolist(), goal)
    if guess is None:
        return Found(None, None, points[max(points)], points)
    ends = np.clip(guess + np.log(axis.step) * np.array([-0.75, 0.75]), logs[0], logs[-1])
    slope = max(float(np.diff(np.interp(ends, logs, heights))[0]) / max(ends[1] - ends[0], 1e-9), 0.05)
    x = axis.snap(math.exp(guess) * (1 - 1e-12))
    for attempt in range(1, _ATTEMPTS + 1):
        points[x] = last = measure(x, attempt)
        error = last.se / float(stats.norm.pdf(goal))
        miss, reach = goal - float(probit(last.value)), math.log(axis.step)
        if x == axis.high and last.value < target:
            return Found(None, None, last, points)
        settled = abs(miss) <= max(3 * error, 0.1) or (x == axis.low and miss < 0)
        x = axis.snap(x * math.exp(np.clip(miss / slope, -reach, reach)))
        if settled:
            break
    margin = math.exp(min(1.96 * error / slope, 5))
    return Found(x, (axis.snap(x / margin), axis.snap(x * margin)), last, points, settled)
