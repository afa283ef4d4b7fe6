"""Finding where a rising curve reaches a target when each of its points is simulated, and fitting a curve to them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy import special

from ...analyses.inference.monte_carlo import Simulated, crossing, probit
from ...core.arrays import Floats
from .result import Curve

#: `measure(x, attempt)`. Attempt `ROUGH` takes few trials. Each later one is precise, and independent of the others.
Measure = Callable[[float, int], Simulated]
ROUGH = 0
UNSETTLED = "The search did not settle on the target, so the answer is the last one that it tried. Raise --trials."
_PRECISE_ATTEMPTS = 3
#: A flatter slope, in probits per log unit, would send a correction too far.
_LEAST_SLOPE = 0.05
#: A miss this small, in probits, ends the search even if it is outside the Monte Carlo error.
_NEAR_ENOUGH = 0.1
#: The widest that an answer's range gets on either side, in log units.
_MOST_MARGIN = 5
_GRID = 40
#: The curve keeps this far from 0 and 1 at its anchor, where a probit has no bound.
_EDGE = 1e-4
_STEEPEST = 20.0
#: A test statistic grows as a power of x between these. It is a half for a size, and one for an effect.
_LEAST_BEND = -1.0
_MOST_BEND = 2.0
_USUAL_BEND = 0.5
_BEND_SD = 0.3
_LEAST_ERROR = 1e-3


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """What a search found.

    Attributes:
        x: where the curve reaches the target, or None if it does not within the axis.
        x_range: the 95% range of `x` from Monte Carlo error.
        last: the precise value near `x`, or without one, the value at the axis's upper limit.
        points: everything that was measured, by its place on the axis.
        settled: whether the last measurement was close enough to the target. If not, `x` is where that was taken.
        at_limit: whether the target is already passed at the axis's lower limit.
    """

    x: float | None = None
    x_range: tuple[float, float] | None = None
    last: Simulated
    points: dict[float, Simulated]
    settled: bool = True
    at_limit: bool = False

    def reached(self, target: float | None) -> float:
        """Return the value that a plan may claim: the target, unless there is none or the search missed it."""
        if target is None or not self.settled:
            return self.last.value
        return target

    def curve(self, label: str, axis: str, measure: str, target: float | None) -> Curve:
        """Return a curve that is fitted to the measured points, and passes through the answer."""
        anchor = max(self.points) if self.x is None else self.x
        value = self.last.value if self.x is None or self.at_limit else self.reached(target)
        x, values, errors = fitted(self.points, anchor, value, self.last.se)
        return Curve(
            label=label,
            axis=axis,
            measure=measure,
            x=tuple(x.tolist()),
            value=tuple(values.tolist()),
            se=tuple(errors.tolist()),
            target=target,
            answer=self.x,
            points=tuple((place, point.value, point.se) for place, point in sorted(self.points.items())),
        )

    def error_text(self, solved_for: str) -> str:
        """Return a sentence on the answer's Monte Carlo error, or "" if there is no answer."""
        if self.x is None:
            return ""
        if self.x_range is None:
            return f"The power is {self.last.percent()}, with its Monte Carlo error."
        low, high = (f"{end:,.0f}" if solved_for == "n" else f"{end:.3g}" for end in self.x_range)
        return f"Monte Carlo error leaves the answer between {low} and {high}."

    def scaled(self, factor: float) -> "SearchResult":
        """Return the same with every place on the axis multiplied by `factor`."""
        return replace(
            self,
            x=None if self.x is None else self.x * factor,
            x_range=None if self.x_range is None else (self.x_range[0] * factor, self.x_range[1] * factor),
            points={x * factor: point for x, point in self.points.items()},
        )


@dataclass(frozen=True, kw_only=True)
class SearchRange:
    """Where to look. Multiplying by `step` should about raise a power of one half to three quarters."""

    low: float
    high: float
    step: float
    whole: bool

    def snap(self, x: float) -> float:
        """Return `x` moved within the limits, and rounded up on an axis of whole numbers."""
        x = min(max(x, self.low), self.high)
        return math.ceil(x) if self.whole else x


def size_axis(low: float, high: float) -> SearchRange:
    """Return an axis of sample sizes."""
    return SearchRange(low=low, high=max(math.ceil(high), low), step=1.7, whole=True)


def effect_axis(low: float, high: float) -> SearchRange:
    """Return an axis of effect sizes."""
    return SearchRange(low=low, high=high, step=1.3, whole=False)


def measure_at(measure: Measure, x: float, axis: SearchRange) -> SearchResult:
    """Return the precise value at `x`, with rough neighbours for the curve."""
    neighbours = {axis.snap(x * axis.step**steps) for steps in (-2, -1, 1, 2)} - {x}
    points = {near: measure(near, ROUGH) for near in neighbours}
    points[x] = measure(x, ROUGH + 1)
    return SearchResult(x=x, last=points[x], points=points)


