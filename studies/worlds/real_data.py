"""What a world keeps of real data: its rows, its noise, and how alike the rows of a group are."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from ...analyses.inference.folds import make_folds
from ...analyses.policies.ridge import Ridge
from ...analyses.policies.views import Views
from ...analyses.routing.family import check_varies
from ...analyses.routing.patterns import PATTERNS
from ...analyses.routing.refit_test import out_of_fold
from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.scores import ScoreTable
from ...core.seeds import stream
from ...sim.resampling import Units, correlated_uniforms
from ...sim.rewards.real_noise import RealNoise, Reweighted, Shifted

_MOST_LEVELS = 8
_ROWS_PER_LEVEL = 150
#: Scores count as continuous if fewer than this share of rows tie, and the differences take more values than this.
_FEW_TIES = 0.01
_MANY_VALUES = 50
_TUNING_DRAWS = 200_000
_MOST_CORRELATION = 0.999


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RealRewards:
    """A real `table` with its encoded `views`, and its `noise`. `notes` say what reading it showed."""

    table: ScoreTable
    views: Views
    noise: Reweighted | Shifted
    notes: Notes
    _designs: dict[str, Floats] = field(default_factory=dict)

    @staticmethod
    def of(table: ScoreTable, notes: Notes) -> "RealRewards":
        """Measure the table's noise. Scores that tie, or take few values, are kept exactly as they are."""
        table = replace(table, unnamed=pd.DataFrame())  # only the checks read those, and every draw would copy them
        scores = table.scores
        delta = table.effects[:, 0]
        check_varies(delta, float(np.abs(scores).max()))
        views = Views.of(table)
        is_continuous = np.mean(delta == 0) < _FEW_TIES and len(np.unique(delta)) > _MANY_VALUES
        noise = (Shifted if is_continuous else Reweighted)(scores, _levels_of_noise(table, views))
        return RealRewards(table=table, views=views, noise=noise, notes=notes)

    def __repr__(self) -> str:
        return ", ".join(f"{Path(source.name).name} ({source.sha256[:12]})" for source in self.notes.sources)

    def design(self, shape: str) -> Floats:
        """Return (rows, any) the columns of which a signal of this shape is a weighting."""
        if shape not in self._designs:
            design = PATTERNS[shape](self.views, 0)
            if design is None or not np.ptp(design, axis=0).any():
                needed = "--features or --text that vary"
                if shape == "regimes":
                    needed = "--slices with at least five rows a regime"
                raise InputError(f"The table gives nothing to lay a {shape} signal over. That takes {needed}.")
            self._designs[shape] = design
        return self._designs[shape]

    @cached_property
    def groups(self) -> Ints | None:
        """(rows,) each row's group, or None if rows are independent."""
        return self.table.group_codes()

    @cached_property
    def units(self) -> Units:
        """What is taken whole: its groups, or else its rows."""
        return Units.of(len(self.table), self.groups)

    @cached_property
    def unbounded(self) -> "RealRewards":
        """The same with noise that is added to the effect, and so can carry any effect."""
        return replace(self, noise=Shifted(self.noise.pairs, self.noise.levels))

    @cached_property
    def group_share(self) -> float:
        """The share for `correlated_uniforms` that makes a group's drawn effects as alike as its real ones."""
        groups = self.groups
        if groups is None:
            return 0.0
        wanted = _correlation_within(self.table.effects.T, groups)

        def excess(share: float) -> float:
            return _correlation_within(_null_effects(self.noise, groups, share), groups) - wanted

        if excess(0.0) >= 0:
            return 0.0
        if excess(_MOST_CORRELATION) <= 0:
            return _MOST_CORRELATION
        return float(scipy.optimize.brentq(excess, 0, _MOST_CORRELATION, xtol=1e-3))


def _levels_of_noise(table: ScoreTable, views: Views) -> Ints:
    """Return (rows,) each row's level, by the size of the noise that the other folds lead one to expect there."""
    count = min(len(table) // _ROWS_PER_LEVEL, _MOST_LEVELS)
    groups = table.group_codes()
    if views.features is None or count < 2 or (groups is not None and groups.max() == 0):
        return np.zeros(len(table), dtype=np.int64)
    matrix = views.features.matrix
    delta = table.effects[:, 0]
    folds = make_folds(len(table), groups, count=5)
    size = np.abs(delta - out_of_fold(Ridge(), matrix, delta, folds))
    with_distances = np.hstack([matrix, np.abs(matrix - matrix.mean(axis=0))])  # noise may grow towards both ends
    expected = out_of_fold(Ridge(), with_distances, size, folds)
    ranks = np.argsort(np.argsort(expected, kind="stable"))
    return np.asarray(ranks * count // len(table))


def _null_effects(noise: RealNoise, groups: Ints, share: float) -> Floats:
    """Return (tables, rows) effects with nothing planted. The draws are fixed, so they vary smoothly with `share`."""
    rows = len(groups)
    uniform = correlated_uniforms(
        max(_TUNING_DRAWS // rows, 1), rows, Units.of(rows, groups), share, stream(0, "groups")
    )
    return np.asarray(np.diff(noise.donors(np.zeros(rows)).draw(np.arange(rows), uniform))[..., 0])


def _correlation_within(effects: Floats, groups: Ints) -> float:
    """Return the correlation of two rows of one group, over tables of `effects` (tables, rows)."""
    centred = effects - effects.mean()
    sizes = np.bincount(groups)
    squared_totals = np.mean([np.sum(np.bincount(groups, each) ** 2) for each in centred])
    variance = np.mean(centred**2)
    return float((squared_totals - len(groups) * variance) / np.sum(sizes * (sizes - 1)) / variance)
