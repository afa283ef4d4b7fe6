"""A test of whether the systems' differences move along an order of the rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from ...core.arrays import Bools, Floats, Ints
from ...core.scores import ScoreTable

_PARTS = 10
_LEAST_ROWS = 30
#: A lead is safe in a stretch of rows if it is this many standard errors from zero there.
_SAFE_ERRORS = 2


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
    ranks = stats.rankdata(times[known], method="min") - 1
    _, part = np.unique(ranks * _PARTS // len(ranks), return_inverse=True)
    if part.max() == 0:
        return None
    scores = table.scores[known]
    systems = scores.shape[1]
    leads = (scores - scores.mean(axis=1, keepdims=True)) * systems / (systems - 1)
    tested = [1] if systems == 2 else list(range(systems))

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
        p_value=min(float(2 * stats.norm.sf(sizes.max()) * sizes.size), 1.0),
        system=system,
        before=float(leads[~is_after, system].mean()),
        after=float(leads[is_after, system].mean()),
        share_before=float(np.mean(~is_after)),
        could_reverse=not _is_safe(net, system, [~is_after, is_after, is_last]),
    )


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