def search(measure: Measure, target: float, start: float, axis: SearchRange) -> SearchResult:
    """Bracket the target roughly, measure precisely there, and correct along the curve's slope.

    It works with probits against log x, on which a power curve is nearly straight.
    """
    points = _bracket(measure, target, start, axis)
    places = sorted(points)
    logs = np.log(places)
    heights = probit(np.array([points[x].value for x in places]))
    goal = float(probit(target))
    guess = crossing(logs.tolist(), heights.tolist(), goal)
    if guess is None:
        return SearchResult(last=points[places[-1]], points=points)

    log_step = math.log(axis.step)
    ends = np.clip(guess + log_step * np.array([-0.75, 0.75]), logs[0], logs[-1])
    lower, upper = np.interp(ends, logs, heights)
    slope = max(float(upper - lower) / max(ends[1] - ends[0], 1e-9), _LEAST_SLOPE)

    x = axis.snap(math.exp(guess) * (1 - 1e-12))  # so that rounding error cannot raise a whole number by one
    for attempt in range(ROUGH + 1, ROUGH + 1 + _PRECISE_ATTEMPTS):
        last = measure(x, attempt)
        points[x] = last
        if x == axis.high and last.value < target:
            return SearchResult(last=last, points=points)
        error = last.se / float(_density(goal))
        miss = goal - float(probit(last.value))
        least_is_enough = x == axis.low and miss < 0
        settled = abs(miss) <= max(3 * error, _NEAR_ENOUGH) or least_is_enough
        measured_at = x
        x = axis.snap(x * math.exp(np.clip(miss / slope, -log_step, log_step)))
        if settled:
            break
    if not settled:
        x = measured_at
    margin = math.exp(min(1.96 * error / slope, _MOST_MARGIN))
    x_range = (axis.snap(x / margin), axis.snap(x * margin))
    return SearchResult(x=x, x_range=x_range, last=last, points=points, settled=settled, at_limit=least_is_enough)


def _bracket(measure: Measure, target: float, start: float, axis: SearchRange) -> dict[float, Simulated]:
    """Return rough points on both sides of the target, clear of their own error, or else up to a limit."""
    well_above = min(target + 0.05, (1 + target) / 2)
    well_below = max(target - 0.25, target / 2 + 0.05)
    first = axis.snap(start)
    points = {first: measure(first, ROUGH)}

    top = first
    while top < axis.high and not _clears(points[top], target, well_above):
        steps = 2 if points[top].value < target / 2 else 1
        top = axis.snap(top * axis.step**steps)
        points[top] = measure(top, ROUGH)

    bottom = first
    while bottom > axis.low and points[bottom].value > well_below:
        steps = 2 if points[bottom].value > 0.98 else 1
        lower = bottom / axis.step**steps
        if axis.whole:
            lower = min(lower, bottom - 1)  # rounding up must not bring it back
        bottom = axis.snap(lower)
        points[bottom] = measure(bottom, ROUGH)
    return points


def _density(z: Floats | float) -> Floats:
    """Return the standard normal density, which turns an error in a probit into one in a rate."""
    return np.asarray(np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi))


def _clears(point: Simulated, target: float, well_above: float) -> bool:
    """Return whether the point is surely above the target, and far enough to give the curve its slope."""
    return point.value >= 0.999 or (point.value >= well_above and point.value - 2 * point.se >= target)


def fitted(points: Mapping[float, Simulated], anchor: float, value: float, se: float) -> tuple[Floats, Floats, Floats]:
    """Return a grid of x over the points, with the curve's values there and their Monte Carlo errors.

    On the probit scale the curve is a straight line in a power of x. It has the `value` at x = `anchor`, which is
    known to within `se`. The slope and the power are fitted by weighted least squares.
    """
    places = np.array(list(points))
    measured = np.array([point.value for point in points.values()])
    errors = np.maximum([point.se for point in points.values()], _LEAST_ERROR)
    height = float(special.ndtri(np.clip(value, _EDGE, 1 - _EDGE)))

    def curve(x: Floats, shape: Floats) -> Floats:
        slope, bend = shape
        return np.asarray(special.ndtr(height + slope * special.boxcox(x / anchor, bend)))

    def misses(shape: Floats) -> Floats:
        """Return the points' misses in standard errors, and a mild pull that settles the bend when they cannot."""
        return np.append((curve(places, shape) - measured) / errors, (shape[1] - _USUAL_BEND) / _BEND_SD)

    fit = scipy.optimize.least_squares(misses, [1.0, _USUAL_BEND], bounds=([0, _LEAST_BEND], [_STEEPEST, _MOST_BEND]))
    grid = np.unique(np.append(np.geomspace(min(*places, anchor), max(*places, anchor), _GRID), anchor))
    values = curve(grid, fit.x)

    gradient = scipy.optimize.approx_fprime(fit.x, lambda shape: curve(grid, shape)).reshape(len(grid), 2)
    from_shape = np.sum(gradient @ np.linalg.pinv(fit.jac.T @ fit.jac) * gradient, axis=1)
    from_anchor = se * _density(special.ndtri(values)) / _density(height)
    return grid, values, np.minimum(np.sqrt(from_shape + from_anchor**2), max(errors.max(), se))
