"""The per-window reward of every ranker or probe that the experiments compare."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...analyses.inference.intervals import mean_interval
from ...analyses.she.blocks import Embedded, id_pair, popularity, she_block
from ...analyses.she.heads import Probe, Ranker
from ...analyses.she.lifts import ALL, Comparer, Lift
from ...analyses.she.metrics import auc_terms
from ...analyses.she.sequence import Training, fit_backbone, latest, shuffled, unexplained
from ...core.arrays import Floats, Ints
from ...core.progress import track
from ...core.seeds import stream
from . import experiments as names
from .prepare import Material


@dataclass(frozen=True, eq=False)
class _Scheme:
    """The blocks that a head is given for scheme A and for scheme B."""

    summary: tuple[Floats, ...]
    she: tuple[Floats, ...]


class Arms:
    """`rewards` holds each arm by the name of its column in arms.csv. All but the ordered backbones are run at once."""

    def __init__(self, material: Material, features: pd.DataFrame, folds: Ints, seed: int) -> None:
        self._space, self._folds, self._seed = material.space, folds, seed
        self._windows = windows = material.space.windows
        self._head = (Ranker if windows.ranked else Probe)(windows, folds)
        self._base = self._space.match(self._space.pooled) if windows.ranked else features.to_numpy()
        self._own = self._scheme(material.embedded)
        order, own = stream(seed, "placebo").permutation(len(windows)), material.embedded
        self._placebo = self._scheme(Embedded(own.hypotheses.take(order), own.facets[order], own.summary[order]))
        self._control = None if material.control is None else self._scheme(material.control)
        self.rewards: dict[str, Floats] = {}
        self._pair(names.BASE, self._base)
        if windows.ranked:
            self._pair("L0", popularity(windows)[..., 1:])
            self._pair("L1", id_pair(windows))
            self._pair("L2", id_pair(windows), self._base)
        self._arm(names.SUMMARY, self._base, *self._own.summary)
        self._arm(names.PLACEBO, self._base, *self._placebo.she)
        if self._control is not None:
            self._arm(names.CONTROL, self._base, *self._control.she)
        self._degrade()

    def _scheme(self, embedded: Embedded) -> _Scheme:
        confidence = embedded.hypotheses.confidence
        if not self._windows.ranked:
            return _Scheme((embedded.summary,), (embedded.facets.reshape(len(confidence), -1), confidence))
        cosines = self._space.cosines(self._windows.slate, embedded.facets)
        return _Scheme((self._space.match(embedded.summary),), (she_block(cosines, confidence),))

    def _arm(self, name: str, *blocks: Floats) -> None:
        self.rewards[name] = self._head.rewards(*blocks)

    def _pair(self, name: str, *blocks: Floats) -> None:
        self._arm(name, *blocks)
        self._arm(names.with_she(name), *blocks, *self._own.she)

    def _degrade(self) -> None:
        """The noise is in standard deviations of each base feature, and one draw serves every level."""
        values = self._base[self._windows.slate >= 0] if self._windows.ranked else self._base
        noise = stream(self._seed, "degradation").standard_normal(self._base.shape) * values.std(axis=0)
        for level in filter(None, names.NOISE_LEVELS):
            self._pair(names.noisy(level), self._base + level * noise)

    def auc(self, compare: Comparer) -> Iterator[Lift]:
        probe, outcome = Probe(self._windows, self._folds), self._windows.chosen[:, 0]
        base = auc_terms(probe.chances(self._base), outcome)
        tried = {"A": self._own.summary, "B": self._own.she, "Shuffled B": self._placebo.she}
        tried |= {"No-model B": self._control.she} if self._control else {}
        for name, blocks in tried.items():
            terms = auc_terms(probe.chances(self._base, *blocks), outcome)
            lift = mean_interval(terms - base, compare.users, compare.alpha)
            yield Lift(f"{name} over the base", ALL, len(base), float(base.mean()), float(terms.mean()), lift)

    def add_backbones(self, training: Training, compare: Comparer) -> dict[str, float]:
        """Train the ordered backbones. Returns check B4: the share of the SHE block that the GRU explains, by slice."""
        seed, history = self._seed, self._windows.history
        runs = {names.gru(at + 1): ("GRU", history, (seed + at) % 2**32) for at in range(training.seeds)}
        runs[names.SHORT] = ("GRU", latest(history, names.TRUNCATED), seed)
        runs |= {names.SHUFFLED: ("GRU", shuffled(history, seed), seed), "SASRec": ("SASRec", history, seed)}
        fits = {
            name: fit_backbone(kind, self._space, past, self._folds, training, own)
            for name, (kind, past, own) in track(list(runs.items()), "Training backbones")
        }
        for name, fit in fits.items():
            self._pair(name, fit.scores)
        (block,), present = self._own.she, self._windows.slate >= 0
        rest = unexplained(block, fits["GRU"], present, self._folds)
        self._arm(names.RESIDUAL, fits["GRU"].scores, rest)
        cells = {name: present & rows[:, None] for name, rows in compare.parts.items()}
        return {name: _explained(block[where], rest[where]) for name, where in cells.items()}


def _explained(values: Floats, rest: Floats) -> float:
    """R squared, averaged over the columns that vary."""
    varies = values.std(axis=0) > 1e-9
    return float(np.mean(1 - np.mean(rest**2, axis=0)[varies] / values.var(axis=0)[varies])) if varies.any() else np.nan
