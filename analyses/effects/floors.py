"""The two detectability floors: how strong a mean effect, or a routable pattern, must be to be found."""

import math
from collections.abc import Callable

import scipy
from scipy import special

from ...core.errors import check_levels, check_number, check_whole

#: A search for a root gives up beyond this, where its square would soon overflow.
_FURTHEST = 1e150
#: Halving a bracket this many times leaves less than 1e-13 of its width.
_HALVINGS = 44
#: Above this the noncentral F is slow, and the spread of its numerator no longer matters.
_MOST_NONCENTRALITY = 1e5


def floor_constant(alpha: float, power: float) -> float:
    """Return z(1 - alpha/2) + z(power), which is 2.8016 at the defaults."""
    check_levels(alpha, power)
    return float(special.ndtri(power) - special.ndtri(alpha / 2))


def solve_rising(function: Callable[[float], float], target: float, low: float = 0.0) -> float:
    """Return where a rising function reaches `target`: `low` if it starts there or above, and infinity if never."""
    if function(low) >= target:
        return low
    high = low + 1
    while function(high) < target:
        if high > _FURTHEST:
            return math.inf
        low = high
        high *= 2
    for _ in range(_HALVINGS):  # this is done sooner than `scipy.optimize` is loaded
        middle = (low + high) / 2
        low, high = (middle, high) if function(middle) < target else (low, middle)
    return (low + high) / 2


def f_power(noncentrality: float, contrasts: int, residual: float, alpha: float) -> float:
    """Return the power of the F test. With one contrast this is the two-sided t test."""
    if noncentrality == 0:
        return alpha
    critical = _f_critical(contrasts, residual, alpha)
    if noncentrality > _MOST_NONCENTRALITY:
        mean_numerator = (noncentrality + contrasts) / contrasts
        return float(special.chdtr(residual, residual * mean_numerator / critical))
    return f_tail(critical, contrasts, residual, noncentrality)


def f_tail(ratio: float, contrasts: float, residual: float, noncentrality: float) -> float:
    """Return the chance that a noncentral F exceeds the `ratio`."""
    below = float(special.ncfdtr(contrasts, residual, noncentrality, ratio))
    if math.isnan(below):  # it gives up far out in a tail, and only there is `scipy.stats` worth loading
        return float(scipy.stats.ncf.sf(ratio, contrasts, residual, noncentrality))
    return 1 - below


def chi_square_power(noncentrality: float, contrasts: int, alpha: float) -> float:
    """Return the power of the chi-square test, which is that of the F test on many rows."""
    return 1 - float(special.chndtr(special.chdtri(contrasts, alpha), contrasts, noncentrality))


def _f_critical(contrasts: int, residual: float, alpha: float) -> float:
    """Return the value that F exceeds with chance `alpha`.

    SciPy's `f.isf` works from 1 - alpha, so it is infinite below 1e-16. The beta quantiles keep their precision.
    """
    explained = float(special.betainccinv(contrasts / 2, residual / 2, alpha))
    unexplained = float(special.betaincinv(residual / 2, contrasts / 2, alpha))
    if unexplained == 0:
        return math.inf
    return (explained / contrasts) / (unexplained / residual)


def floor(n: float, alpha: float = 0.05, power: float = 0.8, *, exact: bool = False) -> float:
    """Return the smallest |mean / sd| that a two-sided test on `n` independent examples detects with that power.

    `exact` uses the noncentral t in place of the normal approximation; it matters below about 100 rows.
    An SNR above the floor is not a significance test, and the floor says nothing about routing.

    >>> round(floor(1263), 3)
    0.079
    """
    constant = floor_constant(alpha, power)
    check_number("n", n, 2 if exact else 1)
    if exact:
        constant = math.sqrt(solve_rising(lambda value: f_power(value, 1, n - 1, alpha), power))
    return constant / math.sqrt(n)


def n_min(snr: float, alpha: float = 0.05, power: float = 0.8, *, exact: bool = False) -> float:
    """Return the fewest independent examples whose floor |snr| reaches, which is infinite at zero.

    >>> n_min(0.048)
    3407
    """
    check_number("snr", snr)
    constant = floor_constant(alpha, power)
    if abs(snr) < 1e-100:
        return math.inf
    rows = (constant / snr) ** 2
    if exact and rows < 1e9:  # beyond that the two differ by less than the solver's precision
        rows = solve_rising(lambda n: f_power(n * snr**2, 1, n - 1, alpha), power, low=2.0)
    return math.ceil(rows - 1e-9)


def routing_floor(n: float, features: int, alpha: float = 0.05, power: float = 0.8, *, exact: bool = False) -> float:
    """Return the least heterogeneity, sd(E[effect | x]) / sd(noise), that a test on `features` directions detects.

    For K cells pass K - 1. It assumes a linear signal and noise of equal variance, and a real learner needs
    somewhat more. `exact` uses the noncentral F in place of the chi-square.

    >>> round(routing_floor(1263, 8), 3)
    0.109
    """
    check_levels(alpha, power)
    check_whole("features", features, 1)
    check_number("n", n, features + 2 if exact else 1)
    if exact:
        needed = solve_rising(lambda value: f_power(value, features, n - features - 1, alpha), power)
    else:
        needed = solve_rising(lambda value: chi_square_power(value, features, alpha), power)
    return math.sqrt(needed / n)
