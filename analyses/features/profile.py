"""Recording what new rows should look like to a router, if they come from the audited population."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.cells import matches
from ...core.examples import ExampleTable
from ...core.scores import ScoreTable
from ...serving.columns import CodeColumn, Column, TextColumn
from ...serving.profile import TrainingProfile
from ...serving.rows import FrameRows
from ..inference.intervals import effective_groups, mean_interval

_CUT_QUANTILES = np.linspace(0.1, 0.9, 9)
#: Where some levels have no more rows than this, others were probably never seen.
_RARE_LEVEL = 2


def score_cuts(scores: Floats) -> tuple[Floats, Floats]:
    """Return cuts near the deciles of the scores (n,), and the share of scores above each.

    A cut lies midway between two scores, so that rounding cannot carry a block of tied rows across it.
    """
    distinct = np.unique(scores)
    below = np.searchsorted(distinct, np.quantile(scores, _CUT_QUANTILES, method="lower"))
    below = np.unique(np.minimum(below, len(distinct) - 2))
    below = below[below >= 0]
    cuts = np.unique((distinct[below] + distinct[below + 1]) / 2)
    return cuts, (scores > cuts[:, None]).mean(axis=1)


def training_profile(
    table: ScoreTable,
    columns: Sequence[Column],
    *,
    budget: float,
    call_share: float,
    cuts: Sequence[float] | Floats = (),
    shares_above: Sequence[float] | Floats = (),
) -> TrainingProfile:
    """Return the record for a router with these encoders that was fitted on `table`."""
    groups = table.group_codes()
    means = [] if table.relative else [mean_interval(own, groups, 0.05) for own in table.scores.T]
    seen = table.scores if table.observed is None else table.observed.seen
    return TrainingProfile(
        rows=float(len(table)),
        independent_rows=float(len(table)) if groups is None else effective_groups(groups),
        budget=float(budget),
        call_share=min(call_share, 1.0),
        score_cuts=np.array(cuts, dtype=np.float64),
        shares_above=np.minimum(shares_above, 1.0),
        unfamiliar_shares=np.array([_unfamiliar_share(column, table) for column in columns]),
        mean_scores=np.array([each.estimate for each in means]),
        score_errors=np.array([each.se for each in means]),
        best_scores=np.empty(0) if table.relative else np.nan_to_num(seen, nan=np.nanmin(seen)).max(axis=0),
        mean_costs=np.zeros(len(table.systems)) if table.costs is None else table.costs.mean(axis=0),
    )


def _unfamiliar_share(column: Column, table: ExampleTable) -> float:
    """Return the share of new cells that the encoder should find unfamiliar, erring on the high side.

    Rows of rare levels stand in for those of levels that were never seen, as in Good and Turing's estimate.
    """
    if column.reads != column.name:  # it is derived from a column whose own encoder judges the cells
        return 1 / len(table)
    frames = (table.features, table.slices, table.extra)
    rows = FrameRows(next(frame for frame in frames if matches(list(map(str, frame.columns)), column.name)))
    unfamiliar = column.unfamiliar(rows)
    if isinstance(column, CodeColumn):
        levels = pd.factorize(rows.labels(column.name))[0]
        units = np.arange(len(table)) if table.groups is None else table.groups
        seen_in = pd.Series(units).groupby(levels).transform("nunique").to_numpy()
        unfamiliar |= seen_in <= _RARE_LEVEL
    if isinstance(column, TextColumn):  # any vocabulary meets an odd text in the end
        return max(float(unfamiliar.mean()), 1 / len(table))
    return float(unfamiliar.mean())
