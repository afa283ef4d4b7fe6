"""A test of whether the systems' differences move along an order of the rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from scipy import special

from ...core.arrays import Bools, Floats, Ints
from ...core.scores import ScoreTable

_PARTS = 10
_LEAST_ROWS = 30
#: A lead is safe in a stretch of rows if it is this many standard errors from zero there.
_SAFE_ERRORS = 2
#: Ups and downs are looked for among this many stretches of rows, at this level.
_STRETCHES = 30
_UNEVEN_LEVEL = 0.01
#: A movement stands out from them if it explains this share of the differences between the stretches.
_STANDS_OUT = 0.85


@dataclass(frozen=True)
class Trend:
    """The strongest movement along an order.

    Attributes:
        p_value: of the test that nothing moves, allowing for every system and every place of change tried.
        system: the place of the system that moves most. Of two systems it is the second.
        before, after: its mean lead over the others, on each side of the clearest change.
        share_before: the share of the rows that come before that change.
        could_reverse: whether its lead over some system, net of costs, is unsafe on one side or in the last rows.
    """

    p_value: float
    system: int
    before: float
    after: float
    share_before: float
    could_reverse: bool


def trend(table: ScoreTable, times: Floats, blocks: Ints | None = None) -> Trend | None:
    """Test for a slope, and for a step at each tenth of the `times` (n,). Return None if there is nothing to test.

    Differences between the `blocks` (n,) do not count. Rows whose time is NaN are left out.
    """
    known = ~np.isnan(times)
    if known.sum() < _LEAST_ROWS:
        return None
    ranks = pd.Series(times[known]).rank(method="min").to_numpy(dtype=np.int64) - 1
    _, part = np.unique(ranks * _PARTS // len(ranks), return_inverse=True)
    if part.max() == 0:
        return None
    scores = table.scores[known]
    leads = _leads(scores)
    tested = [1] if len(table.systems) == 2 else list(range(len(table.systems)))

    steps = part[:, None] > np.arange(part.max())
    contrasts = np.column_stack([steps, part]).astype(np.float64)
    groups = None if table.groups is None else pd.factorize(table.groups[known])[0]
    block = np.zeros(len(part), dtype=np.int64) if blocks is None else blocks[known]
    sizes = _standardised(_centred(contrasts, block), _centred(leads[:, tested], block), groups)

    strongest = int(sizes.max(axis=0).argmax())
    system = tested[strongest]
    is_after = steps[:, sizes[:-1, strongest].argmax()]
    net = scores if table.costs is None else scores - table.costs[known]
    is_last = part >= min(0.8 * (part.max() + 1), part.max())
    return Trend(
        p_value=min(float(2 * special.ndtr(-sizes.max()) * sizes.size), 1.0),
        system=system,
        before=float(leads[~is_after, system].mean()),
        after=float(leads[is_after, system].mean()),
        share_before=float(np.mean(~is_after)),
        could_reverse=not _is_safe(net, system, [~is_after, is_after, is_last]),
    )


def goes_up_and_down(table: ScoreTable, system: int) -> bool:
    """Return whether a system's lead is one of many ups and downs along the rows, as in a file sorted by subject.

    Subjects differ in difficulty more than in any lead, so the mean score of all systems may show them too.
    """
    count = min(_STRETCHES, len(table) // _PARTS)
    stretch = np.argsort(np.argsort(table.arrival)) * count // len(table)
    explained, p_value = _one_way_fit(_leads(table.scores)[:, system], stretch, table.group_codes())
    if not table.relative:
        p_value = min(p_value, _one_way_fit(table.scores.mean(axis=1), stretch, table.group_codes())[1])
    return explained < _STANDS_OUT and p_value < _UNEVEN_LEVEL


def _one_way_fit(values: Floats, stretch: Ints, groups: Ints | None) -> tuple[float, float]:
    """Fit the means of the `values` (n,) in each `stretch` (n,) by a curve that only rises or only falls.

    Return the share of their variance that it explains, and the p-value of the test that chance explains the rest.
    """
    sizes = np.bincount(stretch)
    means = np.bincount(stretch, values) / sizes
    fits = (scipy.optimize.isotonic_regression(means, weights=sizes, increasing=rises) for rises in (True, False))
    unexplained, steps = min((sizes @ (means - fit.x) ** 2, len(fit.weights)) for fit in fits)
    if np.ptp(values) <= 1e-9 * np.abs(values).max() or steps == len(sizes):
        return 1.0, 1.0
    residuals = values - means[stretch]
    if groups is not None:
        residuals = np.asarray(np.bincount(pd.factorize(groups * len(sizes) + stretch)[0], residuals), dtype=np.float64)
    freedom = max(len(residuals) - len(sizes), 1)
    variance = max(residuals @ residuals / len(values) * len(residuals) / freedom, 1e-12 * values.var())
    p_value = special.fdtrc(len(sizes) - steps, freedom, unexplained / (len(sizes) - steps) / variance)
    between = sizes @ (means - values.mean()) ** 2
    return (float(1 - unexplained / between) if between > 0 else 0.0), float(p_value)


def _leads(scores: Floats) -> Floats:
    """Return (n, k) each system's score less the mean of the others'."""
    systems = scores.shape[1]
    return np.asarray((scores - scores.mean(axis=1, keepdims=True)) * systems / (systems - 1))


def _centred(values: Floats, blocks: Ints) -> Floats:
    """Return the values (n, m) less the means of their blocks (n,)."""
    return np.asarray(values - pd.DataFrame(values).groupby(blocks).transform("mean").to_numpy())


def _standardised(contrasts: Floats, residuals: Floats, groups: Ints | None) -> Floats:
    """Return (c, m) the size of each contrast (n, c) of each residual (n, m), in standard errors.

    The variance is the larger of the pooled one, which holds under skew, and the one that allows for groups and for
    a spread that changes.
    """
    pooled = np.outer(np.sum(contrasts**2, axis=0), residuals.var(axis=0))
    if groups is None:
        robust = (contrasts**2).T @ residuals**2
    else:
        by_group = (pd.DataFrame(residuals * each[:, None]).groupby(groups).sum().to_numpy() for each in contrasts.T)
        robust = np.array([np.sum(sums**2, axis=0) for sums in by_group])
    errors = np.sqrt(np.maximum(pooled, robust))
    return np.asarray(np.divide(np.abs(contrasts.T @ residuals), errors, out=np.zeros_like(errors), where=errors > 0))


def _is_safe(net: Floats, system: int, stretches: list[Bools]) -> bool:
    """Return whether, in every stretch (n,), `system` keeps a clear lead or deficit against each other (n, k)."""
    gaps = net[:, [system]] - np.delete(net, system, axis=1)
    gaps = gaps * np.sign(gaps.mean(axis=0))
    spread = gaps.std(axis=0)
    return all((gaps[rows].mean(axis=0) > _SAFE_ERRORS * spread / np.sqrt(rows.sum())).all() for rows in stretches)
