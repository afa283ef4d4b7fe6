"""What hypotheses add to a ranker or a probe: the ladder, the schemes, the noise sweep, and order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...analyses.intervals import mean_interval
from ...analyses.she.blocks import Embedded, id_pair, popularity, she_block
from ...analyses.she.heads import Probe, Ranker
from ...analyses.she.lifts import ALL, Comparer, Lift
from ...analyses.she.metrics import auc_terms
from ...analyses.she.sequence import Training, fit_backbone, latest, shuffled, unexplained
from ...core.arrays import Floats, Ints
from ...core.progress import track
from ...core.seeds import stream
from .prepare import Material

NOISE_LEVELS = (0.0, 0.5, 1.0, 2.0, 4.0)
BASE, WITH_SHE = "base", "base + SHE"
_TRUNCATED = 5


@dataclass(frozen=True, eq=False)
class _Scheme:
    """The blocks that a head is given for scheme A and for scheme B."""

    summary: tuple[Floats, ...]
    she: tuple[Floats, ...]


class Experiments:
    """`arms` keeps the per-window rewards of everything that was tried, by name."""

    def __init__(self, material: Material, features: pd.DataFrame, folds: Ints, compare: Comparer, seed: int) -> None:
        self._space, self._folds, self._compare, self._seed = material.space, folds, compare, seed
        self._windows = windows = material.space.windows
        self._head = (Ranker if windows.ranked else Probe)(windows, folds)
        self._base = self._space.match(self._space.pooled) if windows.ranked else features.to_numpy()
        self._own = self._scheme(material.embedded)
        order, own = stream(seed, "placebo").permutation(len(windows)), material.embedded
        self._placebo = self._scheme(Embedded(own.hypotheses.take(order), own.facets[order], own.summary[order]))
        self._control = None if material.control is None else self._scheme(material.control)
        self.arms: dict[str, Floats] = {}
        self._pair(BASE, self._base)

    def _scheme(self, embedded: Embedded) -> _Scheme:
        confidence = embedded.hypotheses.confidence
        if not self._windows.ranked:
            return _Scheme((embedded.summary,), (embedded.facets.reshape(len(confidence), -1), confidence))
        cosines = self._space.cosines(self._windows.slate, embedded.facets)
        return _Scheme((self._space.match(embedded.summary),), (she_block(cosines, confidence),))

    def _arm(self, name: str, *blocks: Floats) -> Floats:
        if name not in self.arms:
            self.arms[name] = self._head.rewards(*blocks)
        return self.arms[name]

    def _pair(self, name: str, *blocks: Floats) -> tuple[Floats, Floats]:
        return self._arm(name, *blocks), self._arm(f"{name} + SHE", *blocks, *self._own.she)

    def ladder(self) -> Iterator[Lift]:
        rungs = {
            "L0 subcategory popularity": (popularity(self._windows)[..., 1:],),
            "L1 ID pair": (id_pair(self._windows),),
            "L2 ID pair and text": (id_pair(self._windows), self._base),
        }
        for name, blocks in rungs.items():
            yield from self._compare.by_slice(name, *self._pair(name[:2], *blocks))
        yield from self._compare.by_slice("L3 mean-pooled text", *self._pair(BASE))

    def schemes(self) -> Iterator[Lift]:
        base, she = self._pair(BASE)
        summary = self._arm("base + summary", self._base, *self._own.summary)
        pairs = {"A over the base": (base, summary), "B over the base": (base, she), "B over A": (summary, she)}
        placebo = self._arm("base + shuffled SHE", self._base, *self._placebo.she)
        pairs |= {"Shuffled B over the base": (base, placebo), "B over shuffled B": (placebo, she)}
        if self._control is not None:
            control = self._arm("base + no-model SHE", self._base, *self._control.she)
            pairs |= {"No-model B over the base": (base, control), "B over no-model B": (control, she)}
        for name, pair in pairs.items():
            yield from self._compare.by_slice(name, *pair)

    def auc(self) -> Iterator[Lift]:
        probe, outcome = Probe(self._windows, self._folds), self._windows.chosen[:, 0]
        base = auc_terms(probe.chances(self._base), outcome)
        tried = {"A": self._own.summary, "B": self._own.she, "Shuffled B": self._placebo.she}
        tried |= {"No-model B": self._control.she} if self._control else {}
        for name, blocks in tried.items():
            terms = auc_terms(probe.chances(self._base, *blocks), outcome)
            lift = mean_interval(terms - base, self._compare.users, self._compare.alpha)
            yield Lift(f"{name} over the base", ALL, len(base), float(base.mean()), float(terms.mean()), lift)

    def degradation(self) -> Iterator[Lift]:
        """The noise is in standard deviations of each base feature, and one draw serves every level."""
        values = self._base[self._windows.slate >= 0] if self._windows.ranked else self._base
        noise = stream(self._seed, "degradation").standard_normal(self._base.shape) * values.std(axis=0)
        for level in NOISE_LEVELS:
            pair = self._pair(f"noise {level:g}" if level else BASE, self._base + level * noise)
            yield self._compare.overall(f"{level:g}", *pair)

    def order(self, training: Training) -> tuple[dict[str, list[Lift]], dict[str, float]]:
        """The 2 x 2 and checks B1 to B5, by name; and B4, the share of the SHE block explained in each slice."""
        compare, seed, history = self._compare, self._seed, self._windows.history
        runs = {
            "GRU" + f" seed {at + 1}" * (at > 0): ("GRU", history, (seed + at) % 2**32) for at in range(training.seeds)
        }
        seeds, short = list(runs), f"GRU on the last {_TRUNCATED}"
        runs |= {
            short: ("GRU", latest(history, _TRUNCATED), seed),
            "GRU shuffled": ("GRU", shuffled(history, seed), seed),
        }
        runs |= {"SASRec": ("SASRec", history, seed)}
        fits = {
            name: fit_backbone(kind, self._space, past, self._folds, training, own)
            for name, (kind, past, own) in track(list(runs.items()), "Training backbones")
        }
        pairs = {"Mean-pool": self._pair(BASE)} | {name: self._pair(name, fit.scores) for name, fit in fits.items()}

        def two_by_two(name: str) -> list[Lift]:
            (plain, plain_she), (ordered, ordered_she) = pairs["Mean-pool"], pairs[name]
            return [
                *compare.by_slice("SHE over mean-pool", plain, plain_she),
                *compare.by_slice(f"SHE over {name}", ordered, ordered_she),
                *compare.by_slice(f"{name} over mean-pool", plain, ordered),
                *compare.by_slice("Redundancy gap", ordered_she - ordered, plain_she - plain),
            ]

        (block,), present = self._own.she, self._windows.slate >= 0
        rest = unexplained(block, fits["GRU"], present, self._folds)
        residual = self._arm("GRU + residual SHE", fits["GRU"].scores, rest)
        tables = {
            "order": [
                *two_by_two("GRU"),
                *compare.by_slice("GRU over GRU shuffled", pairs["GRU shuffled"][0], pairs["GRU"][0]),
            ],
            "b1": [compare.overall(f"Seed {at}", *pairs[name]) for at, name in enumerate(seeds, 1)],
            "b2": [compare.overall(name, *pairs[name]) for name in ("GRU", short, "GRU shuffled", "Mean-pool")],
            "b3": [compare.overall("SHE", *pairs["GRU"]), compare.overall("Its residual", pairs["GRU"][0], residual)],
            "b5": two_by_two("SASRec"),
        }
        rows = {ALL: np.ones(len(present), dtype=bool), **compare.slices}
        cells = {each.slice: present & rows[each.slice][:, None] for each in tables["order"]}
        return tables, {name: _explained(block[where], rest[where]) for name, where in cells.items()}


def _explained(values: Floats, rest: Floats) -> float:
    """R squared, averaged over the columns that vary."""
    varies = values.std(axis=0) > 1e-9
    return float(np.mean(1 - np.mean(rest**2, axis=0)[varies] / values.var(axis=0)[varies])) if varies.any() else np.nan
