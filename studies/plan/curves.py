"""A smooth, rising curve through a search's noisy points, which passes through the plan's own answer."""

from collections.abc import Mapping

import numpy as np
from scipy import optimize, special, stats

from ...analyses.inference.monte_carlo import Simulated
from ...core.arrays import Floats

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

    fit = optimize.least_squares(misses, [1.0, _USUAL_BEND], bounds=([0, _LEAST_BEND], [_STEEPEST, _MOST_BEND]))
    grid = np.unique(np.append(np.geomspace(min(*places, anchor), max(*places, anchor), _GRID), anchor))
    values = curve(grid, fit.x)

    gradient = optimize.approx_fprime(fit.x, lambda shape: curve(grid, shape)).reshape(len(grid), 2)
    from_shape = np.sum(gradient @ np.linalg.pinv(fit.jac.T @ fit.jac) * gradient, axis=1)
    from_anchor = se * stats.norm.pdf(special.ndtri(values)) / stats.norm.pdf(height)
    return grid, values, np.minimum(np.sqrt(from_shape + from_anchor**2), max(errors.max(), se))
